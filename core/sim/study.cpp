#include "core/sim/study.h"

#include "core/base/units.h"
#include "core/base/words.h"
#include "core/plan/resolve_weights.h"
#include "core/program/compile.h"
#include "core/program/fitting.h"

#include <fmt/core.h>

#include <algorithm>

namespace weft {
namespace {

struct Remedy {
    std::string_view field;
    std::string action;
};

bool canDoubleTensorAxis(const Job& job) {
    const std::int64_t doubled = 2 * job.plan.mesh.tp;
    return job.model.kvHeads % doubled == 0 && job.model.ffnHidden % doubled == 0;
}

int widestRow(const Mesh& mesh) {
    int widest = 0;
    for (int row = 0; row < mesh.rowCount(); ++row) {
        widest = std::max(widest, mesh.widthOf(row));
    }
    return widest;
}

/// Those that apply to the job, the least drastic first.
std::vector<Remedy> waysToMakeRoom(const Job& job, bool stateFits) {
    const Plan& plan = job.plan;
    // CPU ranks share one memory, so spreading the model over more of them frees nothing.
    const bool onGpus = !job.cluster.device.isHostProcessor;
    const std::int64_t replicas = plan.mesh.abreast() * plan.mesh.cp;
    const std::pair<bool, Remedy> candidates[] = {
        {stateFits && job.mesh.roundSize() > widestRow(job.mesh),
         {"mesh.stage_devices", "give the stages counts that divide one another"}},
        {stateFits && job.model.experts > 0 && plan.mesh.ep > 1 && !plan.training.capacityFactor,
         {"training.capacity_factor", "bound the experts' buffers by a capacity_factor"}},
        {stateFits && !traitsOf(plan.pipeline.schedule).isLean, {"pipeline.schedule", "use 1f1b"}},
        {stateFits && plan.training.recompute != Recompute::Full,
         {"training.recompute", "recompute more"}},
        {stateFits && plan.training.microBatch > 1, {"training.micro_batch", "lower micro_batch"}},
        {stateFits && onGpus && plan.training.precision == Precision::Float32,
         {"training.precision", "use bf16"}},
        {replicas > 1 && plan.sharding.zero < 3,
         {"sharding.zero", plan.sharding.zero == 0 ? "use ZeRO" : "raise zero"}},
        {stateFits && plan.mesh.tp > 1 && !plan.sharding.sequenceParallel,
         {"sharding.sequence_parallel", "use sequence_parallel"}},
        {onGpus && canDoubleTensorAxis(job), {"mesh.tp", "raise tp"}},
        {onGpus && plan.mesh.rows() < job.model.layers,
         plan.mesh.stageDevices ? Remedy{"mesh.stage_devices", "add a stage"}
                                : Remedy{"mesh.pp", "raise pp"}},
        {!onGpus && plan.mesh.dp > 1, {"mesh.dp", "lower dp"}},
        {stateFits, {"training.seq_len", "shorten seq_len"}},
        {!stateFits, {"model", "shrink the model"}},
    };
    std::vector<Remedy> remedies;
    for (const auto& [applies, remedy] : candidates) {
        if (applies) {
            remedies.push_back(remedy);
        }
    }
    return remedies;
}

void warnOfOverflow(const Job& job, const Program& program, const Prediction& prediction,
                    Diagnostics& diagnostics) {
    const RankPrediction& fullest = prediction.ranks[prediction.fullestRank];
    const MemoryBytes& bytes = fullest.plannedBytes;
    const std::int64_t state = bytes[MemoryCategory::Weights] + bytes[MemoryCategory::Gradients] +
                               bytes[MemoryCategory::Optimizer];
    const std::vector<Remedy> remedies = waysToMakeRoom(job, state < prediction.capacityBytes);
    std::vector<std::string> actions(remedies.size());
    std::ranges::transform(remedies, actions.begin(), &Remedy::action);
    diagnostics.warning(remedies.front().field,
                        fmt::format("the plan does not fit: {} needs {} a rank, {} of it for "
                                    "weights, gradients and optimiser, and a device has {}",
                                    program.nameOfRank(fullest.timeline.pipelineRank),
                                    formatBytes(prediction.peakBytes), formatBytes(state),
                                    formatBytes(prediction.capacityBytes)),
                        "To make room, " + listOf(actions) + ".");
}

void noteTightFit(const Job& job, const Prediction& prediction, Diagnostics& diagnostics) {
    const std::int64_t spare = prediction.capacityBytes - prediction.peakBytes;
    if (isTightFit(job, prediction)) {
        diagnostics.note("cluster.device",
                         fmt::format("the plan fits with only {} to spare, which the driver, NCCL "
                                     "and an allocator's gaps may take",
                                     formatBytes(spare)),
                         "Try one step before you queue the job.");
    }
}

/// Only an order or a limit of the user's can be refused. Any other is verified by the simulator's
/// own replay, and needs no second one.
std::optional<Program> compileToSimulate(const Job& job, Diagnostics& diagnostics) {
    return job.customTable || job.plan.pipeline.memoryLimit ? compile(job, diagnostics)
                                                            : fastestThatFits(job);
}

} // namespace

bool isTightFit(const Job& job, const Prediction& prediction) {
    // Measured runs reserve up to this much more than they allocate.
    constexpr double kReservedShare = 0.09;
    const auto spare = static_cast<double>(prediction.capacityBytes - prediction.peakBytes);
    return prediction.fits && !job.cluster.device.isHostProcessor &&
           spare < kReservedShare * static_cast<double>(prediction.peakBytes);
}

Study study(const Plan& plan, const Host& host, Diagnostics earlier) {
    Study result{std::move(earlier)};
    std::optional<Job> job = resolve(plan, host, result.diagnostics);
    const bool isSound = job && checkWholeBlocks(*job, result.diagnostics);
    result.program = isSound ? compileToSimulate(*job, result.diagnostics) : std::nullopt;
    if (result.program) {
        result.job = std::move(job);
        result.prediction = simulate(*result.job, *result.program);
        if (!result.prediction->fits) {
            warnOfOverflow(*result.job, *result.program, *result.prediction, result.diagnostics);
        } else {
            noteTightFit(*result.job, *result.prediction, result.diagnostics);
        }
    }
    return result;
}

} // namespace weft
