#pragma once

#include "core/trace/guard_report.h"
#include "core/trace/run_outline.h"
#include "runtime/waking_stopwatch.h"

namespace weft {

/// Finds out what has ended or hung one launch of a run's ranks, from what their guards print.
class Inquest {
public:
    /// For ranks that are about to start.
    Inquest(RunFolder folder, const Mesh& mesh, double hangSeconds);

    /// Reads what has been printed since. To be called several times a second.
    void listen();
    /// The ranks have logged something.
    void noteEvent(const RunEvent& event);

    /// Whether something has gone wrong, and there is no more to learn by leaving the ranks alive.
    bool isConcluded() const;

    /// A RankDied or a HangDetected; empty if nothing is known to be wrong.
    std::optional<RunEvent> verdict(const RunOutline& record) const;

private:
    void hear(std::string_view line);
    bool hasHung() const;
    bool isLogDead() const;

    RunFolder m_folder;
    const Mesh& m_mesh;
    double m_hangSeconds;
    std::int64_t m_offsetBytes;
    std::string m_unfinishedLine;

    std::optional<RankDied> m_death;
    std::string m_brokenInvariant;
    std::vector<std::optional<StallReport>> m_stalls; ///< By rank.
    int m_stallCount = 0;

    WakingStopwatch m_stopwatch;
    double m_secondsSinceAlarm = 0;
    double m_secondsSinceEvent = 0;
    std::optional<double> m_elapsedSeconds; ///< At the latest sample of memory.
};

} // namespace weft
