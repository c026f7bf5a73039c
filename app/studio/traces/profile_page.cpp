#include "app/studio/traces/profile_page.h"

#include "app/studio/document/analysis.h"
#include "app/studio/document/workspace.h"
#include "app/studio/look/text.h"
#include "app/studio/timeline/timeline_view.h"
#include "app/studio/traces/name_table.h"
#include "app/studio/traces/profile_session.h"
#include "app/studio/traces/split_views.h"
#include "app/studio/widgets/controls.h"
#include "app/studio/widgets/empty_state.h"
#include "app/studio/widgets/menu_box.h"
#include "app/studio/window/pages.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QFileDialog>
#include <QProgressBar>
#include <QPushButton>
#include <QStackedWidget>

namespace weft::studio {
namespace {

QString sourceOf(const Profile& profile) {
    const std::filesystem::path& first = profile.ranks.front().file;
    const bool isOneFile = profile.ranks.back().file == first;
    return pathText((isOneFile ? first : absolute(first).parent_path()).filename()) + " · " +
           toQt(describe(profile));
}

/// A line for each of the first few.
QString linesOf(std::vector<Diagnostic> remarks) {
    constexpr std::size_t kMostLines = 3;
    std::ranges::stable_sort(remarks, {}, &Diagnostic::severity);
    QStringList lines;
    for (const Diagnostic& remark :
         std::span(remarks).first(std::min(kMostLines, remarks.size()))) {
        lines << capitalised(toQt(remark.message + ". " + remark.remedy));
    }
    if (remarks.size() > kMostLines) {
        lines.back() +=
            QObject::tr(" (weft profile lists %1 more.)").arg(remarks.size() - kMostLines);
    }
    return lines.join('\n');
}

} // namespace

class ProfilePage::Parts {
public:
    Parts(ProfilePage& page, Workspace& workspace)
        : m_page(page), m_predictor(workspace.predictor) {
        m_stack->addWidget(makeEmptyState());
        m_stack->addWidget(makeViews());
        QBoxLayout* column = makePage(&page);
        column->addWidget(makeProgress());
        column->addWidget(m_banner);
        column->addWidget(m_stack, 1);

        connect(&session, &ProfileSession::progressed, &page,
                [this](double share) { m_bar->setValue(qRound(share * kProgressSteps)); });
        connect(&session, &ProfileSession::replaced, &page, [this] { showNewProfile(); });
        connect(&session, &ProfileSession::changed, &page, [this] { refresh(); });
        connect(&m_predictor, &Predictor::changed, &page, [this] { followPlan(); });
        followPlan();
        refresh();
    }

    // The timeline refers to the selection, which would otherwise go first.
    ~Parts() { delete m_stack; }

    /// Where to start looking for traces.
    QString folder() const {
        const ProfileFindings* findings = session.findings();
        return findings != nullptr
                   ? pathText(findings->loaded->profile.ranks.front().file.parent_path())
                   : QString();
    }

    ProfileSession session;

private:
    void connectOpening(QPushButton* files, QPushButton* wholeFolder) {
        describeControl(files, tr("Open traces…"),
                        tr("Choose a .json or .json.gz file for each rank (Ctrl+Shift+I)"));
        describeControl(wholeFolder, tr("Open a folder…"), tr("Read every trace in a folder"));
        connect(files, &QPushButton::clicked, &m_page, &ProfilePage::chooseFiles);
        connect(wholeFolder, &QPushButton::clicked, &m_page, &ProfilePage::chooseFolder);
    }

    QWidget* makeEmptyState() {
        auto* empty = new EmptyState(
            Glyph::Import, tr("See where a PyTorch job's step goes"),
            tr("Open the traces that torch.profiler wrote, one for each rank, or drop them on the "
               "window. Each step is split into compute, communication and idle time, beside the "
               "simulation of the open plan."));
        QPushButton* files = empty->addButton(tr("Open traces…"), {});
        connectOpening(files, empty->addButton(tr("Open a folder…"), {}));
        return empty;
    }

