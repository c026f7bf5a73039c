#include "core/analysis/other_plan.h"

#include "core/sim/study.h"

#include <fmt/core.h>

namespace weft::analysis {

double secondsAtMeasuredCosts(Plan plan, const Measurement& run, const Host& host) {
    plan.calibration = merged(plan.calibration, run.calibration);
    const Study priced = study(plan, host);
    if (priced.diagnostics.hasErrors()) {
        const Diagnostic& first = priced.diagnostics.firstError();
        throw InputError("the plan cannot be simulated: " + first.message, first.remedy);
    }
    // The simulator would fall back on the catalogue, which is not what was asked.
    const Cluster& cluster = priced.job->cluster;
    if (cluster.device.id != run.calibration.device) {
        throw InputError(fmt::format("the run was on {}, and the plan is for {}",
                                     run.calibration.device, cluster.device.id),
                         "Change cluster.device.");
    }
    if (plan.stack != Stack::Weft) {
        throw InputError(
            fmt::format("the run's kernels are Weft's, and the plan is for {}", nameOf(plan.stack)),
            "Set stack to weft.");
    }
    const std::int64_t threads = run.calibration.kernels.front().threads;
    if (threads != cluster.threadsPerRank) {
        throw InputError(fmt::format("the run's ranks had {} threads each, and the plan's have {}",
                                     threads, cluster.threadsPerRank),
                         fmt::format("Set cluster.threads_per_rank to {}.", threads));
    }
    return priced.prediction->stepSeconds;
}

} // namespace weft::analysis
