#include "tests/cuda/emulator/grid.h"

#include "tests/cuda/doubles/library_support.h"

#include <boost/context/fiber.hpp>
#include <fmt/core.h>

#include <algorithm>
#include <span>

namespace weft::emulator {

Indices indices;

namespace {

namespace context = boost::context;
using doubles::fail;

constexpr unsigned kWarpSize = 32;
constexpr std::size_t kStackBytes = 64 << 10;

enum class Stop : std::uint8_t { Exit, Barrier, Exchange };

struct Thread {
    context::fiber fiber;
    context::fiber scheduler;
    uint3 index{};
    Stop stop = Stop::Exit;
    Place place;
    int laneMask = 0;
    std::uint64_t offered = 0;
    std::uint64_t received = 0;
};

std::string toText(Place place) {
    const std::string_view file = place.file;
    return fmt::format("{}:{}", file.substr(file.rfind('/') + 1), place.line);
}

void requireSameStop(const Thread& one, const Thread& other) {
    if (one.stop != other.stop || one.place.line != other.place.line) {
        const auto where = [](const Thread& thread) {
            return thread.stop == Stop::Exit ? "the kernel's end" : toText(thread.place);
        };
        fail(fmt::format("threads have diverged: one is at {}, and one at {}", where(one),
                         where(other)));
    }
}

class Multiprocessor {
public:
    void run(dim3 grid, dim3 block, const std::function<void()>& kernel) {
        m_kernel = &kernel;
        m_isReversed = doubles::plantedFault("reverse").has_value();
        m_skippedBarrier = doubles::plantedFault("skip-barrier").value_or(":0");
        m_skippedLine = std::stoi(m_skippedBarrier.substr(m_skippedBarrier.find(':') + 1));
        m_threadCount = block.x * block.y * block.z;
        indices.gridSize = grid;
        indices.blockSize = block;
        while (m_threads.size() < m_threadCount) {
            addThread();
        }
        for (unsigned thread = 0; thread < m_threadCount; ++thread) {
            m_threads[thread]->index = positionIn(block, thread);
        }
        const unsigned blocks = grid.x * grid.y * grid.z;
        for (unsigned turn = 0; turn < blocks; ++turn) {
            indices.block = positionIn(grid, inOrder(turn, blocks));
            runBlock();
        }
    }

    bool skips(Place barrier) const {
        return barrier.line == m_skippedLine && m_skippedBarrier == toText(barrier);
    }
    Thread& running() { return *m_running; }

    void pause(Stop stop, Place place) {
        Thread& thread = *m_running;
        thread.stop = stop;
        thread.place = place;
        thread.scheduler = std::move(thread.scheduler).resume();
    }

private:
    static uint3 positionIn(dim3 size, unsigned index) {
        return {index % size.x, index / size.x % size.y, index / size.x / size.y};
    }

    unsigned inOrder(unsigned turn, unsigned count) const {
        return m_isReversed ? count - 1 - turn : turn;
    }

    void addThread() {
        const auto serve = [this](context::fiber&& scheduler) -> context::fiber {
            m_running->scheduler = std::move(scheduler);
            while (true) {
                (*m_kernel)();
                pause(Stop::Exit, {});
            }
        };
        m_threads.push_back(std::make_unique<Thread>());
        m_threads.back()->fiber = {std::allocator_arg, context::fixedsize_stack(kStackBytes),
                                   serve};
    }

    void runBlock() {
        const unsigned warps = m_threadCount / kWarpSize;
        do {
            for (unsigned turn = 0; turn < warps; ++turn) {
                const unsigned first = inOrder(turn, warps) * kWarpSize;
                runWarp(std::span(m_threads).subspan(first, kWarpSize));
            }
            for (unsigned thread = 0; thread < m_threadCount; thread += kWarpSize) {
                requireSameStop(*m_threads[0], *m_threads[thread]);
            }
        } while (m_threads[0]->stop == Stop::Barrier);
    }

    /// To its next barrier, or to its end.
    void runWarp(std::span<const std::unique_ptr<Thread>> lanes) {
        do {
            for (unsigned turn = 0; turn < kWarpSize; ++turn) {
                m_running = lanes[inOrder(turn, kWarpSize)].get();
                indices.thread = m_running->index;
                m_running->fiber = std::move(m_running->fiber).resume();
            }
            for (unsigned lane = 0; lane < kWarpSize; ++lane) {
                requireSameStop(*lanes[0], *lanes[lane]);
                lanes[lane]->received = lanes[lane ^ lanes[lane]->laneMask]->offered;
            }
        } while (lanes[0]->stop == Stop::Exchange);
    }

    const std::function<void()>* m_kernel = nullptr;
    std::vector<std::unique_ptr<Thread>> m_threads;
    unsigned m_threadCount = 0;
    Thread* m_running = nullptr;
    bool m_isReversed = false;
    std::string m_skippedBarrier;
    int m_skippedLine = 0;
};

/// Never destroyed, since its fibers never end. The double of the runtime runs one kernel at a
/// time.
Multiprocessor& multiprocessor() {
    static auto* const kOnly = new Multiprocessor;
    return *kOnly;
}

/// The limits of every GPU from compute capability 8.0 on.
void checkLaunch(dim3 grid, dim3 block) {
    const unsigned threads = block.x * block.y * block.z;
    const bool isGridValid = std::min({grid.x, grid.y, grid.z}) > 0 && grid.x < 1U << 31 &&
                             std::max(grid.y, grid.z) <= 65535;
    if (!isGridValid || threads == 0 || threads > 1024 || block.z > 64) {
        fail(fmt::format("no GPU launches {}x{}x{} blocks of {}x{}x{} threads", grid.x, grid.y,
                         grid.z, block.x, block.y, block.z));
    }
    if (threads % kWarpSize != 0) {
        fail(fmt::format("a block of {} threads has a part of a warp", threads));
    }
}

} // namespace

void enqueueGrid(dim3 grid, dim3 block, cudaStream_t stream, std::function<void()> kernel) {
    checkLaunch(grid, block);
    doubles::enqueue(stream, "kernel",
                     [=, body = std::move(kernel)] { multiprocessor().run(grid, block, body); });
}

void barrier(Place place) {
    if (!multiprocessor().skips(place)) {
        multiprocessor().pause(Stop::Barrier, place);
    }
}

std::uint64_t exchange(unsigned members, std::uint64_t bits, int laneMask, Place place) {
    if (members != ~0U || static_cast<unsigned>(laneMask) >= kWarpSize) {
        fail("the shuffle at " + toText(place) + " is not among the lanes of a whole warp");
    }
    Thread& thread = multiprocessor().running();
    thread.offered = bits;
    thread.laneMask = laneMask;
    multiprocessor().pause(Stop::Exchange, place);
    return thread.received;
}

} // namespace weft::emulator