    QWidget* makeProgress() {
        auto* cancel = new QPushButton(tr("Cancel"));
        cancel->setToolTip(tr("Stop reading, and keep what was open before"));
        connect(cancel, &QPushButton::clicked, &session, &ProfileSession::cancel);
        m_bar->setRange(0, kProgressSteps);
        m_bar->setTextVisible(false);
        m_bar->setAccessibleName(tr("Share of the traces read"));
        setLook(m_progress, Look::Card);
        QBoxLayout* row = makeRow(m_progress, {12, 6, 8, 6}, 12);
        row->addWidget(makeLabel(tr("Reading traces"), TextStyle::Strong));
        row->addWidget(m_bar, 1);
        row->addWidget(cancel);
        return m_progress;
    }

    QWidget* makeToolbar() {
        describeControl(m_steps, tr("Profiled step"),
                        tr("Break down one ProfilerStep, or the mean of all"));
        m_steps->setSizeAdjustPolicy(QComboBox::AdjustToContents);
        connect(m_steps, &QComboBox::activated, &m_page, [this] { chooseStep(); });
        m_compares->setChecked(true);
        connect(m_compares, &QCheckBox::toggled, &m_page, [this] { followPlan(); });
        auto* files = new QPushButton(tr("Open traces…"));
        auto* wholeFolder = new QPushButton(tr("Open a folder…"));
        connectOpening(files, wholeFolder);

        auto* bar = new QFrame;
        setLook(bar, Look::Card);
        QBoxLayout* row = makeRow(bar, {12, 5, 8, 5}, kPageGap);
        row->addWidget(m_source, 1);
        for (QWidget* control :
             std::initializer_list<QWidget*>{m_compares, m_steps, files, wholeFolder}) {
            row->addWidget(control);
        }
        return bar;
    }

    QWidget* makeViews() {
        auto* tables = new QWidget;
        QBoxLayout* row = makeRow(tables, {}, kPageGap);
        row->addWidget(m_ranks->inCard(), 3);
        row->addWidget(m_names->inCard(), 2);
        m_timeline->setObjectName("profile.timeline");

        auto* views = new QWidget;
        QBoxLayout* column = makeColumn(views, {}, kPageGap);
        column->addWidget(makeToolbar());
        column->addWidget(m_figures);
        column->addWidget(makeSplit(tables, 7, m_timeline->inCard(tr("Timeline")), 12), 1);
        return views;
    }

    /// Null unless there is a current one, and it is wanted.
    const Analysis* comparedPlan() const {
        const bool isCurrent = m_predictor.latest() != nullptr && m_predictor.latest()->isSound();
        return isCurrent && m_compares->isChecked() ? m_predictor.latest() : nullptr;
    }

    void followPlan() {
        const bool hasPlan = m_predictor.latest() != nullptr && m_predictor.latest()->isSound();
        m_compares->setEnabled(hasPlan);
        m_compares->setToolTip(hasPlan
                                   ? tr("Show the open plan's simulated step, by the same rules")
                                   : tr("Open a plan without errors, or import the job's launch "
                                        "script, to see its simulation here"));
        const Analysis* plan = comparedPlan();
        session.compareWith(plan != nullptr ? plan->study : nullptr);
        if (session.findings() != nullptr) {
            showTimeline();
        }
    }

    void showTimeline() {
        std::vector sections{session.findings()->loaded->timeline};
        if (const Analysis* plan = comparedPlan()) {
            // The plan goes on top, as over a run, unless it would push the profile out of sight.
            constexpr std::size_t kMostRowsOnTop = 2;
            const bool isShort = plan->timeline.rows.size() <= kMostRowsOnTop;
            sections.insert(isShort ? sections.begin() : sections.end(), plan->timeline);
        }
        m_timeline->setSections(std::move(sections));
    }

    void showNewProfile() {
        const Profile& profile = session.findings()->loaded->profile;
        const std::vector<std::int64_t> numbers = stepNumbersOf(profile);
        m_steps->clear();
        m_steps->addItem(capitalised(toQt(describeSteps(profile, std::nullopt))));
        for (const std::int64_t number :
             numbers.size() > 1 ? numbers : std::vector<std::int64_t>{}) {
            m_steps->addItem(tr("Step %1").arg(number), qlonglong{number});
        }
        m_source->setText(sourceOf(profile));
        showTimeline();
        m_timeline->showAll();
    }

