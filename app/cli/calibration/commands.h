#pragma once

#include "app/cli/commands.h"
#include "app/cli/status_line.h"
#include "runtime/launch/bench_run.h"
#include "runtime/launch/calibration_run.h"

namespace weft::cli {

struct CalibrateOptions {
    std::filesystem::path out;
    std::vector<std::filesystem::path> clusterFiles;
    std::optional<Venue> venue;
    std::optional<double> seconds;
};

/// `options.file` is a plan, or the folder of a run.
ExitStatus calibrateCommand(const PlanOptions& options, const CalibrateOptions& calibrate);

/// `options.file` may be empty.
ExitStatus benchCommand(const PlanOptions& options, BenchOptions bench);

/// Stops at Ctrl-C, and shows progress where standard error is a terminal. Its line is gone with
/// this object.
class TerminalWatcher : public Watcher {
public:
    TerminalWatcher();

private:
    StatusLine m_status;
};

} // namespace weft::cli
