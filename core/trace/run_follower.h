#pragma once

#include "core/trace/run_event.h"
#include "core/trace/run_folder.h"

namespace weft {

/// Reads a run's event log as it grows. Watching live and opening an old run are the same thing.
class RunFollower {
public:
    explicit RunFollower(RunFolder folder) : m_folder(std::move(folder)) {}

    /// The events written since the last call, a few MiB of them at most. A log whose supervisor
    /// died without closing it ends with a RunEnded that says so. Throws InputError.
    std::vector<RunEvent> poll();

    /// Whether the last poll reached the end of the file.
    bool isCaughtUp() const { return m_caughtUp; }
    bool isMidLine() const { return !m_unfinishedLine.empty(); }

private:
    std::vector<RunEvent> readEvents();

    RunFolder m_folder;
    std::int64_t m_offsetBytes = 0;
    std::string m_unfinishedLine;
    bool m_caughtUp = false;
    bool m_ended = false;
};

} // namespace weft
