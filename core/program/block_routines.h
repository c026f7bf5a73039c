#pragma once

#include "core/plan/plan.h"
#include "core/program/block_storage.h"
#include "core/program/sharing.h"

namespace weft {

/// What a step asks of a block.
enum class Duty : std::uint8_t {
    Forward,
    Recompute,
    InputGradient,
    WeightGradient,
    Backward,
    SendActivation,
    ReceiveActivation,
    SendGradient,
    ReceiveGradient,
    GatherWeights,
    ClearGradients,
    OpenGradients,    ///< Readies the unreduced gradients for one pass.
    ScatterGradients, ///< Reduces them into the rank's shard.
    ReduceGradients,
    TieGradients,
    MaskGradients, ///< Zeroes those of pruned weights.
    MeasureGradients,
    CarryWeights, ///< Starts a new version from the last, where there is no master copy.
    Update,
};
WEFT_ENUM_NAMES(Duty, "forward", "recompute", "input_gradient", "weight_gradient", "backward",
                "send_activation", "receive_activation", "send_gradient", "receive_gradient",
                "gather_weights", "clear_gradients", "open_gradients", "scatter_gradients",
                "reduce_gradients", "tie_gradients", "mask_gradients", "measure_gradients",
                "carry_weights", "update");

constexpr Duty dutyOf(Pass pass) {
    constexpr EnumArray<Pass, Duty> kDuties{{Duty::Forward, Duty::Recompute, Duty::InputGradient,
                                             Duty::WeightGradient, Duty::Backward}};
    return kDuties[pass];
}

/// One kind of block, compiled. A duty with nothing to do has a routine without instructions.
struct BlockRoutines {
    EnumArray<Duty, Routine> routines;
    RegionBytes regionBytes;
};

using RegionSet = EnumArray<Region, bool>;

RegionSet regionsUsedBy(const BlockRoutines& block, std::initializer_list<Duty> duties);

/// Named, and with the regions of the parameters added to `regionBytes`.
BlockRoutines emptyRoutines(const Graph& graph, RegionBytes regionBytes, const Sharing& sharing);

struct LoweringOptions {
    bool splitsBackward = false;
    bool overlapsMatmuls = false;
    Stack stack = Stack::Weft;
};

/// The routines that one microbatch needs: the passes, and the transfers at the block's edges.
BlockRoutines lowerBlock(const Graph& graph, const LoweringOptions& options);

/// Those that serve its parameters. What is gathered and reduced, and over what, follows from the
/// parameters' layouts and from how the rank shares them.
BlockRoutines lowerState(const Graph& graph, const Sharing& sharing, const Plan& plan);

Routine clearTotalsRoutine(std::int64_t totalsBytes);
Routine sumTotalsRoutine(std::int64_t totalsBytes);

} // namespace weft
