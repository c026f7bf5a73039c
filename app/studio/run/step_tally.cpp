#include "app/studio/run/step_tally.h"

namespace weft::studio {

void StepTally::apply(const RunEvent& event) {
    m_metrics.apply(event);
    if (const auto* step = std::get_if<StepFinished>(&event)) {
        m_first = m_first.value_or(*step);
        m_last = *step;
        if (step->step > m_earlierSteps) {
            time(step->seconds);
        }
    } else if (const auto* resumed = std::get_if<RunResumed>(&event)) {
        m_earlierSteps = resumed->step;
    } else if (std::holds_alternative<RunRestarted>(event)) {
        rewind();
    }
}

void StepTally::time(double seconds) {
    // The first step counts only while it is alone.
    if (++m_ownSteps == 2) {
        m_seconds = {};
    }
    m_seconds.add(seconds);
}

void StepTally::rewind() {
    m_last = m_metrics.lastStep();
    if (m_last) {
        m_last->preference.isModelLabelled = m_first->preference.isModelLabelled;
    } else {
        m_first.reset();
    }
    m_seconds = {};
    m_ownSteps = 0;
    const Series& seconds = m_metrics.values(Metric::StepSeconds);
    const std::int64_t inherited = m_metrics.positions(Metric::StepSeconds, Progress::Step)
                                       .countUpTo(static_cast<double>(m_earlierSteps));
    for (std::int64_t index = inherited; index < seconds.size(); ++index) {
        time(seconds[index]);
    }
}

} // namespace weft::studio
