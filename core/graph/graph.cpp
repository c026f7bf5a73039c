#include "core/graph/graph.h"

#include <fmt/format.h>

#include <algorithm>

namespace weft {
namespace {

/// For a coded matrix, that of its words.
TensorType storedType(const Parameter& parameter, const PerAxis& sizes) {
    TensorType type = parameter.type;
    if (parameter.coding) {
        const bool isCut = type.layout[Axis::Tensor] == Placement::ShardedColumns;
        type.element = DataType::Int32;
        type.shape.columns = parameter.coding->wordsFor(storedShape(parameter, sizes).columns) *
                             (isCut ? sizes[Axis::Tensor] : 1);
    }
    return type;
}

} // namespace

ValueId Graph::find(Role role) const {
    const auto found = std::ranges::find(values, role, &Value::role);
    return found == values.end() ? kNoValue : static_cast<ValueId>(found - values.begin());
}

ValueId Graph::add(Value value) {
    values.push_back(std::move(value));
    return static_cast<ValueId>(values.size() - 1);
}

ValueId Graph::addParameter(Parameter parameter) {
    parameters.push_back(std::move(parameter));
    return add({.name = parameters.back().name,
                .type = storedType(parameters.back(), meshSizes),
                .role = Role::Parameter,
                .differentiable = !parameters.back().isFrozen,
                .parameter = static_cast<int>(parameters.size() - 1)});
}

std::vector<ValueId> Graph::emit(OpKind kind, std::vector<ValueId> inputs,
                                 std::vector<Value> outputs, const Attributes& attributes) {
    Node node{.kind = kind, .inputs = std::move(inputs), .attributes = attributes};
    for (Value& output : outputs) {
        node.outputs.push_back(add(std::move(output)));
    }
    nodes.push_back(node);
    return node.outputs;
}

Resharding reshardingOf(const Graph& graph, const Node& node) {
    if (node.kind != OpKind::Reshard) {
        return {};
    }
    return resharding(graph.type(node.inputs.front()).layout,
                      graph.type(node.outputs.front()).layout, graph.meshSizes);
}

namespace {

std::string declaration(const Graph& graph, ValueId id) {
    return fmt::format("{}: {}", graph.values[id].name, toText(graph.type(id), graph.meshSizes));
}

std::string nodeText(const Graph& graph, const Node& node) {
    std::vector<std::string> inputs;
    std::vector<std::string> outputs;
    inputs.reserve(node.inputs.size());
    outputs.reserve(node.outputs.size());
    for (const ValueId id : node.inputs) {
        inputs.push_back(graph.values[id].name);
    }
    for (const ValueId id : node.outputs) {
        outputs.push_back(declaration(graph, id));
    }
    std::string text = fmt::format("{}({}) -> {}", nameOf(node.kind), fmt::join(inputs, ", "),
                                   fmt::join(outputs, ", "));
    if (const Resharding step = reshardingOf(graph, node); step.conversion != Conversion::Nothing) {
        text += fmt::format("  # {} over {}", nameOf(step.conversion), nameOf(step.axis));
    }
    return text;
}

} // namespace

std::string toText(const Graph& graph) {
    std::string text = fmt::format("block {}\n", graph.name);
    for (const Role role :
         {Role::Parameter, Role::PositionTable, Role::Input, Role::OutputGradient}) {
        for (ValueId id = 0; id < std::ssize(graph.values); ++id) {
            if (graph.values[id].role == role) {
                text += fmt::format("  {} {}\n", nameOf(role), declaration(graph, id));
            }
        }
    }
    for (const Phase phase : allValues<Phase>()) {
        if (phase == Phase::Recompute &&
            std::ranges::count(graph.nodes, phase, &Node::phase) == 0) {
            continue;
        }
        text += fmt::format("  {}:\n", nameOf(phase));
        for (const Node& node : graph.nodes) {
            if (node.phase == phase) {
                text += fmt::format("    {}\n", nodeText(graph, node));
            }
        }
    }
    return text;
}

} // namespace weft
