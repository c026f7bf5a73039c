#pragma once

#include "core/trace/run_folder.h"
#include "core/trace/run_outline.h"
#include "runtime/launch/destination.h"

#include <functional>

namespace weft {

struct Supervision {
    /// Called with each event as it reaches the log.
    std::function<void(const RunEvent&)> onEvent = [](const RunEvent&) {};
    /// How often the user has asked to stop: once ends the step and saves it, twice does not.
    std::function<int()> interruptions = [] { return 0; };
    Destination destination;
    bool takeSnapshots = false;
};

/// Runs a created folder to its end. Opens and closes the event log around the ranks' own events,
/// restarts them if its options say so, writes the summary however they end, and leaves no process
/// behind. Throws InputError.
RunOutline supervise(const RunFolder& folder, const Supervision& supervision);

} // namespace weft
