#include "runtime/rank/tally.h"

namespace weft {

void Tally::start(const Agreement& ours, const mpi::Communicator& control) {
    m_largest = {-ours.stepStartSeconds, ours.stop ? 1.0 : 0.0, static_cast<double>(ours.scrutiny),
                 ours.realigns ? 1.0 : 0.0, ours.hasDiverged ? 1.0 : 0.0};
    MPI_Iallreduce(MPI_IN_PLACE, m_largest.data(), static_cast<int>(m_largest.size()), MPI_DOUBLE,
                   MPI_MAX, control.get(), &m_requests.front());
}

void Tally::addUp(const StepTotals& ours, std::span<double> expertLoad,
                  const mpi::Communicator& control) {
    m_totals = ours;
    MPI_Iallreduce(MPI_IN_PLACE, &m_totals, sizeof m_totals / sizeof(double), MPI_DOUBLE, MPI_SUM,
                   control.get(), &m_requests[1]);
    if (!expertLoad.empty()) {
        MPI_Iallreduce(MPI_IN_PLACE, expertLoad.data(), static_cast<int>(expertLoad.size()),
                       MPI_DOUBLE, MPI_SUM, control.get(), &m_requests[2]);
    }
}

Agreement Tally::finish() {
    const mpi::Meeting meeting("the meeting between steps");
    for (MPI_Request& request : m_requests) {
        mpi::waitPolitely(request, std::chrono::microseconds(50));
    }
    return {-m_largest[0], m_largest[1] > 0, static_cast<Scrutiny>(static_cast<int>(m_largest[2])),
            m_largest[3] > 0, m_largest[4] > 0};
}

} // namespace weft
