#pragma once

#include "runtime/device.h"

#include <utility>

namespace weft::cpu {

/// The queued work of every stream, and how far each has come. Not thread-safe.
class StreamQueues {
public:
    void reserve(const StepExtent& extent);

    void submit(const Task& task);
    void record(Stream stream, int event);
    void wait(Stream stream, int event);

    /// Passes the waits that are over, and returns the stream's next task. Null if the stream is
    /// empty or still held.
    const Task* next(Stream stream);
    /// Ends the task that `next` gave.
    void complete(Stream stream);

    /// Whether some stream has passed a point that another waits for, since this was last asked.
    bool takeNews() { return std::exchange(m_hasNews, false); }

    bool isDrained(Stream stream) const { return m_passed[stream] == m_queues[stream].size(); }
    bool areAllDrained() const;
    /// Empties the queues and keeps their storage.
    void clear();

private:
    /// The point that a stream reaches when `passed` of its entries are done.
    struct Mark {
        Stream stream = Stream::Compute;
        std::size_t passed = 0;
    };

    /// A task, or without one a wait for `awaited`.
    struct Entry {
        Task task;
        Mark awaited;
        bool isAwaited = false;
    };

    EnumArray<Stream, std::vector<Entry>> m_queues;
    EnumArray<Stream, std::size_t> m_passed;
    std::vector<Mark> m_events;
    bool m_hasNews = false;
};

} // namespace weft::cpu
