#pragma once

#include "core/base/diagnostic.h"
#include "core/trace/fault_events.h"
#include "core/trace/timeline.h"
#include "core/trace/venue.h"

#include <cmath>
#include <optional>
#include <variant>

namespace weft {

/// Of the event log and the summary.
inline constexpr int kRunFormatVersion = 1;

enum class RunStatus : std::uint8_t { Running, Finished, Stopped, Failed };
WEFT_ENUM_NAMES(RunStatus, "running", "finished", "stopped", "failed");

// Every `elapsedSeconds` counts from the moment that the ranks first met.

/// The first line of a log.
struct RunStarted {
    int version = kRunFormatVersion;
    std::string device;
    int ranks = 0;
    std::int64_t steps = 0;
    std::int64_t tokensPerStep = 0;
    /// Ranks had to share cores, so the timings say little about the plan.
    bool oversubscribed = false;
    Venue venue = Venue::Cpu;
    std::string machine; ///< Its name, and its processor's or GPU's.
    std::string date;
};

/// The steps and validations up to `step` that follow are an earlier run's. Their elapsed seconds
/// lead up to 0, as if no time had passed between the runs.
struct RunResumed {
    std::int64_t step = 0;
    std::string from;
};

struct RankReady {
    int rank = 0;
    int pipelineRank = 0;
    std::int64_t processId = 0;
    int threads = 0;
    std::int64_t plannedBytes = 0;
    std::int64_t arenaBytes = 0; ///< As allocated.
    int gpu = -1;                ///< Among those that the rank can see; -1 on a CPU rank.
    std::string gpuName;
    std::int64_t gpuCapacityBytes = 0;
    std::string host;
};

/// A rank's clock is not rank 0's. The log's times have already been corrected by this.
struct ClockAligned {
    int rank = 0;
    double offsetSeconds = 0; ///< By which the rank's clock is ahead.
    double uncertaintySeconds = 0;
};

/// One of the figures that an objective has beside its loss, such as "reward".
struct ObjectiveFigure {
    std::string name;
    double value = 0;
};

/// A step's means in preference training. Only those of its objective are set.
struct PreferenceFigures {
    // Of pairs. DPO's reward is beta times the log-ratio to the reference.
    std::optional<double> chosenReward;
    std::optional<double> rejectedReward;
    std::optional<double> accuracy;
    // Of responses, and then of their tokens.
    std::optional<double> reward;
    std::optional<double> responseTokens;
    std::optional<double> divergence; ///< KL from the reference, in nats.
    std::optional<double> entropy;
    std::optional<double> clippedShare;
    bool isModelLabelled = false; ///< The rewards are a judge's.

    /// Those that are set, and the margin, under their names in metrics.jsonl.
    std::vector<ObjectiveFigure> list() const;
};

struct StepFinished {
    std::int64_t step = 0;
    double loss = 0;
    double gradientNorm = 0;
    double learningRate = 0;
    double seconds = 0;
    double elapsedSeconds = 0;
    double lossScale = 1; ///< The one that this step ran with.
    /// The gradients overflowed, so no rank updated and their norm is no number.
    bool skipped = false;
    double balancingLoss = 0; ///< Trained on beside the loss, and no part of it.
    PreferenceFigures preference;
};

/// The loss on data.validation, with the weights as they are after `step`.
struct ValidationMeasured {
    std::int64_t step = 0;
    double loss = 0;
    std::int64_t tokens = 0; ///< The targets that it is the mean over.
    double seconds = 0;
    /// Set for a loss over pairs, which `tokens` then counts, and which has no perplexity.
    std::optional<double> accuracy;

    double perplexity() const { return std::exp(loss); }
};

struct CheckpointSaved {
    std::int64_t step = 0;
    std::int64_t bytes = 0;
    double seconds = 0;
};

struct MemorySampled {
    int rank = 0;
    double elapsedSeconds = 0;
    /// The process's size as the kernel reports it. On a CPU rank that includes the arena.
    std::int64_t residentBytes = 0;
    std::int64_t peakResidentBytes = 0;
    /// What the rank has allocated on its GPU: the arena, and the kernels' workspaces.
    std::int64_t gpuBytes = 0;
    /// What the driver counts as used on that GPU: contexts, NCCL's buffers and other processes
    /// too.
    std::int64_t gpuDriverBytes = 0;
};

/// Sent for the first steps, for the last, and ever more rarely in between.
struct TimelineMeasured {
    std::int64_t step = 0;
    RankTimeline timeline;
};

/// The tokens that chose each expert in one step, dropped or not. Sent with the timelines.
struct ExpertLoadMeasured {
    std::int64_t step = 0;
    std::vector<std::vector<std::int64_t>> tokens; ///< By layer, then by expert.
    std::vector<std::int64_t> dropped;             ///< By layer.
};

struct Message {
    Severity severity = Severity::Note;
    std::string text;
};

/// The last line of a log.
struct RunEnded {
    RunStatus status = RunStatus::Finished;
    std::string reason;              ///< Empty for a run that finished.
    std::int64_t checkpointStep = 0; ///< Of the latest that the run leaves; 0 with none.
};

using RunEvent =
    std::variant<RunStarted, RankReady, StepFinished, MemorySampled, TimelineMeasured, Message,
                 RunEnded, ExpertLoadMeasured, ValidationMeasured, RunResumed, CheckpointSaved,
                 ClockAligned, RankDied, HangDetected, StragglerFlagged, RunRestarted>;

/// One line of JSON, with its newline.
std::string toJsonLine(const RunEvent& event);

/// A line of metrics.jsonl.
std::string toMetricsLine(const StepFinished& step);

/// Empty for a damaged line, or a kind of event that this release does not know. Whole numbers are
/// within 2^53, or 2^30 in an int, and times are finite. A loss may be any number, or none.
std::optional<RunEvent> parseRunEvent(std::string_view line);

/// Whether it is an event of a kind that this release does not know, and so is not damaged.
bool isUnknownEvent(std::string_view line);

} // namespace weft
