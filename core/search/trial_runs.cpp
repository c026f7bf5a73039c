#include "core/search/trial_runs.h"

#include "core/search/settings.h"
#include "runtime/launch/launch.h"
#include "runtime/launch/scratch_folder.h"
#include "runtime/launch/supervisor.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace weft::search {
namespace {

/// A trial lasts about so long, within these counts of steps.
constexpr double kTrialSeconds = 1;
constexpr double kFewestSteps = 4;
constexpr double kMostSteps = 40;

} // namespace

TrialRun runTrial(const Plan& plan, const Host& host, const std::function<bool()>& isStopAsked) {
    Study result = study(plan, host);
    const Destination destination = findDestination(defaultVenue(plan));
    if (result.program) {
        preflight(*result.job, *result.program, host, destination, result.diagnostics);
    }
    TrialRun trial{.venue = destination.venue};
    for (const Diagnostic& diagnostic : result.diagnostics.all()) {
        if (diagnostic.severity == Severity::Error) {
            trial.problem = diagnostic.message;
            return trial;
        }
    }
    result.job->plan.training.keepCheckpoints = 0;
    result.job->plan.training.steps = std::llround(
        std::clamp(kTrialSeconds / result.prediction->stepSeconds, kFewestSteps, kMostSteps));
    trial.isOversubscribed = isOversubscribed(*result.job, host, destination);
    try {
        const ScratchFolder scratch("weft-trial");
        const RunFolder folder{scratch.path() / "run"};
        createRunFolder(*result.job, *result.program, folder);
        // A trial has nothing to save, so it need not finish its step.
        const RunOutline record =
            supervise(folder, {.interruptions = [&] { return isStopAsked() ? 2 : 0; },
                               .destination = destination});
        if (record.status == RunStatus::Finished) {
            trial.stepSeconds = record.medianStepSeconds();
        } else {
            trial.problem = isStopAsked() ? "it was stopped" : record.reason;
        }
    } catch (const std::runtime_error& error) {
        trial.problem = error.what();
    }
    return trial;
}

void adviseOnTrials(const std::vector<TrialRun>& trials, const std::vector<Finding>& plans,
                    Diagnostics& diagnostics) {
    const bool hasAnyRun = std::ranges::any_of(
        trials, [](const TrialRun& trial) { return trial.stepSeconds.has_value(); });
    if (!hasAnyRun && !trials.empty()) {
        diagnostics.warning({}, "no trial could run here: " + trials.front().problem,
                            "The plans are ranked by simulation alone.");
        return;
    }
    for (std::size_t place = 0; place < trials.size(); ++place) {
        if (!trials[place].stepSeconds) {
            diagnostics.warning({},
                                fmt::format("the trial of {} failed: {}",
                                            describeSettings(plans[place].plan),
                                            trials[place].problem),
                                "It is ranked after those that ran.");
        }
    }
    if (std::ranges::any_of(trials, &TrialRun::isOversubscribed)) {
        diagnostics.warning({}, "ranks had to share processors, so the trials say little",
                            "Run them where each rank has a core or a GPU of its own.");
    }
}

std::vector<std::size_t> orderAfter(const std::vector<TrialRun>& trials, std::size_t places) {
    std::vector<std::size_t> order(places);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](std::size_t place) {
        return place < trials.size() ? trials[place].stepSeconds.value_or(HUGE_VAL) : HUGE_VAL;
    });
    return order;
}

} // namespace weft::search
