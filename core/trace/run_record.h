#pragma once

#include "core/trace/run_outline.h"

namespace weft {

/// An outline with every figure of every step.
struct RunRecord : RunOutline {
    std::vector<StepFinished> steps; ///< One for each of `marks`.

    void apply(RunEvent event);
    std::span<const StepFinished> ownSteps() const;
};

/// All that the log holds so far. Throws InputError.
RunRecord readRun(const RunFolder& folder);

} // namespace weft
