#include "core/schedule/timing.h"

#include "core/base/cycle.h"

#include <fmt/core.h>

#include <algorithm>

namespace weft {
namespace {

/// A value for each stage, microbatch and kind of cell.
template <class Entry>
class PerCell {
public:
    explicit PerCell(const ScheduleTable& table)
        : m_stages(table.stages),
          m_entries(static_cast<std::size_t>(table.stages) * table.microbatches) {}

    EnumArray<CellKind, Entry>& ofPass(int stage, int microbatch) {
        return m_entries[static_cast<std::size_t>(microbatch) * m_stages + stage];
    }
    Entry& operator[](const Cell& cell) { return ofPass(cell.stage, cell.microbatch)[cell.kind]; }

private:
    int m_stages;
    std::vector<EnumArray<CellKind, Entry>> m_entries;
};

class Timer {
public:
    Timer(const ScheduleTable& table, const PipelineCosts& costs)
        : m_table(table), m_costs(costs), m_placements(table), m_ends(table) {
        for (const Row& row : table.rows) {
            m_awake.push_back(static_cast<int>(m_timing.cells.size()));
            m_timing.cells.emplace_back().reserve(row.size());
        }
    }

    Timing run() {
        while (!m_awake.empty()) {
            const int rank = m_awake.back();
            m_awake.pop_back();
            while (!isDone(rank) && advance(rank)) {
            }
        }
        for (int rank = 0; rank < m_table.ranks() && m_timing.cycle.empty(); ++rank) {
            if (!isDone(rank)) {
                traceCycle(rank);
            }
        }
        return std::move(m_timing);
    }

private:
    struct End {
        double time = -1;
        int waitingRank = -1;

        bool hasCome() const { return time >= 0; }
    };

    bool isDone(int rank) const { return m_timing.cells[rank].size() == m_table.rows[rank].size(); }
    const Cell& nextOn(int rank) const { return m_table.rows[rank][m_timing.cells[rank].size()]; }
    int rankOf(const Cell& cell) const { return m_placements.rankOf(cell.stage, cell.microbatch); }

    bool advance(int rank) {
        std::vector<Interval>& done = m_timing.cells[rank];
        const Cell& cell = nextOn(rank);
        double start = done.empty() ? 0 : done.back().end;
        if (const std::optional<Cell> before = predecessorOf(cell, m_table.stages)) {
            End& end = m_ends[*before];
            if (!end.hasCome()) {
                end.waitingRank = rank;
                return false;
            }
            start = std::max(start, end.time + (rankOf(*before) == rank ? 0 : m_costs.latency));
        }
        const double end = start + m_costs.stages[cell.stage].time[cell.kind];
        done.push_back({start, end});
        const CellKind kind = cell.kind == CellKind::Backward ? CellKind::InputGradient : cell.kind;
        End& own = m_ends[{cell.stage, kind, cell.microbatch}];
        own.time = end;
        if (own.waitingRank >= 0) {
            m_awake.push_back(own.waitingRank);
        }
        m_timing.makespan = std::max(m_timing.makespan, end);
        return true;
    }

    Blockage blockageOf(int rank) const {
        Cell awaited = *predecessorOf(nextOn(rank), m_table.stages);
        const int awaitedRank = rankOf(awaited);
        if (std::ranges::count(m_table.rows[awaitedRank], awaited) == 0) {
            awaited.kind = CellKind::Backward;
        }
        return {rank, nextOn(rank), awaitedRank, awaited};
    }

    void traceCycle(int stuckRank) {
        const auto awaitedBy = [this](int rank) { return blockageOf(rank).awaitedRank; };
        for (const int rank : cycleFrom(stuckRank, awaitedBy)) {
            m_timing.cycle.push_back(blockageOf(rank));
        }
    }

