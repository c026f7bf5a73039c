#include "core/sim/simulator.h"

#include "core/base/check.h"
#include "core/graph/op_definition.h"
#include "core/program/asynchrony.h"
#include "core/program/replay.h"
#include "core/program/timeline_builder.h"
#include "core/sim/cost_model.h"
#include "core/sim/rank_pricer.h"

#include <algorithm>
#include <limits>

namespace weft {
namespace {

bool isCellOfSchedule(const Span& span) {
    return span.purpose.activity <= Activity::Backward;
}

struct PlayedStep {
    std::vector<std::vector<Interval>> calls; ///< By rank.
    /// Where steps overlap, the time from one to the next.
    std::optional<double> periodSeconds;
};

PlayedStep playOnce(const Program& program, std::span<const int> ranks,
                    std::span<RankPricer> pricers) {
    std::vector<std::vector<double>> seconds;
    seconds.reserve(ranks.size());
    for (std::size_t index = 0; index < ranks.size(); ++index) {
        seconds.push_back(pricers[index].secondsOf(program.ofRank(ranks[index]).train));
    }
    Replay played =
        replay(program, ranks, [&](int index, int call) { return seconds[index][call]; });
    if (played.fault) {
        brokenInvariant(*played.fault);
    }
    return {std::move(played.calls)};
}

/// The last of several steps. A change of pace takes a trip down the pipeline and back to settle.
PlayedStep playUntilSteady(const Program& program, std::span<const int> ranks,
                           std::span<RankPricer> pricers) {
    const ScheduleTable& table = program.schedule;
    const int measured = 1 + table.ranks() / table.microbatches;
    PlayedStep played = playOnce(unroll(program, 2 + 2 * measured), ranks, pricers);
    const std::vector<Interval>& first = played.calls.front();
    const std::size_t earlier =
        first.size() - 1 - measured * program.ofRank(ranks.front()).train.size();
    played.periodSeconds = (first.back().end - first[earlier].end) / measured;

    double originSeconds = std::numeric_limits<double>::infinity();
    for (std::size_t index = 0; index < ranks.size(); ++index) {
        std::vector<Interval>& calls = played.calls[index];
        calls.erase(calls.begin(), calls.end() - std::ssize(program.ofRank(ranks[index]).train));
        originSeconds = std::min(originSeconds, calls.front().start);
    }
    for (std::vector<Interval>& calls : played.calls) {
        for (Interval& call : calls) {
            call = {call.start - originSeconds, call.end - originSeconds};
        }
    }
    return played;
}

RankTimeline timelineOf(const Program& program, int rank, const std::vector<Interval>& times,
                        RankPricer& pricer) {
    TimelineBuilder builder(program, rank);
    std::map<const CallProfile*, TimelineBuilder::Slices> slices;
    const std::vector<Call>& calls = program.ofRank(rank).train;
    for (std::size_t index = 0; index < calls.size(); ++index) {
        const CallProfile& profile = pricer.profileOf(calls[index]);
        if (!slices.contains(&profile)) {
            slices[&profile] = builder.addSlices(calls[index].routine, profile.instructions, 0);
        }
        builder.addCall(times[index], slices[&profile]);
    }
    return builder.finish();
}

Axis axisOf(Group group) {
    return valueNamed<Axis>(nameOf(group))
        .value_or(group == Group::Tied ? Axis::Pipeline : Axis::Data);
}

void addTransfers(Traffic& traffic, const Transfer& transfer, double times, const Job& job) {
    const int parts = partsOf(transfer, job);
    const double partBytes = times * static_cast<double>(transfer.buffer.bytes()) / parts;
    if (transfer.isSend) {
        traffic[Axis::Pipeline] += partBytes;
    } else {
        traffic[Axis::Tensor] += partBytes * (parts - 1);
    }
}

Traffic trafficOf(const Job& job, const Program& program, int rank) {
    std::vector<double> calls(program.routines.size());
    for (const Call& call : program.ofRank(rank).train) {
        ++calls[call.routine];
    }
    Traffic traffic;
    for (std::size_t routine = 0; routine < calls.size(); ++routine) {
        for (const Instruction& instruction : program.routines[routine].instructions) {
            const auto* collective = std::get_if<Collective>(&instruction.action);
            const auto* transfer = std::get_if<Transfer>(&instruction.action);
            if (collective != nullptr && collective->group != Group::World && calls[routine] > 0) {
                const int members = membershipOf(program.mesh, collective->group, rank).size;
                traffic[axisOf(collective->group)] +=
                    calls[routine] * sentBytes(*collective, members);
            } else if (transfer != nullptr) {
                addTransfers(traffic, *transfer, calls[routine], job);
            }
        }
    }
    return traffic;
}

void addTimes(Prediction& prediction, std::optional<double> periodSeconds, bool hasStages) {
    Interval pipeline{std::numeric_limits<double>::infinity(), 0};
    double busySeconds = 0;
    double updateSeconds = 0;
    for (RankPrediction& rank : prediction.ranks) {
        for (const Span& span : rank.timeline.spans) {
            prediction.stepSeconds = std::max(prediction.stepSeconds, span.endSeconds);
            if (isCellOfSchedule(span)) {
                rank.busySeconds += span.endSeconds - span.startSeconds;
                pipeline.start = std::min(pipeline.start, span.startSeconds);
                pipeline.end = std::max(pipeline.end, span.endSeconds);
            } else if (span.stream == Stream::Compute) {
                updateSeconds += (span.endSeconds - span.startSeconds) /
                                 static_cast<double>(prediction.ranks.size());
            }
        }
        busySeconds += rank.busySeconds / static_cast<double>(prediction.ranks.size());
    }
    prediction.stepSeconds = periodSeconds.value_or(prediction.stepSeconds);
    // Where steps overlap, the updates lie among the cells, and are no idle time.
    const double busyShare = periodSeconds ? (busySeconds + updateSeconds) / *periodSeconds
                                           : busySeconds / pipeline.length();
    prediction.bubble = hasStages ? std::max(0.0, 1 - busyShare) : 0;
}

double meanPeak(const Job& job, DataType element) {
    const int ranks = job.cluster.nodeDevices.empty() ? 1 : job.mesh.rankCount();
    double sum = 0;
    for (int rank = 0; rank < ranks; ++rank) {
        sum += peakFlopsPerSecond(job.cluster.deviceOf(rank), element);
    }
    return sum / ranks;
}

void addThroughput(Prediction& prediction, const Job& job, const Program& program) {
    const Model& model = program.model;
    std::vector<double> flops(model.graphs.size());
    std::ranges::transform(model.graphs, flops.begin(), trainingModelFlops);
    for (const Block& block : model.blocks) {
        prediction.modelFlops += flops[block.graph] * job.microbatches * job.mesh.roundSize();
    }
    prediction.modelFlops = program.epochs * prediction.modelFlops + program.forwardOnlyFlops;
    prediction.peakFlopsPerSecond =
        meanPeak(job, model.graphs.front().parameters.front().type.element);
    prediction.mfu = modelFlopsUtilisation(prediction.modelFlops, prediction.stepSeconds,
                                           job.mesh.rankCount(), prediction.peakFlopsPerSecond);
    prediction.tokensPerSecond = static_cast<double>(job.tokensPerStep()) / prediction.stepSeconds;
}

void addMemory(Prediction& prediction) {
    const auto fullest =
        std::ranges::max_element(prediction.ranks, {}, [](const RankPrediction& rank) {
            return static_cast<double>(totalOf(rank.plannedBytes)) /
                   static_cast<double>(rank.capacityBytes);
        });
    prediction.fullestRank = static_cast<int>(fullest - prediction.ranks.begin());
    prediction.peakBytes = totalOf(fullest->plannedBytes);
    prediction.capacityBytes = fullest->capacityBytes;
    prediction.fits = prediction.peakBytes <= prediction.capacityBytes;
}

} // namespace

Prediction simulate(const Job& job, const Program& program, Folding folding) {
    const bool folds = folding == Folding::RankPerStage;
    const std::vector<int> ranks =
        folds ? representativeRanks(job.mesh) : groupMembers(job.mesh, Group::World, 0);
    std::vector<RankPricer> pricers;
    pricers.reserve(ranks.size());
    for (const int rank : ranks) {
        pricers.push_back(folds ? pricerOfStage(job, program, rank)
                                : RankPricer(job, job.cluster.deviceOf(rank), program, {rank}));
    }
    const PlayedStep played = program.rule == UpdateRule::Synchronous
                                  ? playOnce(program, ranks, pricers)
                                  : playUntilSteady(program, ranks, pricers);

    Prediction prediction{.parameters = program.model.parameterCount()};
    for (std::size_t index = 0; index < ranks.size(); ++index) {
        prediction.ranks.push_back({
            .timeline = timelineOf(program, ranks[index], played.calls[index], pricers[index]),
            .equivalentRanks = job.mesh.rankCount() / static_cast<int>(ranks.size()),
            .plannedBytes = program.ofRank(ranks[index]).plannedBytes,
            .capacityBytes = pricers[index].device().memoryBytes,
            .sentBytes = trafficOf(job, program, ranks[index]),
        });
    }
    addTimes(prediction, played.periodSeconds, job.mesh.rowCount() > 1);
    addThroughput(prediction, job, program);
    addMemory(prediction);
    return prediction;
}

double modelFlopsUtilisation(double modelFlops, double stepSeconds, int ranks,
                             double peakFlopsPerSecond) {
    return modelFlops / (stepSeconds * ranks * peakFlopsPerSecond);
}

} // namespace weft
