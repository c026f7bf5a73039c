#include "core/graph/backward.h"
#include "core/graph/layout_rule.h"
#include "core/graph/op_definition.h"
#include "core/graph/ops.h"

#include <algorithm>
#include <cmath>

namespace weft {
namespace {

void routeBackward(GradientRule& rule) {
    rule.emit(OpKind::RouteGradient, {rule.outputGradient(), rule.input(0), rule.output(1)}, {0});
}

// Dispatch and Combine are each other's gradient, and an exchange is its own.

void dispatchBackward(GradientRule& rule) {
    rule.emit(OpKind::Combine, {rule.outputGradient(), rule.input(1)}, {0});
}

void combineBackward(GradientRule& rule) {
    const ValueId dy = rule.outputGradient();
    rule.emit(OpKind::Dispatch, {dy, rule.input(1), rule.input(2)}, {0});
    rule.emit(OpKind::CombineWeightGradient, {rule.input(0), rule.input(1), dy}, {2});
}

void exchangeBackward(GradientRule& rule) {
    rule.emit(OpKind::Exchange, {rule.outputGradient(), rule.input(2), rule.input(1)}, {0});
}

void expertLinearBackward(GradientRule& rule) {
    const ValueId dy = rule.outputGradient();
    rule.emit(OpKind::ExpertLinearInputGradient, {dy, rule.input(1), rule.input(2)}, {0});
    rule.emit(OpKind::ExpertLinearWeightGradient, {dy, rule.input(0), rule.input(2)}, {1});
}

/// A token's row, and a row for each of its choices.
Work routedRowsWork(const OperandSizes& sizes) {
    const Shape routes = sizes.inputs[1].shape;
    const OperandSize tokens{{routes.rows, sizes.inputs[0].shape.columns}, sizes.inputs[0].element};
    return {.bytes = tokens.bytes() * static_cast<double>(1 + routes.columns)};
}

Work expertWork(const OperandSizes& sizes, const OperandSize& x, const OperandSize& y,
                const OperandSize& weight) {
    const double used = std::get<ExpertAttributes>(sizes.attributes).usedShare;
    const double flops = 2 * used * x.elements() * static_cast<double>(y.shape.columns);
    return {used * (x.bytes() + y.bytes()) + weight.bytes(), Arithmetic::Matmul, flops, flops};
}

std::int64_t expertsIn(const OperandSizes& sizes) {
    return sizes.inputs[2].shape.columns;
}

Work expertProductWork(const OperandSizes& sizes) {
    const OperandSize& y = sizes.outputs[0];
    Work work = expertWork(sizes, sizes.inputs[0], y, sizes.inputs[1]);
    const double used = std::get<ExpertAttributes>(sizes.attributes).usedShare;
    const double rowsEach =
        used * static_cast<double>(y.shape.rows) / static_cast<double>(expertsIn(sizes));
    work.product = {std::max<std::int64_t>(1, std::llround(rowsEach)), y.shape.columns};
    work.epilogueBytes = used * y.bytes();
    return work;
}

Work expertWeightGradientWork(const OperandSizes& sizes) {
    const OperandSize& stacked = sizes.outputs[0];
    Work work = expertWork(sizes, sizes.inputs[0], sizes.inputs[1], stacked);
    work.product = {stacked.shape.rows / expertsIn(sizes), stacked.shape.columns};
    work.epilogueBytes = stacked.bytes();
    return work;
}

/// Every rank that has tokens of its own has a segment for each place.
std::int64_t segmentsIn(const Graph& graph) {
    const PerAxis& sizes = graph.meshSizes;
    return std::int64_t{sizes[Axis::Data]} * sizes[Axis::Context] * sizes[Axis::Expert];
}

} // namespace

OpDefinition definitions::route() {
    return {.forms = {{"te->t_,t_,t_,T_", "t"}}, .backward = routeBackward};
}

OpDefinition definitions::routeGradient() {
    return {.forms = {{"t_,te,t_->te", "t", 1}}};
}

OpDefinition definitions::tallyRoutes() {
    return {.forms = {{"te,t_,t_->__,__", "t"}}};
}

OpDefinition definitions::dispatch() {
    return {.forms = {{"th,t_->Th", "t"}, {"th,t_,t_->Th", "t"}},
            .backward = dispatchBackward,
            .work = routedRowsWork};
}

OpDefinition definitions::combine() {
    return {.forms = {{"Th,t_->th", "t", 1}, {"Th,t_,t_->th", "t", 1}},
            .backward = combineBackward,
            .work = routedRowsWork};
}

OpDefinition definitions::combineWeightGradient() {
    return {.forms = {{"Th,t_,th->t_", "t", 1}}, .work = routedRowsWork};
}

OpDefinition definitions::expertLinear() {
    return {.forms = {{"ti,Oi,T_->to", "tio", 1}},
            .backward = expertLinearBackward,
            .work = expertProductWork};
}

OpDefinition definitions::expertLinearInputGradient() {
    return {.forms = {{"to,Oi,T_->ti", "tio", 1}}, .work = expertProductWork};
}

OpDefinition definitions::expertLinearWeightGradient() {
    return {.forms = {{"to,ti,T_->Oi", "tio", 2, true}}, .work = expertWeightGradientWork};
}

OpDefinition definitions::exchange() {
    return {.forms = {{"th->th", "t"}, {"th,T_,T_->th", "t", 1}}, .backward = exchangeBackward};
}

ops::Routes ops::route(Graph& graph, const std::string& name, ValueId logits, std::int64_t choices,
                       std::int64_t layers, const RoutingAttributes& attributes) {
    const auto [tokens, experts] = graph.type(logits).shape;
    const Shape byPlace{segmentsIn(graph), experts / graph.meshSizes[Axis::Expert]};
    const std::vector<Result> results{
        {name + ".weights", DataType::Float32, {tokens, choices}},
        {name + ".choices", DataType::Int32, {tokens, choices}, false},
        {name + ".rows", DataType::Int32, {tokens, choices}, false},
        {name + ".counts", DataType::Int32, byPlace, false}};
    const std::vector<ValueId> routed = apply(graph, OpKind::Route, {logits}, results, attributes);

    const std::vector<Result> totals{
        {name + ".load", DataType::Float64, {layers, experts + 1}, false},
        {name + ".balancing_loss", DataType::Float64, {1, 1}, false}};
    const std::vector<ValueId> tallied =
        apply(graph, OpKind::TallyRoutes, {logits, routed[1], routed[2]}, totals, attributes);
    graph.values[tallied[0]].role = Role::ExpertLoad;
    graph.values[tallied[1]].role = Role::BalancingLoss;
    return {routed[0], routed[2], routed[3]};
}

ValueId ops::dispatch(Graph& graph, std::string name, ValueId x, const Routes& routes,
                      std::int64_t segmentRows) {
    const Shape shape{segmentsIn(graph) * segmentRows, graph.type(x).shape.columns};
    return apply(graph, OpKind::Dispatch, {x, routes.rows}, std::move(name), shape);
}

ValueId ops::combine(Graph& graph, std::string name, ValueId slots, const Routes& routes) {
    const Shape shape{graph.type(routes.rows).shape.rows, graph.type(slots).shape.columns};
    return apply(graph, OpKind::Combine, {slots, routes.rows, routes.weights}, std::move(name),
                 shape);
}

ValueId ops::expertLinear(Graph& graph, std::string name, ValueId slots, ValueId weight,
                          ValueId counts, ExpertAttributes attributes) {
    const std::int64_t experts = graph.type(counts).shape.columns * graph.meshSizes[Axis::Expert];
    const Shape shape{graph.type(slots).shape.rows, graph.type(weight).shape.rows / experts};
    return apply(graph, OpKind::ExpertLinear, {slots, weight, counts}, std::move(name), shape,
                 attributes);
}

ValueId ops::exchange(Graph& graph, std::string name, const std::vector<ValueId>& operands,
                      ExpertAttributes attributes) {
    if (graph.meshSizes[Axis::Expert] == 1) {
        return operands.front();
    }
    const Value& sent = graph.values[operands.front()];
    const Result result{std::move(name), sent.type.element, sent.type.shape, sent.differentiable};
    return apply(graph, OpKind::Exchange, operands, {result}, attributes).front();
}

} // namespace weft
