#pragma once

#include "core/sim/rank_pricer.h"
#include "core/sim/simulator.h"

namespace weft {

/// What a rank's compute stream does, or waits for.
enum class StepPart : std::uint8_t {
    Matmuls,
    Attention,
    MemoryBound,
    Update,
    TensorTraffic,
    ContextTraffic,
    ExpertTraffic,
    ReplicaTraffic,
    Interference,
    Host,
    Pipeline,
};
WEFT_ENUM_NAMES(StepPart, "matmuls", "attention", "memory_bound", "update", "tp_traffic",
                "cp_traffic", "ep_traffic", "dp_traffic", "interference", "host", "pipeline");

/// A stretch of one call's time on the compute stream.
struct Stint {
    StepPart part = StepPart::Host; ///< What runs, or what holds it up.
    double seconds = 0;
    const Instruction* kernel = nullptr; ///< Null for time that is lost.
    bool isInterference = false;         ///< The traffic only slows a kernel beside it.
};

/// For a call of the compute stream. They add up to its own time.
std::vector<Stint> stintsOf(const Call& call, const Routine& routine, RankPricer& pricer);

/// The seconds of each part, which add up to the step.
using StepParts = EnumArray<StepPart, double>;

/// The rank of a folded prediction that computes longest.
const RankPrediction& busiestRank(const Prediction& prediction);

/// On that rank.
StepParts partsOfStep(const Job& job, const Program& program, const Prediction& prediction);

} // namespace weft
