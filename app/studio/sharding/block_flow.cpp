#include "app/studio/sharding/block_flow.h"

#include "core/model/adapter.h"

#include <algorithm>

namespace weft::studio {
namespace {

class FlowReader {
public:
    explicit FlowReader(std::vector<MatmulSite> sites) : m_sites(std::move(sites)) {}

    /// Takes in the forward nodes whose results' names start with `prefix`. An adapter follows its
    /// base's layouts, and is left out.
    void read(const Graph& graph, std::string_view prefix = {}) {
        for (const Node& node : graph.nodes) {
            const Value& result = graph.values[node.outputs.front()];
            if (node.phase == Phase::Forward && result.differentiable && !isOfAdapter(result) &&
                result.name.starts_with(prefix)) {
                readNode(graph, node, result);
            }
        }
    }

    std::vector<FlowStep> take() { return std::move(m_steps); }

private:
    void readNode(const Graph& graph, const Node& node, const Value& result) {
        if (node.kind == OpKind::Reshard) {
            readReshard(graph, node, result);
            return;
        }
        if (node.kind == OpKind::Linear || node.kind == OpKind::ExpertLinear ||
            node.kind == OpKind::Embedding) {
            start(graph, node);
            FlowMatmul matmul{&graph, &graph.parameters[graph.values[node.inputs[1]].parameter]};
            if (m_matmuls < m_sites.size()) {
                matmul.site = m_sites[m_matmuls++];
            }
            m_steps.emplace_back(matmul);
        } else if (node.kind == OpKind::Exchange) {
            m_steps.emplace_back(
                FlowTraffic{Axis::Expert, Conversion::AllToAll, Conversion::AllToAll});
            return;
        } else if (node.kind == OpKind::Attention && graph.meshSizes[Axis::Context] > 1) {
            m_steps.emplace_back(FlowTraffic{Axis::Context, Conversion::Shift, Conversion::Shift});
        }
        constexpr std::array kShown{OpKind::Linear,    OpKind::Embedding,
                                    OpKind::Attention, OpKind::Gelu,
                                    OpKind::ExactGelu, OpKind::Relu,
                                    OpKind::SwiGlu,    OpKind::Dispatch,
                                    OpKind::Combine,   OpKind::SoftmaxStatistics};
        if (std::ranges::count(kShown, node.kind) > 0) {
            m_steps.emplace_back(FlowValue{&result});
        }
    }

    void readReshard(const Graph& graph, const Node& node, const Value& result) {
        const auto [axis, forward] = reshardingOf(graph, node);
        const Conversion backward =
            resharding(gradientLayout(result.type.layout),
                       gradientLayout(graph.type(node.inputs[0]).layout), graph.meshSizes)
                .conversion;
        start(graph, node);
        if (forward != Conversion::Nothing || backward != Conversion::Nothing) {
            m_steps.emplace_back(FlowTraffic{axis, forward, backward});
        }
        if (forward != Conversion::Nothing) {
            m_steps.emplace_back(FlowValue{&result});
        }
    }

    void start(const Graph& graph, const Node& node) {
        if (m_steps.empty()) {
            m_steps.emplace_back(FlowValue{&graph.values[node.inputs.front()]});
        }
    }

    std::vector<MatmulSite> m_sites;
    std::size_t m_matmuls = 0;
    std::vector<FlowStep> m_steps;
};

} // namespace

std::vector<FlowStep> flowOf(const Job& job, const Model& model, BlockPart part) {
    using enum MatmulSite;
    const Family family = job.model.family;
    if (part == BlockPart::FeedForward) {
        FlowReader reader(job.model.experts > 0 ? std::vector<MatmulSite>()
                                                : std::vector{FeedForwardIn, FeedForwardOut});
        reader.read(model.graphOf(BlockKind::Layer), "feed_forward.");
        if (family == Family::Mlp && model.graphs.size() > 1) {
            reader.read(model.graphs[1], "feed_forward.");
        }
        return reader.take();
    }
    if (family == Family::Mlp) {
        return {};
    }
    if (part == BlockPart::Attention) {
        FlowReader reader({AttentionIn, AttentionOut});
        reader.read(model.graphOf(BlockKind::Layer), "attention.");
        return reader.take();
    }
    FlowReader reader({});
    reader.read(model.graphOf(BlockKind::TokenEmbedding));
    reader.read(model.graphOf(BlockKind::Head));
    return reader.take();
}

} // namespace weft::studio
