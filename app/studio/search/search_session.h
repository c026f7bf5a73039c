#pragma once

#include "app/studio/work/background_task.h"
#include "core/search/search.h"
#include "core/search/trial_runs.h"

#include <QObject>

namespace weft::studio {

struct Workspace;

/// The search of the open plan, and the trials of its finalists. Both run off the UI thread. They
/// are dropped as soon as an edit changes what the search keeps.
class SearchSession : public QObject {
    Q_OBJECT

public:
    static constexpr int kFinalists = 3;

    explicit SearchSession(Workspace& workspace);

    /// Each pin is as the command line takes it.
    void start(const std::vector<std::string>& pins, int places);
    void startTrials();
    /// Keeps what has been found.
    void stop() { m_stop.request_stop(); }
    /// As one undo step.
    void apply(const search::Finding& finding);
    /// Works out `current`, which is otherwise left alone, since nobody may be looking.
    void followPlan();

    bool isBusy() const { return m_work.isBusy(); }
    /// While busy.
    const QString& activity() const { return m_activity; }
    double share() const { return m_share; }

    /// Null before a search has ended.
    const search::Result* result() const { return m_result.get(); }
    /// Of the first plans.
    const std::vector<search::TrialRun>& trials() const { return m_trials; }
    const Diagnostics& problems() const { return m_problems; }
    bool wasOutdated() const { return m_wasOutdated; }
    /// The open plan's figures. Null while they are not known.
    const search::Finding* current() const { return m_current.get(); }
    bool isCurrent(const search::Finding& finding) const;

Q_SIGNALS:
    void progressed();
    void resultChanged();
    void currentChanged();

private:
    using Work =
        std::function<void(const BackgroundTask::Line&, const std::function<bool()>& isStopAsked)>;

    void begin(const QString& activity, Work work);
    void drop();
    void notePlanChanged();

    Workspace& m_workspace;
    /// A dropped search may still be in its last simulation when the next starts.
    BackgroundTask m_work{2};
    std::stop_source m_stop;
    QString m_activity;
    double m_share = 0;
    std::optional<Plan> m_searched;
    std::shared_ptr<const search::Result> m_result;
    std::vector<search::TrialRun> m_trials;
    Diagnostics m_problems;
    bool m_wasOutdated = false;
    std::shared_ptr<const search::Finding> m_current;
    BackgroundTask m_following{1};
};

} // namespace weft::studio
