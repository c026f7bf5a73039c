#include "core/trace/run_outline.h"

#include "core/trace/run_follower.h"

#include <algorithm>

namespace weft {
namespace {

/// Null for a rank that the run does not have, as a damaged log may name.
RankRecord* recordOf(RunOutline& run, int rank) {
    return rank >= 0 && rank < std::ssize(run.ranks) ? &run.ranks[rank] : nullptr;
}

void take(RunOutline& run, const RunStarted& event) {
    run.started = event;
    run.ranks.resize(std::clamp(event.ranks, 0, kMostRanksInLog));
}

void take(RunOutline& run, const RunResumed& event) {
    run.resumed = event;
    run.checkpointStep = event.step;
}

void take(RunOutline& run, const CheckpointSaved& event) {
    run.checkpointStep = event.step;
}

void take(RunOutline& run, const RankReady& event) {
    if (RankRecord* rank = recordOf(run, event.rank)) {
        rank->ready = event;
    }
}

void take(RunOutline& run, const StepFinished& event) {
    run.marks.push_back({event.step, event.loss, event.seconds});
    run.elapsedSeconds = std::max(run.elapsedSeconds, event.elapsedSeconds);
    run.latestPreference = event.preference;
    if (event.step == run.earlierSteps() + 1) {
        run.firstPreference = event.preference;
    }
}

void take(RunOutline& run, const ValidationMeasured& event) {
    run.validations.push_back(event);
}

void take(RunOutline& run, const MemorySampled& event) {
    if (RankRecord* rank = recordOf(run, event.rank)) {
        run.elapsedSeconds = std::max(run.elapsedSeconds, event.elapsedSeconds);
        rank->memory.push_back(event);
        rank->peakResidentBytes = std::max(rank->peakResidentBytes, event.peakResidentBytes);
        rank->peakGpuBytes = std::max(rank->peakGpuBytes, event.gpuBytes);
        rank->peakGpuDriverBytes = std::max(rank->peakGpuDriverBytes, event.gpuDriverBytes);
    }
}

void take(RunOutline& run, TimelineMeasured&& event) {
    if (RankRecord* rank = recordOf(run, event.timeline.rank)) {
        rank->timeline = std::make_shared<const TimelineMeasured>(std::move(event));
    }
}

void take(RunOutline& run, ExpertLoadMeasured&& event) {
    const auto isLikeFirst = [&](const std::vector<std::int64_t>& layer) {
        return !layer.empty() && layer.size() == event.tokens.front().size();
    };
    if (!event.tokens.empty() && event.tokens.size() == event.dropped.size() &&
        std::ranges::all_of(event.tokens, isLikeFirst)) {
        run.expertLoad = std::make_shared<const ExpertLoadMeasured>(std::move(event));
    }
}

void take(RunOutline& run, const Message& event) {
    run.messages.push_back(event);
}

void take(RunOutline& run, const ClockAligned& event) {
    if (RankRecord* rank = recordOf(run, event.rank)) {
        rank->clock = event;
    }
}

void take(RunOutline& run, const RankDied& event) {
    run.death = event;
}

void take(RunOutline& run, const HangDetected& event) {
    run.hang = event;
}

void take(RunOutline& run, const StragglerFlagged& event) {
    if (RankRecord* rank = recordOf(run, event.rank)) {
        rank->straggler = event.isSlow ? std::optional(event) : std::nullopt;
    }
}

void take(RunOutline& run, const RunRestarted& event) {
    const auto isVoid = [&event](const auto& earlier) { return earlier.step > event.step; };
    std::erase_if(run.marks, isVoid);
    std::erase_if(run.validations, isVoid);
    for (RankRecord& rank : run.ranks) {
        rank.straggler.reset();
    }
    run.death.reset();
    run.hang.reset();
    run.checkpointStep = event.step;
    run.restarts.push_back(event);
}

void take(RunOutline& run, const RunEnded& event) {
    run.status = event.status;
    run.reason = event.reason;
    run.checkpointStep = std::max(run.checkpointStep, event.checkpointStep);
}

} // namespace

void RunOutline::note(RunEvent event) {
    std::visit([this](auto&& each) { take(*this, std::forward<decltype(each)>(each)); },
               std::move(event));
}

std::span<const StepMark> RunOutline::ownMarks() const {
    const auto isOwn = [this](const StepMark& mark) { return mark.step > earlierSteps(); };
    return {std::ranges::find_if(marks, isOwn), marks.end()};
}

std::int64_t RunOutline::lastStep() const {
    return std::max(earlierSteps(), marks.empty() ? 0 : marks.back().step);
}

double RunOutline::medianStepSeconds() const {
    const std::span<const StepMark> own = ownMarks();
    std::vector<double> seconds;
    for (const StepMark& mark : own.subspan(own.size() > 1 ? 1 : 0)) {
        seconds.push_back(mark.seconds);
    }
    if (seconds.empty()) {
        return 0;
    }
    const auto middle = seconds.begin() + std::ssize(seconds) / 2;
    std::nth_element(seconds.begin(), middle, seconds.end());
    return *middle;
}

RunOutline readOutline(const RunFolder& folder) {
    RunOutline run;
    replayLog(folder, [&run](RunEvent event) { run.note(std::move(event)); });
    return run;
}

} // namespace weft
