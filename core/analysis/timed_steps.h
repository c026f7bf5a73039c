#pragma once

#include "core/trace/run_event.h"
#include "core/trace/run_folder.h"

#include <memory>

namespace weft::analysis {

/// A timeline for each of some ranks, by ascending rank.
using Timelines = std::vector<std::shared_ptr<const RankTimeline>>;

/// A step that every rank has timed.
struct TimedStep {
    std::int64_t number = 0;
    double seconds = 0;
    Timelines timelines;
};

/// What an explanation needs of a run's log.
struct TimedSteps {
    RunStarted started;
    double stepSeconds = 0; ///< Of the median step, or of the one that was asked for.
    /// The few that are nearest to that, the nearest first. Empty if no step was timed.
    std::vector<TimedStep> typical;
    std::vector<std::int64_t> numbers; ///< Of all the timed steps, ascending.
    bool isWarmUp = false;             ///< They are of the run's first step, for want of others.
    /// The ranks that were flagged when the log ended.
    std::vector<StragglerFlagged> flagged;
    std::optional<Diagnostic> damage; ///< Of the log.
};

/// Reads the log as far as it goes, in memory that does not grow with its timelines. Throws
/// InputError if no step has ended, or if `onlyStep` was not timed.
TimedSteps readTimedSteps(const RunFolder& folder, std::optional<std::int64_t> onlyStep = {});

} // namespace weft::analysis
