#include "core/schedule/generators/generators.h"

#include <algorithm>
#include <optional>

// Schedules that run some forwards ahead, and then alternate forwards with backwards.

namespace weft {
namespace {

/// Microbatches go round the chunks in groups. A group of fewer than the ranks would leave them
/// idle, so a remainder is spread over the groups.
int groupCount(const PipelineSize& size) {
    return std::max(1, size.microbatches / size.ranks);
}

int largestGroup(const PipelineSize& size) {
    return (size.microbatches + groupCount(size) - 1) / groupCount(size);
}

/// A rank's cells of one kind, in order. Gradients visit the chunks from the last.
Row sweep(int rank, const PipelineSize& size, CellKind kind) {
    const int groups = groupCount(size);
    Row cells;
    for (int group = 0, first = 0; group < groups; ++group) {
        const int count = size.microbatches / groups + (group < size.microbatches % groups ? 1 : 0);
        for (int turn = 0; turn < size.chunks; ++turn) {
            const int chunk = kind == CellKind::Forward ? turn : size.chunks - 1 - turn;
            for (int microbatch = first; microbatch < first + count; ++microbatch) {
                cells.push_back({chunk * size.ranks + rank, kind, microbatch});
            }
        }
        first += count;
    }
    return cells;
}

/// Backwards trail the forwards by `lead` cells. With a `weightLag` they are split, and the weight
/// gradients trail by that many more.
Row alternate(int rank, const PipelineSize& size, int lead, std::optional<int> weightLag = {}) {
    const Row forwards = sweep(rank, size, CellKind::Forward);
    const Row backwards =
        sweep(rank, size, weightLag ? CellKind::InputGradient : CellKind::Backward);
    const Row weights = weightLag ? sweep(rank, size, CellKind::WeightGradient) : Row();
    const int lag = lead + weightLag.value_or(0);
    Row row;
    const auto take = [&row](const Row& cells, int index) {
        if (index >= 0 && index < std::ssize(cells)) {
            row.push_back(cells[index]);
        }
    };
    for (int turn = 0; turn < std::ssize(forwards) + lag; ++turn) {
        take(forwards, turn);
        take(backwards, turn - lead);
        take(weights, turn - lag);
    }
    return row;
}

int ranksAfter(int rank, const PipelineSize& size) {
    return size.ranks - 1 - rank;
}

/// The forwards before the first group has reached the rank's last chunk.
int earlierChunks(const PipelineSize& size) {
    return (size.chunks - 1) * largestGroup(size);
}

Row oneForwardOneBackwardRow(int rank, const PipelineSize& size) {
    return alternate(rank, size, ranksAfter(rank, size));
}

/// Every rank holds as many microbatches as the first, by putting off weight gradients.
Row zeroBubbleH1Row(int rank, const PipelineSize& size) {
    return alternate(rank, size, ranksAfter(rank, size), rank);
}

/// Twice the lead fills the wait for the first gradient.
Row zeroBubbleH2Row(int rank, const PipelineSize& size) {
    return alternate(rank, size, 2 * ranksAfter(rank, size), 2 * rank);
}

Row interleavedRow(int rank, const PipelineSize& size) {
    return alternate(rank, size, earlierChunks(size) + 2 * ranksAfter(rank, size));
}

Row interleavedZeroBubbleRow(int rank, const PipelineSize& size) {
    return alternate(rank, size, earlierChunks(size) + ranksAfter(rank, size), rank);
}

} // namespace

ScheduleTraits schedules::oneForwardOneBackward() {
    return {.summary = "One forward, one backward: GPipe's time in less memory",
            .row = oneForwardOneBackwardRow,
            .isLean = true};
}

ScheduleTraits schedules::interleaved() {
    return {.summary = "1F1B with several chunks on each rank",
            .row = interleavedRow,
            .fixedChunks = 0,
            .usualChunks = 2};
}

ScheduleTraits schedules::zeroBubbleH1() {
    return {.summary = "Weight gradients fill the drain, in 1F1B's memory",
            .row = zeroBubbleH1Row,
            .splitsBackward = true};
}

ScheduleTraits schedules::zeroBubbleH2() {
    return {.summary = "Twice that memory fills the warm-up too",
            .row = zeroBubbleH2Row,
            .splitsBackward = true};
}

ScheduleTraits schedules::interleavedZeroBubble() {
    return {.summary = "Interleaved 1F1B with weight gradients put off",
            .row = interleavedZeroBubbleRow,
            .fixedChunks = 0,
            .usualChunks = 2,
            .splitsBackward = true};
}

ScheduleTraits schedules::pipeDream() {
    return {.summary = "1F1B with no flush, and stashed weights",
            .row = oneForwardOneBackwardRow,
            .rule = UpdateRule::Stashed};
}

/// With fewer microbatches, a forward would need weights from an update that has yet to happen.
ScheduleTraits schedules::pipeDream2BW() {
    return {.summary = "1F1B with no flush, and two versions of the weights",
            .row = oneForwardOneBackwardRow,
            .leastMicrobatchesPerRank = 1,
            .rule = UpdateRule::DoubleBuffered};
}

ScheduleTraits schedules::ampNet() {
    return {.summary = "1F1B with no flush, and one version of the weights",
            .row = oneForwardOneBackwardRow,
            .rule = UpdateRule::Latest,
            .isLean = true};
}

} // namespace weft
