#pragma once

#include "core/trace/run_folder.h"
#include "runtime/remote/caller.h"
#include "runtime/remote/frames.h"

namespace weft::remote {

/// Writes one checkpoint after another into a mirror. Each is a draft until it has been verified.
class CheckpointReceiver {
public:
    CheckpointReceiver(const RunFolder& mirror, const Caller& caller)
        : m_mirror(mirror), m_caller(caller) {}
    CheckpointReceiver(const CheckpointReceiver&) = delete;
    CheckpointReceiver& operator=(const CheckpointReceiver&) = delete;
    ~CheckpointReceiver();

    /// Of `relayCheckpoints`. Throws ScriptFailed, or InputError over a damaged checkpoint.
    void take(const Frame& frame);
    /// Those that the head has announced, ascending.
    std::vector<std::int64_t> steps() const;

private:
    void begin(const Frame& announcement);
    void append(const Frame& part);
    void publish() const;
    std::filesystem::path draft() const;

    const RunFolder& m_mirror;
    const Caller& m_caller;
    std::vector<std::int64_t> m_steps;
    Progress m_progress;
};

} // namespace weft::remote
