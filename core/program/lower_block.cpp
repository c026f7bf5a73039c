#include "core/plan/stack_profile.h"
#include "core/program/block_routines.h"
#include "core/program/composites/composite.h"
#include "core/program/parameter_packing.h"

#include <map>

namespace weft {
namespace {

bool isMatmulOverTokens(const Node* node) {
    return node != nullptr &&
           (node->kind == OpKind::Linear || node->kind == OpKind::LinearInputGradient);
}

/// Turns the nodes of a block, in their order, into the instructions of its passes.
class PassWriter {
public:
    PassWriter(BlockRoutines& block, const Graph& graph, const std::vector<Position>& order,
               const BlockStorage& storage, const LoweringOptions& options)
        : m_block(block), m_graph(graph), m_order(order), m_storage(storage), m_options(options) {}

    void write() {
        for (int at = 0; at < std::ssize(m_order); ++at) {
            enter(at);
            if (m_options.overlapsMatmuls && startsOverlappedPair(at)) {
                enter(at + 1);
                writePair(at++);
            } else if (m_order[at].node != nullptr) {
                writeNode(at);
            }
        }
    }

private:
    Routine& routineAt(int at) { return m_block.routines[dutyOf(m_order[at].pass)]; }
    const std::string& subjectOf(const Node& node) const {
        return m_graph.values[node.outputs.front()].name;
    }

    void enter(int at) {
        Routine& routine = routineAt(at);
        routine.scratchBytes = std::max(routine.scratchBytes, m_storage.scratchEndBytes[at]);
        for (auto [due, end] = m_eventsByCompletion.equal_range(at); due != end; ++due) {
            join(routine, due->second);
        }
    }

    Composite compositeFor(int first, int last) {
        const std::vector<std::int64_t>& ends = m_storage.scratchEndBytes;
        return {routineAt(first), std::max(ends[first], ends[last]),
                subjectOf(*m_order[last].node)};
    }

    std::vector<Operand> operandsFor(const std::vector<ValueId>& ids) const {
        std::vector<Operand> operands;
        operands.reserve(ids.size());
        for (const ValueId id : ids) {
            operands.push_back(m_storage.operands[id]);
        }
        return operands;
    }

    Kernel kernelOf(const Node& node) const {
        return {node.kind, operandsFor(node.inputs), operandsFor(node.outputs), node.attributes};
    }

    Collective collectiveOf(const Node& node) const {
        const std::vector<Operand> inputs = operandsFor(node.inputs);
        const Operand& output = m_storage.operands[node.outputs.front()];
        if (node.kind == OpKind::Reshard) {
            const auto [axis, conversion] = reshardingOf(m_graph, node);
            return {conversion, groupAlong(axis), inputs[0], output};
        }
        Collective exchange{Conversion::AllToAll, Group::Expert, inputs[0], output};
        if (inputs.size() > 1) {
            exchange.used = {inputs[1], inputs[2],
                             std::get<ExpertAttributes>(node.attributes).usedShare};
        }
        return exchange;
    }

    bool movesColumns(const Node& node) const {
        const auto [axis, conversion] = reshardingOf(m_graph, node);
        return isCollective(conversion) &&
               (m_graph.type(node.inputs[0]).layout[axis] == Placement::ShardedColumns ||
                m_graph.type(node.outputs[0]).layout[axis] == Placement::ShardedColumns);
    }

    /// What a node does to rows along the tensor axis, if the next one waits for it.
    Conversion exposedConversionAt(int at) const {
        const Node* node = m_order[at].node;
        const Resharding step = node != nullptr ? reshardingOf(m_graph, *node) : Resharding{};
        const bool isExposed = isCollective(step.conversion) && m_order[at].completion == at + 1;
        return isExposed && step.axis == Axis::Tensor && !movesColumns(*node) ? step.conversion
                                                                              : Conversion::Nothing;
    }

    bool startsOverlappedPair(int at) const {
        const Node* first = m_order[at].node;
        const Node* second = first != nullptr ? m_order[at + 1].node : nullptr;
        if (second == nullptr || second->inputs.empty() || second->inputs[0] != first->outputs[0]) {
            return false;
        }
        const Conversion after = exposedConversionAt(at + 1);
        return isMatmulOverTokens(first)
                   ? after == Conversion::AllReduce || after == Conversion::ReduceScatter
                   : isMatmulOverTokens(second) && exposedConversionAt(at) == Conversion::AllGather;
    }

