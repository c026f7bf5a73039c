#include "app/studio/run/run_page.h"

#include "app/studio/charts/line_chart.h"
#include "app/studio/charts/metric_charts.h"
#include "app/studio/cluster/run_calibration.h"
#include "app/studio/document/analysis.h"
#include "app/studio/document/workspace.h"
#include "app/studio/explanation/inspector.h"
#include "app/studio/look/provenance.h"
#include "app/studio/look/text.h"
#include "app/studio/run/checkpoint_bar.h"
#include "app/studio/run/expert_load.h"
#include "app/studio/run/log_view.h"
#include "app/studio/run/memory_chart.h"
#include "app/studio/run/run_controller.h"
#include "app/studio/run/run_figures.h"
#include "app/studio/runs/link_banner.h"
#include "app/studio/runs/trouble_card.h"
#include "app/studio/timeline/timeline_view.h"
#include "app/studio/widgets/controls.h"
#include "app/studio/window/launcher.h"
#include "app/studio/window/pages.h"
#include "core/base/units.h"

#include <QBoxLayout>
#include <QDesktopServices>
#include <QEvent>
#include <QProgressBar>
#include <QToolButton>
#include <QUrl>

namespace weft::studio {
namespace {

QString statusOf(const RunController& run) {
    if (run.phase() == RunPhase::Stopping) {
        return QObject::tr("Stopping…");
    }
    const EnumArray<RunStatus, QString> names{{QObject::tr("Running"), QObject::tr("Finished"),
                                               QObject::tr("Stopped"), QObject::tr("Failed")}};
    const RunSnapshot& snapshot = run.snapshot();
    if (snapshot.status == RunStatus::Running && !run.isActive()) {
        return run.link() ? QObject::tr("Not followed") : QObject::tr("Unreadable");
    }
    const std::optional<RunLink>& link = run.link();
    if (link && snapshot.status == RunStatus::Running) {
        if (link->status.link != remote::LinkState::Connected) {
            return link->status.link == remote::LinkState::Lost ? QObject::tr("Out of touch")
                                                                : QObject::tr("Connecting…");
        }
        if (!snapshot.started && link->status.queue) {
            return QObject::tr("Queued");
        }
    }
    const bool isStarting = snapshot.status == RunStatus::Running && !snapshot.hasStepped();
    return isStarting ? QObject::tr("Starting the ranks…") : names[snapshot.status];
}

QString ranksOf(const RunSnapshot& run) {
    const char* noun = run.venue() == Venue::Gpu ? "NCCL rank" : "MPI rank";
    return run.started ? toQt(counted(run.started->ranks, noun)) : QString();
}

/// "Slurm job 412: pending (Resources)".
QString queueStateOf(const std::optional<RunLink>& link) {
    if (!link || !link->status.queue) {
        return {};
    }
    const remote::QueueState& queue = *link->status.queue;
    const bool hasReason = !queue.reason.empty() && queue.reason != "None";
    return QObject::tr("Slurm job %1").arg(toQt(queue.job)) +
           (queue.state.empty() ? "" : ": " + toQt(queue.state).toLower()) +
           (hasReason ? QString(" (%1)").arg(toQt(queue.reason)) : "");
}

/// As much of a message as a banner has room for.
QString excerptOf(const std::string& message) {
    constexpr qsizetype kMostLetters = 360;
    const QString text = toQt(message).simplified();
    return text.size() > kMostLetters ? text.left(kMostLetters) + QObject::tr("… (see the log)")
                                      : text;
}

} // namespace

RunPage::RunPage(RunController& run, Workspace& workspace, QAction* resume)
    : m_run(run),
      m_selection(workspace.selection),
      m_figures(new FigureStrip),
      m_status(new ElidedLabel(TextStyle::Strong, Look::Plain)),
      m_progress(new QProgressBar),
      m_timing(new ElidedLabel(TextStyle::Small, Look::Muted)),
      m_checkpoints(new CheckpointBar(run, workspace.document, resume)),
      m_banner(new Banner),
      m_loss(new LineChart(tr("Loss"))),
      m_memory(new LineChart(tr("Memory"))),
      m_experts(new ExpertLoadView),
      m_expertSummary(new ElidedLabel(TextStyle::Small, Look::Muted)),
      m_expertCard(new Card(tr("Expert load"), m_experts)),
      m_log(new LogView),
      m_folder(new ElidedLabel(TextStyle::Small, Look::Muted)),
      m_timeline(new TimelineView(workspace.selection)),
      m_inspector(makeInspector(*m_timeline, run)),
      m_trouble(new TroubleCard(workspace.selection)) {
    m_loss->setObjectName("loss");
    m_memory->setObjectName("memory");
    m_status->setObjectName("status");
    m_progress->setAccessibleName(tr("Progress"));

    const RunCalibrationWidgets calibration = makeRunCalibration(run, workspace);
    QBoxLayout* headline = makeRow(nullptr, {}, kPageGap);
    headline->addWidget(makeProgressPanel(calibration.button));
    headline->addWidget(m_figures, 1);
    QBoxLayout* page = makePage(this);
    page->addLayout(headline);
    page->addWidget(m_checkpoints);
    page->addWidget(makeLinkBanner(run));
    page->addWidget(m_banner);
    page->addWidget(calibration.banner);
    page->addWidget(makeSplit(makeChartRow(), 31, makeTimelineRow(), 69), 1);

    connect(&run, &RunController::changed, this, &RunPage::refresh);
    connect(&m_selection, &Selection::changed, this, &RunPage::refresh);
    connect(&run, &RunController::attached, this, [this] {
        m_log->clear();
        m_loss->link().reset();
        m_memory->link().reset();
        m_timeline->fit();
    });
    connect(&run, &RunController::logged, m_log, &LogView::appendLines);
}

QWidget* RunPage::makeProgressPanel(QWidget* action) {
    m_progress->setRange(0, kProgressSteps);
    m_progress->setTextVisible(false);
    auto* panel = new QFrame;
    setLook(panel, Look::Card);
    panel->setFixedWidth(kSidebarWidth);
    QBoxLayout* column = makeColumn(panel, {12, 9, 12, 8}, 4);
    QBoxLayout* status = makeRow(nullptr, {}, 8);
    status->addWidget(m_status, 1);
    status->addWidget(action);
    column->addLayout(status);
    column->addWidget(m_progress);
    column->addWidget(m_timing);
    return panel;
}

QWidget* RunPage::makeChartRow() {
    auto* lossCard = new Card(tr("Loss"), m_loss);
    lossCard->header()->addWidget(makeLabel(tr("measured"), TextStyle::Small, Look::Muted));
    auto* lossKey = new Legend([this] { return lineKeyOf(m_loss->data()); });
    lossCard->header()->addWidget(lossKey, 1);
    connect(&m_run, &RunController::changed, lossKey, qOverload<>(&QWidget::update));

    auto* memoryCard = new Card(tr("Memory"), m_memory);
    auto* key = new Legend([this] { return memoryKeyOf(m_run.snapshot(), m_run.analysis()); });
    memoryCard->header()->addWidget(key, 1);
    connect(&m_run, &RunController::changed, key, qOverload<>(&QWidget::update));

    QToolButton* browse = makeIconButton(Glyph::Folder, tr("Show the run's folder"));
    connect(browse, &QToolButton::clicked, this, [this] {
        QDesktopServices::openUrl(QUrl::fromLocalFile(pathText(m_run.folder().path)));
    });
    auto* logCard = new Card(tr("Log"), m_log);
    logCard->header()->addWidget(m_folder, 1);
    logCard->header()->addWidget(browse);

    m_expertCard->header()->addWidget(m_expertSummary, 1);
    m_expertSummary->setObjectName("expertSummary");

    auto* row = new QWidget;
    QBoxLayout* layout = makeRow(row, {}, kPageGap);
    for (const auto& [card, stretch] :
         {std::pair(lossCard, 31), {memoryCard, 38}, {m_expertCard, 36}, {logCard, 31}}) {
        card->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
        layout->addWidget(card, stretch);
    }
    return row;
}

QWidget* RunPage::makeTimelineRow() {
    auto* row = new QWidget;
    QBoxLayout* layout = makeRow(row, {}, kPageGap);
    layout->addWidget(m_timeline->inCard(tr("Timeline")), 1);
    layout->addWidget(m_inspector);
    layout->addWidget(m_trouble);
    m_inspector->installEventFilter(this);
    return row;
}

void RunPage::refresh() {
    const Analysis* analysis = m_run.analysis();
    if (analysis == nullptr || !isVisible()) {
        return;
    }
    const RunSnapshot& run = m_run.snapshot();
    m_figures->setSource(measuredOn(run.venue()).toUpper(), Look::MeasuredTag, ranksOf(run));
    m_figures->setFigures(measuredFigures(run, *analysis));
    const QString target = m_run.link() ? toQt(m_run.link()->target) + " · " : QString();
    m_folder->setText(target + pathText(m_run.folder().path.filename()));
    m_folder->setToolTip(plainToolTip(pathText(m_run.folder().path)));

    const bool hasTimeline = analysis->isSound() || !run.timeline.rows.empty();
    m_timeline->setSections({analysis->timeline, run.timeline},
                            hasTimeline ? QString() : tr("No step has been measured"));
    refreshTrouble();
    refreshProgress();
    refreshBanner();
    refreshCharts();
}

void RunPage::refreshProgress() {
    const RunSnapshot& run = m_run.snapshot();
    m_status->setText(statusOf(m_run));
    setLook(m_status, run.status == RunStatus::Failed ? Look::ErrorText : Look::Plain);
    if (!run.started || !run.lastStep) {
        m_progress->setValue(0);
        m_timing->setText(queueStateOf(m_run.link()));
        return;
    }
    const std::int64_t done = run.lastStep->step;
    const std::int64_t total = std::max<std::int64_t>(run.started->steps, 1);
    m_progress->setValue(static_cast<int>(kProgressSteps * done / total));
    QString timing = tr("step %1 of %2 · %3")
                         .arg(toQt(formatCount(done)), toQt(formatCount(total)),
                              toQt(formatSeconds(run.lastStep->elapsedSeconds)));
    if (m_run.phase() == RunPhase::Running && run.hasStepped()) {
        timing += tr(" · %1 left").arg(toQt(formatSeconds((total - done) * run.medianStepSeconds)));
    }
    if (run.lastRestart) {
        timing += " · " + toQt(counted(run.lastRestart->attempt, "restart"));
    }
    m_timing->setText(timing);
}

void RunPage::refreshBanner() {
    const RunSnapshot& run = m_run.snapshot();
    if (run.status == RunStatus::Failed) {
        m_banner->setMessage(Severity::Error, tr("The run failed: %1").arg(excerptOf(run.reason)));
        return;
    }
    QStringList warnings;
    if (run.lastRestart) {
        warnings << tr("Restart %1, after step %2: %3")
                        .arg(run.lastRestart->attempt)
                        .arg(toQt(formatCount(run.lastRestart->step)),
                             excerptOf(run.lastRestart->reason));
    }
    for (const std::string& warning : run.warnings) {
        warnings << capitalised(excerptOf(warning));
    }
    m_banner->setMessage(Severity::Warning, warnings.join('\n'));
}

void RunPage::refreshCharts() {
    const Analysis& analysis = *m_run.analysis();
    const RunSnapshot& run = m_run.snapshot();
    const ChartedRun charted{.snapshot = &run, .analysis = &analysis};
    m_loss->setData(metricChartOf(MetricChart::Loss, {&charted, 1}, Progress::Step));
    m_expertCard->setVisible(run.expertLoad || (analysis.model && analysis.model->experts > 0));
    m_experts->setLoad(run.expertLoad,
                       analysis.isSound() ? analysis.job().mesh.size(Axis::Expert) : 1,
                       run.venue());
    m_expertSummary->setText(m_experts->summary());
    m_memory->setData(memoryChartOf(run, analysis, m_selection.rank()));
}

/// Both beside the timeline would leave it no room, and the inspector was asked for.
void RunPage::refreshTrouble() {
    if (m_inspector->isHidden() && m_run.analysis() != nullptr) {
        m_trouble->present(m_run.snapshot(), *m_run.analysis());
    } else {
        m_trouble->hide();
    }
}

bool RunPage::eventFilter(QObject* watched, QEvent* event) {
    if (event->type() == QEvent::ShowToParent || event->type() == QEvent::HideToParent) {
        refreshTrouble();
    }
    return QWidget::eventFilter(watched, event);
}

void RunPage::showEvent(QShowEvent*) {
    refresh();
}

PageEntry monitorPage() {
    return {.stage = WorkStage::Run,
            .title = QObject::tr("Monitor"),
            .purpose =
                QObject::tr("Watch a run's loss, memory and timeline, under what was predicted."),
            .shortcut = "Ctrl+M",
            .manual = "studio.md#running",
            .need = PageNeed::Run,
            .make =
                [](const PageContext& with) {
                    return new RunPage(with.run, with.workspace, with.launcher.actions().resume);
                },
            .role = Page::Run};
}

} // namespace weft::studio
