#include "app/studio/cluster/calibration_summary.h"
#include "app/studio/cluster/collective_plots.h"
#include "app/studio/cluster/measure_panel.h"
#include "app/studio/cluster/measurer.h"
#include "app/studio/document/analysis.h"
#include "app/studio/document/workspace.h"
#include "app/studio/look/provenance.h"
#include "app/studio/look/text.h"
#include "app/studio/widgets/controls.h"
#include "app/studio/widgets/figure_strip.h"
#include "app/studio/widgets/menu_box.h"
#include "app/studio/window/pages.h"
#include "core/base/units.h"
#include "runtime/launch/bench_run.h"

#include <QAbstractButton>
#include <QBoxLayout>
#include <QButtonGroup>

namespace weft::studio {
namespace {

std::vector<Figure> overlapFigures(const BenchReport* report) {
    Figure copies{.caption = QObject::tr("Copies alone"),
                  .explanation = QObject::tr("Each rank copies a buffer to the next, on the stream "
                                             "of its collectives.")};
    Figure matmuls{.caption = QObject::tr("Matmuls alone"),
                   .explanation = QObject::tr("On the compute stream, and about as long as the "
                                              "copies.")};
    Figure together{.caption = QObject::tr("On two streams"),
                    .explanation = QObject::tr("The same copies and matmuls, side by side.")};
    Figure hidden{.caption = QObject::tr("Overlap"),
                  .explanation = QObject::tr("The time that two streams save, as a share of the "
                                             "shorter of the two.")};
    if (report != nullptr) {
        const OverlapResult& overlap = *report->result.overlap;
        copies.value = toQt(formatSeconds(overlap.copySeconds));
        copies.note = QObject::tr("of %1 each").arg(toQt(formatBytes(overlap.copyBytes)));
        matmuls.value = toQt(formatSeconds(overlap.matmulSeconds));
        matmuls.note = QObject::tr("of %1 × %1 × %1").arg(overlap.matmulSide);
        together.value = toQt(formatSeconds(overlap.togetherSeconds));
        together.note = QObject::tr("%1 in turn")
                            .arg(toQt(formatSeconds(overlap.copySeconds + overlap.matmulSeconds)));
        hidden.value = toQt(formatPercent(overlap.hiddenShare()));
        hidden.note = QObject::tr("of the shorter is hidden");
    }
    return {copies, matmuls, together, hidden};
}

/// A group of ranks that can be plotted.
struct PlottedGroup {
    QString label;
    LinkSet links;
    std::optional<Cluster> cluster;
};

QString groupLabel(const QString& source, const LinkSet& links) {
    return QObject::tr("%1: %2 on %3")
        .arg(source, toQt(counted(links.ranks, "rank")), toQt(counted(links.nodes, "node")));
}

/// One for each size of group, whatever files or runs its curves came from. With none, a node as
/// the catalogue has it.
std::vector<PlottedGroup> groupsOfPlan(const Job& job) {
    std::vector<PlottedGroup> groups;
    const Calibration* calibration = job.cluster.device.calibration.measurements.get();
    for (const LinkSet& links :
         calibration != nullptr ? calibration->links : std::vector<LinkSet>()) {
        const QString label = groupLabel(QObject::tr("Plan"), links);
        const auto known = std::ranges::find(groups, label, &PlottedGroup::label);
        if (known == groups.end()) {
            groups.push_back({label, links, job.cluster});
        } else {
            known->links.curves.insert(links.curves.begin(), links.curves.end());
        }
    }
    if (groups.empty()) {
        const LinkSet node{.ranks = std::max(2, job.cluster.devicesPerNode)};
        groups.push_back({groupLabel(QObject::tr("Catalogue"), node), node, job.cluster});
    }
    return groups;
}

class ClusterPage : public QWidget {
public:
    explicit ClusterPage(Workspace& workspace)
        : m_predictor(workspace.predictor), m_measurer(new Measurer(workspace, this)) {
        auto* sidebar = new QWidget;
        sidebar->setFixedWidth(kSidebarWidth);
        QBoxLayout* left = makeColumn(sidebar, {}, kPageGap);
        left->addWidget(makeMeasurePanel(*m_measurer, workspace.document));
        left->addWidget(makeCalibrationSummary(workspace), 1);

        QWidget* banner = makeOutcomeBanner(*m_measurer);
        banner->setObjectName("cluster.outcome");
        QBoxLayout* right = makeColumn(nullptr, {}, kPageGap);
        right->addWidget(banner);
        right->addWidget(makePlotsCard(), 1);
        right->addWidget(m_overlap);

        QBoxLayout* columns = makeRow(nullptr, {}, kPageGap);
        columns->addWidget(sidebar);
        columns->addLayout(right, 1);
        makePage(this)->addLayout(columns, 1);

        connect(&m_predictor, &Predictor::changed, this, &ClusterPage::listGroups);
        connect(m_measurer, &Measurer::benchmarked, this, [this] {
            m_groups.clear();
            listGroups();
            showOverlap();
        });
        showOverlap();
    }

private:
    QWidget* makePlotsCard() {
        m_plots->setObjectName("cluster.plots");
        m_groupChoice->setFixedWidth(240);
        auto* card = new Card(tr("Collectives"), m_plots);
        card->header()->addWidget(m_groupChoice);
        card->header()->addWidget(m_legend, 1);
        QBoxLayout* segments = makeRow(nullptr, {}, 2);
        QButtonGroup* quantities =
            addChoices(segments, {tr("Bus bandwidth"), tr("Time")}, Look::Segment);
        describeChoices(quantities,
                        {tr("What each link carries in a second, as nccl-tests reports it."),
                         tr("How long one collective takes, by its size.")});
        describeControl(m_groupChoice, tr("Group"),
                        tr("The ranks among which the collectives run."));
        for (QAbstractButton* button : quantities->buttons()) {
            button->setFixedHeight(26);
        }
        quantities->button(0)->setChecked(true);
        card->header()->addLayout(segments);
        connect(quantities, &QButtonGroup::idClicked, this,
                [this](int id) { m_plots->setQuantity(static_cast<PlottedQuantity>(id)); });
        connect(m_groupChoice, &QComboBox::activated, this, &ClusterPage::showGroup);
        return card;
    }

