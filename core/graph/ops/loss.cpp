#include "core/graph/backward.h"
#include "core/graph/layout_rule.h"
#include "core/graph/op_definition.h"
#include "core/graph/ops.h"

namespace weft {
namespace {

void statisticsBackward(GradientRule& rule) {
    rule.emit(OpKind::SoftmaxStatisticsGradient,
              {rule.outputGradient(), rule.input(0), rule.input(1), rule.output(0)}, {0});
}

void crossEntropyBackward(GradientRule& rule) {
    rule.emit(OpKind::CrossEntropyGradient, {rule.input(0)}, {0});
}

void squaredErrorBackward(GradientRule& rule) {
    rule.emit(OpKind::SquaredErrorGradient, {rule.input(0), rule.input(1)}, {0});
}

ValueId applyLoss(Graph& graph, OpKind kind, const std::vector<ValueId>& inputs,
                  const Attributes& attributes = {}) {
    const ValueId loss =
        apply(graph, kind, inputs, {{"loss", DataType::Float64, {1, 1}}}, attributes).front();
    graph.values[loss].role = Role::Loss;
    return loss;
}

} // namespace

OpDefinition definitions::softmaxStatistics() {
    return {.forms = {{"tv,t_->VT", "tv"}}, .backward = statisticsBackward};
}

OpDefinition definitions::softmaxStatisticsGradient() {
    return {.forms = {{"VT,tv,t_,VT->tv", "tv"}}, .inPlace = {{0, 1}}};
}

OpDefinition definitions::crossEntropy() {
    return {.forms = {{"_t->__", "t"}}, .backward = crossEntropyBackward};
}

OpDefinition definitions::crossEntropyGradient() {
    return {.forms = {{"_t->_t", "t"}}};
}

OpDefinition definitions::squaredError() {
    return {.forms = {{"th,th->__", "th"}}, .backward = squaredErrorBackward};
}

OpDefinition definitions::squaredErrorGradient() {
    return {.forms = {{"th,th->th", "th"}}};
}

ValueId ops::summariseShards(Graph& graph, OpKind kind, const std::vector<ValueId>& operands,
                             const std::string& name, std::int64_t columnsEach) {
    const TensorType logits = graph.type(operands.front());
    const bool isCut = logits.layout[Axis::Tensor] == Placement::ShardedColumns;
    const Shape shape{isCut ? graph.meshSizes[Axis::Tensor] : 1, columnsEach * logits.shape.rows};
    const ValueId ofShard = apply(graph, kind, operands, {{name, DataType::Float32, shape}},
                                  VocabularyAttributes{logits.shape.columns})
                                .front();
    return reshard(graph, "all_" + name, ofShard, Axis::Tensor, Placement::Replicated);
}

ValueId ops::crossEntropy(Graph& graph, ValueId logits, ValueId targets) {
    const ValueId statistics =
        summariseShards(graph, OpKind::SoftmaxStatistics, {logits, targets}, "statistics", 2);
    return applyLoss(graph, OpKind::CrossEntropy, {statistics});
}

ValueId ops::squaredError(Graph& graph, ValueId y, ValueId targets) {
    const ScaleAttributes mean{1 / static_cast<double>(graph.type(y).shape.columns)};
    return applyLoss(graph, OpKind::SquaredError, {y, targets}, mean);
}

} // namespace weft
