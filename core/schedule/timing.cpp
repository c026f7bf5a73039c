#include "core/schedule/timing.h"

#include "core/base/check.h"
#include "core/base/cycle.h"

#include <fmt/core.h>

namespace weft {
namespace {

constexpr std::string_view kField = "pipeline.schedule";

/// A value for each stage, microbatch and kind of cell.
template <class Entry>
class PerCell {
public:
    explicit PerCell(const ScheduleTable& table)
        : m_stages(table.stages),
          m_entries(static_cast<std::size_t>(table.stages) * table.microbatches) {}

    Entry& operator[](const Cell& cell) {
        return m_entries[static_cast<std::size_t>(cell.microbatch) * m_stages + cell.stage]
                        [cell.kind];
    }

private:
    int m_stages;
    std::vector<EnumArray<CellKind, Entry>> m_entries;
};

bool checkComplete(const ScheduleTable& table, Diagnostics& diagnostics) {
    PerCell<int> counts(table);
    const Placements placements(table);
    for (int rank = 0; rank < std::ssize(table.rows); ++rank) {
        for (const Cell& cell : table.rows[rank]) {
            WEFT_CHECK(placements.rankOf(cell.stage, cell.microbatch) == rank);
            ++counts[cell];
        }
    }
    const int split = splitsBackward(table) ? 1 : 0;
    const EnumArray<CellKind, int> expected{{1, split, split, 1 - split}};
    for (int stage = 0; stage < table.stages; ++stage) {
        for (int microbatch = 0; microbatch < table.microbatches; ++microbatch) {
            for (const CellKind kind : allValues<CellKind>()) {
                if (const Cell cell{stage, kind, microbatch}; counts[cell] != expected[kind]) {
                    diagnostics.error(kField,
                                      fmt::format("the table has {} of {}, and needs {}",
                                                  counts[cell], toText(cell), expected[kind]),
                                      "Give each stage one F for each microbatch, and throughout "
                                      "either one B, or one I and one W.");
                    return false;
                }
            }
        }
    }
    return true;
}

/// The cell whose result `cell` starts from, if any.
std::optional<Cell> predecessor(const Cell& cell, int stages) {
    if (cell.kind == CellKind::Forward) {
        return cell.stage == 0 ? std::nullopt
                               : std::optional(Cell{cell.stage - 1, cell.kind, cell.microbatch});
    }
    if (cell.kind == CellKind::WeightGradient) {
        return Cell{cell.stage, CellKind::InputGradient, cell.microbatch};
    }
    return cell.stage + 1 == stages ? Cell{cell.stage, CellKind::Forward, cell.microbatch}
                                    : Cell{cell.stage + 1, cell.kind, cell.microbatch};
}

void reportCycle(const ScheduleTable& table, const std::vector<std::vector<Interval>>& times,
                 int stuckRank, Diagnostics& diagnostics) {
    const Placements placements(table);
    const auto stuckAt = [&](int rank) { return table.rows[rank][times[rank].size()]; };
    const auto needed = [&](int rank) { return *predecessor(stuckAt(rank), table.stages); };
    const auto awaited = [&](int rank) {
        return placements.rankOf(needed(rank).stage, needed(rank).microbatch);
    };
    std::string message = "the order deadlocks:";
    for (const int rank : cycleFrom(stuckRank, awaited)) {
        message +=
            fmt::format("\n  pipeline rank {} is at {}, which needs {} from pipeline rank {}", rank,
                        toText(stuckAt(rank)), toText(needed(rank)), awaited(rank));
    }
    diagnostics.error(kField, message, "Move one of the needed cells ahead of a waiting one.");
}

} // namespace

Placements::Placements(const ScheduleTable& table)
    : m_stages(table.stages), m_ranks(static_cast<std::size_t>(table.stages) * table.microbatches) {
    for (int rank = 0; rank < std::ssize(table.rows); ++rank) {
        for (const Cell& cell : table.rows[rank]) {
            m_ranks.at(static_cast<std::size_t>(cell.microbatch) * m_stages + cell.stage) = rank;
        }
    }
}

std::optional<std::vector<std::vector<Interval>>> timeSchedule(const ScheduleTable& table,
                                                               const std::vector<StageCosts>& costs,
                                                               Diagnostics& diagnostics) {
    if (!checkComplete(table, diagnostics)) {
        return std::nullopt;
    }
    std::vector<std::vector<Interval>> times(table.rows.size());
    PerCell<std::optional<double>> ends(table);
    const auto advance = [&](std::size_t rank) {
        std::vector<Interval>& done = times[rank];
        if (done.size() == table.rows[rank].size()) {
            return false;
        }
        const Cell& cell = table.rows[rank][done.size()];
        const std::optional<Cell> before = predecessor(cell, table.stages);
        if (before && !ends[*before]) {
            return false;
        }
        const double start =
            std::max(done.empty() ? 0 : done.back().end, before ? *ends[*before] : 0);
        done.push_back({start, start + costs[cell.stage][cell.kind]});
        ends[cell] = done.back().end;
        return true;
    };
    for (bool moved = true; moved;) {
        moved = false;
        for (std::size_t rank = 0; rank < table.rows.size(); ++rank) {
            while (advance(rank)) {
                moved = true;
            }
        }
    }
    for (int rank = 0; rank < std::ssize(table.rows); ++rank) {
        if (times[rank].size() < table.rows[rank].size()) {
            reportCycle(table, times, rank, diagnostics);
            return std::nullopt;
        }
    }
    return times;
}

} // namespace weft
