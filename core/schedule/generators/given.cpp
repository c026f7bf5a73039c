#include "core/schedule/generators/generators.h"

// Schedules whose tables come from elsewhere.

namespace weft {

ScheduleTraits schedules::automatic() {
    return {.summary = "The fastest order found within a memory limit",
            .fixedChunks = 0,
            .splitsBackward = true,
            .isLean = true};
}

ScheduleTraits schedules::custom() {
    return {.summary = "The plan's own table", .fixedChunks = 0};
}

} // namespace weft
