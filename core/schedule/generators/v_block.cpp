#include "core/base/check.h"
#include "core/schedule/generators/generators.h"
#include "core/schedule/generators/slotted.h"

#include <array>
#include <limits>
#include <utility>

namespace weft {
namespace {

/// Two stages, with three cells each.
constexpr int kPeriod = 6;

/// The slots of one microbatch on one rank.
using RankBlock = std::vector<SlottedCell>;

/// The pauses where the path turns: at the last rank, at the loss, and at the last rank again.
using Turns = std::array<int, 3>;

/// Empty if two of its cells would fall in one slot as the block repeats.
std::optional<RankBlock> blockOn(int rank, int ranks, VSlopes slopes, const Turns& turns) {
    const int farStage = 2 * ranks - 1 - rank;
    const int out = rank * slopes.outward;
    const int home = (ranks - 1) * slopes.outward + (ranks - 1 - rank) * slopes.homeward;
    const int backwardStart =
        (ranks - 1) * (slopes.outward + slopes.homeward) + turns[0] + turns[1];
    std::array<bool, kPeriod> isTaken{};
    RankBlock block;
    const auto take = [&](int slot, int stage, CellKind kind) {
        const bool isFree = !std::exchange(isTaken[slot % kPeriod], true);
        if (isFree) {
            block.push_back({static_cast<double>(slot), {stage, kind}});
        }
        return isFree;
    };
    const std::array<std::pair<int, int>, 2> gradients{
        {{backwardStart + out, farStage}, {backwardStart + home + turns[2], rank}}};
    bool fits =
        take(out, rank, CellKind::Forward) && take(home + turns[0], farStage, CellKind::Forward);
    for (const auto& [slot, stage] : gradients) {
        fits = fits && take(slot, stage, CellKind::InputGradient);
    }
    if (!fits) {
        return std::nullopt;
    }
    for (auto [slot, stage] : gradients) {
        while (!take(slot, stage, CellKind::WeightGradient)) {
            ++slot;
        }
    }
    return block;
}

/// The most chunks that the rank holds once the block has been repeated for long enough.
int steadyPeak(const RankBlock& block) {
    int peak = 0;
    for (int now = 0; now < kPeriod; ++now) {
        int held = 0;
        for (const auto& [slot, cell] : block) {
            // How many of its repeats are still to come, counted from far in the past.
            const int ahead = (static_cast<int>(slot) + kPeriod - 1 - now) / kPeriod;
            held += cell.kind == CellKind::Forward
                        ? -ahead
                        : (cell.kind == CellKind::WeightGradient ? ahead : 0);
        }
        peak = std::max(peak, held);
    }
    return peak;
}

/// The ways to turn without a collision that need the least memory. Each has a block for every
/// rank.
std::vector<std::vector<RankBlock>> leanestBlocks(int ranks, VSlopes slopes) {
    std::vector<std::vector<RankBlock>> leanest;
    int leastPeak = std::numeric_limits<int>::max();
    for (int choice = 0; choice < kPeriod * kPeriod * kPeriod; ++choice) {
        const Turns turns{1 + choice % kPeriod, 1 + choice / kPeriod % kPeriod,
                          1 + choice / kPeriod / kPeriod};
        std::vector<RankBlock> blocks;
        int peak = 0;
        for (int rank = 0; rank < ranks && rank == std::ssize(blocks); ++rank) {
            if (std::optional<RankBlock> block = blockOn(rank, ranks, slopes, turns)) {
                peak = std::max(peak, steadyPeak(*block));
                blocks.push_back(std::move(*block));
            }
        }
        if (std::ssize(blocks) < ranks || peak > leastPeak) {
            continue;
        }
        if (std::exchange(leastPeak, peak) > peak) {
            leanest.clear();
        }
        leanest.push_back(std::move(blocks));
    }
    WEFT_CHECK(!leanest.empty());
    return leanest;
}

Row repeated(const RankBlock& block, int microbatches) {
    std::vector<SlottedCell> cells;
    for (int microbatch = 0; microbatch < microbatches; ++microbatch) {
        for (const auto& [slot, cell] : block) {
            cells.push_back({slot + kPeriod * microbatch, {cell.stage, cell.kind, microbatch}});
        }
    }
    return inSlotOrder(std::move(cells));
}

} // namespace

std::vector<ScheduleTable> repeatVBlocks(const PipelineSize& size, VSlopes slopes) {
    std::vector<ScheduleTable> tables;
    for (const std::vector<RankBlock>& blocks : leanestBlocks(size.ranks, slopes)) {
        ScheduleTable& table = tables.emplace_back(ScheduleTable{size.stages(), size.microbatches});
        for (const RankBlock& block : blocks) {
            table.rows.push_back(repeated(block, size.microbatches));
        }
    }
    return tables;
}

ScheduleTraits schedules::vHalf() {
    return {.summary = "A V that nears half of 1F1B's activations on many ranks",
            .narrowV = VSlopes{.outward = 2},
            .fixedChunks = 2,
            .usualChunks = 2,
            .splitsBackward = true,
            .isLean = true};
}

ScheduleTraits schedules::vMin() {
    return {.summary = "A V that nears a third of 1F1B's activations on many ranks",
            .narrowV = VSlopes{.outward = 1},
            .fixedChunks = 2,
            .usualChunks = 2,
            .splitsBackward = true,
            .isLean = true};
}

} // namespace weft
