#include "core/profile/traced_steps.h"

#include "core/base/units.h"
#include "core/profile/step_work.h"
#include "core/sim/study.h"
#include "core/trace/run_follower.h"
#include "core/trace/run_record.h"

#include <fmt/core.h>

#include <algorithm>

namespace weft {
namespace {

using TimelinesByStep = std::map<std::int64_t, std::map<int, std::shared_ptr<const RankTimeline>>>;

RunRecord readWithTimelines(const RunFolder& folder, TimelinesByStep& timelines) {
    RunRecord record;
    replayLog(folder, [&](RunEvent event) {
        if (auto* measured = std::get_if<TimelineMeasured>(&event)) {
            const int rank = measured->timeline.rank;
            timelines[measured->step][rank] =
                std::make_shared<const RankTimeline>(std::move(measured->timeline));
            return;
        }
        if (const auto* restart = std::get_if<RunRestarted>(&event)) {
            timelines.erase(timelines.upper_bound(restart->step), timelines.end());
        }
        record.apply(std::move(event));
    });
    return record;
}

/// Whatever the order of a mesh's axes, the nth rank of each stage is in the same pipeline.
std::vector<int> pipelinesOf(const RunRecord& record) {
    std::map<int, int> countByStage;
    std::vector<int> pipelines;
    pipelines.reserve(record.ranks.size());
    for (const RankRecord& rank : record.ranks) {
        pipelines.push_back(countByStage[rank.ready ? rank.ready->pipelineRank : -1]++);
    }
    return pipelines;
}

void addRanks(TracedSteps& traced, RunRecord& record) {
    const std::vector<int> pipelines = pipelinesOf(record);
    for (const TracedStep& step : traced.steps) {
        for (const auto& [rank, timeline] : step.timelines) {
            if (!traced.ranks.contains(rank)) {
                traced.ranks[rank] = {fmt::format("rank {} · {}", rank, nameOfStagesIn(*timeline)),
                                      pipelines[rank], std::move(record.ranks[rank].memory)};
            }
        }
    }
}

} // namespace

TracedSteps tracedStepsOf(const std::shared_ptr<const Study>& study) {
    const Prediction& prediction = *study->prediction;
    TracedSteps traced{.worldSize = study->job->mesh.rankCount()};
    TracedStep& step = traced.steps.emplace_back(TracedStep{1, 0, prediction.stepSeconds});
    for (const RankPrediction& rank : prediction.ranks) {
        const RankTimeline& timeline = rank.timeline;
        const int others = rank.equivalentRanks - 1;
        traced.ranks[timeline.rank].title =
            fmt::format("rank {}{} · {}", timeline.rank,
                        others > 0 ? fmt::format(" and {} like it", formatCount(others)) : "",
                        nameOfStagesIn(timeline));
        step.timelines[timeline.rank] = {study, &timeline};
    }
    return traced;
}

TracedSteps readTracedSteps(const RunFolder& folder) {
    if (!folder.holdsRun()) {
        throw InputError(folder.path.string() + " holds no run",
                         "Name a plan file, or a folder with an events.jsonl, as weft run makes.");
    }
    TimelinesByStep timelines;
    RunRecord record = readWithTimelines(folder, timelines);
    const bool isOnCpu = record.started.value_or(RunStarted{}).venue == Venue::Cpu;
    TracedSteps traced{isOnCpu ? ProfileOrigin::MeasuredOnCpu : ProfileOrigin::MeasuredOnGpu,
                       static_cast<int>(record.ranks.size())};
    for (const StepFinished& step : record.ownSteps()) {
        auto own = timelines.extract(step.step);
        if (own.empty()) {
            continue;
        }
        // A damaged log may name a rank that the run does not have.
        std::erase_if(own.mapped(), [&traced](const auto& entry) {
            return entry.first < 0 || entry.first >= traced.worldSize;
        });
        traced.steps.push_back(
            {step.step, step.elapsedSeconds - step.seconds, step.seconds, std::move(own.mapped())});
    }
    // Ranks compare fairly only over the same steps.
    const auto isPartial = [&traced](const TracedStep& step) {
        return std::ssize(step.timelines) < traced.worldSize;
    };
    if (!std::ranges::all_of(traced.steps, isPartial)) {
        std::erase_if(traced.steps, isPartial);
    }
    addRanks(traced, record);
    if (traced.ranks.empty()) {
        throw InputError(folder.path.string() + " has no timeline",
                         record.ownSteps().empty()
                             ? "No step of the run has ended. Wait for one, or export its plan."
                             : "Run it again without --telemetry minimal, or export its plan.");
    }
    return traced;
}

} // namespace weft
