#pragma once

#include "core/schedule/table.h"

namespace weft {

/// What one microbatch costs on one stage, in any units.
struct StageCosts {
    EnumArray<CellKind, double> time;
    double heldAfterForward = 0;
    double heldAfterInputGradient = 0; ///< It may be more, since gradients are kept too.

    double roundTrip() const { return time[CellKind::Forward] + time[CellKind::Backward]; }

    /// The change in what the stage holds. Memory is taken when a cell starts, and freed at its
    /// end.
    double memoryChange(CellKind kind) const {
        const EnumArray<CellKind, double> changes{{heldAfterForward,
                                                   heldAfterInputGradient - heldAfterForward,
                                                   -heldAfterInputGradient, -heldAfterForward}};
        return changes[kind];
    }
};

struct PipelineCosts {
    std::vector<StageCosts> stages;
    double latency = 0; ///< Between ranks. A transfer occupies neither.
};

/// `inputRelease` is the share of `memory` that the input gradient frees.
inline StageCosts stageCosts(double forward, double inputGradient, double weightGradient,
                             double memory = 1, double inputRelease = 0) {
    return {{{forward, inputGradient, weightGradient, inputGradient + weightGradient}},
            memory,
            memory * (1 - inputRelease)};
}

/// A peak may pass its limit by this share, which lets a limit be typed to six digits.
inline constexpr double kMemorySlack = 9e-7;

} // namespace weft
