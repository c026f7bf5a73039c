#include "core/graph/ops.h"
#include "core/model/block_builder.h"
#include "core/model/family.h"
#include "core/plan/resolve_sharding.h"

#include <fmt/core.h>

#include <cmath>

namespace weft {
namespace {

/// The first layer loads the inputs, and the last has the loss in place of an activation. A layer
/// takes its input as the one before has left it, so a pair of Megatron's needs one reduction.
Graph denseLayer(const Job& job, int layer, Placement arriving) {
    const std::vector<std::int64_t>& widths = job.model.widths;
    const std::int64_t wordsPerSample = widths.front() + widths.back();
    BlockBuilder block(job, BlockKind::Layer);
    Graph& graph = block.graph();
    graph.name = fmt::format("layer_{}", layer);

    BlockBuilder::Matrix matrix = unfused("weight", widths[layer + 1], widths[layer]);
    matrix.initialDeviation = 1 / std::sqrt(static_cast<float>(widths[layer]));
    const ValueId x = layer == 0 ? block.rows("inputs", widths.front(), {wordsPerSample, 0})
                                 : block.input(widths[layer], arriving);
    const ValueId y = block.affine("feed_forward.dense", x, matrix, siteOfDenseLayer(layer));
    if (layer + 1 < job.model.layers) {
        const ValueId active = block.activate("feed_forward.active", y);
        return block.finish(block.dropout("feed_forward.dropout", active));
    }
    const ValueId targets = block.rows("targets", widths.back(), {wordsPerSample, widths.front()});
    const Placement placement = graph.type(y).layout[Axis::Tensor];
    ops::squaredError(graph, y,
                      ops::reshard(graph, "own_targets", targets, Axis::Tensor, placement));
    return block.finish(kNoValue);
}

Model buildMlp(const Job& job) {
    Model model;
    Placement arriving = Placement::Replicated;
    for (int layer = 0; layer < job.model.layers; ++layer) {
        const Graph& graph = model.graphs.emplace_back(denseLayer(job, layer, arriving));
        model.blocks.push_back(
            {BlockKind::Layer, layer, layer, fmt::format("layers.{}.", layer), layer});
        if (const ValueId output = graph.find(Role::Output); output != kNoValue) {
            arriving = graph.type(output).layout[Axis::Tensor];
        }
    }
    return model;
}

} // namespace

FamilyDefinition mlpFamily() {
    return {
        .ownKeys = {"model.widths", "model.activation"},
        .defaults = {.activation = Activation::Relu},
        .buildWhole = buildMlp,
    };
}

} // namespace weft
