#pragma once

#include "core/checkpoint/checkpoint.h"
#include "core/plan/job.h"
#include "core/trace/run_folder.h"

namespace weft {

struct DataPosition;

struct ResumeRequest {
    std::filesystem::path from; ///< A run, or one of its checkpoints.
    bool restartsData = false;
};

/// What a new run takes over from an earlier one.
class Resumption {
public:
    /// Reads the whole checkpoint, to verify it. Throws InputError.
    explicit Resumption(ResumeRequest request, const ByteCounter& count = {});

    /// 0 for a run that ended before its first checkpoint.
    std::int64_t step() const { return m_checkpoint ? m_checkpoint->step() : 0; }

    /// Adds what keeps the job from going on from here, and what the user should know.
    void check(const Job& job, Diagnostics& diagnostics) const;

    /// Weft's manual as the earlier run trained on it, if it did.
    std::optional<std::filesystem::path> manual() const;

    /// Gives a new run's folder the checkpoint, from which its ranks then start, and the history.
    /// Throws std::system_error.
    void handOver(const Job& job, const RunFolder& folder) const;

private:
    void checkChanges(const Job& job, Diagnostics& diagnostics) const;
    /// Whether the plan goes on with a manual that the checkpoint did not read: it has been moved
    /// away from its run's copy, and this release's is another.
    bool getsAnotherManual(const Plan& plan) const;
    DataPosition positionFor(const Plan& plan) const;
    std::string inheritedLog(const Job& job) const;

    ResumeRequest m_request;
    std::optional<RunFolder> m_run; ///< Empty for a checkpoint that has been moved.
    std::optional<Checkpoint> m_checkpoint;
};

} // namespace weft
