#pragma once

#include "core/plan/job.h"
#include "core/trace/run_outline.h"

namespace weft {

/// Tells ranks that are slow to stop from ranks that hang. They get the time of a few steps, and
/// then as long as their checkpoint keeps growing.
class StopDeadline {
public:
    /// For a stop that is asked for now.
    StopDeadline(const Job& job, RunFolder folder, const RunOutline& record);

    /// To be asked often, since it watches the checkpoint.
    bool hasPassed();

private:
    RunFolder m_folder;
    double m_stepSeconds;
    double m_stalledWriteSeconds;
    std::optional<std::int64_t> m_draftBytes;
    double m_deadlineSeconds;
};

} // namespace weft
