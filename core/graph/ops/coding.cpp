#include "core/graph/backward.h"
#include "core/graph/op_definition.h"
#include "core/graph/ops.h"

namespace weft {
namespace {

void straightThrough(GradientRule& rule) {
    rule.contribute(0, rule.outputGradient());
}

} // namespace

OpDefinition definitions::decode() {
    return {.forms = {{"oI->oi", "oi"}}};
}

OpDefinition definitions::fakeQuantize() {
    return {.forms = {{"th->th", "th"}}, .inPlace = {{0, 0}}, .backward = straightThrough};
}

ValueId ops::decode(Graph& graph, ValueId words) {
    const int index = graph.values[words].parameter;
    const Parameter& parameter = graph.parameters[index];
    const Value decoded{.name = parameter.name + ".decoded",
                        .type = parameter.type,
                        .differentiable = false,
                        .parameter = index};
    return graph.emit(OpKind::Decode, {words}, {decoded}, parameter.coding.value()).front();
}

ValueId ops::fakeQuantize(Graph& graph, std::string name, ValueId x, const BlockCoding& coding) {
    Value rounded = graph.values[x];
    rounded.name = std::move(name);
    rounded.role = Role::Internal;
    return graph.emit(OpKind::FakeQuantize, {x}, {rounded}, coding).front();
}

} // namespace weft
