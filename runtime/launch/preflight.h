#pragma once

#include "core/program/program.h"

// The parts of `preflight`.

namespace weft {

/// The text that the plan names, whatever else is wrong with the plan.
void checkData(const Plan& plan, Diagnostics& diagnostics);

void checkWeights(const Job& job, const Model& model, Diagnostics& diagnostics);

/// Where this machine differs from the plan's cluster in a way that will show in the timings.
void adviseOnHost(const Job& job, const Host& host, Diagnostics& diagnostics);

bool isOversubscribed(const Job& job, const Host& host);

} // namespace weft
