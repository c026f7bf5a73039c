#include "core/program/block_routines.h"
#include "core/program/routine_builder.h"

#include <map>

namespace weft {
namespace {

std::vector<Operand> operandsFor(const std::vector<ValueId>& ids, const BlockStorage& storage) {
    std::vector<Operand> operands;
    operands.reserve(ids.size());
    for (const ValueId id : ids) {
        operands.push_back(storage.operands[id]);
    }
    return operands;
}

/// The kernel that a node comes down to, if any.
std::optional<OpKind> kernelFor(const Node& node, Conversion conversion) {
    if (node.kind == OpKind::Reshard) {
        return conversion == Conversion::Slice ? std::optional(OpKind::Copy) : std::nullopt;
    }
    const bool isView = node.kind == OpKind::Split || node.kind == OpKind::Join;
    return isView ? std::nullopt : std::optional(node.kind);
}

void addPasses(BlockRoutines& block, const Graph& graph, const std::vector<Position>& order,
               const BlockStorage& storage) {
    std::multimap<int, int> eventsByCompletion;
    for (int at = 0; at < std::ssize(order); ++at) {
        Routine& routine = block.routines[dutyOf(order[at].pass)];
        routine.scratchBytes = storage.scratchBytes[order[at].pass];
        for (auto [due, end] = eventsByCompletion.equal_range(at); due != end; ++due) {
            join(routine, due->second);
        }
        const Node* node = order[at].node;
        if (node == nullptr) {
            continue;
        }
        const std::vector<Operand> inputs = operandsFor(node->inputs, storage);
        const std::vector<Operand> outputs = operandsFor(node->outputs, storage);
        const std::string& subject = graph.values[node->outputs.front()].name;
        const auto [axis, conversion] = reshardingOf(graph, *node);
        if (isCollective(conversion)) {
            const Collective collective{conversion, groupAlong(axis), inputs[0], outputs[0]};
            eventsByCompletion.emplace(order[at].completion,
                                       fork(routine, Stream::Collective, collective, subject));
        } else if (const std::optional<OpKind> kind = kernelFor(*node, conversion)) {
            appendKernel(routine, {*kind, inputs, outputs, node->attributes}, subject);
        }
    }
}

void addTransfers(BlockRoutines& block, const Graph& graph, const BlockStorage& storage) {
    struct Edge {
        Duty duty;
        Role role;
        Stream stream;
    };
    constexpr Edge kEdges[] = {
        {Duty::SendActivation, Role::Output, Stream::Send},
        {Duty::ReceiveActivation, Role::Input, Stream::Receive},
        {Duty::SendGradient, Role::InputGradient, Stream::Send},
        {Duty::ReceiveGradient, Role::OutputGradient, Stream::Receive},
    };
    for (const auto& [duty, role, stream] : kEdges) {
        if (const ValueId id = graph.find(role); id != kNoValue) {
            const Transfer transfer{stream == Stream::Send, storage.operands[id]};
            block.routines[duty].stream = stream;
            block.routines[duty].instructions = {{stream, transfer, std::string(nameOf(duty))}};
        }
    }
}

} // namespace

BlockRoutines lowerBlock(const Graph& graph, bool splitBackward) {
    const std::vector<Position> order = orderBlock(graph, splitBackward);
    const BlockStorage storage = placeValues(graph, order);
    BlockRoutines block{.regionBytes = storage.regionBytes};
    for (const Duty duty : allValues<Duty>()) {
        block.routines[duty].name = fmt::format("{} {}", graph.name, nameOf(duty));
    }
    addPasses(block, graph, order, storage);
    addTransfers(block, graph, storage);
    return block;
}

} // namespace weft