    /// Turns to a group whose measurements are new, and otherwise stays with the one that shows.
    void listGroups() {
        if (!isVisible()) {
            return;
        }
        std::vector<PlottedGroup> groups;
        if (const BenchReport* report = m_measurer->benchReport()) {
            const LinkSet links = report->result.asLinks(report->ranks);
            groups.push_back({groupLabel(tr("Benchmark"), links), links, report->cluster});
        }
        if (const Analysis* analysis = m_predictor.latest(); analysis && analysis->isSound()) {
            std::ranges::move(groupsOfPlan(analysis->job()), std::back_inserter(groups));
        }
        const auto fresh = std::ranges::find_if(groups, [this](const PlottedGroup& group) {
            return !group.links.curves.empty() &&
                   std::ranges::count(m_groups, group.links, &PlottedGroup::links) == 0;
        });
        const QString chosen = fresh != groups.end() ? fresh->label : m_groupChoice->currentText();
        m_groups = std::move(groups);
        m_groupChoice->clear();
        for (const PlottedGroup& group : m_groups) {
            m_groupChoice->addItem(group.label);
        }
        m_groupChoice->setCurrentIndex(std::max(0, m_groupChoice->findText(chosen)));
        m_groupChoice->setVisible(!m_groups.empty());
        showGroup();
    }

    void showGroup() {
        if (m_groups.empty()) {
            m_plots->setGroup({}, tr("Mend the plan to see its links, or run the benchmark"));
        } else {
            const PlottedGroup& group = m_groups[m_groupChoice->currentIndex()];
            m_plots->setGroup(
                curvesOfGroup(group.links, group.cluster ? &*group.cluster : nullptr));
        }
        m_legend->update();
    }

    void showOverlap() {
        const BenchReport* report = m_measurer->benchReport();
        if (report == nullptr) {
            m_overlap->setSource(tr("NOT MEASURED"), Look::SimulatedTag, tr("Run the benchmark"));
        } else {
            m_overlap->setSource(measuredOn(report->venue).toUpper(), Look::MeasuredTag,
                                 toQt(counted(report->ranks, "rank")));
        }
        m_overlap->setFigures(overlapFigures(report));
    }

    void showEvent(QShowEvent*) override { listGroups(); }

    const Predictor& m_predictor;
    Measurer* m_measurer;
    std::vector<PlottedGroup> m_groups;
    MenuBox* m_groupChoice = new MenuBox("cluster.group");
    CollectivePlots* m_plots = new CollectivePlots;
    Legend* m_legend = new Legend([this] { return m_plots->legend(); });
    FigureStrip* m_overlap = new FigureStrip;
};

} // namespace

PageEntry clusterPage() {
    return {.stage = WorkStage::Design,
            .title = QObject::tr("Cluster"),
            .purpose =
                QObject::tr("See what collectives cost on the plan's links, and measure your own."),
            .shortcut = "Ctrl+K",
            .manual = "calibration.md",
            .need = PageNeed::Plan,
            .make = [](const PageContext& with) { return new ClusterPage(with.workspace); }};
}

} // namespace weft::studio
