#include "core/graph/backward.h"
#include "core/graph/layout_rule.h"
#include "core/graph/op_definition.h"
#include "core/graph/ops.h"

namespace weft {
namespace {

// The input gradient comes first, so that its reduction can run beside the weight gradient.
void linearBackward(GradientRule& rule) {
    const ValueId dy = rule.outputGradient();
    rule.emit(OpKind::LinearInputGradient, {dy, rule.input(1)}, {0});
    rule.emit(OpKind::LinearWeightGradient, {dy, rule.input(0)}, {1});
    if (rule.inputCount() == 3) {
        rule.emit(OpKind::BiasGradient, {dy}, {2});
    }
}

/// For a product that sums over the `Summed` dimension of its first operand.
template <std::int64_t Shape::* Summed>
Work matmulWork(const OperandSizes& sizes) {
    const double flops = 2 * sizes.outputs[0].elements() * (sizes.inputs[0].shape.*Summed);
    return {streamingWork(sizes).bytes, Arithmetic::Matmul,      flops, flops,
            sizes.outputs[0].shape,     sizes.outputs[0].bytes()};
}

} // namespace

// With i sharded, every rank would add the bias to its part of the sum.
OpDefinition definitions::linear() {
    return {.forms = {{"ti,oi->to", "tio", 1}, {"ti,oi,_o->to", "to"}},
            .backward = linearBackward,
            .work = matmulWork<&Shape::columns>};
}

OpDefinition definitions::linearInputGradient() {
    return {.forms = {{"to,oi->ti", "tio", 1}}, .work = matmulWork<&Shape::columns>};
}

OpDefinition definitions::linearWeightGradient() {
    return {.forms = {{"to,ti->oi", "tio", 2, true}}, .work = matmulWork<&Shape::rows>};
}

OpDefinition definitions::biasGradient() {
    return {.forms = {{"th->_h", "th"}}};
}

ValueId ops::linear(Graph& graph, std::string name, ValueId x, ValueId weight, ValueId bias) {
    std::vector inputs{x, weight, bias};
    std::erase(inputs, kNoValue);
    const Shape shape{graph.type(x).shape.rows, graph.type(weight).shape.rows};
    return apply(graph, OpKind::Linear, inputs, std::move(name), shape);
}

} // namespace weft
