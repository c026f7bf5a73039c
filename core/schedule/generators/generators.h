#pragma once

#include "core/schedule/table.h"

namespace weft {

struct PipelineSize {
    int ranks = 1;
    int microbatches = 1;
    int chunks = 1; ///< The stages on each rank.
    int slices = 1; ///< Of each microbatch's tokens.

    int stages() const { return ranks * chunks; }
};

/// When a stage updates its weights, and which weights a microbatch sees.
enum class UpdateRule : std::uint8_t {
    Synchronous,    ///< Once a step, after a flush: as on one device.
    Stashed,        ///< After each backward, which uses the weights that its forward did.
    DoubleBuffered, ///< Once a step. Both passes use the weights from one update before.
    Latest,         ///< After every few backwards. Each pass uses the weights as they are then.
};

/// How many slots a microbatch takes from rank to rank in a V: away from the first, and towards it.
struct VSlopes {
    int outward = 1;
    int homeward = 1;
};

/// Everything that Weft knows of a schedule.
struct ScheduleTraits {
    /// What it is, in a line.
    std::string_view summary;
    /// The cells of one pipeline rank. Null if the table is searched for, written by the user, or
    /// tightened from `narrowV`.
    Row (*row)(int rank, const PipelineSize& size) = nullptr;
    std::optional<VSlopes> narrowV;
    /// The only number of chunks that it works with, or 0 for any. With 2 its stages lie in a V,
    /// and otherwise they go round the ranks.
    int fixedChunks = 1;
    int usualChunks = 1;
    int leastMicrobatchesPerRank = 0;
    UpdateRule rule = UpdateRule::Synchronous;
    /// Whether two copies of the model face each other.
    bool isTwoWay = false;
    bool splitsBackward = false;
    /// Whether it holds no more than 1F1B does, so that changing to that would make no room.
    bool isLean = false;
};

namespace schedules {
#define WEFT_SCHEDULE(Kind, function, name) ScheduleTraits function();
#include "core/schedule/schedules.def"
} // namespace schedules

/// One microbatch's V-shaped block, repeated every six slots (arXiv:2405.15362). Its memory grows
/// with the slopes. There is a table for each way of turning that needs the least.
std::vector<ScheduleTable> repeatVBlocks(const PipelineSize& size, VSlopes slopes);

} // namespace weft
