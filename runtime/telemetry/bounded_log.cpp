#include "runtime/telemetry/bounded_log.h"

#include "core/base/units.h"
#include "core/trace/run_follower.h"

#include <fmt/core.h>

#include <utility>

namespace weft {

BoundedLog::BoundedLog(const RunFolder& folder, std::int64_t limitBytes)
    : m_events(folder.events()),
      m_metrics(folder.metrics()),
      m_limitBytes(limitBytes),
      m_sizeBytes(static_cast<std::int64_t>(file_size(folder.events()))) {}

void BoundedLog::add(const RunEvent& event) {
    if (const auto* step = std::get_if<StepFinished>(&event)) {
        m_metrics.append(toMetricsLine(*step));
    }
    addLine(toJsonLine(event));
}

void BoundedLog::addLine(std::string_view line) {
    if (std::ssize(line) <= kMostLogLineBytes) {
        m_events.append(line);
        m_sizeBytes += std::ssize(line);
    } else if (!std::exchange(m_hasMetLongLine, true)) {
        add(Message{Severity::Warning,
                    fmt::format("a rank's timeline takes {}, and those over {} are not logged. "
                                "--telemetry minimal saves the time to make them.",
                                formatBytes(std::ssize(line)), formatBytes(kMostLogLineBytes))});
    }
}

void BoundedLog::addDetail(std::int64_t step, std::string_view line) {
    if (step <= m_lastDetailedStep || m_sizeBytes < m_limitBytes) {
        m_lastDetailedStep = std::max(m_lastDetailedStep, step);
        addLine(line);
    } else if (!std::exchange(m_isFull, true)) {
        add(Message{
            Severity::Warning,
            fmt::format("the event log has reached {}, and takes no more timelines but the "
                        "last step's. Loss and memory stay complete. --log-limit sets this.",
                        formatBytes(m_limitBytes))});
    }
}

} // namespace weft
