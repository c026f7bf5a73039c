#pragma once

#include "core/trace/run_event.h"
#include "core/trace/run_folder.h"

#include <memory>
#include <span>

namespace weft {

struct RankRecord {
    std::optional<RankReady> ready;
    std::vector<MemorySampled> memory;
    std::int64_t peakResidentBytes = 0;
    std::int64_t peakGpuBytes = 0;
    std::int64_t peakGpuDriverBytes = 0;
    /// The latest one; null before the first.
    std::shared_ptr<const TimelineMeasured> timeline;
    std::optional<ClockAligned> clock;         ///< The latest; empty if it has rank 0's clock.
    std::optional<StragglerFlagged> straggler; ///< For as long as it is one.
};

/// All that an outline keeps of each step.
struct StepMark {
    std::int64_t step = 0;
    double loss = 0;
    double seconds = 0;
};

/// A run as far as its events have told it, for those that live as long as it does: it grows by
/// three numbers a step. A RunRecord has the steps whole.
struct RunOutline {
    std::optional<RunStarted> started;
    std::optional<RunResumed> resumed;
    RunStatus status = RunStatus::Running;
    std::string reason;
    // These two start with any that the run has taken over from an earlier one.
    std::vector<StepMark> marks;
    std::vector<ValidationMeasured> validations;
    // Of its own first step, and of the latest that was logged.
    PreferenceFigures firstPreference;
    PreferenceFigures latestPreference;
    double elapsedSeconds = 0;       ///< The latest that any event has told of.
    std::int64_t checkpointStep = 0; ///< Of the latest; 0 with none.
    std::vector<RankRecord> ranks;
    std::vector<Message> messages;
    /// The latest; null in a model without experts.
    std::shared_ptr<const ExpertLoadMeasured> expertLoad;
    // What ended the ranks. A restart clears both.
    std::optional<RankDied> death;
    std::optional<HangDetected> hang;
    std::vector<RunRestarted> restarts;

    void note(RunEvent event);
    /// The steps that came before the run's own.
    std::int64_t earlierSteps() const { return resumed ? resumed->step : 0; }
    std::span<const StepMark> ownMarks() const;
    /// How far training has got, in this run and any before it.
    std::int64_t lastStep() const;
    /// Of its own steps, without the first, which warms caches, when there are others. 0 with none.
    double medianStepSeconds() const;
};

/// Of all that the log holds so far. Throws InputError.
RunOutline readOutline(const RunFolder& folder);

/// The contents of summary.json.
std::string toSummaryJson(const RunOutline& run);

} // namespace weft
