#include "core/graph/recompute.h"

#include "core/graph/op_definition.h"

#include <algorithm>
#include <map>
#include <utility>

namespace weft {
namespace {

enum class Dropped : std::uint8_t { CheapResults, AttentionCore, Everything };

class Recomputer {
public:
    Recomputer(Graph& graph, Dropped dropped)
        : m_graph(graph),
          m_dropped(dropped),
          m_producers(graph.values.size()),
          m_clones(graph.values.size(), kNoValue) {
        for (const Node& node : graph.nodes) {
            for (const ValueId id : node.outputs) {
                m_producers[id] = node.phase == Phase::Forward ? &node : nullptr;
            }
        }
    }

    /// Points the nodes of one phase at values that are computed again in `when`.
    void serve(Phase phase, Phase when) {
        for (Node& node : m_graph.nodes) {
            if (node.phase == phase) {
                for (ValueId& id : node.inputs) {
                    id = obtain(id, when);
                }
            }
        }
    }

    /// A norm's weight gradient keeps its input anyway, so its result is better computed once more
    /// than held too.
    void forgetNorms() {
        for (ValueId id = 0; id < std::ssize(m_producers); ++id) {
            if (const std::optional<OpKind> maker = makerOf(id);
                maker == OpKind::LayerNorm || maker == OpKind::RmsNorm) {
                m_clones[id] = kNoValue;
            }
        }
    }

    /// Whether or not the backward reads it.
    void repeatOutput(Phase when) { obtain(m_graph.find(Role::Output), when); }

    void finish() {
        const auto backward = std::ranges::find_if(
            m_graph.nodes, [](const Node& node) { return node.phase != Phase::Forward; });
        m_graph.nodes.insert(backward, m_nodes.begin(), m_nodes.end());
    }

private:
    /// Even through reshards that move nothing. A norm's statistics are too small to count.
    std::optional<OpKind> makerOf(ValueId id) const {
        const Node* node = m_producers[id];
        if (node == nullptr || id != node->outputs.front()) {
            return std::nullopt;
        }
        const bool isView = node->kind == OpKind::Reshard &&
                            reshardingOf(m_graph, *node).conversion == Conversion::Nothing;
        return isView ? makerOf(node->inputs[0]) : node->kind;
    }

    bool isDropped(ValueId id) const {
        const Node* node = m_producers[id];
        if (node == nullptr || m_dropped == Dropped::Everything) {
            return node != nullptr;
        }
        if (m_dropped == Dropped::AttentionCore) {
            const bool isAttention =
                node->kind == OpKind::Attention || node->kind == OpKind::StoredAttention;
            return isAttention && id == node->outputs[1];
        }
        const std::optional<OpKind> maker = makerOf(id);
        return maker && definitionOf(*maker).isCheapToRepeat;
    }

    ValueId obtain(ValueId id, Phase when) {
        if (!isDropped(id)) {
            return id;
        }
        if (m_clones[id] == kNoValue) {
            clone(*m_producers[id], when);
        }
        return m_clones[id];
    }

    void clone(Node node, Phase when) {
        // Its result is half the size of its inputs, and so the cheaper to hold for a later phase.
        when =
            node.kind == OpKind::SwiGlu && when == Phase::WeightGradient ? Phase::Recompute : when;
        for (ValueId& id : node.inputs) {
            id = obtain(id, when);
        }
        for (ValueId& id : node.outputs) {
            Value again = m_graph.values[id];
            again.name += kRecomputedSuffix;
            again.role = Role::Internal;
            id = m_clones[id] = m_graph.add(std::move(again));
        }
        node.phase = when;
        m_nodes.push_back(std::move(node));
    }

    Graph& m_graph;
    Dropped m_dropped;
    std::vector<const Node*> m_producers; ///< By value; null unless it is a forward node's.
    std::vector<ValueId> m_clones;
    std::vector<Node> m_nodes;
};

} // namespace

void prepareWeightsAgain(Graph& graph) {
    std::map<ValueId, Node> preparations;
    for (Node& node : std::exchange(graph.nodes, {})) {
        if (node.phase == Phase::Forward && graph.values[node.outputs.front()].parameter >= 0) {
            preparations.emplace(node.outputs.front(), node);
        }
        for (ValueId& id : node.inputs) {
            if (node.phase != Phase::Forward && preparations.contains(id)) {
                const Node& first = preparations[id];
                Value again = graph.values[id];
                again.name += kRecomputedSuffix;
                id = graph.emit(first.kind, first.inputs, {again}, first.attributes).front();
                graph.nodes.back().phase = node.phase;
            }
        }
        graph.nodes.push_back(std::move(node));
    }
}

void regatherForWeightGradients(Graph& graph) {
    std::map<ValueId, Node> gathers;
    for (Node& node : std::exchange(graph.nodes, {})) {
        if (node.phase == Phase::Forward &&
            reshardingOf(graph, node).conversion == Conversion::AllGather) {
            gathers.emplace(node.outputs.front(), node);
        } else if (node.kind == OpKind::LinearWeightGradient && gathers.contains(node.inputs[1])) {
            Value again = graph.values[node.inputs[1]];
            again.name += kRecomputedSuffix;
            node.inputs[1] =
                graph.emit(OpKind::Reshard, gathers[node.inputs[1]].inputs, {again})[0];
            graph.nodes.back().phase = node.phase;
        }
        graph.nodes.push_back(std::move(node));
    }
}

void addRecomputation(Graph& graph, Recompute mode, bool splitBackward) {
    if (mode == Recompute::None) {
        return;
    }
    const bool storesScores =
        std::ranges::count(graph.nodes, OpKind::StoredAttention, &Node::kind) > 0;
    const Dropped selected = storesScores ? Dropped::AttentionCore : Dropped::CheapResults;
    Recomputer recomputer(graph, mode == Recompute::Full ? Dropped::Everything : selected);
    recomputer.serve(Phase::InputGradient, Phase::Recompute);
    if (splitBackward) {
        recomputer.forgetNorms();
    }
    recomputer.serve(Phase::WeightGradient,
                     splitBackward ? Phase::WeightGradient : Phase::Recompute);
    recomputer.finish();
}

void addCheckpointing(Graph& graph, Recompute mode) {
    if (mode == Recompute::None) {
        return;
    }
    Recomputer recomputer(graph,
                          mode == Recompute::Full ? Dropped::Everything : Dropped::AttentionCore);
    if (mode == Recompute::Full && graph.find(Role::Output) != kNoValue) {
        recomputer.repeatOutput(Phase::InputGradient);
    }
    recomputer.serve(Phase::InputGradient, Phase::InputGradient);
    recomputer.serve(Phase::WeightGradient, Phase::InputGradient);
    recomputer.finish();
}

} // namespace weft
