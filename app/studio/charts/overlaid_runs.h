#pragma once

#include "app/studio/charts/metric_charts.h"
#include "app/studio/run/run_snapshot.h"
#include "app/studio/work/background_task.h"
#include "core/trace/run_folder.h"

#include <QObject>

#include <list>

namespace weft::studio {

class RunController;

/// A line of the list of runs.
struct OverlaidRun {
    ChartedRun charted; ///< Its snapshot and analysis are null until it has been read.
    RunFolder folder;
    bool isWatched = false; ///< The window's own.
    QString failure;        ///< Why it could not be read.

    bool isRead() const { return charted.snapshot != nullptr; }
    QString letter() const { return QChar('A' + charted.colorIndex); }
};

/// The window's run, and others beside it. Each of those is read on a thread of its own, and
/// followed for as long as its folder grows. No target is contacted.
class OverlaidRuns : public QObject {
    Q_OBJECT

public:
    /// As many as there are colours, with the window's own.
    static constexpr int kMostRuns = 8;

    explicit OverlaidRuns(const RunController& watched);

    /// Throws InputError if the folder holds no run, or there is no room.
    void add(const RunFolder& folder);
    void remove(const RunFolder& folder);
    bool contains(const RunFolder& folder) const;

    /// The window's own comes first. What they point to lasts until the next `changed`.
    std::vector<OverlaidRun> all() const;

Q_SIGNALS:
    void changed();

private:
    struct Added {
        RunFolder folder;
        int colorIndex = 0;
        std::shared_ptr<const Analysis> analysis;
        RunSnapshot snapshot;
        QString failure;
        BackgroundTask reading;
    };

    void follow(Added& run);

    const RunController& m_watched;
    std::list<Added> m_added;
};

} // namespace weft::studio
