#pragma once

#include "app/studio/run/run_snapshot.h"
#include "app/studio/run/step_tally.h"
#include "app/studio/timeline/timeline_collector.h"
#include "core/trace/run_follower.h"
#include "core/trace/run_outline.h"

#include <QStringList>

#include <stop_token>

namespace weft::studio {

/// Turns a run's folder into snapshots and log lines. It reads files: keep it off the UI thread.
class RunReader {
public:
    explicit RunReader(const RunFolder& folder) : m_folder(folder), m_follower(folder) {}

    /// Takes in all that has been written, unless it is cancelled first. False if nothing is new
    /// since the last call. Throws InputError.
    bool catchUp(const std::stop_token& cancellation = {});
    bool hasEnded() const { return m_outline.status != RunStatus::Running; }

    /// Takes time for each rank, but none for each step.
    RunSnapshot snapshot() const;
    /// The lines that have come in since the last call.
    QStringList takeLog() { return std::exchange(m_log, {}); }

private:
    void read();
    void take(RunEvent event);
    void takeSample(const MemorySampled& sample);
    void takeMessage(const Message& message);
    void readOutput();
    void keepIfComplete(std::int64_t step);

    RunFolder m_folder;
    RunFollower m_follower;
    RunOutline m_outline; ///< Without its steps, messages and samples of memory.
    StepTally m_steps;
    std::vector<std::string> m_warnings;
    std::vector<RankMemory> m_memory; ///< By rank.
    std::vector<std::shared_ptr<const TimelineMeasured>> m_measuredStep;
    TimelineCollector m_timelines;
    QStringList m_log;
    std::int64_t m_outputOffsetBytes = 0;
    bool m_hasNews = true;
};

} // namespace weft::studio
