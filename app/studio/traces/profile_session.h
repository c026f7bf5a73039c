#pragma once

#include "app/studio/timeline/timeline_section.h"
#include "app/studio/work/background_task.h"
#include "core/profile/breakdown.h"

#include <QObject>

namespace weft::studio {

struct LoadedProfile {
    Profile profile;
    TimelineSection timeline;
};

/// One profile's breakdown for one choice of step and plan. Never changed.
struct ProfileFindings {
    std::shared_ptr<const LoadedProfile> loaded;
    std::optional<std::int64_t> step;
    ProfileBreakdown measured;
    std::optional<PlannedBreakdown> planned;
};

/// Reads traces and breaks them down, both off the UI thread. Traces that cannot be read leave
/// the earlier ones as they were.
class ProfileSession : public QObject {
    Q_OBJECT

public:
    void open(const std::vector<std::filesystem::path>& paths);
    void cancel();
    /// Empty for the mean of all.
    void chooseStep(std::optional<std::int64_t> step);
    /// Null for none.
    void compareWith(std::shared_ptr<const Study> study);

    bool isReading() const { return m_reading.isBusy(); }
    bool isBusy() const { return isReading() || m_breaking.isBusy(); }
    /// Null until traces have been read.
    const ProfileFindings* findings() const { return m_findings.get(); }
    /// Of the latest traces to be opened; empty if there was none.
    const QString& failure() const { return m_failure; }

Q_SIGNALS:
    void progressed(double share);
    /// Comes before the `changed` that first shows new traces.
    void replaced();
    void changed();

private:
    void startBreakdown();

    BackgroundTask m_reading;
    BackgroundTask m_breaking;
    std::shared_ptr<const LoadedProfile> m_loaded;
    std::optional<std::int64_t> m_step;
    std::shared_ptr<const Study> m_study;
    std::shared_ptr<const ProfileFindings> m_findings;
    QString m_failure;
};

} // namespace weft::studio
