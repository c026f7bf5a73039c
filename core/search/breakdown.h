#pragma once

#include "core/sim/rank_pricer.h"
#include "core/sim/study.h"

namespace weft::search {

/// Where the time of a step goes. Traffic counts only as far as it holds compute up.
enum class Cost : std::uint8_t {
    Kernels,
    Recomputation,
    TensorTraffic,
    ContextTraffic,
    ExpertTraffic,
    DataTraffic,
    PipelineTraffic,
    Bubble,
    Update,
};

} // namespace weft::search

namespace weft {
WEFT_ENUM_NAMES(search::Cost, "kernels", "recomputation", "tp_traffic", "cp_traffic", "ep_traffic",
                "dp_traffic", "pp_traffic", "bubble", "update");
} // namespace weft

namespace weft::search {

/// Seconds, on the average rank.
using Breakdown = EnumArray<Cost, double>;

void add(Breakdown& sum, const Breakdown& part, double times = 1);
double secondsOf(const Breakdown& spent);

/// Prices a program's routines as the simulator does for one pipeline rank.
class RoutinePricer {
public:
    RoutinePricer(const Job& job, const Program& program, int pipelineRank);

    /// Of a routine of the compute stream. Its kernels count as `work`.
    Breakdown priceOf(int routine, Cost work);
    /// Of any routine without transfers.
    double secondsOfRoutine(int routine);

private:
    const Program& m_program;
    RankPricer m_pricer;
};

/// It adds up to the step. The bubble is that of the order with free transfers, and includes what
/// unequal stages lose. What the routines and the order do not explain is put down to the traffic
/// that runs beside them.
Breakdown breakdownOf(const Study& study);

} // namespace weft::search
