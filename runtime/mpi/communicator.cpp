#include "runtime/mpi/communicator.h"

#include <cstdio>
#include <cstdlib>
#include <thread>

namespace weft::mpi {

Session::Session() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &provided);
    if (provided < MPI_THREAD_MULTIPLE) {
        abort("this MPI lacks MPI_THREAD_MULTIPLE. Use Open MPI 4 or newer.");
    }
    MPI_Comm_rank(MPI_COMM_WORLD, &m_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &m_size);
}

Session::~Session() {
    MPI_Finalize();
}

void Session::abort(const std::string& reason) {
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    std::fprintf(stderr, "weft-rank %d: %s\n", rank, reason.c_str());
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    std::_Exit(EXIT_FAILURE);
}

Communicator::Communicator(const std::string& name, int colour) {
    MPI_Comm_split(MPI_COMM_WORLD, colour, 0, &m_handle);
    if (m_handle != MPI_COMM_NULL) {
        MPI_Comm_set_name(m_handle, name.c_str());
    }
}

Communicator::~Communicator() {
    if (m_handle != MPI_COMM_NULL) {
        MPI_Comm_free(&m_handle);
    }
}

void waitPolitely(MPI_Request& request, std::chrono::microseconds pause) {
    constexpr int kEagerPolls = 20;
    int hasEnded = 0;
    for (int polls = 0; hasEnded == 0; ++polls) {
        if (polls > kEagerPolls) {
            std::this_thread::sleep_for(pause);
        }
        MPI_Test(&request, &hasEnded, MPI_STATUS_IGNORE);
    }
}

} // namespace weft::mpi
