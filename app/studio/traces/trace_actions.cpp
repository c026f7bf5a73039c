#include "app/studio/traces/trace_actions.h"

#include "app/studio/document/analysis.h"
#include "app/studio/document/workspace.h"
#include "app/studio/look/text.h"
#include "app/studio/run/run_controller.h"
#include "app/studio/traces/profile_page.h"
#include "app/studio/window/prompts.h"
#include "app/studio/window/saving.h"
#include "app/studio/work/background_task.h"
#include "core/base/files.h"
#include "core/profile/chrome_trace.h"
#include "core/report/report.h"

#include <QFileDialog>
#include <QMenu>
#include <QProgressDialog>
#include <QSaveFile>

namespace weft::studio {
namespace {

enum class ExportForm : std::uint8_t { Trace, RankTraces, Report };

/// A plan or a run, as it was when the export was asked for. Both functions are slow.
struct ExportSubject {
    std::filesystem::path proposal; ///< For the file, without its suffix.
    std::function<TracedSteps()> steps;
    std::function<std::string()> report;
};

ExportSubject planSubject(const Workspace& workspace) {
    const std::shared_ptr<const Study> study = workspace.predictor.latest()->study;
    const std::string stem = stemOf(workspace.document);
    return {workspace.document.file().parent_path() / stem,
            [study] { return tracedStepsOf(study); },
            [study, stem] { return planReport(*study, stem); }};
}

ExportSubject runSubject(const RunFolder& folder, const Host& host) {
    return {folder.path.has_filename() ? folder.path : folder.path.parent_path(),
            [folder] { return readTracedSteps(folder); },
            [folder, host] { return runReport(folder, host); }};
}

void saveTrace(const TracedSteps& steps, const std::filesystem::path& path,
               const std::function<void()>& checkIn) {
    QSaveFile file(pathText(path));
    const auto require = [&](bool isDone) {
        if (!isDone) {
            throw std::runtime_error("cannot write " + path.string() + ": " +
                                     file.errorString().toStdString());
        }
    };
    require(file.open(QIODevice::WriteOnly));
    writeChromeTrace(steps, [&](std::string_view piece) {
        checkIn();
        require(file.write(QByteArrayView(piece).toByteArray()) == std::ssize(piece));
    });
    require(file.commit());
}

void saveExport(const ExportSubject& subject, ExportForm form, const std::filesystem::path& path,
                const std::stop_token& cancellation) {
    const auto checkIn = [&cancellation] {
        if (cancellation.stop_requested()) {
            throw std::runtime_error("the export was cancelled");
        }
    };
    if (form == ExportForm::Trace) {
        saveTrace(subject.steps(), path, checkIn);
    } else if (form == ExportForm::RankTraces) {
        writeRankTraces(subject.steps(), path, checkIn);
    } else {
        const std::string html = subject.report();
        checkIn();
        writeAtomically(path, html);
    }
}

/// Empty if the user declines.
QString askWhereToExport(QWidget* window, const ExportSubject& subject, ExportForm form) {
    const QString folder = pathText(subject.proposal.parent_path());
    if (form == ExportForm::RankTraces) {
        return QFileDialog::getExistingDirectory(
            window, QObject::tr("Choose an empty folder for the ranks' traces"), folder);
    }
    const bool isTrace = form == ExportForm::Trace;
    QFileDialog dialog(
        window, isTrace ? QObject::tr("Save the trace as") : QObject::tr("Save the report as"),
        folder,
        isTrace ? QObject::tr("Chrome traces (*.json)") : QObject::tr("Web pages (*.html)"));
    dialog.setAcceptMode(QFileDialog::AcceptSave);
    dialog.setDefaultSuffix(isTrace ? "json" : "html");
    dialog.selectFile(pathText(subject.proposal.filename()) + (isTrace ? ".trace.json" : ".html"));
    return dialog.exec() == QDialog::Accepted ? dialog.selectedFiles().constFirst() : QString();
}

/// Shows only if the export takes a while, and deletes itself.
class ExportProgress : public QProgressDialog {
public:
    ExportProgress(QWidget* window, const ExportSubject& subject, ExportForm form,
                   const std::filesystem::path& path)
        : QProgressDialog(window) {
        constexpr int kUnnoticedMilliseconds = 300;
        setWindowTitle(tr("Export"));
        setLabelText(form == ExportForm::Report ? tr("Writing the report…")
                                                : tr("Writing the trace…"));
        setRange(0, 0);
        setMinimumDuration(kUnnoticedMilliseconds);
        setValue(0);
        connect(this, &QProgressDialog::canceled, this, [this] {
            m_task.cancel();
            deleteLater();
        });
        m_task.start(
            [=](const BackgroundTask::Line& line) {
                saveExport(subject, form, path, line.cancellation());
            },
            [this, window](const QString& failure) {
                reset();
                if (!failure.isEmpty()) {
                    showFailure(window, tr("Nothing was exported."), failure);
                }
                deleteLater();
            });
    }

private:
    BackgroundTask m_task;
};

} // namespace

QList<QAction*> addProfileActions(QMenu* menu, ProfilePage* page) {
    QAction* files = menu->addAction(QObject::tr("Open &profiler traces…"),
                                     QKeySequence("Ctrl+Shift+I"), page, &ProfilePage::chooseFiles);
    files->setToolTip(QObject::tr("See and break down what torch.profiler recorded of any job"));
    QAction* folder =
        menu->addAction(QObject::tr("Open a &folder of traces…"), page, &ProfilePage::chooseFolder);
    folder->setToolTip(QObject::tr("The same for every trace in a folder"));
    return {files, folder};
}

void addTraceExportActions(QMenu* menu, QWidget* window, Workspace& workspace,
                           const RunController& run) {
    const auto add = [window](QMenu* parent, const QString& text, ExportForm form,
                              const std::function<ExportSubject()>& subjectNow) {
        return parent->addAction(text, window, [=] {
            const ExportSubject subject = subjectNow();
            if (const QString path = askWhereToExport(window, subject, form); !path.isEmpty()) {
                new ExportProgress(window, subject, form, toPath(path));
            }
        });
    };
    const auto plan = [&workspace] { return planSubject(workspace); };
    const auto watched = [&] { return runSubject(run.folder(), workspace.predictor.host()); };
    QMenu* traces = menu->addMenu(QObject::tr("Export a &trace"));
    QMenu* reports = menu->addMenu(QObject::tr("Export a report"));
    const QList planActions{
        add(traces, QObject::tr("&Plan, for Perfetto…"), ExportForm::Trace, plan),
        add(traces, QObject::tr("P&lan, for HolisticTraceAnalysis…"), ExportForm::RankTraces, plan),
        add(reports, QObject::tr("Of the &plan…"), ExportForm::Report, plan)};
    const QList runActions{
        add(traces, QObject::tr("&Run, for Perfetto…"), ExportForm::Trace, watched),
        add(traces, QObject::tr("R&un, for HolisticTraceAnalysis…"), ExportForm::RankTraces,
            watched),
        add(reports, QObject::tr("Of the &run…"), ExportForm::Report, watched)};

    const auto enable = [=, &workspace, &run] {
        const Predictor& predictor = workspace.predictor;
        const bool isCurrent = predictor.isSettled() && predictor.latest() != nullptr;
        for (QAction* action : planActions) {
            action->setEnabled(isCurrent && predictor.latest()->isSound());
        }
        for (QAction* action : runActions) {
            action->setEnabled(run.analysis() != nullptr);
        }
    };
    QObject::connect(&workspace.document, &PlanDocument::changed, menu, enable);
    QObject::connect(&workspace.predictor, &Predictor::changed, menu, enable);
    QObject::connect(&run, &RunController::changed, menu, enable);
    enable();
}

} // namespace weft::studio
