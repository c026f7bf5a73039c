#include "core/schedule/generators/generators.h"

// Schedules that run every forward before any backward.

namespace weft {
namespace {

Row gpipeRow(int rank, const PipelineSize& size) {
    Row row;
    for (const CellKind kind : {CellKind::Forward, CellKind::Backward}) {
        for (int microbatch = 0; microbatch < size.microbatches; ++microbatch) {
            row.push_back({rank, kind, microbatch});
        }
    }
    return row;
}

/// Each chunk does all its microbatches in turn, and the backwards mirror the forwards.
Row loopedBreadthFirstRow(int rank, const PipelineSize& size) {
    Row row;
    for (int stage = rank; stage < size.stages(); stage += size.ranks) {
        for (int microbatch = 0; microbatch < size.microbatches; ++microbatch) {
            row.push_back({stage, CellKind::Forward, microbatch});
        }
    }
    for (std::size_t index = row.size(); index-- > 0;) {
        row.push_back({row[index].stage, CellKind::Backward, row[index].microbatch});
    }
    return row;
}

/// A slice attends to those before it, so they go forward in order and backward in reverse.
Row teraPipeRow(int rank, const PipelineSize& size) {
    return loopedBreadthFirstRow(rank, {size.ranks, size.microbatches * size.slices});
}

} // namespace

ScheduleTraits schedules::gpipe() {
    return {.summary = "All forwards, then all backwards", .row = gpipeRow};
}

ScheduleTraits schedules::loopedBreadthFirst() {
    return {.summary = "GPipe with several chunks on each rank",
            .row = loopedBreadthFirstRow,
            .fixedChunks = 0,
            .usualChunks = 2};
}

ScheduleTraits schedules::teraPipe() {
    return {.summary = "GPipe on slices of each sequence", .row = teraPipeRow};
}

} // namespace weft
