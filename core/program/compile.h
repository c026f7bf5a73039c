#pragma once

#include "core/program/program.h"

namespace weft {

/// Empty, with the wait cycle in `diagnostics`, if the program would deadlock.
std::optional<Program> compile(const Job& job, Diagnostics& diagnostics);

/// The same, with a table of the caller's in place of the plan's schedule.
std::optional<Program> compile(const Job& job, ScheduleTable schedule, Diagnostics& diagnostics);

/// The last pass of `compile`. False, with the wait cycle in `diagnostics`, if a step would hang.
bool checkForDeadlock(const Program& program, Diagnostics& diagnostics);

} // namespace weft
