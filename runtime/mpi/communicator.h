#pragma once

#include <mpi.h>

#include <chrono>
#include <string>

// MPI's default handler ends the job on any error, so no call here returns one.

namespace weft::mpi {

/// Initialises MPI for several threads, and finalises it.
class Session {
public:
    Session();
    Session(const Session&) = delete;
    Session& operator=(const Session&) = delete;
    ~Session();

    int rank() const { return m_rank; }
    int size() const { return m_size; }

    /// Prints the reason for the supervisor to find, and ends every rank of the job.
    [[noreturn]] static void abort(const std::string& reason);

private:
    int m_rank = 0;
    int m_size = 1;
};

class Communicator {
public:
    /// Collective over the world: ranks that pass the same `colour` are joined, in their order
    /// there. One that passes MPI_UNDEFINED joins none.
    explicit Communicator(const std::string& name, int colour = 0);
    Communicator(const Communicator&) = delete;
    Communicator& operator=(const Communicator&) = delete;
    ~Communicator();

    MPI_Comm get() const { return m_handle; }

private:
    MPI_Comm m_handle = MPI_COMM_NULL;
};

/// Waits without holding on to the core, which MPI_Wait would.
void waitPolitely(MPI_Request& request, std::chrono::microseconds pause);

} // namespace weft::mpi
