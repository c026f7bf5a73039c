#pragma once

#include "core/program/program.h"

// The parts of `preflight`.

namespace weft {

/// The data and the weights that the plan names, whatever else is wrong with it.
void checkNamedFiles(const Plan& plan, Diagnostics& diagnostics);

/// All that can be checked of a plan which does not compile.
void preflight(const Plan& plan, Diagnostics& diagnostics);

/// Where this machine differs from the plan's cluster in a way that will show in the timings.
void adviseOnHost(const Job& job, const Host& host, Diagnostics& diagnostics);

bool isOversubscribed(const Job& job, const Host& host);

} // namespace weft
