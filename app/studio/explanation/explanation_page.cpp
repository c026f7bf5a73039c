#include "app/studio/explanation/explanation_page.h"

#include "app/studio/document/analysis.h"
#include "app/studio/document/workspace.h"
#include "app/studio/explanation/findings_card.h"
#include "app/studio/explanation/inspector.h"
#include "app/studio/explanation/waterfall.h"
#include "app/studio/explanation/what_if_card.h"
#include "app/studio/look/provenance.h"
#include "app/studio/look/text.h"
#include "app/studio/run/run_controller.h"
#include "app/studio/timeline/indexed_timeline.h"
#include "app/studio/timeline/timeline_view.h"
#include "app/studio/widgets/controls.h"
#include "app/studio/widgets/menu_box.h"
#include "app/studio/window/pages.h"
#include "core/analysis/evidence.h"
#include "core/analysis/wording.h"
#include "core/base/units.h"

#include <QBoxLayout>
#include <QPushButton>

namespace weft::studio {
namespace {

std::shared_ptr<const ExplainedRun> explainRun(const std::shared_ptr<const Study>& study,
                                               const RunFolder& folder,
                                               std::optional<std::int64_t> onlyStep) {
    auto explained = std::make_shared<ExplainedRun>(
        ExplainedRun{{study, analysis::readTimedSteps(folder, onlyStep)}});
    const analysis::RunAnalysis& run = explained->run;
    if (!run.gap().isSplit()) {
        return explained;
    }
    const analysis::TimedStep& step = run.shownStep();
    TimelineRows rows;
    for (const std::shared_ptr<const RankTimeline>& timeline : step.timelines) {
        rows.push_back(std::make_shared<IndexedTimeline>(*timeline));
    }
    std::ranges::stable_sort(rows, {}, &IndexedTimeline::pipelineRank);
    explained->section = {.provenance = Provenance::Measured,
                          .rows = std::move(rows),
                          .step = step.number,
                          .venue = run.gap().venue};
    explained->criticalPath = run.criticalPath();
    explained->simulatedCriticalPath =
        analysis::StepTrace(*study->program, analysis::timelinesOf(study),
                            analysis::Lanes::TakeTurns)
            .criticalPath();
    explained->opNames = run.opNames();
    return explained;
}

/// How far a run has come.
struct RunProgress {
    std::int64_t steps = 0; ///< Its own.
    std::int64_t latestTimedStep = 0;
    bool hasEnded = false;

    bool operator==(const RunProgress&) const = default;

    static RunProgress of(const RunController& run) {
        const RunSnapshot& snapshot = run.snapshot();
        const std::int64_t earlier = snapshot.resumed ? snapshot.resumed->step : 0;
        return {snapshot.hasStepped() ? snapshot.lastStep->step - earlier : 0,
                std::max<std::int64_t>(0, snapshot.timeline.step - earlier), !run.isActive()};
    }

    /// An explanation that changed with every step could not be read.
    bool isWellPast(const RunProgress& other) const {
        return hasEnded != other.hasEnded || steps > 2 * other.steps ||
               latestTimedStep >= std::max<std::int64_t>(1, 2 * other.latestTimedStep);
    }
};

class ExplanationPage : public QWidget {
public:
    ExplanationPage(RunController& run, Workspace& workspace)
        : m_run(run),
          m_timeline(new TimelineView(workspace.selection)),
          m_findings(new FindingsCard(*m_timeline)),
          m_waterfall(new Waterfall([this](auto cause) { m_findings->selectWorstOf(cause); })),
          m_whatIf(new WhatIfCard(run, workspace)) {
        setObjectName("explanation");
        QBoxLayout* page = makePage(this);
        page->addWidget(makeVerdictBar());
        page->addWidget(m_caveats);
        page->addWidget(makeSplit(makeCardRow(), 36, makeTimelineRow(), 64), 1);

        connect(&run, &RunController::attached, this, &ExplanationPage::forget);
        connect(&run, &RunController::changed, this, &ExplanationPage::keepUp);
        connect(m_steps, &QComboBox::activated, this, &ExplanationPage::read);
        connect(m_update, &QPushButton::clicked, this, &ExplanationPage::read);
        forget();
    }

private:
    QWidget* makeVerdictBar() {
        m_verdict->setObjectName("explanation.verdict");
        m_verdict->setTextInteractionFlags(Qt::TextSelectableByMouse);
        describeControl(m_steps, tr("Step to explain"),
                        tr("The median step is explained from the timed steps that are most like "
                           "it. Choose one step to explain a hiccup"));
        m_steps->setFixedWidth(130);
        describeControl(m_update, tr("Update"), tr("Take in the steps that have ended since"));
        auto* bar = new QFrame;
        setLook(bar, Look::Card);
        QBoxLayout* row = makeRow(bar, {12, 6, 8, 6}, 10);
        row->addWidget(m_verdict, 1);
        row->addWidget(m_update);
        row->addWidget(m_steps);
        return bar;
    }

    QWidget* makeCardRow() {
        auto* gap = new Card(tr("Plan against run"), m_waterfall);
        gap->header()->addWidget(m_basis, 1);
        m_findings->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
        m_whatIf->setFixedWidth(300);
        auto* cards = new QWidget;
        QBoxLayout* row = makeRow(cards, {}, kPageGap);
        row->addWidget(gap, 56);
        row->addWidget(m_findings, 44);
        row->addWidget(m_whatIf);
        return cards;
    }

