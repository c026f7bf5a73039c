#include "app/cli/interruptions.h"

#include <atomic>
#include <csignal>

namespace weft::cli {
namespace {

std::atomic<int> interruptions;

} // namespace

std::function<int()> catchInterruptions() {
    std::signal(SIGINT, [](int) { ++interruptions; });
    std::signal(SIGTERM, [](int) { ++interruptions; });
    // Under nohup a closed terminal is ignored, and stays so.
    if (std::signal(SIGHUP, [](int) { ++interruptions; }) == SIG_IGN) {
        std::signal(SIGHUP, SIG_IGN);
    }
    std::signal(SIGPIPE, [](int) {});
    return [] { return interruptions.load(); };
}

} // namespace weft::cli
