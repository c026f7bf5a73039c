#include "app/cli/calibration/commands.h"
#include "app/cli/interruptions.h"

#include <fmt/core.h>

namespace weft::cli {

TerminalWatcher::TerminalWatcher() {
    isStopped = [requests = catchInterruptions()] { return requests() > 0; };
    onProgress = [this](double share) {
        m_status.show(fmt::format("measuring: {:.0f}%", 100 * share));
    };
    onProgress(0);
}

} // namespace weft::cli
