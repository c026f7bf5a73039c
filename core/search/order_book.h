#pragma once

#include "core/schedule/generators/generators.h"
#include "core/search/settings.h"

#include <map>
#include <memory>

namespace weft::search {

/// The microbatches that a rank holds of one stage.
struct Holding {
    int stage = 0;
    int forwards = 0;       ///< They await their input gradient.
    int inputGradients = 0; ///< They await their weight gradient.
};

/// A rank between two cells.
struct Moment {
    std::vector<Holding> holdings;
    int nextGradientStage = -1; ///< -1 unless the next cell starts a backward.
};

struct KnownTable {
    ScheduleTable table;
    /// By rank, a few moments at which it may be at its fullest.
    std::vector<std::vector<Moment>> moments;
};

/// What is known of an order before its stages have costs: its table; or for V-Half and V-Min, the
/// start of each table that the compiler may tighten into theirs.
using KnownOrder = std::vector<KnownTable>;

/// Builds the tables of plain schedules, and keeps them while they take little memory.
class OrderBook {
public:
    std::shared_ptr<const KnownOrder> orderOf(ScheduleKind schedule, const PipelineSize& size,
                                              bool splitsBackward);

private:
    std::map<std::tuple<ScheduleKind, int, int, int>, std::shared_ptr<const KnownOrder>> m_orders;
    std::int64_t m_cells = 0;
};

} // namespace weft::search
