#pragma once

#include "tests/cuda/doubles/library_support.h"

#include <deque>
#include <memory>
#include <mutex>
#include <random>
#include <vector>

// Streams, and the order in which their work runs. A GPU may choose any order that the events
// allow, so WEFT_DOUBLE_STREAMS chooses among the most awkward:
//
//   lazy       work runs only once the host waits for something that needs it (the default)
//   eager      work runs as soon as it is queued
//   eager:N    the Nth stream created is eager, and the others lazy
//   random:N   when the host waits, streams take turns at random, from the seed N
//   serial     one piece of work at a time, in the order of issue, as if the host always waited

namespace weft::doubles {

struct Stream;

/// A point in a stream.
struct Marker {
    Stream* stream = nullptr;
    std::optional<double> reachedMs;
};

struct Work {
    /// Called until it returns true. Only communication returns false.
    std::function<bool()> advance;
    std::shared_ptr<Marker> awaited;
    /// Its place in the order of issue. The operations of one NCCL group share it.
    std::uint64_t ticket = 0;
};

struct Stream {
    int gpu = 0;
    int number = 0; ///< In the order of creation, from 0.
    bool isDestroyed = false;
    std::deque<Work> queue;
};

/// One lock guards all the state of the runtime and of NCCL.
using Lock = std::unique_lock<std::recursive_mutex>;
Lock lockRuntime();

class Scheduler {
public:
    Scheduler();

    cudaStream_t addStream();
    /// Ends the process unless the stream is alive, and on the current GPU.
    Stream& find(cudaStream_t handle);

    std::uint64_t takeTicket() { return ++m_lastTicket; }
    void push(Stream& stream, Work work);

    /// Runs work towards the stream's end, as a query does. Returns false if it is held up first.
    bool runUntil(Stream& stream, const std::function<bool()>& isDone);
    /// Lets other threads have the lock whenever it has to wait for another rank.
    void finish(Stream& stream, Lock& lock);
    void finishAll(Lock& lock);

private:
    enum class Order : std::uint8_t { Lazy, Eager, Random, Serial };

    bool advanceHead(Stream& stream);
    bool advanceTowards(Stream& stream);
    bool advanceAny();
    bool nudge(Stream& stream);
    void runEagerStreams();

    Order m_order = Order::Lazy;
    std::optional<std::size_t> m_eagerStream;
    std::mt19937 m_random;
    std::deque<Stream> m_streams;
    std::uint64_t m_lastTicket = 0;
};

Scheduler& scheduler();

} // namespace weft::doubles