    QWidget* makeTimelineRow() {
        auto* lower = new QWidget;
        QBoxLayout* row = makeRow(lower, {}, kPageGap);
        row->addWidget(m_timeline->inCard(tr("Timeline")), 1);
        row->addWidget(makeInspector(*m_timeline, m_run));
        return lower;
    }

    void showEvent(QShowEvent*) override { keepUp(); }

    void forget() {
        m_reading.cancel();
        m_read.reset();
        m_steps->clear();
        m_steps->addItem(tr("Median step"));
        presentNothing(tr("Run a plan, or open a run, to see why it differs from its simulation."));
    }

    void keepUp() {
        if (!isVisible() || m_run.analysis() == nullptr) {
            return;
        }
        const RunProgress progress = RunProgress::of(m_run);
        // Once the user has zoomed or picked, only Update replaces what they are looking at.
        const bool followsRun =
            m_steps->currentIndex() == 0 && !m_reading.isBusy() && m_timeline->isFollowing();
        if (!m_read || (followsRun && progress.isWellPast(*m_read))) {
            read();
        }
        m_update->setVisible(m_read->steps > 0 && (m_run.isActive() || progress != *m_read));
    }

    void read() {
        m_read = RunProgress::of(m_run);
        if (!m_run.analysis()->isSound()) {
            presentNothing(tr("This run's plan can no longer be simulated, so there is nothing to "
                              "set the run against. The Plan page lists its problems."));
            return;
        }
        if (m_read->steps == 0) {
            presentNothing(m_run.isActive() ? tr("Waiting for the first step to end…")
                                            : tr("The run ended no step. Monitor has its log."));
            return;
        }
        m_verdict->setText(tr("Replaying the run's steps…"));
        const QVariant chosen = m_steps->currentData();
        const auto onlyStep =
            chosen.isValid() ? std::optional<std::int64_t>(chosen.toLongLong()) : std::nullopt;
        m_reading.start(
            [this, study = m_run.analysis()->study, folder = m_run.folder(),
             onlyStep](const BackgroundTask::Line& line) {
                line.post([this, explained = explainRun(study, folder, onlyStep)] {
                    present(explained);
                });
            },
            [this](const QString& failure) {
                if (!failure.isEmpty()) {
                    presentNothing(tr("The run cannot be explained. ") + failure);
                }
                keepUp();
            });
    }

    void presentNothing(const QString& reason) {
        m_verdict->setText(reason);
        m_basis->clear();
        m_update->hide();
        m_steps->setEnabled(m_steps->count() > 1);
        m_caveats->setMessage(Severity::Warning, {});
        m_timeline->setSections({}, tr("No step to show"));
        m_waterfall->setGap(nullptr);
        m_findings->present(nullptr);
        m_whatIf->present(nullptr);
    }

    void present(const std::shared_ptr<const ExplainedRun>& explained) {
        const analysis::Gap& gap = explained->run.gap();
        m_verdict->setText(toQt(verdictOn(gap)));
        const QString basis =
            tr(", with the timelines of %1").arg(toQt(counted(std::ssize(gap.steps), "step")));
        m_basis->setText(measuredOn(gap.venue) + (gap.isSplit() ? basis : QString()));
        QStringList caveats;
        Severity severity = Severity::Note;
        for (const Diagnostic& caveat : gap.caveats.all()) {
            caveats << capitalised(toQt(caveat.message)) + ". " + toQt(caveat.remedy);
            severity = std::min(severity, caveat.severity);
        }
        m_caveats->setMessage(severity, caveats.join(' '));
        listSteps(explained->run.timedStepNumbers());
        std::vector sections{m_run.analysis()->timeline};
        if (gap.isSplit()) {
            sections.push_back(explained->section);
        }
        m_timeline->setSections(std::move(sections));
        m_timeline->fit();
        m_waterfall->setGap(&gap);
        m_findings->present(explained);
        m_whatIf->present(explained);
    }

    void listSteps(const std::vector<std::int64_t>& numbers) {
        const QString chosen = m_steps->currentText();
        m_steps->clear();
        m_steps->addItem(tr("Median step"));
        for (const std::int64_t number : numbers) {
            m_steps->addItem(tr("Step %1").arg(number), qlonglong{number});
        }
        m_steps->setCurrentText(chosen);
        m_steps->setEnabled(!numbers.empty());
    }

    RunController& m_run;
    std::optional<RunProgress> m_read; ///< As of the latest reading.
    BackgroundTask m_reading;

    TimelineView* m_timeline;
    FindingsCard* m_findings;
    Waterfall* m_waterfall;
    WhatIfCard* m_whatIf;
    QLabel* m_verdict = makeParagraph({}, TextStyle::Strong);
    QLabel* m_basis = new ElidedLabel(TextStyle::Small, Look::Muted);
    QComboBox* m_steps = new MenuBox("explanation.step");
    QPushButton* m_update = new QPushButton(tr("Update"));
    Banner* m_caveats = new Banner;
};

} // namespace

QWidget* makeExplanationPage(RunController& run, Workspace& workspace) {
    return new ExplanationPage(run, workspace);
}

PageEntry explainPage() {
    return {.stage = WorkStage::Analyse,
            .title = QObject::tr("Explain"),
            .purpose = QObject::tr(
                "Find out why a run's step differs from its plan's, and what would help."),
            .shortcut = "Ctrl+6",
            .manual = "analysis.md",
            .need = PageNeed::Run,
            .make = [](const PageContext& with) {
                return makeExplanationPage(with.run, with.workspace);
            }};
}

} // namespace weft::studio
