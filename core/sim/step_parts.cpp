#include "core/sim/step_parts.h"

#include <algorithm>
#include <numeric>

namespace weft {
namespace {

StepPart partOf(Group group) {
    switch (group) {
    case Group::Tensor:
        return StepPart::TensorTraffic;
    case Group::Context:
        return StepPart::ContextTraffic;
    case Group::Expert:
        return StepPart::ExpertTraffic;
    // These wait for the other stages.
    case Group::Pipeline:
    case Group::Tied:
    case Group::World:
        return StepPart::Pipeline;
    default:
        return StepPart::ReplicaTraffic;
    }
}

/// For a routine that runs beside compute.
StepPart partOf(const Routine& routine) {
    const std::vector<Channel> channels = channelsOf(routine);
    return channels.empty() ? StepPart::Pipeline : partOf(channels.back().group);
}

StepParts partsOfCall(const Call& call, const Routine& routine, RankPricer& pricer) {
    StepParts parts;
    for (const Stint& stint : stintsOf(call, routine, pricer)) {
        const bool updates = call.purpose.activity == Activity::Update && stint.kernel != nullptr;
        const StepPart part = updates ? StepPart::Update : stint.part;
        parts[stint.isInterference ? StepPart::Interference : part] += stint.seconds;
    }
    return parts;
}

} // namespace

std::vector<Stint> stintsOf(const Call& call, const Routine& routine, RankPricer& pricer) {
    constexpr EnumArray<Limit, StepPart> kParts{
        {StepPart::Matmuls, StepPart::Attention, StepPart::MemoryBound}};
    const CallProfile& profile = pricer.profileOf(call);
    std::vector<Stint> stints;
    std::vector<StepPart> awaited(routine.eventCount);
    StepPart latest = StepPart::Host;
    double clock = 0;
    for (std::size_t index = 0; index < routine.instructions.size(); ++index) {
        const Instruction& instruction = routine.instructions[index];
        const Interval time = profile.instructions[index];
        const bool computes = instruction.stream == Stream::Compute;
        if (const auto* collective = std::get_if<Collective>(&instruction.action)) {
            latest = partOf(collective->group);
        } else if (const auto* record = std::get_if<Record>(&instruction.action)) {
            awaited[record->event] = latest;
        } else if (const auto* kernel = std::get_if<Kernel>(&instruction.action)) {
            const KernelPrice price = priceOf(pricer.device(), *kernel);
            stints.push_back({kParts[price.limit], price.seconds, &instruction});
            if (time.length() > price.seconds) {
                stints.push_back({.part = latest,
                                  .seconds = time.length() - price.seconds,
                                  .isInterference = true});
            }
        } else if (const auto* wait = std::get_if<Wait>(&instruction.action);
                   wait != nullptr && computes) {
            stints.push_back({awaited[wait->event], time.end - clock});
        }
        clock = computes ? time.end : clock;
    }
    stints.push_back({StepPart::Host, profile.seconds - clock});
    return stints;
}

const RankPrediction& busiestRank(const Prediction& prediction) {
    return *std::ranges::max_element(prediction.ranks, {}, &RankPrediction::busySeconds);
}

StepParts partsOfStep(const Job& job, const Program& program, const Prediction& prediction) {
    const RankTimeline& timeline = busiestRank(prediction).timeline;
    const std::vector<Call>& calls = program.ofRank(timeline.rank).train;
    RankPricer pricer = pricerOfStage(job, program, timeline.rank);
    const auto endOf = [&](int call) { return call < 0 ? 0 : timeline.spans[call].endSeconds; };
    std::map<int, StepParts> byRoutine;
    StepParts parts;
    double clock = 0;
    for (std::size_t index = 0; index < calls.size(); ++index) {
        const Call& call = calls[index];
        const Span& span = timeline.spans[index];
        if (span.stream != Stream::Compute) {
            continue;
        }
        if (const int awaited = std::ranges::max(call.awaits, {}, endOf); endOf(awaited) > clock) {
            parts[partOf(program.routines[calls[awaited].routine])] += span.startSeconds - clock;
        }
        const auto [known, isNew] = byRoutine.try_emplace(call.routine);
        if (isNew) {
            known->second = partsOfCall(call, program.routines[call.routine], pricer);
        }
        std::ranges::transform(parts, known->second, parts.begin(), std::plus{});
        parts[StepPart::Interference] +=
            std::max(0.0, span.endSeconds - span.startSeconds - pricer.profileOf(call).seconds);
        clock = span.endSeconds;
    }
    // What is left is the wait for the other stages to end.
    parts[StepPart::Pipeline] += prediction.stepSeconds - std::reduce(parts.begin(), parts.end());
    return parts;
}

} // namespace weft
