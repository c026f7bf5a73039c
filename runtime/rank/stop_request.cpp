#include "runtime/rank/stop_request.h"

#include <unistd.h>

#include <atomic>
#include <csignal>

namespace weft {
namespace {

std::atomic<bool> isTerminated;

} // namespace

StopRequest::StopRequest(const RunFolder& folder, int rank)
    : m_file(rank == 0 ? folder.stopRequest() : "") {}

void StopRequest::listenToSignals() {
    for (const int signal : {SIGTERM, SIGUSR1}) {
        std::signal(signal, [](int) { isTerminated = true; });
    }
}

bool StopRequest::hasCome() const {
    return isTerminated || (!m_file.empty() && ::access(m_file.c_str(), F_OK) == 0);
}

} // namespace weft
