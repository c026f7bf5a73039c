#include "tests/cuda/doubles/cudart/scheduler.h"

#include "tests/cuda/doubles/cudart/devices.h"
#include "tests/cuda/doubles/cudart/memory.h"

#include <algorithm>
#include <thread>

namespace weft::doubles {
namespace {

using namespace std::chrono_literals;

bool isHeld(const Work& work) {
    return work.awaited != nullptr && !work.awaited->reachedMs;
}

} // namespace

Lock lockRuntime() {
    static std::recursive_mutex mutex;
    return Lock(mutex);
}

Scheduler& scheduler() {
    static auto* const kOnly = new Scheduler;
    return *kOnly;
}

Scheduler::Scheduler() {
    const char* setting = std::getenv("WEFT_DOUBLE_STREAMS");
    const std::string text = setting != nullptr ? setting : "lazy";
    const auto number = [&] { return std::stoul(text.substr(text.find(':') + 1)); };
    if (text.starts_with("eager:")) {
        m_eagerStream = number();
    } else if (text.starts_with("random:")) {
        m_order = Order::Random;
        m_random.seed(number());
    } else if (text == "eager" || text == "serial") {
        m_order = text == "eager" ? Order::Eager : Order::Serial;
    } else if (text != "lazy") {
        fail("WEFT_DOUBLE_STREAMS cannot be " + text);
    }
}

cudaStream_t Scheduler::addStream() {
    m_streams.push_back({physicalGpu(), static_cast<int>(m_streams.size())});
    return reinterpret_cast<cudaStream_t>(&m_streams.back());
}

Stream& Scheduler::find(cudaStream_t handle) {
    for (Stream& stream : m_streams) {
        if (handle == reinterpret_cast<cudaStream_t>(&stream) && !stream.isDestroyed) {
            if (stream.gpu != physicalGpu()) {
                fail("a stream is used while another GPU is current");
            }
            return stream;
        }
    }
    fail("a stream is the default one, was never created, or has been destroyed");
}

void Scheduler::push(Stream& stream, Work work) {
    stream.queue.push_back(std::move(work));
    runEagerStreams();
}

void Scheduler::runEagerStreams() {
    if (m_order == Order::Eager) {
        const DeviceAccess access;
        while (advanceAny()) {
        }
    } else if (m_eagerStream && *m_eagerStream < m_streams.size()) {
        const DeviceAccess access;
        while (advanceTowards(m_streams[*m_eagerStream])) {
        }
    }
}

bool Scheduler::advanceHead(Stream& stream) {
    if (stream.queue.empty() || isHeld(stream.queue.front())) {
        return false;
    }
    const auto hasEarlierWork = [&](const Stream& other) {
        return !other.queue.empty() && other.queue.front().ticket < stream.queue.front().ticket;
    };
    if (m_order == Order::Serial && std::ranges::any_of(m_streams, hasEarlierWork)) {
        return false;
    }
    if (const Work& work = stream.queue.front(); work.advance && !work.advance()) {
        return false;
    }
    stream.queue.pop_front();
    return true;
}

/// Runs the stream's next piece of work, or one that it waits for.
bool Scheduler::advanceTowards(Stream& stream) {
    if (!stream.queue.empty() && isHeld(stream.queue.front())) {
        return advanceTowards(*stream.queue.front().awaited->stream);
    }
    return advanceHead(stream);
}

bool Scheduler::advanceAny() {
    const std::size_t first = m_order == Order::Random ? m_random() : 0;
    for (std::size_t turn = 0; turn < m_streams.size(); ++turn) {
        if (advanceHead(m_streams[(first + turn) % m_streams.size()])) {
            return true;
        }
    }
    return false;
}

bool Scheduler::nudge(Stream& stream) {
    if (m_eagerStream && *m_eagerStream < m_streams.size() &&
        advanceTowards(m_streams[*m_eagerStream])) {
        return true;
    }
    // A stream that waits for another rank may need some other stream of this one to run first.
    return (m_order != Order::Random && advanceTowards(stream)) || advanceAny();
}

bool Scheduler::runUntil(Stream& stream, const std::function<bool()>& isDone) {
    if (!isDone() && isMainThread()) {
        const DeviceAccess access; // It costs more than most pieces of work.
        while (!isDone() && !stream.queue.empty() && nudge(stream)) {
        }
    }
    return isDone();
}

void Scheduler::finish(Stream& stream, Lock& lock) {
    while (!runUntil(stream, [&] { return stream.queue.empty(); })) {
        lock.unlock();
        std::this_thread::sleep_for(50us);
        lock.lock();
    }
}

void Scheduler::finishAll(Lock& lock) {
    for (Stream& stream : m_streams) {
        finish(stream, lock);
    }
}

void enqueue(cudaStream_t stream, std::string_view name, std::function<void()> work) {
    trace(name);
    const Lock lock = lockRuntime();
    const auto advance = [body = std::move(work)] {
        body();
        return true;
    };
    scheduler().push(scheduler().find(stream), {advance, nullptr, scheduler().takeTicket()});
}

} // namespace weft::doubles
