#include "runtime/cpu/stream_queues.h"

#include <algorithm>

namespace weft::cpu {

void StreamQueues::reserve(const StepExtent& extent) {
    for (const Stream stream : allValues<Stream>()) {
        m_queues[stream].reserve(extent.submissions[stream]);
    }
    m_events.resize(extent.events);
}

void StreamQueues::submit(const Task& task) {
    m_queues[task.instruction->stream].push_back({task});
}

void StreamQueues::record(Stream stream, int event) {
    m_events[event] = {stream, m_queues[stream].size()};
}

void StreamQueues::wait(Stream stream, int event) {
    if (const Mark mark = m_events[event]; mark.passed > 0) {
        m_queues[mark.stream][mark.passed - 1].isAwaited = true;
        m_queues[stream].push_back({.awaited = mark});
    }
}

const Task* StreamQueues::next(Stream stream) {
    while (!isDrained(stream)) {
        const Entry& entry = m_queues[stream][m_passed[stream]];
        if (entry.task.instruction != nullptr) {
            return &entry.task;
        }
        if (m_passed[entry.awaited.stream] < entry.awaited.passed) {
            break;
        }
        complete(stream);
    }
    return nullptr;
}

void StreamQueues::complete(Stream stream) {
    const bool wasAwaited = m_queues[stream][m_passed[stream]++].isAwaited;
    m_hasNews = m_hasNews || wasAwaited || isDrained(stream);
}

bool StreamQueues::areAllDrained() const {
    return std::ranges::all_of(allValues<Stream>(),
                               [this](Stream stream) { return isDrained(stream); });
}

void StreamQueues::clear() {
    for (const Stream stream : allValues<Stream>()) {
        m_queues[stream].clear();
        m_passed[stream] = 0;
    }
}

} // namespace weft::cpu
