#include "core/schedule/generators/generators.h"
#include "core/schedule/generators/slotted.h"

namespace weft {
namespace {

/// Two 1F1B pipelines that face each other. Even microbatches enter at the first rank, and odd ones
/// at the last. Each block of as many microbatches as ranks fills the gaps of the block before.
Row chimeraRow(int rank, const PipelineSize& size) {
    const int ranks = size.ranks;
    std::vector<SlottedCell> cells;
    for (int microbatch = 0; microbatch < size.microbatches; ++microbatch) {
        const int stage = microbatch % 2 == 0 ? rank : ranks - 1 - rank;
        const int block = microbatch / ranks;
        const int pair = microbatch % ranks / 2;
        const double entry = 2.0 * ranks * block + 2 * pair;
        cells.push_back({entry + stage, {stage, CellKind::Forward, microbatch}});
        cells.push_back({entry + 2 * ranks - 1 - stage, {stage, CellKind::Backward, microbatch}});
    }
    return inSlotOrder(std::move(cells));
}

} // namespace

ScheduleTraits schedules::chimera() {
    return {.summary = "Two copies of the model in 1F1B, facing each other",
            .row = chimeraRow,
            .isTwoWay = true};
}

} // namespace weft
