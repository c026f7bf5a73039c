#pragma once

#include "app/studio/charts/run_metrics.h"
#include "app/studio/run/running_median.h"

namespace weft::studio {

/// A run's curves, and the figures that would otherwise take a list of its steps.
class StepTally {
public:
    void apply(const RunEvent& event);

    const RunMetrics& metrics() const { return m_metrics; }
    const std::optional<StepFinished>& first() const { return m_first; }
    const std::optional<StepFinished>& last() const { return m_last; }
    /// As RunOutline::medianStepSeconds, without going through the steps.
    double medianSeconds() const { return m_seconds.median(); }

private:
    void time(double seconds);
    /// To where a restart has cut the curves.
    void rewind();

    RunMetrics m_metrics;
    std::optional<StepFinished> m_first;
    std::optional<StepFinished> m_last;
    std::int64_t m_earlierSteps = 0;
    std::int64_t m_ownSteps = 0;
    RunningMedian m_seconds;
};

} // namespace weft::studio
