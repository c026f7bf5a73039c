#include "runtime/telemetry/event_funnel.h"

#include <thread>

// A message is one line of the log. An empty one says that its sender has closed.

namespace weft {
namespace {

constexpr int kWriter = 0;
constexpr int kTag = 0;
constexpr auto kPollPause = std::chrono::milliseconds(2);

} // namespace

EventFunnel::EventFunnel(const mpi::Session& session, const RunFolder& folder)
    : m_openPeers(session.size() - 1) {
    if (session.rank() == kWriter) {
        m_events.emplace(folder.events());
        m_metrics.emplace(folder.metrics());
    }
}

void EventFunnel::publish(const RunEvent& event) {
    if (!m_events) {
        send(toJsonLine(event));
        return;
    }
    if (const auto* step = std::get_if<StepFinished>(&event)) {
        m_metrics->append(toMetricsLine(*step));
    }
    m_events->append(toJsonLine(event));
}

void EventFunnel::send(std::string_view line) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Isend(line.data(), static_cast<int>(line.size()), MPI_CHAR, kWriter, kTag,
              m_communicator.get(), &request);
    mpi::waitPolitely(request, kPollPause);
}

void EventFunnel::collect() {
    while (m_events && m_openPeers > 0) {
        int found = 0;
        MPI_Message message = MPI_MESSAGE_NULL;
        MPI_Status status;
        MPI_Improbe(MPI_ANY_SOURCE, kTag, m_communicator.get(), &found, &message, &status);
        if (found == 0) {
            return;
        }
        int length = 0;
        MPI_Get_count(&status, MPI_CHAR, &length);
        std::string line(length, '\0');
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Imrecv(line.data(), length, MPI_CHAR, &message, &request);
        mpi::waitPolitely(request, kPollPause);
        m_events->append(line);
        m_openPeers -= line.empty() ? 1 : 0;
    }
}

void EventFunnel::close() {
    if (!m_events) {
        send({});
        return;
    }
    for (collect(); m_openPeers > 0; collect()) {
        std::this_thread::sleep_for(kPollPause);
    }
}

} // namespace weft
