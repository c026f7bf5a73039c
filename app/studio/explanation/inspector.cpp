#include "app/studio/explanation/inspector.h"

#include "app/studio/document/analysis.h"
#include "app/studio/explanation/insight.h"
#include "app/studio/look/provenance.h"
#include "app/studio/look/text.h"
#include "app/studio/run/run_controller.h"
#include "app/studio/timeline/timeline_view.h"
#include "app/studio/widgets/controls.h"
#include "app/studio/work/background_task.h"

#include <QBoxLayout>
#include <QButtonGroup>
#include <QToolButton>

namespace weft::studio {
namespace {

constexpr int kInspectorWidth = 372;

/// Gives steps of which nothing is traced yet.
using StepsSource = std::function<InspectedSteps()>;

class Inspector : public QFrame {
public:
    Inspector(TimelineView& timeline, StepsSource source)
        : m_timeline(timeline), m_source(std::move(source)) {
        setObjectName("inspector");
        setLook(this, Look::Card);
        setFixedWidth(kInspectorWidth);
        // It takes the timeline's height, and never asks for more.
        setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Ignored);
        layOut();
        hide();
        connect(&timeline, &TimelineView::picked, this, &Inspector::inspect);
        connect(&timeline, &TimelineView::pickCleared, this, &Inspector::dismiss);
        connect(&timeline, &TimelineView::sectionsChanged, this, [this] {
            if (m_source().study != m_steps.study) {
                dismiss();
                m_steps = {};
            }
        });
        connect(m_views, &QButtonGroup::idClicked, this, &Inspector::showTable);
        connect(m_table->selectionModel(), &QItemSelectionModel::selectionChanged, this,
                &Inspector::revealRow);
    }

private:
    void layOut() {
        QToolButton* closer = makeIconButton(Glyph::Close, tr("Close the inspector"));
        connect(closer, &QToolButton::clicked, this, &Inspector::dismiss);
        QBoxLayout* header = makeRow(nullptr, {11, 4, 6, 2}, 8);
        header->addWidget(m_title);
        header->addWidget(m_tag, 0, Qt::AlignVCenter);
        header->addStretch();
        header->addWidget(closer);

        m_summary->setObjectName("inspector.summary");
        m_summary->setContentsMargins(11, 0, 11, 4);
        m_summary->setTextInteractionFlags(Qt::TextSelectableByMouse);
        QBoxLayout* choices = makeRow(m_viewBar, {7, 0, 7, 0}, 2);
        m_views = addChoices(choices, {tr("Tensors"), tr("Microbatches")}, Look::Segment);
        choices->addStretch();
        m_views->button(0)->setToolTip(tr("Each live tensor, with its copies over layers and "
                                          "microbatches"));
        m_views->button(1)->setToolTip(tr("What each microbatch holds, and when it lets go"));
        m_views->button(0)->setChecked(true);
        m_table->setSelectionMode(QAbstractItemView::SingleSelection);
        describeControl(m_table, tr("Details of the pick"),
                        tr("Select a step of a wait, or a microbatch, to see it on the timeline"));

        QBoxLayout* column = makeColumn(this, {1, 0, 1, 5}, 0);
        column->addLayout(header);
        column->addWidget(m_summary);
        column->addWidget(m_viewBar);
        column->addWidget(m_table, 1);
    }

    void inspect(const TimelinePick& pick) {
        if (InspectedSteps fresh = m_source(); fresh.study != m_steps.study) {
            m_steps = std::move(fresh);
        }
        m_pick = pick;
        present({tr("Tracing the step…")});
        show();
        m_task.start(
            [this, pick, known = m_steps](const BackgroundTask::Line& line) {
                InspectedSteps steps = known;
                steps.trace(pick);
                line.post([this, steps, insight = insightInto(pick, steps)] {
                    m_steps = steps;
                    present(insight);
                });
            },
            [this](const QString& failure) {
                if (!failure.isEmpty()) {
                    present({failure});
                }
            });
    }

    void present(Insight insight) {
        if (!insight.highlights.empty() || !m_insight.highlights.empty()) {
            m_timeline.highlight(insight.highlights);
        }
        m_insight = std::move(insight);
        const std::array titles{tr("Span"), tr("Bubble"), tr("Live memory")};
        m_title->setText(titles[static_cast<std::size_t>(m_pick.kind)]);
        const bool isSimulated = m_pick.span.provenance == Provenance::Simulated;
        m_tag->setText(isSimulated ? tr("SIMULATED") : measuredOn(m_steps.venue).toUpper());
        setLook(m_tag, isSimulated ? Look::SimulatedTag : Look::MeasuredTag);
        m_summary->setText(m_insight.summary);
        m_viewBar->setVisible(!m_insight.microbatches.rows.empty());
        showTable();
    }

    const InsightTable& shownTable() const {
        const bool showsMicrobatches = !m_viewBar->isHidden() && m_views->checkedId() == 1;
        return showsMicrobatches ? m_insight.microbatches : m_insight.table;
    }

    void showTable() {
        m_table->clearSelection();
        m_table->setTable(shownTable().columns, shownTable().rows);
    }

    void revealRow() {
        const auto& targets = shownTable().targets;
        for (const int row : m_table->selectedRows()) {
            if (row < std::ssize(targets) && targets[row]) {
                m_timeline.reveal(*targets[row]);
            }
        }
    }

    void dismiss() {
        m_task.cancel();
        present({});
        hide();
    }

    TimelineView& m_timeline;
    StepsSource m_source;
    InspectedSteps m_steps;
    TimelinePick m_pick;
    Insight m_insight;
    BackgroundTask m_task;

    QLabel* m_title = makeLabel({}, TextStyle::Strong);
    QLabel* m_tag = makeLabel({}, TextStyle::SmallStrong, Look::SimulatedTag);
    QLabel* m_summary = makeParagraph({}, TextStyle::Small);
    QWidget* m_viewBar = new QWidget;
    QButtonGroup* m_views = nullptr;
    CellTable* m_table = new CellTable("inspector.table", false);
};

} // namespace

QWidget* makeInspector(TimelineView& timeline, StudySource study) {
    return new Inspector(timeline, [study = std::move(study)] { return InspectedSteps{study()}; });
}

QWidget* makeInspector(TimelineView& timeline, const RunController& run) {
    return new Inspector(timeline, [&run] {
        return InspectedSteps{.study = run.analysis() != nullptr ? run.analysis()->study : nullptr,
                              .folder = run.folder(),
                              .venue = run.snapshot().venue()};
    });
}

} // namespace weft::studio
