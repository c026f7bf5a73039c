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

void geluBackward(GradientRule& rule) {
    rule.emit(OpKind::GeluGradient, {rule.outputGradient(), rule.input(0)}, {0});
}

void swiGluBackward(GradientRule& rule) {
    rule.emit(OpKind::SwiGluGradient, {rule.outputGradient(), rule.input(0), rule.input(1)},
              {0, 1});
}

} // namespace

std::vector<OpDefinition> elementwiseOps() {
    return {
        {.kind = OpKind::Add,
         .forms = {{"th,th->th", "th"}, {"th,th,_h->th", "th"}},
         .inPlace = {{0, 0}, {0, 1}},
         .backward = addBackward},
        {.kind = OpKind::Gelu, .forms = {{"th->th", "th"}}, .backward = geluBackward},
        {.kind = OpKind::GeluGradient, .forms = {{"th,th->th", "th"}}, .inPlace = {{0, 0}}},
        {.kind = OpKind::SwiGlu, .forms = {{"th,th->th", "th"}}, .backward = swiGluBackward},
        {.kind = OpKind::SwiGluGradient, .forms = {{"th,th,th->th,th", "th"}}},
    };
}

ValueId ops::add(Graph& graph, std::string name, ValueId a, ValueId b, ValueId bias) {
    std::vector inputs{a, b, bias};
    std::erase(inputs, kNoValue);
    return apply(graph, OpKind::Add, inputs, std::move(name), graph.type(a).shape);
}

ValueId ops::gelu(Graph& graph, std::string name, ValueId x) {
    return apply(graph, OpKind::Gelu, {x}, std::move(name), graph.type(x).shape);
}

ValueId ops::swiGlu(Graph& graph, std::string name, ValueId gate, ValueId up) {
    return apply(graph, OpKind::SwiGlu, {gate, up}, std::move(name), graph.type(gate).shape);
}

} // namespace weft