    void writePair(int at) {
        const Node& first = *m_order[at].node;
        const Node& second = *m_order[at + 1].node;
        const int members = m_graph.meshSizes[Axis::Tensor];
        Composite out = compositeFor(at, at + 1);
        const bool gathers = first.kind == OpKind::Reshard;
        if (!profileOf(m_options.stack).cutsOverlappedMatmuls) {
            collectiveBesideMatmul(out, collectiveOf(gathers ? first : second),
                                   kernelOf(gathers ? second : first));
        } else if (gathers) {
            gatherIntoMatmul(out, collectiveOf(first), kernelOf(second), members);
        } else {
            matmulIntoReduction(out, kernelOf(first), collectiveOf(second), members);
        }
    }

    bool sharesSlots(const Node& node) const {
        const bool routes = node.kind == OpKind::Dispatch || node.kind == OpKind::Combine;
        return routes && profileOf(m_options.stack).dispatchesOwnTokens &&
               m_graph.meshSizes[Axis::Tensor] > 1 &&
               m_graph.type(m_graph.find(Role::Input)).layout[Axis::Tensor] ==
                   Placement::ShardedRows;
    }

    void writeNode(int at) {
        const Node& node = *m_order[at].node;
        const auto [axis, conversion] = reshardingOf(m_graph, node);
        const int cp = m_graph.meshSizes[Axis::Context];
        Composite out = compositeFor(at, at);
        if (movesColumns(node)) {
            reshardColumns(out, collectiveOf(node), axis, m_graph.meshSizes[axis]);
        } else if (isCollective(conversion) || node.kind == OpKind::Exchange) {
            m_eventsByCompletion.emplace(m_order[at].completion, out.start(collectiveOf(node)));
        } else if (conversion == Conversion::Slice) {
            out.run({OpKind::Copy, operandsFor(node.inputs), operandsFor(node.outputs)});
        } else if (node.kind == OpKind::Attention && cp > 1) {
            ringAttention(out, kernelOf(node), cp);
        } else if (node.kind == OpKind::AttentionGradient && cp > 1) {
            ringAttentionGradient(out, kernelOf(node), cp);
        } else if (sharesSlots(node)) {
            routeWithSharedSlots(out, kernelOf(node));
        } else if (!traitsOf(node.kind).isLoweredAway) {
            out.run(kernelOf(node));
        }
    }

    BlockRoutines& m_block;
    const Graph& m_graph;
    const std::vector<Position>& m_order;
    const BlockStorage& m_storage;
    LoweringOptions m_options;
    std::multimap<int, int> m_eventsByCompletion;
};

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

RegionSet regionsUsedBy(const BlockRoutines& block, std::initializer_list<Duty> duties) {
    RegionSet regions;
    for (const Duty duty : duties) {
        for (const Instruction& instruction : block.routines[duty].instructions) {
            for (const Operand& operand : operandsOf(instruction)) {
                regions[operand.region] = true;
            }
        }
    }
    return regions;
}

BlockRoutines emptyRoutines(const Graph& graph, RegionBytes regionBytes, const Sharing& sharing) {
    const ParameterPacking packing(graph, sharing);
    for (const Region region : allValues<Region>()) {
        if (region <= Region::UnreducedGradients) {
            regionBytes[region] = packing.bytesIn(region);
        }
    }
    BlockRoutines block{.regionBytes = regionBytes};
    for (const Duty duty : allValues<Duty>()) {
        block.routines[duty].name = fmt::format("{} {}", graph.name, nameOf(duty));
    }
    return block;
}

BlockRoutines lowerBlock(const Graph& graph, const LoweringOptions& options) {
    const std::vector<Position> order = orderBlock(graph, options.splitsBackward);
    const BlockStorage storage = placeValues(graph, order);
    BlockRoutines block = emptyRoutines(graph, storage.regionBytes, {});
    PassWriter(block, graph, order, storage, options).write();
    addTransfers(block, graph, storage);
    return block;
}

} // namespace weft
