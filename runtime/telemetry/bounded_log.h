#pragma once

#include "core/base/files.h"
#include "core/trace/run_event.h"
#include "core/trace/run_folder.h"

namespace weft {

/// Appends to a run's event log and metrics. Past a limit on the log's size it leaves out what a
/// run can be understood without. Throws std::system_error.
class BoundedLog {
public:
    BoundedLog(const RunFolder& folder, std::int64_t limitBytes);

    void add(const RunEvent& event);
    void addLine(std::string_view line);
    /// A step's details are kept from every rank or from none.
    void addDetail(std::int64_t step, std::string_view line);

private:
    AppendFile m_events;
    AppendFile m_metrics;
    std::int64_t m_limitBytes;
    std::int64_t m_sizeBytes;
    std::int64_t m_lastDetailedStep = -1;
    bool m_isFull = false;
    bool m_hasMetLongLine = false;
};

} // namespace weft
