#pragma once

#include "core/program/routine.h"
#include "runtime/mpi/communicator.h"
#include "runtime/telemetry/telemetry.h"

#include <array>
#include <span>

namespace weft {

/// What the ranks settle between steps.
struct Agreement {
    double stepStartSeconds = 0; ///< Of the first rank to start, on the common clock.
    bool stop = false;
    Scrutiny scrutiny = Scrutiny::None; ///< The most that any rank wants of a coming step.
    bool realigns = false;
    bool hasDiverged = false; ///< On any rank.
};

/// One exchange among all ranks, which a rank may start and only later wait for.
class Tally {
public:
    void start(const Agreement& ours, const mpi::Communicator& control);
    /// Has the same exchange sum the ranks' totals, and `expertLoad` in place.
    void addUp(const StepTotals& ours, std::span<double> expertLoad,
               const mpi::Communicator& control);
    Agreement finish();
    const StepTotals& totals() const { return m_totals; }

private:
    std::array<double, 5> m_largest{};
    StepTotals m_totals;
    std::array<MPI_Request, 3> m_requests{MPI_REQUEST_NULL, MPI_REQUEST_NULL, MPI_REQUEST_NULL};
};

} // namespace weft
