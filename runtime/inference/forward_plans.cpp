#include "runtime/inference/forward_plans.h"

#include "core/plan/plan_file.h"
#include "core/plan/resolve_sharding.h"

#include <algorithm>

namespace weft {
namespace {

/// Enough to keep a pipeline busy. More would only be padding at the end of the data.
std::int64_t microbatchesToFill(const MeshPlan& mesh) {
    constexpr std::int64_t kForEachStage = 4;
    return mesh.rows() > 1 ? kForEachStage * mesh.rows() : 1;
}

Plan planForOwnSequences(const Job& job, std::int64_t tokens) {
    Plan plan = job.plan;
    if (job.model.hasPositionTable() && !plan.model.from) {
        // It would follow seq_len otherwise.
        plan.model.maxPositions = job.model.maxPositions;
    }
    plan.training.sequenceLength = tokens;
    plan.training.microBatch = 1;
    // What an expert dropped would depend on the padding, and on tokens that are yet to come.
    plan.training.capacityFactor.reset();
    plan.data = {};
    return plan;
}

/// No rank then has only a part of a sequence, so one may have any length.
Plan withWholeSequences(Plan plan) {
    plan.mesh.cp = 1;
    plan.sharding.sequenceParallel = false;
    plan.sharding.tensorOverlap = false;
    for (const auto split : kSplitOverrides) {
        if (plan.sharding.*split == MatmulSplit::Tokens) {
            plan.sharding.*split = MatmulSplit::Replicated;
        }
    }
    return plan;
}

} // namespace

Plan forwardPlan(const Plan& training) {
    Plan plan = withAbsolutePaths(training);
    const auto& split = training.pipeline.layersPerStage;
    plan.pipeline = {};
    if (split && std::ssize(*split) == plan.mesh.rows()) {
        plan.pipeline.layersPerStage = split;
    }
    // Below stage 3, ZeRO shards only what training alone needs.
    if (plan.sharding.zero == 1 || plan.sharding.zero == 2) {
        plan.sharding.zero = 0;
    }
    plan.stack = Stack::Weft;
    plan.training.attention = AttentionKind::Flash;
    plan.calibration = {};
    plan.objective = {};
    return plan;
}

Plan planForLoss(const Job& job) {
    Plan plan = job.plan;
    std::int64_t microbatches = microbatchesToFill(plan.mesh);
    while (job.microbatches % microbatches != 0) {
        --microbatches;
    }
    plan.training.globalBatch = microbatches * plan.mesh.abreast() * plan.training.microBatch;
    return plan;
}

Plan planForScoring(const Job& job, std::int64_t tokens) {
    const MeshPlan& mesh = job.plan.mesh;
    const std::int64_t unit =
        (mesh.cp > 1 ? 2 * mesh.cp : 1) * (cutsTokens(job.plan.sharding) ? mesh.tp : 1);
    const std::int64_t padded = (tokens + unit - 1) / unit * unit;
    Plan plan = planForOwnSequences(job, padded);
    if (job.model.hasPositionTable() && padded > job.model.maxPositions) {
        plan = withWholeSequences(planForOwnSequences(job, tokens));
    }
    plan.training.globalBatch = microbatchesToFill(mesh) * mesh.abreast();
    return plan;
}

Plan planForGeneration(const Job& job, std::int64_t tokens) {
    Plan plan = withWholeSequences(planForOwnSequences(job, tokens));
    plan.mesh = {.pp = plan.mesh.rows(), .tp = plan.mesh.tp};
    plan.sharding.zero = 0;
    plan.training.globalBatch = 1;
    return plan;
}

} // namespace weft
