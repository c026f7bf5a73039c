#include "app/studio/run/run_exporter.h"

#include "app/studio/look/text.h"
#include "core/interchange/metrics_export.h"
#include "core/interchange/model_export.h"

namespace weft::studio {

void RunExporter::exportModel(const std::filesystem::path& checkpoint,
                              const std::filesystem::path& folder, Precision precision,
                              bool isAdapterAlone) {
    start([=](const Progress& onProgress) {
        const ExportedModel exported = weft::exportModel(
            Checkpoint(checkpoint), folder,
            {.precision = precision, .onProgress = onProgress, .isAdapterAlone = isAdapterAlone});
        if (isAdapterAlone) {
            return tr("Saved the adapter to %1").arg(pathText(folder));
        }
        return (exported.tokenizerSource ? tr("Saved the model and its tokenizer to %1")
                                         : tr("Saved the model to %1"))
            .arg(pathText(folder));
    });
}

void RunExporter::exportCsv(const RunFolder& run, const std::filesystem::path& file) {
    start([=](const Progress&) {
        writeAtomically(file, toMetricsCsv(readRun(run)));
        return tr("Saved the metrics to %1").arg(pathText(file));
    });
}

void RunExporter::exportTensorBoard(const RunFolder& run, const std::filesystem::path& folder) {
    start([=](const Progress&) {
        return tr("Saved the metrics to %1").arg(pathText(writeTensorBoard(readRun(run), folder)));
    });
}

void RunExporter::clearStatus() {
    if (!isBusy()) {
        setStatus({});
    }
}

void RunExporter::start(std::function<QString(const Progress&)> work) {
    m_stop = {};
    const auto write = [this, work = std::move(work),
                        stop = m_stop.get_token()](const BackgroundTask::Line& line) {
        int shownPercent = 0;
        const QString outcome = work([&](double share) {
            if (stop.stop_requested() || line.isCancelled()) {
                throw std::runtime_error("cancelled");
            }
            if (const auto percent = static_cast<int>(100 * share); percent > shownPercent) {
                shownPercent = percent;
                line.post([this, percent] { setStatus(tr("Exporting… %1%").arg(percent)); });
            }
        });
        line.post([this, outcome] { m_status = outcome; });
    };
    m_task.start(write, [this](const QString& failure) {
        if (failure.isEmpty()) {
            Q_EMIT changed();
        } else if (m_stop.stop_requested()) {
            setStatus(tr("The export was cancelled"));
        } else {
            setStatus({});
            Q_EMIT failed(failure);
        }
    });
    setStatus(tr("Exporting…"));
}

void RunExporter::setStatus(const QString& status) {
    m_status = status;
    Q_EMIT changed();
}

} // namespace weft::studio
