#pragma once

#include "app/studio/work/background_task.h"
#include "core/base/diagnostic.h"
#include "core/cluster/host.h"
#include "core/plan/plan.h"

#include <QImage>
#include <QObject>

namespace weft::studio {

/// What a variant of the open plan would come to.
struct Trial {
    Plan plan;
    /// Its first error. The figures are there only without one.
    std::optional<Diagnostic> obstacle;
    double stepSeconds = 0;
    double bubble = 0;
    std::int64_t peakBytes = 0;
    std::int64_t capacityBytes = 0;
    EnumArray<Axis, double> sentBytes; ///< The most that a rank sends in a step.
    QImage sketch;                     ///< Its step, with a line of pixels for each pipeline rank.

    bool fits() const { return !obstacle && peakBytes <= capacityBytes; }
};

/// Simulates variants one after another, off the UI thread.
class TrialRunner : public QObject {
    Q_OBJECT

public:
    explicit TrialRunner(const Host& host) : m_host(host) {}

    /// Replaces what was asked for before, and keeps the results that are asked for again.
    void request(std::vector<Plan> plans);
    /// Null until it has been tried. Good until the next signal or request.
    const Trial* trialOf(const Plan& plan) const;
    bool isDone() const { return firstUntried() == m_wanted.end(); }

Q_SIGNALS:
    void changed();

private:
    std::vector<Plan>::const_iterator firstUntried() const;
    void tryNext();

    Host m_host;
    BackgroundTask m_trying;
    std::vector<Plan> m_wanted;
    std::vector<Trial> m_trials;
};

} // namespace weft::studio
