#include "tests/analysis/staged_run.h"

#include "core/plan/plan_file.h"
#include "core/program/replay.h"
#include "core/program/timeline_builder.h"
#include "core/sim/rank_pricer.h"

namespace weft::test {
namespace {

/// The ranks of a tensor-parallel group meet at each collective inside a call.
std::vector<Interval> timesInCall(const Program& program, int rank, const Call& call,
                                  const CallProfile& simulated, const StagedCost& cost) {
    const Routine& routine = program.routines[call.routine];
    const std::vector<int> group = program.mesh.group(rank, Axis::Tensor);
    const int own = program.mesh.coordinate(rank, Axis::Tensor);
    using Clocks = std::vector<double>; // By member.
    auto streams = EnumArray<Stream, Clocks>::filledWith(Clocks(group.size()));
    std::vector<Clocks> events(routine.eventCount);
    std::vector<Interval> times;
    for (const Instruction& instruction : routine.instructions) {
        Clocks& clocks = streams[instruction.stream];
        const double start = clocks[own];
        if (const auto* record = std::get_if<Record>(&instruction.action)) {
            events[record->event] = clocks;
        } else if (const auto* wait = std::get_if<Wait>(&instruction.action)) {
            std::ranges::transform(clocks, events[wait->event], clocks.begin(), std::ranges::max);
        } else {
            const double lastStart = std::ranges::max(clocks);
            const double seconds = simulated.instructions[times.size()].length();
            for (std::size_t member = 0; member < group.size(); ++member) {
                clocks[member] =
                    cost(group[member], instruction, seconds) +
                    (instruction.stream == Stream::Collective ? lastStart : clocks[member]);
            }
        }
        times.push_back({start, clocks[own]});
    }
    return times;
}

} // namespace

StagedRun::StagedRun(const Plan& plan)
    : m_study(std::make_shared<Study>(studyOf(plan))),
      m_started{.device = "cpu",
                .ranks = m_study->job->mesh.rankCount(),
                .steps = 4,
                .tokensPerStep = m_study->job->tokensPerStep()} {
    m_folder.write("plan.json", toJson(plan));
}

std::vector<RankTimeline> StagedRun::play(const StagedCost& cost) const {
    const Program& program = *m_study->program;
    const std::vector<int> ranks = groupMembers(program.mesh, Group::World, 0);
    std::vector<std::vector<std::vector<Interval>>> inCalls(ranks.size());
    for (const int rank : ranks) {
        RankPricer pricer = pricerOfStage(*m_study->job, program, rank);
        for (const Call& call : program.ofRank(rank).train) {
            inCalls[rank].push_back(timesInCall(program, rank, call, pricer.profileOf(call), cost));
        }
    }
    const Replay played =
        replay(program, ranks, [&](int rank, int call) { return inCalls[rank][call].back().end; });

    std::vector<RankTimeline> timelines;
    for (const int rank : ranks) {
        TimelineBuilder builder(program, rank);
        const std::vector<Call>& calls = program.ofRank(rank).train;
        for (std::size_t index = 0; index < calls.size(); ++index) {
            Interval time = played.calls[rank][index];
            std::vector<Interval>& inCall = inCalls[rank][index];
            // As in a real log, traffic includes the wait for peers.
            if (program.routines[calls[index].routine].stream == Stream::Compute) {
                time.end = time.start + inCall.back().end;
            } else {
                inCall.back().end = time.length();
            }
            builder.addCall(time, builder.addSlices(calls[index].routine, inCall, 0));
        }
        timelines.push_back(builder.finish());
    }
    return timelines;
}

double StagedRun::addStep(const std::vector<RankTimeline>& timelines, double tailSeconds) {
    double seconds = 0;
    for (const RankTimeline& timeline : timelines) {
        for (const Span& span : timeline.spans) {
            seconds = std::max(seconds, span.endSeconds + tailSeconds);
        }
    }
    addStep(seconds, timelines);
    return seconds;
}

double StagedRun::addSteps(const StagedCost& cost, double tailSeconds) {
    addStep(play([&](int rank, const Instruction& instruction, double simulatedSeconds) {
        return 3 * cost(rank, instruction, simulatedSeconds);
    }));
    const std::vector<RankTimeline> timelines = play(cost);
    addStep(timelines, tailSeconds);
    addStep(timelines, tailSeconds);
    return addStep(timelines, tailSeconds);
}

void StagedRun::addStep(double seconds, const std::vector<RankTimeline>& timelines) {
    m_elapsedSeconds += seconds;
    add(StepFinished{
        .step = ++m_steps, .loss = 1, .seconds = seconds, .elapsedSeconds = m_elapsedSeconds});
    for (const RankTimeline& timeline : timelines) {
        add(TimelineMeasured{m_steps, timeline});
    }
}

void StagedRun::add(const RunEvent& event) {
    if (const auto* restart = std::get_if<RunRestarted>(&event)) {
        m_steps = restart->step;
    }
    m_log += toJsonLine(event);
}

RunFolder StagedRun::folder() const {
    m_folder.write("events.jsonl", toJsonLine(m_started) + m_log + toJsonLine(RunEnded{}));
    return {m_folder.path()};
}

analysis::RunAnalysis StagedRun::analyse(std::optional<std::int64_t> onlyStep) const {
    return {m_study, analysis::readTimedSteps(folder(), onlyStep)};
}

Plan stagedPlan(int stages, int replicas, ScheduleKind schedule) {
    Plan plan = tinyPlan(Family::Llama);
    plan.model.hidden = 256;
    plan.training.sequenceLength = 64;
    plan.training.globalBatch = std::int64_t{8} * replicas;
    plan.mesh.pp = stages;
    plan.mesh.dp = replicas;
    plan.pipeline.schedule = schedule;
    plan.pipeline.layersPerStage = std::vector<std::int64_t>(stages, 4 / stages);
    return plan;
}

analysis::Timelines shared(const std::vector<RankTimeline>& timelines) {
    analysis::Timelines all;
    for (const RankTimeline& timeline : timelines) {
        all.push_back(std::make_shared<RankTimeline>(timeline));
    }
    return all;
}

double textbookCost(int /*rank*/, const Instruction& instruction, double /*simulatedSeconds*/) {
    if (instruction.name == "linear attention.qkv") {
        return 1e-3;
    }
    return instruction.name == "linear_input_gradient attention.heads.grad" ? 2e-3 : 0;
}

StagedCost withSlowRank(int slowRank, double slowdown) {
    return [=](int rank, const Instruction& instruction, double simulatedSeconds) {
        return simulatedSeconds * (rank == slowRank && isKernel(instruction) ? slowdown : 1);
    };
}

} // namespace weft::test
