#pragma once

#include "core/schedule/costs.h"

#include <algorithm>

namespace weft {

/// The time from one microbatch to the next in 1F1B that never drains, with a stage on each rank.
/// Any n neighbouring stages have n microbatches among them, so the slowest such round trip sets
/// it.
inline double steadyInterval(const PipelineCosts& costs) {
    double slowest = 0;
    for (auto first = costs.stages.begin(); first != costs.stages.end(); ++first) {
        double roundTrip = -2 * costs.latency;
        for (auto last = first; last != costs.stages.end(); ++last) {
            roundTrip += last->roundTrip() + 2 * costs.latency;
            slowest = std::max(slowest, roundTrip / static_cast<double>(last - first + 1));
        }
    }
    return slowest;
}

} // namespace weft
