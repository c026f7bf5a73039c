#pragma once

#include "core/model/model.h"
#include "core/program/routine.h"
#include "core/schedule/table.h"

namespace weft {

using BufferId = int;
inline constexpr BufferId kNoBuffer = -1;

/// A range of a rank's arena. A transient one lives from its first call to its last.
struct Buffer {
    std::int64_t bytes = 0;
    MemoryCategory category = MemoryCategory::Activations;
    bool persistent = false;
    std::int64_t offsetBytes = 0;
    int firstCall = -1;
    int lastCall = -1;
};

using Bindings = EnumArray<Region, BufferId>;

/// A routine, bound to parameters and to a microbatch's buffers.
struct Call {
    int routine = 0;
    Purpose purpose;
    Bindings buffers = Bindings::filledWith(kNoBuffer);
    int peer = -1; ///< The pipeline rank at the other end of a transfer.
    /// On each other stream, the latest call that must end before this one starts; or -1.
    EnumArray<Stream, int> awaits = EnumArray<Stream, int>::filledWith(-1);
};

/// A rank's copy of one block's parameters.
struct ParameterState {
    int block = 0; ///< Their owner in the model.
    Bindings buffers = Bindings::filledWith(kNoBuffer);
};

/// What runs on every rank at one position along the pipeline axis.
struct RankProgram {
    std::vector<Buffer> buffers;
    std::vector<ParameterState> parameters;
    /// The regions that are the same for every call.
    Bindings common = Bindings::filledWith(kNoBuffer);
    /// One training step, in the order that the host issues it.
    std::vector<Call> train;
    /// The arena, by what its ranges are set aside for.
    MemoryBytes plannedBytes;

    std::int64_t arenaBytes() const { return totalOf(plannedBytes); }
    /// Where an operand lies in the arena.
    std::int64_t offsetOf(const Bindings& bindings, const Operand& operand) const {
        return buffers[bindings[operand.region]].offsetBytes + operand.offsetBytes;
    }
};

/// What a plan compiles to. The simulator prices it and the runtime executes it.
struct Program {
    Mesh mesh;
    Model model; ///< With backward derived.
    std::vector<std::int64_t> layersPerStage;
    ScheduleTable schedule;
    std::vector<Routine> routines;
    std::vector<RankProgram> ranks; ///< By pipeline rank.

    /// How many ranks each add the same loss to StepTotals.
    int lossCopies() const {
        const Graph& head = model.graphs[BlockKind::Head];
        return replicaCount(head.type(head.find(Role::Loss)).layout, mesh.sizes());
    }

    const RankProgram& ofRank(int rank) const {
        return ranks[mesh.coordinate(rank, Axis::Pipeline)];
    }
};

} // namespace weft
