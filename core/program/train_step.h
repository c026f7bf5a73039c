#pragma once

#include "core/program/program.h"
#include "core/program/routine_library.h"
#include "core/program/transfers.h"

namespace weft {

/// One pipeline rank's calls for a training step: clear the gradients, do the `actions` block by
/// block, reduce, and update. Its buffers have lifetimes but no offsets yet.
RankProgram buildTrainStep(const Program& program, RoutineLibrary& library,
                           const std::vector<Action>& actions, bool overlapReductions);

} // namespace weft
