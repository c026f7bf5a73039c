#include "core/graph/backward.h"
#include "core/graph/layout_rule.h"
#include "core/graph/op_definition.h"
#include "core/graph/ops.h"

#include <numeric>

namespace weft {
namespace {

void splitBackward(GradientRule& rule) {
    rule.emit(OpKind::Join, rule.outputGradients(), {0});
}

void joinBackward(GradientRule& rule) {
    std::vector<int> ranges(rule.inputCount());
    std::iota(ranges.begin(), ranges.end(), 0);
    rule.emit(OpKind::Split, {rule.outputGradient()}, ranges);
}

void reshardBackward(GradientRule& rule) {
    rule.emit(OpKind::Reshard, {rule.outputGradient()}, {0});
}

} // namespace

// A fused tensor is sharded range by range (see Piece), so a shard splits as the whole does.

OpDefinition definitions::split() {
    return {.forms = {{"th->tH,tH", "th", 1}, {"th->tH,tH,tH", "th", 1}},
            .backward = splitBackward};
}

OpDefinition definitions::join() {
    return {.forms = {{"tH,tH->th", "th", 2}, {"tH,tH,tH->th", "th", 3}}, .backward = joinBackward};
}

OpDefinition definitions::reshard() {
    return {.backward = reshardBackward};
}

OpDefinition definitions::copy() {
    return {.forms = {{"th->th", "th"}}};
}

OpDefinition definitions::zero() {
    return {.forms = {{"->th", "th"}}};
}

std::vector<ValueId> ops::split(Graph& graph, ValueId x, const std::vector<ColumnRange>& ranges) {
    const TensorType type = graph.type(x);
    std::vector<Result> results;
    results.reserve(ranges.size());
    for (const ColumnRange& range : ranges) {
        results.push_back({range.name, type.element, {type.shape.rows, range.columns}});
    }
    return apply(graph, OpKind::Split, {x}, results);
}

ValueId ops::join(Graph& graph, std::string name, const std::vector<ValueId>& ranges) {
    Shape shape{graph.type(ranges.front()).shape.rows, 0};
    for (const ValueId range : ranges) {
        shape.columns += graph.type(range).shape.columns;
    }
    return apply(graph, OpKind::Join, ranges, std::move(name), shape);
}

ValueId ops::reshard(Graph& graph, std::string name, ValueId x, Axis axis, Placement placement) {
    TensorType type = graph.type(x);
    if (type.layout[axis] == placement) {
        return x;
    }
    type.layout[axis] = placement;
    const Value result{std::move(name), type, Role::Internal, graph.values[x].differentiable};
    return graph.emit(OpKind::Reshard, {x}, {result}).front();
}

} // namespace weft
