#pragma once

#include "core/trace/run_event.h"
#include "core/trace/run_folder.h"

#include <functional>

namespace weft {

/// A rank's timeline of five million kernels.
inline constexpr std::int64_t kMostLogLineBytes = 128 << 20;
inline constexpr int kMostRanksInLog = 1 << 17;

/// Why a run has failed whose log has not ended, and never will.
inline constexpr const char* kSupervisorWasKilled =
    "the run's supervisor was killed before it closed the log";

/// Reads a run's event log as it grows. Watching live and opening an old run are the same thing.
class RunFollower {
public:
    explicit RunFollower(const RunFolder& folder) : RunFollower(folder, folder.events()) {}
    RunFollower(RunFolder folder, std::filesystem::path log)
        : m_folder(std::move(folder)), m_log(std::move(log)) {}

    /// The events written since the last call, about a MiB of them at most, and never a second
    /// RunStarted. Damaged lines are left out, with a warning at the first. A log whose supervisor
    /// died without closing it ends with a RunEnded that says so. Throws InputError.
    std::vector<RunEvent> poll();
    /// Polls until it has caught up.
    void catchUp(const std::function<void(RunEvent)>& onEvent);

    /// Whether the last poll reached the end of the file.
    bool isCaughtUp() const { return m_caughtUp; }
    bool isMidLine() const { return !m_unfinishedLine.empty(); }
    /// The warning about the first damaged line.
    const std::optional<Diagnostic>& damage() const { return m_damage; }

private:
    std::string readNews();
    void extendLine(std::string_view bytes);
    void endLine(std::vector<RunEvent>& events);
    /// False for one that cannot come here.
    bool admit(const RunEvent& event);
    void checkStart(const RunStarted& started) const;
    /// "runs/first/events.jsonl, line 12".
    std::string place() const;

    RunFolder m_folder;
    std::filesystem::path m_log;
    std::int64_t m_offsetBytes = 0;
    std::int64_t m_endedLines = 0;
    std::string m_unfinishedLine;
    std::optional<Diagnostic> m_damage;
    int m_restarts = 0;
    bool m_caughtUp = false;
    bool m_started = false;
    bool m_ended = false;
};

/// Hands over all that the log holds so far, and returns RunFollower::damage. Throws InputError,
/// also if the folder holds no run.
std::optional<Diagnostic> replayLog(const RunFolder& folder,
                                    const std::function<void(RunEvent)>& onEvent);

} // namespace weft