    void chooseStep() {
        const QVariant step = m_steps->currentData();
        session.chooseStep(step.isValid() ? std::optional<std::int64_t>(step.toLongLong())
                                          : std::nullopt);
        step.isValid() ? m_timeline->showStep(step.toLongLong()) : m_timeline->showAll();
    }

    void showRemarks(const ProfileFindings* findings) {
        if (!session.failure().isEmpty()) {
            m_banner->setMessage(Severity::Error, session.failure());
            return;
        }
        std::vector<Diagnostic> remarks;
        if (findings != nullptr) {
            remarks = findings->loaded->profile.diagnostics.all();
            if (findings->planned && findings->planned->mismatch) {
                remarks.push_back(*findings->planned->mismatch);
            }
        }
        const bool warns =
            std::ranges::count(remarks, Severity::Warning, &Diagnostic::severity) > 0;
        m_banner->setMessage(warns ? Severity::Warning : Severity::Note, linesOf(remarks));
    }

    void refresh() {
        const ProfileFindings* findings = session.findings();
        m_progress->setVisible(session.isReading() || (session.isBusy() && findings == nullptr));
        m_stack->setCurrentIndex(findings != nullptr ? 1 : 0);
        showRemarks(findings);
        if (findings != nullptr) {
            showSplit(*m_figures, *findings);
            m_ranks->setFindings(*findings);
            m_names->setBreakdown(findings->measured);
        }
        if (!session.isBusy()) {
            Q_EMIT m_page.settled();
        }
    }

    ProfilePage& m_page;
    const Predictor& m_predictor;
    /// Its own, since the profiled job's ranks need not be the plan's.
    Selection m_selection;
    QStackedWidget* m_stack = new QStackedWidget;
    QFrame* m_progress = new QFrame;
    QProgressBar* m_bar = new QProgressBar;
    Banner* m_banner = new Banner;
    QLabel* m_source = new ElidedLabel(TextStyle::Strong, Look::Plain);
    QCheckBox* m_compares = new QCheckBox(tr("Beside the open plan"));
    QComboBox* m_steps = new MenuBox("profile.step");
    FigureStrip* m_figures = new FigureStrip;
    SplitTable* m_ranks = new SplitTable;
    TimelineView* m_timeline = new TimelineView(m_selection);
    NameTable* m_names = new NameTable([this](const QString& name) { m_timeline->search(name); });
};

ProfilePage::ProfilePage(Workspace& workspace)
    : m_parts(std::make_unique<Parts>(*this, workspace)) {}

ProfilePage::~ProfilePage() = default;

void ProfilePage::open(const std::vector<std::filesystem::path>& paths) {
    m_parts->session.open(paths);
    Q_EMIT opening();
}

void ProfilePage::chooseFiles() {
    std::vector<std::filesystem::path> files;
    for (const QString& file : QFileDialog::getOpenFileNames(
             window(), tr("Open profiler traces, one for each rank"), m_parts->folder(),
             tr("Traces (*.json *.gz);;All files (*)"))) {
        files.push_back(toPath(file));
    }
    if (!files.empty()) {
        open(files);
    }
}

void ProfilePage::chooseFolder() {
    const QString folder = QFileDialog::getExistingDirectory(
        window(), tr("Open a folder of profiler traces"), m_parts->folder());
    if (!folder.isEmpty()) {
        open({toPath(folder)});
    }
}

bool ProfilePage::isLoading() const {
    return m_parts->session.isBusy();
}

const Profile* ProfilePage::profile() const {
    const ProfileFindings* findings = m_parts->session.findings();
    return findings != nullptr ? &findings->loaded->profile : nullptr;
}

PageEntry profilePage() {
    return {.stage = WorkStage::Analyse,
            .title = QObject::tr("Profile"),
            .purpose =
                QObject::tr("Break down PyTorch profiler traces of any job, beside the plan."),
            .shortcut = "Ctrl+9",
            .manual = "analysis.md#pytorch-profiles",
            .need = PageNeed::Nothing,
            .make = [](const PageContext& with) { return new ProfilePage(with.workspace); },
            .role = Page::Profile};
}

} // namespace weft::studio
