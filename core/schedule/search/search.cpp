#include "core/schedule/search/search.h"

#include "core/schedule/generators/slotted.h"
#include "core/schedule/named.h"
#include "core/schedule/search/lower_bound.h"
#include "core/schedule/timing.h"

#include <cmath>
#include <limits>
#include <ranges>

namespace weft {
namespace {

using enum ScheduleKind;
using StageRanks = std::vector<int>; ///< The rank of each stage.

/// The order of work if a microbatch enters at each `interval`, and none delays another.
class EvenFlow {
public:
    EvenFlow(const StageRanks& placement, int ranks, const PipelineCosts& costs)
        : m_path(lonePath(placement, costs)), m_stagesByRank(ranks) {
        for (int stage = 0; stage < std::ssize(placement); ++stage) {
            m_stagesByRank[placement[stage]].push_back(stage);
        }
    }

    /// With this interval, each microbatch has left before the next enters.
    double longestInterval() const { return 2 * m_path[0][CellKind::WeightGradient]; }

    ScheduleTable table(int microbatches, double interval) const {
        ScheduleTable table{static_cast<int>(m_path.size()), microbatches};
        for (int rank = 0; rank < std::ssize(m_stagesByRank); ++rank) {
            table.rows.push_back(rowOf(rank, microbatches, interval));
        }
        return table;
    }

    Row rowOf(int rank, int microbatches, double interval) const {
        std::vector<SlottedCell> cells;
        for (int microbatch = 0; microbatch < microbatches; ++microbatch) {
            // In the microbatch's own order, which then holds where times round to the same.
            const double entry = microbatch * interval;
            for (const int stage : m_stagesByRank[rank]) {
                cells.push_back({entry + m_path[stage][CellKind::Forward],
                                 {stage, CellKind::Forward, microbatch}});
            }
            for (const int stage : m_stagesByRank[rank] | std::views::reverse) {
                const double back = entry + m_path[stage][CellKind::InputGradient];
                cells.push_back({back, {stage, CellKind::InputGradient, microbatch}});
                cells.push_back({back, {stage, CellKind::WeightGradient, microbatch}});
            }
        }
        return inSlotOrder(std::move(cells));
    }

private:
    std::vector<EnumArray<CellKind, double>> m_path;
    std::vector<std::vector<int>> m_stagesByRank;
};

class Seeds {
public:
    Seeds(const PipelineSize& size, const PipelineCosts& costs, std::span<const double> limits,
          Effort effort)
        : m_size(size), m_costs(costs), m_limits(limits), m_effort(effort) {}

    std::vector<ScheduleTable> take() { return std::move(m_tables); }

    Effort effortLeft() const { return m_effort; }

    void addNamed() {
        for (const ScheduleKind kind : {ZeroBubbleV, DualPipeV, ZeroBubbleH2, InterleavedZeroBubble,
                                        Interleaved, OneForwardOneBackward}) {
            if (!findSizeFault(kind, m_size)) {
                offer(withSplitBackward(buildSchedule(kind, m_size, m_costs, m_effort)));
            }
        }
        offer(breadthFirst());
        if (m_size.chunks == 2) {
            addNarrowVs();
        }
    }

    /// The densest even flow that fits. There is one whenever any order fits.
    void addEvenFlow(const StageRanks& placement) {
        constexpr int kHalvings = 14;
        const EvenFlow flow(placement, m_size.ranks, m_costs);
        double tooShort = flow.longestInterval() / (8.0 * m_size.stages());
        double longEnough = flow.longestInterval();
        for (int turn = 0; turn < kHalvings; ++turn) {
            const double interval = std::sqrt(tooShort * longEnough);
            (fits(flow, interval) ? longEnough : tooShort) = interval;
        }
        offer(flow.table(m_size.microbatches, longEnough));
    }

private:
    /// These are searches of their own, so each is made only if it could be the best so far.
    void addNarrowVs() {
        const Effort whole = m_effort;
        for (const ScheduleKind kind : {VHalf, VMin}) {
            const std::vector held(m_size.ranks, narrowVMemory(kind, m_size, m_costs));
            const double bound =
                lowerBound(ranksOfStages(kind, m_size), m_size.microbatches, m_costs, held);
            if (bound < m_bestMakespan && fits(buildSchedule(kind, m_size, m_costs, {}))) {
                offer(buildSchedule(kind, m_size, m_costs, whole));
                m_effort = whole.half();
            }
        }
    }

    bool fits(const ScheduleTable& table) const { return fitsWithin(table, m_costs, m_limits); }

    bool fits(const EvenFlow& flow, double interval) const {
        // Once the first microbatch has left, the pattern only repeats.
        const int enough = static_cast<int>(flow.longestInterval() / 2 / interval) + 2;
        return fits(flow.table(std::min(enough, m_size.microbatches), interval));
    }

    /// Looped BFS, with its backwards renumbered to ascend.
    ScheduleTable breadthFirst() const {
        ScheduleTable table =
            withSplitBackward(buildSchedule(LoopedBreadthFirst, m_size, m_costs, m_effort));
        for (Row& row : table.rows) {
            for (Cell& cell : row) {
                if (cell.kind != CellKind::Forward) {
                    cell.microbatch = m_size.microbatches - 1 - cell.microbatch;
                }
            }
        }
        return table;
    }

    void offer(ScheduleTable table) {
        if (fits(table)) {
            m_bestMakespan = std::min(m_bestMakespan, timeSchedule(table, m_costs).makespan);
            m_tables.push_back(std::move(table));
        }
    }

    const PipelineSize& m_size;
    const PipelineCosts& m_costs;
    std::span<const double> m_limits;
    Effort m_effort;
    std::vector<ScheduleTable> m_tables;
    double m_bestMakespan = std::numeric_limits<double>::infinity();
};

} // namespace

std::vector<StageRanks> placementsFor(const PipelineSize& size) {
    StageRanks loop = ranksOfStages(Interleaved, size);
    StageRanks zigzag = loop;
    for (int stage = 0; stage < size.stages(); ++stage) {
        zigzag[stage] = stage / size.ranks % 2 == 0 ? loop[stage] : size.ranks - 1 - loop[stage];
    }
    return loop == zigzag ? std::vector(1, loop) : std::vector{zigzag, loop};
}

std::optional<SearchResult> searchSchedule(const PipelineSize& size, const PipelineCosts& costs,
                                           std::span<const double> limits, Effort effort) {
    Seeds seeds(size, costs, limits, effort);
    seeds.addNamed();
    double bound = std::numeric_limits<double>::infinity();
    for (const StageRanks& placement : placementsFor(size)) {
        seeds.addEvenFlow(placement);
        bound = std::min(bound, lowerBound(placement, size.microbatches, costs, limits));
    }
    const std::vector<ScheduleTable> tables = seeds.take();
    if (tables.empty()) {
        return std::nullopt;
    }
    return SearchResult{improve(tables, costs, limits, seeds.effortLeft(), bound), bound};
}

double leastMemory(const PipelineSize& size, const PipelineCosts& costs) {
    double least = std::numeric_limits<double>::infinity();
    for (const StageRanks& placement : placementsFor(size)) {
        const EvenFlow flow(placement, size.ranks, costs);
        double fullest = 0;
        for (int rank = 0; rank < size.ranks; ++rank) {
            fullest = std::max(fullest, peakMemory(flow.rowOf(rank, 1, 0), costs));
        }
        least = std::min(least, fullest);
    }
    return least;
}

} // namespace weft
