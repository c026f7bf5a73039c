#include "core/schedule/generators/generators.h"
#include "core/schedule/generators/row_writer.h"

#include <algorithm>

namespace weft {
namespace {

/// The eight phases of a rank that is `depth` from the nearer end of `half` ranks. A pair that
/// DualPipe overlaps is written as its forward and then its backward.
Row writePhases(RowWriter row, int depth, int half, int microbatchesEachWay) {
    const int further = half - 1 - depth;
    repeat(2 * further, [&] { row.forward(kNear); });
    repeat(depth + 1, [&] {
        row.forward(kNear);
        row.forward(kFar);
    });
    repeat(further, [&] {
        row.inputGradient(kFar);
        row.weightGradient();
        row.forward(kFar);
    });
    repeat(microbatchesEachWay - 2 * half + depth + 1, [&] {
        row.forward(kNear);
        row.backward(kFar);
        row.forward(kFar);
        row.backward(kNear);
    });
    repeat(further, [&] {
        row.backward(kFar);
        row.forward(kFar);
        row.backward(kNear);
    });
    for (int turn = 0; turn < 2 * (depth + 1); ++turn) {
        const int side = turn % 2 == 0 ? kFar : kNear;
        if (turn <= depth) {
            row.backward(side);
        } else {
            row.inputGradient(side);
        }
    }
    repeat(further, [&] {
        row.weightGradient();
        row.inputGradient(kNear);
    });
    return row.finish();
}

/// The first half of the microbatches enter at the first rank, and the rest at the last.
Row dualPipeRow(int rank, const PipelineSize& size) {
    const int mirror = size.ranks - 1 - rank;
    const int each = size.microbatches / 2;
    const RowWriter::Side down{rank, 0, each};
    const RowWriter::Side up{mirror, each, each};
    return writePhases(rank < mirror ? RowWriter(down, up) : RowWriter(up, down),
                       std::min(rank, mirror), size.ranks / 2, each);
}

/// One half of DualPipe, folded so that a single copy of the model serves both directions.
Row dualPipeVRow(int rank, const PipelineSize& size) {
    const RowWriter row({rank, 0, size.microbatches},
                        {size.stages() - 1 - rank, 0, size.microbatches});
    return writePhases(row, rank, size.ranks, size.microbatches);
}

} // namespace

ScheduleTraits schedules::dualPipe() {
    return {.summary = "Two facing copies, with weight gradients put off",
            .row = dualPipeRow,
            .leastMicrobatchesPerRank = 2,
            .isTwoWay = true,
            .splitsBackward = true};
}

ScheduleTraits schedules::dualPipeV() {
    return {.summary = "DualPipe folded into a V, with one copy",
            .row = dualPipeVRow,
            .fixedChunks = 2,
            .usualChunks = 2,
            .leastMicrobatchesPerRank = 2,
            .splitsBackward = true};
}

} // namespace weft
