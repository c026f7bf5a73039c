#pragma once

#include "app/studio/document/plan_document.h"
#include "app/studio/run/local_launch.h"
#include "app/studio/run/run_link.h"
#include "app/studio/run/run_snapshot.h"
#include "app/studio/targets/askpass.h"
#include "app/studio/work/background_task.h"
#include "core/cluster/host.h"

#include <QStringList>

#include <atomic>

namespace weft::studio {

struct Analysis;

/// Hears of a run on the UI thread, for as long as the work is not cancelled.
class RunListener {
public:
    virtual ~RunListener() = default;

    virtual void onAttached(const RunFolder& folder, std::shared_ptr<const Analysis> analysis) = 0;
    /// Only of a run on a target, and first of all before `onAdvanced`.
    virtual void onLinked(const RunLink& link) = 0;
    virtual void onAdvanced(const RunSnapshot& snapshot, const QStringList& log) = 0;
    virtual void onRefused(const std::vector<Diagnostic>& problems) = 0;
    virtual void onStopFailed(const QString& reason) = 0;
};

/// What the UI thread may ask of a worker.
struct RunWishes {
    /// For a run on this machine. Is passed on even if the run has yet to start, or the work is
    /// cancelled next.
    std::atomic<bool> stop = false;
    /// Of a link that has been given up.
    std::atomic<bool> reconnection = false;
};

/// Checks, launches and follows one run, as the work of a BackgroundTask.
class RunWorker {
public:
    RunWorker(const BackgroundTask::Line& line, RunListener* listener, RunWishes& wishes)
        : m_line(line), m_listener(listener), m_wishes(wishes) {}

    // Both return once the run has ended, or the work is cancelled. They throw if they fail.
    void launch(Draft draft, const Host& host, const LocalLaunch& request);
    /// `askpass` is there for a mirror.
    void open(const Draft& draft, const Host& host, const RunFolder& folder,
              const std::optional<Askpass>& askpass);

private:
    template <class Report, class... Arguments>
    void tell(Report report, Arguments... arguments) const {
        m_line.post([listener = m_listener, report, ... kept = std::move(arguments)] {
            (listener->*report)(kept...);
        });
    }

    void follow(const RunFolder& folder);
    void followMirror(const RunFolder& mirror, const Askpass& askpass);
    void keepCurrent(const RunFolder& mirror, RunLink link, const remote::Caller& caller,
                     const std::stop_token& cancellation);
    void passStopOn(const RunFolder& folder);

    const BackgroundTask::Line& m_line;
    RunListener* m_listener; ///< It may be gone, except in what is posted.
    RunWishes& m_wishes;
};

} // namespace weft::studio
