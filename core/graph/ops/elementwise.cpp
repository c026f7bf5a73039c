#include "core/graph/backward.h"
#include "core/graph/layout_rule.h"
#include "core/graph/op_definition.h"
#include "core/graph/ops.h"

namespace weft {
namespace {

void addBackward(GradientRule& rule) {
    if (rule.inputCount() == 3) {
        rule.emit(OpKind::BiasGradient, {rule.outputGradient()}, {2});
    }
    rule.contribute(0, rule.outputGradient());
    rule.contribute(1, rule.outputGradient());
}

void addBiasBackward(GradientRule& rule) {
    rule.emit(OpKind::BiasGradient, {rule.outputGradient()}, {1});
    rule.contribute(0, rule.outputGradient());
}

template <OpKind Gradient>
void activationBackward(GradientRule& rule) {
    rule.emit(Gradient, {rule.outputGradient(), rule.input(0)}, {0});
}

void swiGluBackward(GradientRule& rule) {
    rule.emit(OpKind::SwiGluGradient, {rule.outputGradient(), rule.input(0), rule.input(1)},
              {0, 1});
}

/// For an op that multiplies each element by a number, and so is its own gradient.
template <OpKind Kind>
void scalingBackward(GradientRule& rule) {
    rule.emit(Kind, {rule.outputGradient()}, {0});
}

} // namespace

OpDefinition definitions::add() {
    return {.forms = {{"th,th->th", "th", 2}, {"th,th,_h->th", "th"}},
            .inPlace = {{0, 0}, {0, 1}},
            .backward = addBackward};
}

OpDefinition definitions::addBias() {
    return {.forms = {{"th,_h->th", "th"}}, .inPlace = {{0, 0}}, .backward = addBiasBackward};
}

OpDefinition definitions::gelu() {
    return {.forms = {{"th->th", "th"}},
            .backward = activationBackward<OpKind::GeluGradient>,
            .isCheapToRepeat = true};
}

OpDefinition definitions::geluGradient() {
    return {.forms = {{"th,th->th", "th"}}, .inPlace = {{0, 0}}};
}

OpDefinition definitions::exactGelu() {
    return {.forms = {{"th->th", "th"}},
            .backward = activationBackward<OpKind::ExactGeluGradient>,
            .isCheapToRepeat = true};
}

OpDefinition definitions::exactGeluGradient() {
    return {.forms = {{"th,th->th", "th"}}, .inPlace = {{0, 0}}};
}

OpDefinition definitions::relu() {
    return {.forms = {{"th->th", "th"}},
            .backward = activationBackward<OpKind::ReluGradient>,
            .isCheapToRepeat = true};
}

OpDefinition definitions::reluGradient() {
    return {.forms = {{"th,th->th", "th"}}, .inPlace = {{0, 0}}};
}

OpDefinition definitions::swiGlu() {
    return {.forms = {{"th,th->th", "th"}}, .backward = swiGluBackward, .isCheapToRepeat = true};
}

OpDefinition definitions::swiGluGradient() {
    return {.forms = {{"th,th,th->th,th", "th"}}};
}

OpDefinition definitions::dropout() {
    return {.forms = {{"th->th", "th"}},
            .inPlace = {{0, 0}},
            .backward = scalingBackward<OpKind::Dropout>};
}

OpDefinition definitions::scale() {
    return {.forms = {{"th->th", "th", 1}},
            .inPlace = {{0, 0}},
            .backward = scalingBackward<OpKind::Scale>};
}

ValueId ops::add(Graph& graph, std::string name, ValueId a, ValueId b, ValueId bias) {
    std::vector inputs{a, b, bias};
    std::erase(inputs, kNoValue);
    return apply(graph, OpKind::Add, inputs, std::move(name), graph.type(a).shape);
}

ValueId ops::addBias(Graph& graph, std::string name, ValueId x, ValueId bias) {
    return apply(graph, OpKind::AddBias, {x, bias}, std::move(name), graph.type(x).shape);
}

ValueId ops::activate(Graph& graph, std::string name, OpKind kind, ValueId x) {
    return apply(graph, kind, {x}, std::move(name), graph.type(x).shape);
}

ValueId ops::dropout(Graph& graph, std::string name, ValueId x,
                     const DropoutAttributes& attributes) {
    return apply(graph, OpKind::Dropout, {x}, std::move(name), graph.type(x).shape, attributes);
}

ValueId ops::scale(Graph& graph, std::string name, ValueId x, double factor) {
    return apply(graph, OpKind::Scale, {x}, std::move(name), graph.type(x).shape,
                 ScaleAttributes{factor});
}

ValueId ops::swiGlu(Graph& graph, std::string name, ValueId gate, ValueId up) {
    return apply(graph, OpKind::SwiGlu, {gate, up}, std::move(name), graph.type(gate).shape);
}

} // namespace weft
