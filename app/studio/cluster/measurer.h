#pragma once

#include "app/studio/work/background_task.h"
#include "core/base/diagnostic.h"
#include "core/trace/venue.h"

#include <QObject>

#include <filesystem>

namespace weft {
struct BenchReport;
struct Host;
struct Measurement;
struct Plan;
struct Watcher;
} // namespace weft

namespace weft::studio {

struct Workspace;

/// Benchmarks, calibrates or imports, one at a time and off the UI thread. What it does to the plan
/// is one undo step. Opening another plan cancels it.
class Measurer : public QObject {
    Q_OBJECT

public:
    Measurer(Workspace& workspace, QObject* parent);

    void benchmark(Venue venue);
    void calibrate(Venue venue);
    void calibrateFromRun(const std::filesystem::path& folder);
    void importFiles(const std::vector<std::filesystem::path>& files);
    void cancel() { m_stop.request_stop(); }
    void dismissOutcome();

    bool isBusy() const { return !m_activity.isEmpty(); }
    const QString& activity() const { return m_activity; }
    double progress() const { return m_progress; }
    /// How the last piece of work ended. It goes with the next edit, which may undo it.
    const QString& outcome() const { return m_outcome; }
    Severity outcomeSeverity() const { return m_severity; }
    /// The latest, or null.
    const BenchReport* benchReport() const { return m_benchReport.get(); }

Q_SIGNALS:
    void changed();
    void benchmarked();

private:
    /// The part of some work that is left for the UI thread.
    using Ending = std::function<void(Measurer&)>;

    /// The work may outlive this, and so leaves it to its ending.
    void start(const QString& activity,
               const std::function<Ending(const Host&, const Watcher&)>& work);
    /// Also works out the step before and after.
    static Ending adoptionOf(const Plan& plan, const Measurement& measurement, const Host& host);
    void finish(const Ending& ending, const Diagnostics& failure);
    void conclude(const QString& headline, const Diagnostics& diagnostics);

    Workspace& m_workspace;
    QString m_activity;
    double m_progress = 0;
    QString m_outcome;
    Severity m_severity = Severity::Note;
    std::shared_ptr<const BenchReport> m_benchReport;
    std::stop_source m_stop; ///< It stays busy until the ranks have gone.
    BackgroundTask m_task;
};

} // namespace weft::studio
