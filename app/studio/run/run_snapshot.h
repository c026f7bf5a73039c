#pragma once

#include "app/studio/charts/run_metrics.h"
#include "app/studio/timeline/timeline_section.h"

#include <QString>

namespace weft {
struct Cluster;
}

namespace weft::studio {

/// What the system counts for a rank: its resident size, or what the driver says of its whole GPU.
struct RankMemory {
    RankReady rank;
    Series elapsedSeconds;
    Series bytes;
    std::int64_t peakBytes = 0;
    std::int64_t ownGpuBytes = 0; ///< The most that the rank itself has allocated there.
};

/// One GPU, with all the ranks on it.
struct GpuUse {
    QString name;            ///< With its host, in a run on several.
    std::size_t sampler = 0; ///< Index into RunSnapshot::memory of one of its ranks.
    std::vector<int> ranks;
    std::int64_t plannedBytes = 0;
    std::int64_t ownBytes = 0;
    std::int64_t peakDriverBytes = 0;
};

/// What the views show of a run at one moment. To copy it takes no longer as the run goes on.
struct RunSnapshot {
    std::optional<RunStarted> started;
    std::optional<RunResumed> resumed;
    RunStatus status = RunStatus::Running;
    std::string reason;
    std::vector<std::string> warnings; ///< The latest few.

    std::optional<StepFinished> firstStep;
    std::optional<StepFinished> lastStep;
    double medianStepSeconds = 0;
    RunMetrics metrics;
    std::optional<ValidationMeasured> lastValidation;
    std::vector<std::int64_t> checkpointSteps; ///< Those on the disk, ascending.
    /// Of the latest that the log tells of, which a mirror may not have fetched; 0 with none.
    std::int64_t savedStep = 0;
    std::vector<RankMemory> memory;
    std::vector<GpuUse> gpus;
    std::shared_ptr<const ExpertLoadMeasured> expertLoad;
    /// The latest step whose timeline every rank has sent.
    TimelineSection timeline{.provenance = Provenance::Measured};
    /// That step as it was sent, by rank; empty before the first.
    std::vector<std::shared_ptr<const TimelineMeasured>> measuredStep;

    std::vector<std::string> hosts; ///< By rank; empty text for one that has not said.
    std::optional<RankDied> death;
    std::optional<HangDetected> hang;
    std::vector<StragglerFlagged> stragglers;
    std::optional<RunRestarted> lastRestart;

    /// Whether it has ended a step of its own.
    bool hasStepped() const { return lastStep && lastStep->step > (resumed ? resumed->step : 0); }
    Venue venue() const { return started ? started->venue : Venue::Cpu; }
    bool isOnGpus() const { return venue() != Venue::Cpu; }
};

/// Of its GPU; or for a CPU rank, its share of the host's memory.
std::int64_t capacityOf(const RankMemory& memory, const Cluster& cluster);

/// For a view that needs `measuredStep`, while that is empty.
QString whyNoStepIsMeasured(const RunSnapshot& run);

} // namespace weft::studio
