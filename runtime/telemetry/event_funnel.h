#pragma once

#include "core/base/files.h"
#include "core/trace/run_event.h"
#include "core/trace/run_folder.h"
#include "runtime/mpi/communicator.h"

namespace weft {

/// Carries every rank's events to rank 0, the log's one writer, over a communicator of its own.
/// Made by all ranks together; then used by one thread on each.
class EventFunnel {
public:
    EventFunnel(const mpi::Session& session, const RunFolder& folder);

    void publish(const RunEvent& event);
    /// On rank 0, writes what the other ranks have sent.
    void collect();
    /// Rank 0 returns once every rank has closed.
    void close();

private:
    void send(std::string_view line);

    mpi::Communicator m_communicator{"telemetry"};
    int m_openPeers;
    std::optional<AppendFile> m_events; ///< On rank 0.
    std::optional<AppendFile> m_metrics;
};

} // namespace weft
