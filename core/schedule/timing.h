#pragma once

#include "core/base/diagnostic.h"
#include "core/base/interval.h"
#include "core/schedule/table.h"

namespace weft {

/// What each kind of cell costs on one stage, in any unit.
using StageCosts = EnumArray<CellKind, double>;

/// Where each stage's work on each microbatch runs.
class Placements {
public:
    explicit Placements(const ScheduleTable& table);

    int rankOf(int stage, int microbatch) const {
        return m_ranks[static_cast<std::size_t>(microbatch) * m_stages + stage];
    }

private:
    int m_stages;
    std::vector<int> m_ranks;
};

/// When each cell of `table.rows` runs, if all start as early as they can and transfers are free.
/// Empty, with the cause in `diagnostics`, if a cell is missing or the order waits on itself.
std::optional<std::vector<std::vector<Interval>>> timeSchedule(const ScheduleTable& table,
                                                               const std::vector<StageCosts>& costs,
                                                               Diagnostics& diagnostics);

} // namespace weft
