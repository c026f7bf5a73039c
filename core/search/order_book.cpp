#include "core/search/order_book.h"

#include "core/schedule/named.h"

#include <algorithm>
#include <set>

namespace weft::search {
namespace {

constexpr std::int64_t kMostKeptCells = 8'000'000;

/// The change in the two counts of a holding.
std::pair<int, int> changeBy(CellKind kind) {
    constexpr EnumArray<CellKind, std::pair<int, int>> kChanges{
        {{{1, 0}, {-1, 1}, {0, -1}, {-1, 0}}}};
    return kChanges[kind];
}

/// How many cells precede the moments with the most forwards held, the most input gradients, and
/// the most of both.
std::set<std::size_t> fullestPlaces(const Row& row) {
    using Score = std::pair<int, int>;
    std::array<Score, 3> most{};
    std::array<std::size_t, 3> places{};
    int forwards = 0;
    int gradients = 0;
    for (std::size_t place = 0; place < row.size(); ++place) {
        forwards += changeBy(row[place].kind).first;
        gradients += changeBy(row[place].kind).second;
        const std::array<Score, 3> scores{
            {{forwards, gradients}, {gradients, forwards}, {forwards + gradients, forwards}}};
        for (std::size_t index = 0; index < scores.size(); ++index) {
            if (scores[index] > most[index]) {
                most[index] = scores[index];
                places[index] = place + 1;
            }
        }
    }
    return {places.begin(), places.end()};
}

std::vector<Moment> fullestMoments(const Row& row, int stages) {
    std::vector<Holding> byStage(stages);
    std::vector<Moment> moments;
    std::size_t done = 0;
    for (const std::size_t place : fullestPlaces(row)) {
        for (; done < place; ++done) {
            Holding& holding = byStage[row[done].stage];
            holding.stage = row[done].stage;
            holding.forwards += changeBy(row[done].kind).first;
            holding.inputGradients += changeBy(row[done].kind).second;
        }
        Moment& moment = moments.emplace_back();
        std::ranges::copy_if(byStage, std::back_inserter(moment.holdings), [](const Holding& held) {
            return held.forwards + held.inputGradients > 0;
        });
        if (place < row.size() && changeBy(row[place].kind).first < 0) {
            moment.nextGradientStage = row[place].stage;
        }
    }
    return moments;
}

KnownTable withMoments(ScheduleTable table) {
    KnownTable known{std::move(table)};
    for (const Row& row : known.table.rows) {
        known.moments.push_back(fullestMoments(row, known.table.stages));
    }
    return known;
}

} // namespace

std::shared_ptr<const KnownOrder>
OrderBook::orderOf(ScheduleKind schedule, const PipelineSize& size, bool splitsBackward) {
    if (m_cells > kMostKeptCells) {
        m_orders.clear();
        m_cells = 0;
    }
    std::shared_ptr<const KnownOrder>& kept =
        m_orders[{schedule, size.ranks, size.microbatches, size.chunks}];
    if (kept) {
        return kept;
    }
    KnownOrder order;
    for (ScheduleTable& table : traitsOf(schedule).narrowV
                                    ? narrowVBeginnings(schedule, size)
                                    : std::vector{buildSchedule(schedule, size, {}, {})}) {
        order.push_back(
            withMoments(splitsBackward ? withSplitBackward(std::move(table)) : std::move(table)));
        m_cells += cellCount(order.back().table);
    }
    return kept = std::make_shared<KnownOrder>(std::move(order));
}

} // namespace weft::search
