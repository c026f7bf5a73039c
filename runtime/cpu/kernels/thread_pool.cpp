#include "runtime/cpu/kernels/thread_pool.h"

#include "core/base/check.h"
#include "runtime/cpu/kernels/flush_denormals.h"

namespace weft::cpu {

ThreadPool::ThreadPool(int threads) {
    WEFT_CHECK(threads >= 1);
    m_scratch.resize(threads);
    m_workspaces = std::make_unique_for_overwrite<Workspace[]>(threads);
    m_partialSums.resize(threads);
    for (int thread = 1; thread < threads; ++thread) {
        m_workers.emplace_back(&ThreadPool::serve, this, thread);
    }
}

ThreadPool::~ThreadPool() {
    {
        const std::lock_guard lock(m_mutex);
        m_stopping = true;
    }
    m_loopStarted.notify_all();
    for (std::thread& worker : m_workers) {
        worker.join();
    }
}

void ThreadPool::Loop::runShare(int thread) const {
    const std::int64_t grains = divideRoundingUp(count, grain);
    const std::int64_t begin = grains * thread / threads * grain;
    const std::int64_t end = grains * (thread + 1) / threads * grain;
    call(body, {.begin = begin, .end = std::min(end, count), .thread = thread});
}

void ThreadPool::run(Loop loop) {
    if (loop.count == 0) {
        return;
    }
    const std::int64_t wholeGrains = loop.count / loop.grain;
    loop.threads = static_cast<int>(std::clamp<std::int64_t>(wholeGrains, 1, threads()));
    if (loop.threads == 1) {
        loop.runShare(0);
        return;
    }

    std::unique_lock lock(m_mutex);
    m_loop = loop;
    m_busyWorkers = loop.threads - 1;
    ++m_loopNumber;
    lock.unlock();
    m_loopStarted.notify_all();

    loop.runShare(0);

    lock.lock();
    m_loopFinished.wait(lock, [this] { return m_busyWorkers == 0; });
}

void ThreadPool::serve(int thread) {
    const FlushDenormals flushDenormals;
    std::uint64_t lastServed = 0;
    const auto isNeeded = [&] { return m_loopNumber != lastServed && thread < m_loop.threads; };

    std::unique_lock lock(m_mutex);
    while (true) {
        m_loopStarted.wait(lock, [&] { return m_stopping || isNeeded(); });
        if (m_stopping) {
            return;
        }
        lastServed = m_loopNumber;
        lock.unlock();
        m_loop.runShare(thread);
        lock.lock();
        if (--m_busyWorkers == 0) {
            m_loopFinished.notify_one();
        }
    }
}

} // namespace weft::cpu
