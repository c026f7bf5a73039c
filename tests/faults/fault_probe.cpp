// Preloaded into the real weft-rank, to plant a fault: PROBE_FAULT=KIND:RANK:STEP. Steps count from
// the launch's first.
//
//   exit        exits with status 3 in the step's first matmul
//   stall       never returns from that matmul
//   rot         changes the weight before it that lies PROBE_OFFSET bytes into the arena
//   slow        delays every matmul from the step on
//   mute        never returns from starting the step's first all-reduce
//   flip        flips a bit of the step's first transfer, once it has been checksummed
//   clock       puts the rank's clock five seconds ahead
//   slow-start  takes three seconds over starting up
//   slow-disk   takes three seconds over the rank's first flush to the disk
//   no-memory   leaves the rank 64 MiB of address space for its arena
//
// With PROBE_ONCE=FILE the fault strikes only if it can make that file. PROBE_VMSTAT=FILE stands in
// for /proc/vmstat. PROBE_DELAY=MICROSECONDS sets the delay of `slow`, and PROBE_DELAYS=FILE gets a
// line for each step with its number and the seconds that its delays really took.

#include "runtime/rank_status.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <string_view>

namespace {

// Ranks meet on the control communicator twice before the first step, and then after each.
constexpr int kMeetingsBeforeSteps = 2;
constexpr int kClockLeadSeconds = 5;
constexpr unsigned kSlowSeconds = 3;

std::atomic<int> meetings;
std::atomic<bool> hasStruck;
std::atomic<double> delayedSeconds;
std::atomic<const weft::RankStatus*> status; ///< The page that the rank shares with its guard.
std::atomic<std::byte*> arena;

struct Fault {
    std::array<char, 16> kind{};
    int step = 0;
};

Fault ownFault() {
    const char* text = std::getenv("PROBE_FAULT");
    const char* ownRank = std::getenv("PMIX_RANK");
    Fault fault;
    int rank = 0;
    const bool isOurs =
        text != nullptr && ownRank != nullptr &&
        std::sscanf(text, "%15[^:]:%d:%d", fault.kind.data(), &rank, &fault.step) >= 2 &&
        rank == std::atoi(ownRank);
    return isOurs ? fault : Fault{};
}

bool isDue(std::string_view kind) {
    static const Fault fault = ownFault();
    return fault.kind.data() == kind &&
           (fault.step == 0 || meetings - kMeetingsBeforeSteps + 1 >= fault.step);
}

bool strikes(std::string_view kind) {
    if (!isDue(kind) || hasStruck.exchange(true)) {
        return false;
    }
    const char* once = std::getenv("PROBE_ONCE");
    return once == nullptr || ::open(once, O_CREAT | O_EXCL, 0600) >= 0;
}

[[noreturn]] void neverReturn() {
    for (;;) {
        ::pause();
    }
}

template <class Function>
Function* realOne(Function* /*ours*/, const char* name) {
    return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
}

bool isControl(MPI_Comm communicator) {
    std::array<char, MPI_MAX_OBJECT_NAME> name{};
    int length = 0;
    PMPI_Comm_get_name(communicator, name.data(), &length);
    return std::string_view(name.data()) == "control";
}

void delay() {
    constexpr int kUsualMicroseconds = 2000;
    static const char* const asked = std::getenv("PROBE_DELAY");
    const auto start = std::chrono::steady_clock::now();
    ::usleep(asked != nullptr ? std::atoi(asked) : kUsualMicroseconds);
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    delayedSeconds += taken.count();
}

/// For each reading of the clock. A kernel is timed by two, while the status names it.
bool startsMatmul() {
    thread_local const bool isMainThread = ::gettid() == ::getpid();
    thread_local bool isInMatmul = false;
    if (!isMainThread || status == nullptr) {
        return false;
    }
    const weft::RankStatus::Work& work = status.load()->work[weft::Stream::Compute];
    isInMatmul = !isInMatmul && work.state == weft::RankStatus::Work::State::Running &&
                 work.name.view().starts_with("linear");
    return isInMatmul;
}

void disturbMatmul() {
    if (strikes("exit")) {
        ::_exit(3);
    }
    if (strikes("stall")) {
        neverReturn();
    }
    if (const char* offset = std::getenv("PROBE_OFFSET"); offset != nullptr && strikes("rot")) {
        *reinterpret_cast<float*>(arena.load() + std::atoll(offset)) += 1;
    }
    if (isDue("slow")) {
        delay();
    }
}

void reportDelays(int step) {
    const double seconds = delayedSeconds.exchange(0);
    if (const char* file = std::getenv("PROBE_DELAYS"); file != nullptr && seconds > 0) {
        std::ofstream(file, std::ios::app) << step << ' ' << seconds << '\n';
    }
}

void limitAddressSpace() {
    constexpr rlim_t kSpareBytes = 64 << 20;
    rlim_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    const rlimit limit{pages * ::sysconf(_SC_PAGESIZE) + kSpareBytes, RLIM_INFINITY};
    ::setrlimit(RLIMIT_AS, &limit);
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
extern "C" {

void* mmap(void* place, size_t bytes, int access, int flags, int file, off_t offset) noexcept {
    static const auto real = realOne(mmap, "mmap");
    void* pages = real(place, bytes, access, flags, file, offset);
    if (bytes == sizeof(weft::RankStatus) && flags == (MAP_SHARED | MAP_ANONYMOUS)) {
        status = static_cast<const weft::RankStatus*>(pages);
    }
    return pages;
}

int madvise(void* pages, size_t bytes, int advice) noexcept {
    if (advice == MADV_HUGEPAGE && arena == nullptr) {
        arena = static_cast<std::byte*>(pages);
    }
    static const auto real = realOne(madvise, "madvise");
    return real(pages, bytes, advice);
}

int MPI_Iallreduce(const void* from, void* to, int count, MPI_Datatype type, MPI_Op op,
                   MPI_Comm communicator, MPI_Request* request) {
    if (isControl(communicator) && op == MPI_MAX) {
        reportDelays(++meetings - kMeetingsBeforeSteps);
        if (strikes("slow-start")) {
            ::sleep(kSlowSeconds);
        }
        if (strikes("no-memory")) {
            limitAddressSpace();
        }
    } else if (type == MPI_FLOAT && strikes("mute")) {
        neverReturn();
    }
    return PMPI_Iallreduce(from, to, count, type, op, communicator, request);
}

int MPI_Issend(const void* from, int count, MPI_Datatype type, int peer, int tag,
               MPI_Comm communicator, MPI_Request* request) {
    if (strikes("flip")) {
        *static_cast<unsigned char*>(const_cast<void*>(from)) ^= 1;
    }
    return PMPI_Issend(from, count, type, peer, tag, communicator, request);
}

int fsync(int file) {
    if (strikes("slow-disk")) {
        ::sleep(kSlowSeconds);
    }
    static const auto real = realOne(fsync, "fsync");
    return real(file);
}

int clock_gettime(clockid_t clock, timespec* time) noexcept {
    static const auto real = realOne(clock_gettime, "clock_gettime");
    const int result = real(clock, time);
    time->tv_sec += clock == CLOCK_MONOTONIC && isDue("clock") ? kClockLeadSeconds : 0;
    // A delay reads the clock too.
    if (thread_local bool isDisturbing = false; !isDisturbing && startsMatmul()) {
        isDisturbing = true;
        disturbMatmul();
        isDisturbing = false;
    }
    return result;
}

// The kernel knows nothing of the clock above.
int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                           const timespec* deadline) {
    timespec onRealClock = *deadline;
    onRealClock.tv_sec -= clock == CLOCK_MONOTONIC && isDue("clock") ? kClockLeadSeconds : 0;
    static const auto real = realOne(pthread_cond_clockwait, "pthread_cond_clockwait");
    return real(condition, mutex, clock, &onRealClock);
}

FILE* fopen64(const char* path, const char* mode) {
    const char* standIn = std::getenv("PROBE_VMSTAT");
    static const auto real = realOne(fopen64, "fopen64");
    return real(standIn != nullptr && std::string_view(path) == "/proc/vmstat" ? standIn : path,
                mode);
}
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
