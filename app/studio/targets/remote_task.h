#pragma once

#include "app/studio/work/background_task.h"
#include "runtime/remote/caller.h"

#include <QWidget>

class QLabel;
class QProgressBar;

namespace weft::studio {

/// Work with a target, and a line and a bar that show its progress. Hidden while it is idle.
class RemoteTask : public QWidget {
public:
    RemoteTask();

    /// As BackgroundTask's. `activity` shows until the work reports one of its own.
    void start(const QString& activity, std::function<void(const remote::Caller&)> work,
               std::function<void(const QString& failure)> ended);
    void cancel();
    bool isBusy() const { return m_task.isBusy(); }

private:
    void present(const remote::Progress& progress);

    QLabel* m_activity;
    QLabel* m_amount;
    QProgressBar* m_bar;
    BackgroundTask m_task;
};

} // namespace weft::studio
