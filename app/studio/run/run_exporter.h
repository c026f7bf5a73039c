#pragma once

#include "app/studio/work/background_task.h"
#include "core/plan/plan.h"
#include "core/trace/run_folder.h"

#include <QObject>

namespace weft::studio {

/// Writes one export of a run at a time, off the UI thread. To destroy it cancels that.
class RunExporter : public QObject {
    Q_OBJECT

public:
    void exportModel(const std::filesystem::path& checkpoint, const std::filesystem::path& folder,
                     Precision precision, bool isAdapterAlone = false);
    void exportCsv(const RunFolder& run, const std::filesystem::path& file);
    void exportTensorBoard(const RunFolder& run, const std::filesystem::path& folder);
    /// A model that is cut short leaves nothing behind.
    void cancel() { m_stop.request_stop(); }

    bool isBusy() const { return m_task.isBusy(); }
    /// How far it is, or how the last export ended.
    const QString& status() const { return m_status; }
    void clearStatus();

Q_SIGNALS:
    void changed();
    void failed(const QString& reason);

private:
    /// Takes the share that is done, and throws once the export has been cancelled.
    using Progress = std::function<void(double share)>;

    /// `work` returns what to tell the user.
    void start(std::function<QString(const Progress&)> work);
    void setStatus(const QString& status);

    QString m_status;
    std::stop_source m_stop;
    BackgroundTask m_task;
};

} // namespace weft::studio
