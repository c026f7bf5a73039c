#include "core/schedule/generators/generators.h"
#include "core/schedule/generators/row_writer.h"

#include <algorithm>

namespace weft {
namespace {

/// With too few microbatches to reach the steady state, it is the longer order with some left out.
Row zeroBubbleVRow(int rank, const PipelineSize& size) {
    RowWriter row({rank, 0, size.microbatches}, {size.stages() - 1 - rank, 0, size.microbatches});
    const int fromEnd = size.ranks - rank;
    const auto bothGradients = [&row](int side) {
        row.inputGradient(side);
        row.weightGradient(side);
    };
    repeat(2 * fromEnd - 1, [&] { row.forward(kNear); });
    repeat(rank, [&] {
        row.forward(kFar);
        row.forward(kNear);
    });
    repeat(fromEnd, [&] {
        row.forward(kFar);
        bothGradients(kFar);
    });
    repeat(std::max(size.microbatches, size.stages() - 1) - size.ranks, [&] {
        row.forward(kNear);
        bothGradients(kNear);
        row.forward(kFar);
        bothGradients(kFar);
    });
    repeat(rank, [&] {
        row.inputGradient(kNear);
        row.inputGradient(kFar);
    });
    repeat(fromEnd, [&] { bothGradients(kNear); });
    return row.finish();
}

} // namespace

ScheduleTraits schedules::zeroBubbleV() {
    return {.summary = "A V with next to no bubble, in 1F1B's memory",
            .row = zeroBubbleVRow,
            .fixedChunks = 2,
            .usualChunks = 2,
            .splitsBackward = true};
}

} // namespace weft
