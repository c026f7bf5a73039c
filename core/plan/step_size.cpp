#include "core/plan/step_size.h"

#include "core/base/units.h"
#include "core/plan/ranges.h"

#include <fmt/core.h>

#include <algorithm>

namespace weft {
namespace {

constexpr std::int64_t kOtherBlocks = 4;
constexpr double kMaxWeights = 1e15;
constexpr double kMaxActivationsOfReplica = 1e16;
constexpr double kMaxActivationsOfStep = 1e18;

/// A layer's sizes. They are doubles, since their products may be past any integer.
struct LayerWidths {
    double stream = 0;
    double queries = 0;
    double inner = 0;
    double experts = 1;
    double adapter = 0;
};

LayerWidths layerWidthsOf(const Plan& plan, const ModelShape& model,
                          const Diagnostics& diagnostics) {
    const bool isAdapted = plan.adapter.isUsed() && areSound({"adapter.rank"}, diagnostics);
    return {.stream = static_cast<double>(model.hidden),
            .queries = static_cast<double>(model.heads * model.headDim),
            .inner = static_cast<double>(model.ffnHidden),
            .experts = std::max(1.0, static_cast<double>(model.experts)),
            .adapter = isAdapted ? static_cast<double>(plan.adapter.rankInUse()) : 0};
}

/// Within a small factor. The embeddings cannot come near the limit.
double roughWeights(const ModelShape& model, const LayerWidths& widths) {
    const double outputs = 4 * widths.queries + 3 * widths.inner * widths.experts;
    return static_cast<double>(model.layers) * outputs * (widths.stream + widths.adapter);
}

/// Within a small factor, and with every token at every expert, for which buffers are set aside.
double roughActivationsOfToken(const Plan& plan, const ModelShape& model,
                               const LayerWidths& widths) {
    const bool keepsScores = plan.training.attention == AttentionKind::Standard;
    const auto scores = static_cast<double>(model.heads * plan.training.sequenceLength);
    const double ofLayer = (widths.stream + widths.inner + widths.adapter) * widths.experts +
                           widths.queries + (keepsScores ? scores : 0);
    const auto ofLoss = static_cast<double>(model.vocab + 2 * plan.mesh.tp);
    return static_cast<double>(model.layers) * ofLayer + ofLoss;
}

/// A token slice counts as one.
std::int64_t microbatchesOf(const Plan& plan, std::int64_t replicas) {
    const std::int64_t sequences = plan.training.globalBatch / replicas;
    if (plan.pipeline.schedule != ScheduleKind::TeraPipe) {
        return sequences / plan.training.microBatch;
    }
    return sequences * (plan.pipeline.tokenSlices ? std::ssize(*plan.pipeline.tokenSlices) : 1);
}

std::int64_t epochsOf(const ObjectivePlan& objective, const Diagnostics& diagnostics) {
    const bool repeats =
        objective.is(Objective::Rlhf) && areSound({"objective.epochs"}, diagnostics);
    return repeats ? objective.epochs.value_or(1) : 1;
}

} // namespace

std::int64_t mostBlocksOf(const ModelShape& model) {
    return model.layers + kOtherBlocks;
}

void checkStepSize(const Plan& plan, const ModelShape& model, std::int64_t replicas,
                   Diagnostics& diagnostics) {
    const LayerWidths widths = layerWidthsOf(plan, model, diagnostics);
    const std::int64_t microbatches = microbatchesOf(plan, replicas);
    const std::int64_t epochs = epochsOf(plan.objective, diagnostics);
    const std::int64_t passes = epochs * microbatches * mostBlocksOf(model);
    const double ofStep =
        static_cast<double>(plan.training.globalBatch * plan.training.sequenceLength) *
        roughActivationsOfToken(plan, model, widths);
    const double ofReplica = ofStep / static_cast<double>(replicas);
    if (const double weights = roughWeights(model, widths); weights > kMaxWeights) {
        diagnostics.error("model",
                          fmt::format("it has about {:.0e} weights, and the limit is {:.0e}",
                                      weights, kMaxWeights),
                          "Use fewer layers or experts, or narrower ones.");
    } else if (passes > kMaxBlockPasses) {
        diagnostics.error("training.global_batch",
                          fmt::format("{} microbatches through {} and {} other blocks{} are {} "
                                      "passes a step, and the limit is {}",
                                      formatCount(microbatches), counted(model.layers, "layer"),
                                      kOtherBlocks,
                                      epochs > 1 ? fmt::format(", for {} epochs,", epochs) : "",
                                      formatCount(passes), formatCount(kMaxBlockPasses)),
                          "Raise micro_batch or dp, or lower global_batch.");
    } else if (ofStep > kMaxActivationsOfStep) {
        diagnostics.error("training.global_batch",
                          fmt::format("all replicas together would compute {:.1e} activations a "
                                      "step, and the limit is {:.0e}",
                                      ofStep, kMaxActivationsOfStep),
                          "Lower global_batch or seq_len.");
    } else if (ofReplica > kMaxActivationsOfReplica) {
        diagnostics.error("training.global_batch",
                          fmt::format("one replica would compute {:.1e} activations a step, and "
                                      "the limit is {:.0e}",
                                      ofReplica, kMaxActivationsOfReplica),
                          "Raise dp, or lower global_batch or seq_len.");
    }
}

} // namespace weft