    const ScheduleTable& m_table;
    const PipelineCosts& m_costs;
    Placements m_placements;
    PerCell<End> m_ends;
    std::vector<int> m_awake; ///< Ranks that may be able to go on.
    Timing m_timing;
};

std::optional<std::string> findMiscount(EnumArray<CellKind, int> counts, int stage,
                                        int microbatch) {
    const bool isSplit = counts[CellKind::InputGradient] + counts[CellKind::WeightGradient] > 0;
    const int halves = isSplit ? 1 : 0;
    const EnumArray<CellKind, int> expected{{1, halves, halves, 1 - halves}};
    for (const CellKind kind : allValues<CellKind>()) {
        if (counts[kind] != expected[kind]) {
            return fmt::format("the table has {} of {}, and needs {}", counts[kind],
                               toText(Cell{stage, kind, microbatch}), expected[kind]);
        }
    }
    return std::nullopt;
}

} // namespace

double Timing::span() const {
    double longest = 0;
    for (const std::vector<Interval>& row : cells) {
        longest = std::max(longest, row.back().end - row.front().start);
    }
    return longest;
}

double Timing::bubble() const {
    double busy = 0;
    for (const std::vector<Interval>& row : cells) {
        for (const Interval& cell : row) {
            busy += cell.length();
        }
    }
    return std::max(0.0, 1 - busy / (makespan * static_cast<double>(cells.size())));
}

double Timing::shortestCell() const {
    double shortest = makespan;
    for (const std::vector<Interval>& row : cells) {
        for (const Interval& cell : row) {
            shortest = cell.length() > 0 ? std::min(shortest, cell.length()) : shortest;
        }
    }
    return shortest;
}

Timing timeSchedule(const ScheduleTable& table, const PipelineCosts& costs) {
    return Timer(table, costs).run();
}

double peakMemory(const Row& row, const PipelineCosts& costs) {
    double held = 0;
    double peak = 0;
    for (const Cell& cell : row) {
        held += costs.stages[cell.stage].memoryChange(cell.kind);
        peak = std::max(peak, held);
    }
    return peak;
}

bool fitsWithin(const ScheduleTable& table, const PipelineCosts& costs,
                std::span<const double> limits) {
    return std::ranges::equal(table.rows, limits, [&](const Row& row, double limit) {
        return peakMemory(row, costs) <= limit * (1 + kMemorySlack);
    });
}

std::optional<std::string> findGap(const ScheduleTable& table) {
    PerCell<int> counts(table);
    const Placements placements(table);
    for (int rank = 0; rank < table.ranks(); ++rank) {
        if (table.rows[rank].empty()) {
            return fmt::format("pipeline rank {} has no cells", rank);
        }
        for (const Cell& cell : table.rows[rank]) {
            ++counts[cell];
            if (const int other = placements.rankOf(cell.stage, cell.microbatch); other != rank) {
                return fmt::format("{} is on pipeline rank {}, and another cell of that stage and "
                                   "microbatch is on {}",
                                   toText(cell), rank, other);
            }
        }
    }
    for (int stage = 0; stage < table.stages; ++stage) {
        for (int microbatch = 0; microbatch < table.microbatches; ++microbatch) {
            if (auto miscount = findMiscount(counts.ofPass(stage, microbatch), stage, microbatch)) {
                return miscount;
            }
        }
    }
    return std::nullopt;
}

std::string describeDeadlock(const std::vector<Blockage>& cycle) {
    std::string text = "the order deadlocks:";
    for (const auto& [rank, cell, awaitedRank, awaited] : cycle) {
        text += fmt::format("\n  pipeline rank {} is at {}, which needs {} from pipeline rank {}",
                            rank, toText(cell), toText(awaited), awaitedRank);
    }
    return text;
}

void requireRunnable(const ScheduleTable& table) {
    if (const std::optional<std::string> gap = findGap(table)) {
        throw InputError(*gap, "Give each stage one F for each microbatch, and on the same rank "
                               "either one B, or one I and one W.");
    }
    const Timing timing = timeSchedule(table, {std::vector(table.stages, stageCosts(1, 1, 1))});
    if (!timing.cycle.empty()) {
        throw InputError(describeDeadlock(timing.cycle),
                         "Move one of the needed cells ahead of a waiting one.");
    }
}

} // namespace weft
