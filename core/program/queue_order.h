#pragma once

#include "core/program/program.h"

namespace weft {

/// Makes each call await the earlier calls on other queues that touch any of the same bytes,
/// whether they produce its input or last used its slot. Calls that only read a persistent buffer,
/// such as weights, may do so together. Calls with work on the reduce stream keep their order too.
/// The rank's memory must have been planned.
void orderQueues(RankProgram& rank, const std::vector<Routine>& routines);

} // namespace weft
