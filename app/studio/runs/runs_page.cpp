#include "app/studio/runs/runs_page.h"

#include "app/studio/look/text.h"
#include "app/studio/runs/run_errands.h"
#include "app/studio/targets/askpass.h"
#include "app/studio/widgets/cell_table.h"
#include "app/studio/widgets/controls.h"
#include "app/studio/window/launcher.h"
#include "app/studio/window/opener.h"
#include "app/studio/window/pages.h"
#include "core/base/units.h"
#include "runtime/launch/run_index.h"
#include "runtime/remote/target.h"

#include <QBoxLayout>
#include <QPushButton>
#include <QTimer>

namespace weft::studio {
namespace {

constexpr int kTickMilliseconds = 1000;
/// A login node is shared, and so is its Slurm controller.
constexpr int kTicksBetweenAsking = 15;
constexpr int kHeaderButtonHeight = 26;

bool isElsewhere(const remote::ListedRun& run) {
    return run.target != remote::kThisMachine;
}

bool isGoing(const remote::ListedRun& run) {
    return run.status == RunStatus::Running;
}

std::vector<TableColumn> runColumns() {
    return {{QObject::tr("Run"), false, true},
            {QObject::tr("Target")},
            {QObject::tr("State")},
            {QObject::tr("Slurm job")},
            {QObject::tr("Step"), true},
            {QObject::tr("Done"), true},
            {QObject::tr("Loss"), true},
            {QObject::tr("Started")},
            {QObject::tr("Note"), false, true}};
}

TableRow rowOf(const remote::ListedRun& run, const std::string& silence) {
    const EnumArray<RunStatus, Emphasis> emphases{
        {Emphasis::Better, Emphasis::None, Emphasis::Muted, Emphasis::Alarming}};
    TableCell step;
    TableCell done;
    if (run.steps > 0) {
        step.text =
            QObject::tr("%1 of %2").arg(toQt(formatCount(run.step)), toQt(formatCount(run.steps)));
        done.text =
            toQt(formatPercent(static_cast<double>(run.step) / static_cast<double>(run.steps)));
    }
    const std::string& problem = run.problem.empty() ? silence : run.problem;
    const QString note =
        problem.empty() ? toQt(run.reason) : QObject::tr("out of touch: %1").arg(toQt(problem));
    return {{pathText(run.folder.path.filename()), {}, Emphasis::Strong},
            {isElsewhere(run) ? toQt(run.target) : QObject::tr("this machine")},
            {toQt(run.state()), {}, emphases[run.status]},
            {run.queue ? toQt(run.queue->job) : QString()},
            step,
            done,
            {run.loss ? QString::number(*run.loss, 'f', 4) : QString()},
            {toQt(run.date), {}, Emphasis::Muted},
            {note.simplified(), {}, Emphasis::Muted}};
}

QWidget* makeRunsPage(const PageContext& context) {
    const auto watch = [context](const RunFolder& folder) { context.opener.watch(folder, {}); };
    const auto resume = [context](const RunFolder& folder) {
        context.opener.watch(folder, [context, folder] {
            context.launcher.askWhereAndLaunch(ResumeRequest{folder.path});
        });
    };
    return new RunsPage({.watch = watch,
                         .resume = resume,
                         .fetched = [context] { context.run.relistCheckpoints(); },
                         .editTargets = [context] { context.launcher.editTargets(); }});
}

} // namespace

RunsPage::RunsPage(Requests requests)
    : m_requests(std::move(requests)),
      m_table(new CellTable("runs", false)),
      m_summary(new ElidedLabel(TextStyle::Small, Look::Muted)),
      m_banner(new Banner),
      m_clock(new QTimer(this)) {
    m_table->setAccessibleName(tr("List of runs"));
    m_table->setSelectionMode(QAbstractItemView::SingleSelection);
    auto* card = new Card(tr("Runs"), m_table);
    card->header()->setContentsMargins(11, 3, 6, 3);
    card->header()->addWidget(m_summary, 1);
    addButtons(card->header());
    QBoxLayout* page = makePage(this);
    page->addWidget(m_banner);
    page->addWidget(card, 1);

    auto* retry = new QPushButton(tr("Try again"));
    m_banner->addButton(retry);
    connect(retry, &QPushButton::clicked, this, &RunsPage::askTargets);
    connect(m_table, &QTableView::doubleClicked, m_open, &QPushButton::click);
    connect(m_table->selectionModel(), &QItemSelectionModel::selectionChanged, this,
            &RunsPage::refreshChoice);
    connect(m_clock, &QTimer::timeout, this, [this] {
        --m_ticksToAsking;
        if (!m_listing.isBusy()) {
            relist();
        }
    });
    refreshChoice();
}

QPushButton* RunsPage::addButton(QLayout* row, const QString& text, const QString& tip,
                                 const std::function<void(const RunFolder&)>& act) {
    auto* button = new QPushButton(text);
    button->setFixedHeight(kHeaderButtonHeight);
    button->setToolTip(tip);
    row->addWidget(button);
    if (act) {
        // A copy, since the list is renewed while a dialog is open.
        connect(button, &QPushButton::clicked, this,
                [this, act] { act(RunFolder(chosen()->folder)); });
    }
    return button;
}

void RunsPage::addButtons(QLayout* row) {
    m_open = addButton(row, tr("Open"), tr("Watch it on the Monitor page"), m_requests.watch);
    setLook(m_open, Look::Primary);
    m_stop =
        addButton(row, tr("Stop run"), tr("Save the current step and stop, or leave the queue"),
                  [this](const RunFolder& run) {
                      constexpr int kTicksToStop = 2;
                      if (stopVisibly(this, run)) {
                          m_ticksToAsking = kTicksToStop;
                      }
                  });
    m_resume = addButton(row, tr("Resume…"), tr("Go on from its latest checkpoint, in a new run"),
                         m_requests.resume);
    m_fetch = addButton(row, tr("Fetch…"), {}, {});
    offerFetching(m_fetch, [this](remote::Checkpoints which) {
        if (const remote::ListedRun* run = chosen()) {
            fetchVisibly(this, RunFolder(run->folder), which);
            m_requests.fetched();
        }
    });
    m_forget = addButton(row, tr("Forget"), tr("Take it off this list. Its folders stay"),
                         [this](const RunFolder& run) {
                             forgetRun(run);
                             relist();
                         });
    QPushButton* targets = addButton(row, tr("Targets…"), tr("The hosts that runs can go to"), {});
    connect(targets, &QPushButton::clicked, this, m_requests.editTargets);
}

const remote::ListedRun* RunsPage::chosen() const {
    const std::vector<int> rows = m_table->selectedRows();
    return rows.empty() || rows.front() >= std::ssize(m_runs) ? nullptr : &m_runs[rows.front()];
}

void RunsPage::relist() {
    const auto runs = std::make_shared<std::vector<remote::ListedRun>>();
    m_listing.start([runs](const BackgroundTask::Line&) { *runs = remote::listRuns(); },
                    [this, runs](const QString& failure) {
                        m_table->setPlaceholder(
                            failure.isEmpty()
                                ? tr("No runs yet. Those that you start, here or with weft run, "
                                     "are listed on this page.")
                                : failure);
                        present(std::move(*runs));
                    });
}

void RunsPage::askTargets() {
    m_ticksToAsking = kTicksBetweenAsking;
    m_banner->setMessage(Severity::Warning, {});
    const auto runs = std::make_shared<std::vector<remote::ListedRun>>();
    m_asking.start(
        [runs, askpass = Askpass()](const BackgroundTask::Line& line) {
            *runs = remote::refreshRuns(askpass.caller(line.cancellation()));
        },
        [this, runs](const QString& failure) {
            m_silences.clear();
            for (const remote::ListedRun& run : *runs) {
                if (isElsewhere(run) && !run.problem.empty()) {
                    m_silences[run.folder.path] = run.problem;
                }
            }
            const QString silence =
                tr("No news of %1, which may well be running. The list has what was last heard.")
                    .arg(toQt(counted(std::ssize(m_silences), "run")));
            m_banner->setMessage(Severity::Warning, m_silences.empty() ? failure : silence);
            relist();
        });
}

void RunsPage::present(std::vector<remote::ListedRun> runs) {
    const std::filesystem::path choice = chosen() != nullptr ? chosen()->folder.path : "";
    m_runs = std::move(runs);
    std::vector<TableRow> rows;
    rows.reserve(m_runs.size());
    for (const remote::ListedRun& run : m_runs) {
        rows.push_back(rowOf(run, isGoing(run) ? m_silences[run.folder.path] : ""));
    }
    m_table->setTable(runColumns(), std::move(rows));
    const auto kept = std::ranges::find(
        m_runs, choice, [](const remote::ListedRun& run) { return run.folder.path; });
    const remote::ListedRun* wanted = kept != m_runs.end() ? &*kept : m_runs.data();
    if (!m_runs.empty() && wanted != chosen()) {
        m_table->selectGivenRow(static_cast<int>(wanted - m_runs.data()), false);
    }
    refreshChoice();

    // After a failure only the user asks again, since each try may be a prompt or a bad login.
    const bool mayAsk = m_ticksToAsking <= 0 && !m_asking.isBusy() && m_banner->isHidden();
    const auto isAwaited = [](const remote::ListedRun& run) {
        return isElsewhere(run) && isGoing(run);
    };
    if (mayAsk && isVisible() && std::ranges::any_of(m_runs, isAwaited)) {
        askTargets();
    }
}

void RunsPage::refreshChoice() {
    const remote::ListedRun* run = chosen();
    m_open->setEnabled(run != nullptr);
    m_stop->setEnabled(run != nullptr && isGoing(*run));
    m_resume->setEnabled(run != nullptr && !isGoing(*run) && run->step < run->steps);
    m_fetch->setEnabled(run != nullptr && isElsewhere(*run));
    m_forget->setEnabled(run != nullptr);
    m_summary->setText(run != nullptr ? pathText(run->folder.path) : QString());
}

void RunsPage::showEvent(QShowEvent*) {
    m_ticksToAsking = 0;
    m_clock->start(kTickMilliseconds);
    relist();
}

void RunsPage::hideEvent(QHideEvent*) {
    m_clock->stop();
    m_asking.cancel();
}

PageEntry runsPage() {
    return {.stage = WorkStage::Run,
            .title = QObject::tr("Runs"),
            .purpose = QObject::tr("Open, stop or resume your runs, here and on targets."),
            .shortcut = "Ctrl+J",
            .manual = "studio.md#the-runs-page",
            .need = PageNeed::Nothing,
            .make = makeRunsPage,
            .role = Page::Runs};
}

} // namespace weft::studio
