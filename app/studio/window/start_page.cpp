#include "app/studio/window/start_page.h"

#include "app/studio/document/edits.h"
#include "app/studio/look/text.h"
#include "app/studio/widgets/controls.h"
#include "app/studio/widgets/picture.h"
#include "app/studio/window/opener.h"
#include "app/studio/window/pages.h"
#include "core/cluster/catalogue.h"
#include "core/plan/examples.h"
#include "core/schedule/named.h"
#include "core/schedule/timing.h"

#include <QAction>
#include <QDir>
#include <QGridLayout>
#include <QPushButton>

namespace weft::studio {
namespace {

constexpr int kColumns = 4;
constexpr QSize kCardSize{306, 172};
constexpr qsizetype kMostRecentShown = 5;
constexpr int kWidestRecent = 200;

/// The plan's schedule in miniature, with a backward twice as long as a forward.
class ScheduleSketch : public Picture {
public:
    explicit ScheduleSketch(const Plan& plan) {
        const auto ranks = static_cast<int>(plan.mesh.rows());
        const PipelineSize size{ranks, std::max(ranks + 2, 6)};
        m_table = buildSchedule(plan.pipeline.schedule, size, unitCosts(size), {});
        m_times = timeSchedule(m_table, unitCosts(size)).cells;
        setFixedHeight(40);
    }

private:
    void paint(QPainter& painter) override {
        const double unit = width() / m_times.front().back().end;
        const int rowHeight = std::min(height() / m_table.stages, 22);
        int top = (height() - rowHeight * m_table.stages) / 2;
        for (std::size_t row = 0; row < m_times.size(); ++row, top += rowHeight) {
            for (std::size_t index = 0; index < m_times[row].size(); ++index) {
                const int left = qRound(m_times[row][index].start * unit);
                const int right = qRound(m_times[row][index].end * unit);
                const bool isForward = m_table.rows[row][index].kind == CellKind::Forward;
                drawRounded(painter, QRectF(left, top, right - left - 1, rowHeight - 1), 1.5,
                            colorOf(isForward ? Activity::Forward : Activity::Backward));
            }
        }
    }

    ScheduleTable m_table;
    std::vector<std::vector<Interval>> m_times;
};

QString meshOf(const Plan& plan) {
    QStringList axes;
    for (const Axis axis :
         {Axis::Pipeline, Axis::Data, Axis::Expert, Axis::Context, Axis::Tensor}) {
        if (sizeOf(plan, axis) > 1) {
            axes << QString("%1 %2").arg(toQt(nameOf(axis))).arg(sizeOf(plan, axis));
        }
    }
    const QString mesh = axes.join(" × ").replace(" × ep", ", ep");
    return plan.sharding.zero > 0 ? QObject::tr("%1, ZeRO-%2").arg(mesh).arg(plan.sharding.zero)
                                  : mesh;
}

QPushButton* makeExampleCard(const Example& example) {
    const Plan& plan = example.plan;
    auto* card = new QPushButton;
    card->setObjectName(toQt(example.id));
    describeControl(card, toQt(*plan.name), QObject::tr("Open a copy of this example."));
    card->setFixedSize(kCardSize);
    card->setCursor(Qt::PointingHandCursor);
    setLook(card, Look::Card);

    const bool runsHere = findDevice(plan.cluster.firstDevice())->isHostProcessor;
    QBoxLayout* footer = makeRow(nullptr, {}, 8);
    footer->addWidget(makeLabel(meshOf(plan), TextStyle::SmallStrong, Look::Muted), 1);
    footer->addWidget(makeLabel(runsHere ? QObject::tr("RUNS HERE") : QObject::tr("SIMULATES"),
                                TextStyle::SmallStrong,
                                runsHere ? Look::MeasuredTag : Look::SimulatedTag));

    QBoxLayout* column = makeColumn(card, {16, 14, 16, 12}, 4);
    column->addWidget(new ScheduleSketch(plan));
    column->addSpacing(4);
    column->addWidget(makeLabel(toQt(*plan.name), TextStyle::Strong));
    column->addWidget(makeParagraph(toQt(*plan.description), TextStyle::Small, Look::Muted));
    column->addStretch();
    column->addLayout(footer);
    return card;
}

QLayout* makeHeading(const QList<QAction*>& openActions) {
    QBoxLayout* row = makeRow(nullptr, {}, 8);
    row->addWidget(makeLabel(QObject::tr("Plan it, see it, run it."), TextStyle::Title), 1);
    for (QAction* action : openActions) {
        auto* button = new QPushButton(action->iconText());
        button->setToolTip(action->toolTip());
        QObject::connect(button, &QPushButton::clicked, action, &QAction::trigger);
        row->addWidget(button);
    }
    return row;
}

} // namespace

StartPage::StartPage(Opener& opener) : m_opener(opener), m_recent(makeRow(nullptr, {}, kPageGap)) {
    auto* cards = new QGridLayout;
    cards->setSpacing(14);
    int index = 0;
    for (const Example& example : examples()) {
        QPushButton* card = makeExampleCard(example);
        connect(card, &QPushButton::clicked, this,
                [this, id = example.id] { m_opener.chooseExample(id); });
        cards->addWidget(card, index / kColumns, index % kColumns);
        ++index;
    }

    QBoxLayout* column = makeColumn(nullptr, {}, 6);
    column->addStretch(2);
    column->addLayout(makeHeading({opener.actions().plan, opener.actions().run}));
    column->addWidget(
        makeLabel(tr("Start from an example, or drop a plan, a run's folder, a config.json, a "
                     "launch script or profiler traces anywhere in this window."),
                  TextStyle::Body, Look::Muted));
    column->addSpacing(4);
    column->addLayout(m_recent);
    column->addSpacing(4);
    column->addLayout(cards);
    column->addStretch(3);

    auto* page = new QWidget;
    QBoxLayout* row = makeRow(page, {16, 16, 16, 16}, 0);
    row->addStretch();
    row->addLayout(column);
    row->addStretch();
    setWidget(page);
    setWidgetResizable(true);
    setFrameShape(NoFrame);
    setFocusPolicy(Qt::NoFocus);
    connect(&opener, &Opener::recentChanged, this, &StartPage::listRecent);
    listRecent();
}

void StartPage::listRecent() {
    while (const std::unique_ptr<QLayoutItem> item{m_recent->takeAt(0)}) {
        if (QWidget* shown = item->widget()) {
            shown->hide();
            shown->deleteLater();
        }
    }
    const QStringList paths = m_opener.recentPaths().mid(0, kMostRecentShown);
    if (!paths.isEmpty()) {
        m_recent->addWidget(makeLabel(tr("RECENT"), TextStyle::SmallStrong, Look::Muted));
    }
    for (const QString& path : paths) {
        const QString name = QDir(path).dirName();
        auto* button = new QPushButton(
            fontMetrics().elidedText(name, Qt::ElideMiddle, kWidestRecent).replace('&', "&&"));
        describeControl(button, name, path);
        connect(button, &QPushButton::clicked, this,
                [this, path] { m_opener.open({toPath(path)}, ForeignFiles::Refused); });
        m_recent->addWidget(button);
    }
    m_recent->addStretch();
}

PageEntry startPage() {
    return {.stage = WorkStage::None,
            .title = QObject::tr("Start"),
            .purpose = QObject::tr("Examples, and what you had open."),
            .shortcut = "Ctrl+N",
            .manual = "studio.md",
            .need = PageNeed::Nothing,
            .make = [](const PageContext& with) { return new StartPage(with.opener); },
            .role = Page::Start};
}

} // namespace weft::studio
