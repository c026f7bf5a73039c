#include "core/program/transfers.h"

#include <algorithm>

namespace weft {
namespace {

struct Moment {
    double time = 0;
    bool isStart = false; ///< Ends sort first, so a receive precedes the cell that it feeds.
    int rank = 0;
    const Cell* cell = nullptr;
};

void addTransfer(std::vector<std::vector<Action>>& rows, const Moment& end,
                 const Placements& placements, int stages) {
    const Cell& cell = *end.cell;
    const bool isForward = cell.kind == CellKind::Forward;
    const int consumer = cell.stage + (isForward ? 1 : -1);
    if (cell.kind == CellKind::WeightGradient || consumer < 0 || consumer == stages) {
        return;
    }
    const int peer = placements.rankOf(consumer, cell.microbatch);
    if (peer != end.rank) {
        rows[end.rank].push_back({isForward ? Duty::SendActivation : Duty::SendGradient, cell.stage,
                                  cell.microbatch, peer});
        rows[peer].push_back({isForward ? Duty::ReceiveActivation : Duty::ReceiveGradient, consumer,
                              cell.microbatch, end.rank});
    }
}

} // namespace

std::vector<std::vector<Action>> insertTransfers(const ScheduleTable& table,
                                                 const std::vector<std::vector<Interval>>& times) {
    std::vector<Moment> moments;
    for (int rank = 0; rank < std::ssize(table.rows); ++rank) {
        for (std::size_t index = 0; index < table.rows[rank].size(); ++index) {
            moments.push_back({times[rank][index].start, true, rank, &table.rows[rank][index]});
            moments.push_back({times[rank][index].end, false, rank, &table.rows[rank][index]});
        }
    }
    std::ranges::stable_sort(
        moments, {}, [](const Moment& moment) { return std::pair(moment.time, moment.isStart); });
    const Placements placements(table);
    std::vector<std::vector<Action>> rows(table.rows.size());
    for (const Moment& moment : moments) {
        if (const Cell& cell = *moment.cell; moment.isStart) {
            rows[moment.rank].push_back({dutyOf(cell.kind), cell.stage, cell.microbatch});
        } else {
            addTransfer(rows, moment, placements, table.stages);
        }
    }
    return rows;
}

} // namespace weft
