#pragma once

#include <algorithm>
#include <array>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

namespace weft::cpu {

constexpr std::int64_t divideRoundingUp(std::int64_t value, std::int64_t divisor) {
    return (value + divisor - 1) / divisor;
}

/// One thread's private memory. Nothing in it outlives a parallel loop.
struct alignas(64) Scratch {
    static constexpr std::int64_t kFloats = 192 * 1024;
    std::array<float, kFloats> floats;
};

/// Where a thread keeps fp32 copies of 16-bit blocks. An fp32 run never touches its pages.
struct alignas(64) Workspace {
    static constexpr std::int64_t kFloats = 1024 * 1024;
    std::array<float, kFloats> floats;
};

/// One thread's part of a parallel loop.
struct Share {
    std::int64_t begin = 0;
    std::int64_t end = 0;
    int thread = 0;

    std::int64_t size() const { return end - begin; }
};

/// Runs loops on a fixed set of threads, without allocating. How a loop is divided depends only
/// on its size and the thread count, so results repeat bit for bit. Idle threads sleep at once,
/// because ranks may outnumber cores. One thread at a time may use a pool.
class ThreadPool {
public:
    /// `threads` counts the caller's.
    explicit ThreadPool(int threads);
    ~ThreadPool();

    int threads() const { return static_cast<int>(m_scratch.size()); }
    std::span<float> scratch(const Share& share) { return m_scratch[share.thread].floats; }
    std::span<float> workspace(const Share& share) { return m_workspaces[share.thread].floats; }

    /// Calls `body(Share)` on consecutive parts of [0, count), which start at multiples of `grain`.
    template <class Body>
    void parallelFor(std::int64_t count, std::int64_t grain, const Body& body) {
        const auto call = [](const void* erased, Share share) {
            (*static_cast<const Body*>(erased))(share);
        };
        run({.call = call, .body = &body, .count = count, .grain = grain});
    }

    /// As parallelFor, and adds up what the calls return, in order.
    template <class Body>
    double parallelSum(std::int64_t count, std::int64_t grain, const Body& body) {
        std::ranges::fill(m_partialSums, 0.0);
        parallelFor(count, grain, [&](Share share) { m_partialSums[share.thread] = body(share); });
        double sum = 0;
        for (const double partialSum : m_partialSums) {
            sum += partialSum;
        }
        return sum;
    }

private:
    struct Loop {
        void (*call)(const void* body, Share share) = nullptr;
        const void* body = nullptr;
        std::int64_t count = 0;
        std::int64_t grain = 1;
        int threads = 0;

        void runShare(int thread) const;
    };

    void run(Loop loop);
    void serve(int thread);

    std::vector<Scratch> m_scratch;
    std::unique_ptr<Workspace[]> m_workspaces;
    std::vector<double> m_partialSums;

    std::mutex m_mutex;
    std::condition_variable m_loopStarted;
    std::condition_variable m_loopFinished;
    Loop m_loop;
    std::uint64_t m_loopNumber = 0;
    int m_busyWorkers = 0;
    bool m_stopping = false;
    std::vector<std::thread> m_workers;
};

} // namespace weft::cpu
