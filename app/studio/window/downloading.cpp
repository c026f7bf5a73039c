#include "app/studio/window/downloading.h"

#include "app/studio/document/workspace.h"
#include "app/studio/look/text.h"
#include "app/studio/window/prompts.h"
#include "app/studio/work/background_task.h"
#include "core/base/units.h"
#include "runtime/hub/fetch.h"

#include <QElapsedTimer>
#include <QProgressBar>
#include <QProgressDialog>

namespace weft::studio {

namespace {

void showProgress(QProgressDialog& dialog, const hub::Progress& progress) {
    constexpr int kThousandths = 1000;
    dialog.setLabelText(QObject::tr("%1\n%2 of %3")
                            .arg(toQt(progress.file), toQt(formatBytes(progress.doneBytes)),
                                 toQt(formatBytes(progress.totalBytes))));
    // The dialog's own setValue would run the event loop.
    auto* bar = dialog.findChild<QProgressBar*>();
    bar->setTextVisible(false);
    bar->setMaximum(kThousandths);
    bar->setValue(static_cast<int>(kThousandths * progress.doneBytes / progress.totalBytes));
}

} // namespace

bool downloadMissingParts(QWidget* parent, const Plan& plan, hub::Use use) {
    constexpr int kRefreshMilliseconds = 100;
    const std::vector<hub::Need> needs = hub::missingParts(plan, use);
    if (needs.empty()) {
        return true;
    }
    QProgressDialog dialog(QObject::tr("Asking the hub for %1…").arg(toQt(needs.front().model.id)),
                           QObject::tr("Cancel"), 0, 0, parent);
    dialog.setWindowTitle(QObject::tr("Download"));
    dialog.setMinimumWidth(440);
    QObject::connect(&dialog, &QProgressDialog::canceled, &dialog, &QDialog::reject);

    bool isWhole = false;
    const auto download = [needs, &dialog, &isWhole](const BackgroundTask::Line& line) {
        QElapsedTimer sinceShown;
        sinceShown.start();
        const auto advance = [&](const hub::Progress& progress) {
            if (progress.totalBytes > 0 && sinceShown.hasExpired(kRefreshMilliseconds)) {
                sinceShown.restart();
                line.post([&dialog, progress] { showProgress(dialog, progress); });
            }
        };
        Diagnostics problems;
        if (hub::fetch(needs, {advance, [&] { return line.isCancelled(); }}, problems)) {
            line.post([&isWhole] { isWhole = true; });
        } else if (problems.hasErrors()) {
            throw InputError(problems.all().front().message + ".\n", problems.all().front().remedy);
        }
    };
    QString failure;
    BackgroundTask task;
    task.start(download, [&](const QString& thrown) {
        failure = thrown;
        dialog.accept();
    });
    dialog.exec();
    task.cancel();
    if (!failure.isEmpty()) {
        showFailure(parent, QObject::tr("The model was not downloaded"), failure);
    }
    return isWhole;
}

bool downloadForRun(QWidget* parent, Workspace& workspace) {
    const Plan& plan = workspace.document.plan();
    if (hub::missingParts(plan, hub::Use::Running).empty()) {
        return true;
    }
    const bool isWhole = downloadMissingParts(parent, plan, hub::Use::Running);
    workspace.predictor.start();
    return isWhole;
}

} // namespace weft::studio
