#include "core/graph/backward.h"
#include "core/graph/layout_rule.h"
#include "core/graph/op_definition.h"
#include "core/graph/ops.h"

#include <algorithm>

namespace weft {
namespace {

void rotaryBackward(GradientRule& rule) {
    rule.emit(OpKind::RotaryGradient, {rule.outputGradient(), rule.input(1)}, {0});
}

void attentionBackward(GradientRule& rule) {
    rule.emit(OpKind::AttentionGradient,
              {rule.outputGradient(), rule.input(0), rule.input(1), rule.input(2), rule.output(0),
               rule.output(1), rule.zeros(1), rule.zeros(2)},
              {0, 1, 2});
}

/// The pairs that a causal mask leaves.
double causalPairs(const AttentionAttributes& attention) {
    // The pairs seen by all queries before `position`, were the queries to start with the keys.
    const auto pairsBefore = [&attention](std::int64_t position) {
        const auto queries =
            static_cast<double>(std::max<std::int64_t>(0, position - attention.firstKeyPosition));
        const double onDiagonal = std::min<double>(queries, attention.keyLength);
        return onDiagonal * (onDiagonal + 1) / 2 + (queries - onDiagonal) * attention.keyLength;
    };
    return pairsBefore(attention.firstQueryPosition + attention.queryLength) -
           pairsBefore(attention.firstQueryPosition);
}

/// Of the first `length` queries of a sequence.
double sparsePairsBefore(const Sparsity& sparsity, std::int64_t length) {
    const auto triangle = [](double side) { return side * (side + 1) / 2; };
    const auto reach = static_cast<double>(sparsity.reach);
    if (sparsity.mask == AttentionMask::Window) {
        const std::int64_t opening = std::min(length, sparsity.reach);
        return triangle(opening) + (length - opening) * reach;
    }
    const std::int64_t wholeBlocks = length / sparsity.reach;
    double pairs = wholeBlocks * triangle(reach) + triangle(length % sparsity.reach);
    for (std::int64_t back = sparsity.reach; back < length; back *= 2) {
        pairs += (length - back) * reach;
    }
    return pairs;
}

/// The share of the causal pairs that a sparse mask leaves.
double densityOf(const AttentionAttributes& attention) {
    const Sparsity sparsity = attention.sparsity();
    if (sparsity.isDense()) {
        return 1;
    }
    const std::int64_t first = attention.firstQueryPosition;
    return (sparsePairsBefore(sparsity, first + attention.queryLength) -
            sparsePairsBefore(sparsity, first)) /
           causalPairs(attention);
}

/// The share of all pairs that are not in the future.
double pastShare(const AttentionAttributes& attention) {
    return attention.mask == AttentionMask::None
               ? 1
               : causalPairs(attention) / attention.queryLength / attention.keyLength;
}

/// Forward is two products of queries by keys. Backward is four, and the scores over again.
template <int Products>
Work attentionWork(const OperandSizes& sizes) {
    const auto& attention = std::get<AttentionAttributes>(sizes.attributes);
    const double square = 2.0 * Products * sizes.inputs[0].elements() * attention.keyLength;
    const double credited = square * densityOf(attention);
    return {streamingWork(sizes).bytes, Arithmetic::Attention, credited * pastShare(attention),
            credited};
}

} // namespace

// In these, h is sharded by whole heads, and t by whole sequences, except along the context axis.
// There attention is lowered to a ring.

OpDefinition definitions::rotary() {
    return {.forms = {{"th,__->th", "th"}}, .inPlace = {{0, 0}}, .backward = rotaryBackward};
}

OpDefinition definitions::rotaryGradient() {
    return {.forms = {{"th,__->th", "th"}}, .inPlace = {{0, 0}}};
}

OpDefinition definitions::attention() {
    return {.forms = {{"th,TH,TH->th,tH", "th"}},
            .backward = attentionBackward,
            .work = attentionWork<2>};
}

OpDefinition definitions::attentionGradient() {
    return {.forms = {{"th,th,TH,TH,th,tH,TH,TH->th,TH,TH", "th"}},
            .inPlace = {{1, 6, true}, {2, 7, true}},
            .work = attentionWork<5>};
}

OpDefinition definitions::mergeAttention() {
    return {};
}

ValueId ops::rotary(Graph& graph, std::string name, ValueId x, ValueId table,
                    std::int64_t headDim) {
    return apply(graph, OpKind::Rotary, {x, table}, std::move(name), graph.type(x).shape,
                 HeadAttributes{headDim});
}

ValueId ops::attention(Graph& graph, const std::string& name, ValueId queries, ValueId keys,
                       ValueId values, const AttentionAttributes& attributes) {
    const TensorType type = graph.type(queries);
    const Shape perHead{type.shape.rows, type.shape.columns / attributes.headDim};
    const std::vector<Result> results{{name, type.element, type.shape},
                                      {name + ".log_sum_exp", DataType::Float32, perHead, false}};
    return apply(graph, OpKind::Attention, {queries, keys, values}, results, attributes).front();
}

} // namespace weft
