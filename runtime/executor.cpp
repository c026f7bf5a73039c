#include "runtime/executor.h"

#include "core/program/timeline_builder.h"

#include <algorithm>
#include <limits>

// Event i is the end of call i, and the routines' own events follow those. Every instruction of
// every call has a timer, in order.

namespace weft {

Executor::Executor(const Program& program, int rank, Device& device)
    : m_program(program), m_rank(program.ofRank(rank)), m_device(device) {
    StepExtent extent;
    for (const Call& call : m_rank.train) {
        const Routine& routine = program.routines[call.routine];
        extent.submissions[routine.stream] +=
            std::ranges::count_if(call.awaits, [](int awaited) { return awaited >= 0; });
        for (const Instruction& instruction : routine.instructions) {
            ++extent.submissions[instruction.stream];
            ++extent.timers;
        }
        extent.events = std::max(extent.events, routine.eventCount);
    }
    extent.events += static_cast<int>(m_rank.train.size());
    device.prepare(extent);
}

StepTotals Executor::train(const StepInput& input) {
    int timer = 0;
    for (int index = 0; index < std::ssize(m_rank.train); ++index) {
        issue(index, input, timer);
    }
    m_device.synchronize();
    StepTotals totals;
    m_device.download(m_rank.offsetOf(m_rank.common, {Region::Totals}),
                      std::as_writable_bytes(std::span(&totals, 1)));
    return totals;
}

void Executor::issue(int index, const StepInput& input, int& timer) {
    const Call& call = m_rank.train[index];
    const Routine& routine = m_program.routines[call.routine];
    const int firstOwnEvent = static_cast<int>(m_rank.train.size());
    for (const int awaited : call.awaits) {
        if (awaited >= 0) {
            m_device.wait(routine.stream, awaited);
        }
    }
    for (const Instruction& instruction : routine.instructions) {
        if (const auto* record = std::get_if<Record>(&instruction.action)) {
            m_device.record(instruction.stream, firstOwnEvent + record->event);
        } else if (const auto* wait = std::get_if<Wait>(&instruction.action)) {
            m_device.wait(instruction.stream, firstOwnEvent + wait->event);
        } else {
            m_device.submit({&call, &instruction, &input, timer});
        }
        ++timer;
    }
    m_device.record(routine.stream, index);
}

RankTimeline measuredTimeline(const Program& program, int rank, std::span<const Interval> times,
                              double originSeconds) {
    TimelineBuilder builder(program, rank);
    for (const Call& call : program.ofRank(rank).train) {
        const std::vector<Instruction>& instructions = program.routines[call.routine].instructions;
        Interval whole{std::numeric_limits<double>::infinity(), 0};
        for (std::size_t index = 0; index < instructions.size(); ++index) {
            if (takesTime(instructions[index])) {
                whole.start = std::min(whole.start, times[index].start);
                whole.end = std::max(whole.end, times[index].end);
            }
        }
        builder.addCall({whole.start - originSeconds, whole.end - originSeconds},
                        builder.addSlices(call.routine, times, whole.start));
        times = times.subspan(instructions.size());
    }
    return builder.finish();
}

} // namespace weft
