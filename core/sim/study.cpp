#include "core/sim/study.h"

#include "core/base/units.h"
#include "core/base/words.h"
#include "core/program/compile.h"

#include <fmt/core.h>

namespace weft {
namespace {

void warnOfOverflow(const Plan& plan, const Prediction& prediction, Diagnostics& diagnostics) {
    const RankPrediction& fullest = prediction.ranks[prediction.fullestRank];
    const MemoryBytes& bytes = fullest.plannedBytes;
    const std::int64_t state = bytes[MemoryCategory::Weights] + bytes[MemoryCategory::Gradients] +
                               bytes[MemoryCategory::Optimizer];
    std::string_view field = "mesh.tp";
    std::vector<std::string> remedies{"raise tp or pp"};
    if (state < prediction.capacityBytes) {
        if (plan.training.microBatch > 1) {
            field = "training.micro_batch";
            remedies.emplace_back("lower micro_batch");
        }
        if (plan.pipeline.schedule == ScheduleKind::GPipe) {
            field = "pipeline.schedule";
            remedies.emplace_back("use 1f1b, which holds fewer microbatches");
        }
        remedies.emplace_back("shorten seq_len");
    }
    diagnostics.warning(field,
                        fmt::format("the plan does not fit: stage {} needs {} a rank, {} of it for "
                                    "weights, gradients and optimiser, and a device has {}",
                                    fullest.timeline.pipelineRank,
                                    formatBytes(prediction.peakBytes), formatBytes(state),
                                    formatBytes(prediction.capacityBytes)),
                        "To make room, " + listOf(remedies) + ".");
}

} // namespace

Study study(const Plan& plan, const Host& host, Diagnostics earlier) {
    Study result{std::move(earlier)};
    std::optional<Job> job = resolve(plan, host, result.diagnostics);
    result.program = job ? compile(*job, result.diagnostics) : std::nullopt;
    if (result.program) {
        result.job = std::move(job);
        result.prediction = simulate(*result.job, *result.program);
        if (!result.prediction->fits) {
            warnOfOverflow(plan, *result.prediction, result.diagnostics);
        }
    }
    return result;
}

} // namespace weft
