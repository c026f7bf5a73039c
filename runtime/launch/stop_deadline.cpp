#include "runtime/launch/stop_deadline.h"

#include "core/checkpoint/shelf.h"
#include "core/plan/validation.h"
#include "runtime/clock.h"

namespace weft {
namespace {

double secondsToEndStep(const Job& job, const RunOutline& record) {
    constexpr double kLeastSeconds = 3;
    // An asynchronous schedule runs two more steps, and either may be slow.
    constexpr double kSteps = 4;
    double longestSeconds = 0;
    for (const StepMark& step : record.ownMarks()) {
        longestSeconds = std::max(longestSeconds, step.seconds);
    }
    // A validation may come first, and each of its batches is less work than a step.
    return kLeastSeconds + (kSteps + validationBatchesOf(job.plan)) * longestSeconds;
}

} // namespace

StopDeadline::StopDeadline(const Job& job, RunFolder folder, const RunOutline& record)
    : m_folder(std::move(folder)),
      m_stepSeconds(secondsToEndStep(job, record)),
      m_stalledWriteSeconds(job.plan.cluster.timeoutSeconds.value_or(kDefaultTimeoutSeconds)),
      m_deadlineSeconds(nowSeconds() + m_stepSeconds) {}

bool StopDeadline::hasPassed() {
    if (const std::optional<std::int64_t> bytes = bytesInDrafts(m_folder); bytes != m_draftBytes) {
        m_draftBytes = bytes;
        m_deadlineSeconds = nowSeconds() + m_stepSeconds + (bytes ? m_stalledWriteSeconds : 0);
    }
    return nowSeconds() > m_deadlineSeconds;
}

} // namespace weft
