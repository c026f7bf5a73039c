#include "core/graph/ops/preference.h"

#include "core/graph/backward.h"
#include "core/graph/layout_rule.h"
#include "core/graph/op_definition.h"
#include "core/graph/ops.h"

#include <algorithm>

namespace weft {
namespace {

void logProbabilitiesBackward(GradientRule& rule) {
    rule.emit(OpKind::LogProbabilitiesGradient, {rule.outputGradient(), rule.input(0)}, {0});
}

void pairLossBackward(GradientRule& rule) {
    rule.emit(OpKind::PairLossGradient, {rule.input(0), rule.input(1), rule.input(2)}, {0});
}

void policyLossBackward(GradientRule& rule) {
    rule.emit(OpKind::PolicyLossGradient,
              {rule.input(0), rule.input(1), rule.input(2), rule.input(3)}, {0});
}

Work cachingWork(const OperandSizes& sizes) {
    return {.bytes = 2 * sizes.inputs[0].bytes()};
}

/// That of attention over the keys up to the usual position. Each of them is read once.
Work cachedAttentionWork(const OperandSizes& sizes) {
    OperandSizes seen = sizes;
    auto& attention = std::get<AttentionAttributes>(seen.attributes);
    attention.keyLength = attention.firstQueryPosition + 1;
    Work work = definitionOf(OpKind::Attention).work(seen);
    const OperandSize& queries = sizes.inputs[0];
    const auto keysSeen = static_cast<std::int64_t>(work.flops / (4 * queries.elements()));
    seen.inputs[1].shape.rows = seen.inputs[2].shape.rows = queries.shape.rows * keysSeen;
    work.bytes = streamingWork(seen).bytes;
    return work;
}

void applyTalliedLoss(Graph& graph, OpKind kind, const std::vector<ValueId>& operands,
                      const Attributes& attributes) {
    const std::vector<ValueId> totals = apply(
        graph, kind, operands,
        {{"loss", DataType::Float64, {1, 1}}, {"tallies", DataType::Float64, {1, kTallies}, false}},
        attributes);
    graph.values[totals[0]].role = Role::Loss;
    graph.values[totals[1]].role = Role::Tallies;
}

} // namespace

OpDefinition definitions::logProbabilities() {
    return {.forms = {{"_t->T_", "t"}}, .backward = logProbabilitiesBackward};
}

OpDefinition definitions::logProbabilitiesGradient() {
    return {.forms = {{"T_,_t->_t", "t"}}};
}

OpDefinition definitions::pairLoss() {
    return {.forms = {{"t_,t_,t_->__,__", "t"}}, .backward = pairLossBackward};
}

OpDefinition definitions::pairLossGradient() {
    return {.forms = {{"t_,t_,t_->t_", "t"}}};
}

OpDefinition definitions::policyLoss() {
    return {.forms = {{"t_,t_,t_,t_->__,__", "t"}}, .backward = policyLossBackward};
}

OpDefinition definitions::policyLossGradient() {
    return {.forms = {{"t_,t_,t_,t_->t_", "t"}}};
}

OpDefinition definitions::drawTokens() {
    return {.forms = {{"tv,t_->VT", "tv"}}};
}

OpDefinition definitions::cacheRows() {
    return {.work = cachingWork};
}

OpDefinition definitions::cachedAttention() {
    return {.work = cachedAttentionWork};
}

ValueId ops::logProbabilities(Graph& graph, ValueId logits, ValueId targets) {
    const ValueId statistics =
        summariseShards(graph, OpKind::SoftmaxStatistics, {logits, targets}, "statistics", 2);
    return apply(graph, OpKind::LogProbabilities, {statistics}, "log_probabilities",
                 graph.type(targets).shape);
}

void ops::pairLoss(Graph& graph, const std::vector<ValueId>& operands,
                   std::int64_t sequenceLength) {
    applyTalliedLoss(graph, OpKind::PairLoss, operands, TokenAttributes{sequenceLength});
}

void ops::policyLoss(Graph& graph, const std::vector<ValueId>& operands,
                     PolicyAttributes attributes) {
    applyTalliedLoss(graph, OpKind::PolicyLoss, operands, attributes);
}

ValueId ops::drawTokens(Graph& graph, ValueId logits, ValueId keys) {
    return summariseShards(graph, OpKind::DrawTokens, {logits, keys}, "draws", kDrawColumns);
}

} // namespace weft
