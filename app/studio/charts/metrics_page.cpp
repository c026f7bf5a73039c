#include "app/studio/charts/line_chart.h"
#include "app/studio/charts/overlaid_runs.h"
#include "app/studio/charts/overlay_panel.h"
#include "app/studio/look/text.h"
#include "app/studio/run/run_controller.h"
#include "app/studio/widgets/controls.h"
#include "app/studio/window/pages.h"
#include "core/base/units.h"

#include <QAction>
#include <QButtonGroup>
#include <QGridLayout>
#include <QSlider>
#include <QToolButton>

#include <map>

namespace weft::studio {
namespace {

constexpr int kChartColumns = 4;
constexpr std::array<std::int64_t, 13> kSmoothingRadii{0,   1,   2,   5,    10,   25,  50,
                                                       100, 250, 500, 1000, 2500, 5000};

struct MetricCard {
    MetricChart chart;
    QString title;
    QString explanation;
    int columns = 1;
};

std::vector<MetricCard> metricCards() {
    return {
        {MetricChart::Loss, QObject::tr("Loss"),
         QObject::tr("Each step's mean loss, and any validation loss. A red mark at the top is a "
                     "loss that was not finite."),
         2},
        {MetricChart::GradientNorm, QObject::tr("Gradient norm"),
         QObject::tr("Over all parameters. A red mark at the top is a step that overflowed.")},
        {MetricChart::LearningRate, QObject::tr("Learning rate"),
         QObject::tr("The rate that each step's update used.")},
        {MetricChart::Throughput, QObject::tr("Throughput"),
         QObject::tr("The tokens of a step over its wall time.")},
        {MetricChart::Mfu, QObject::tr("MFU"),
         QObject::tr("The model's FLOPs in a step, over its wall time and the peak rate of the "
                     "plan's devices. Recomputation does not count.")},
        {MetricChart::Memory, QObject::tr("Memory"),
         QObject::tr("The fullest rank's resident size, or the driver's count on the fullest GPU. "
                     "The dashed level is the planned arena.")},
        {MetricChart::LossScale, QObject::tr("Loss scale"),
         QObject::tr("fp16 multiplies the loss by this, and lowers it after an overflow.")},
    };
}

std::vector<MetricCard> preferenceCards() {
    return {
        {MetricChart::Reward, QObject::tr("Reward"),
         QObject::tr("The mean reward of a step's responses. Over pairs, that of the chosen "
                     "answers, and paler that of the rejected.")},
        {MetricChart::Margin, QObject::tr("Margin"),
         QObject::tr("By how much a chosen answer's reward exceeds the rejected one's.")},
        {MetricChart::Accuracy, QObject::tr("Accuracy"),
         QObject::tr("The share of a step's pairs whose chosen answer has the higher reward.")},
        {MetricChart::Divergence, QObject::tr("KL from the reference"),
         QObject::tr(
             "How far the policy has moved from the starting model, on its own responses.")},
    };
}

/// In a frame, so that it looks like a button while it is up.
QToolButton* addTextToggle(QBoxLayout* row, const QString& text) {
    auto* button = new QToolButton;
    button->setText(text);
    button->setCheckable(true);
    button->setFont(fontOf(TextStyle::Small));
    setLook(button, Look::Segment);
    auto* frame = new QFrame;
    setLook(frame, Look::Segment);
    makeRow(frame, {}, 0)->addWidget(button);
    row->addWidget(frame, 0, Qt::AlignVCenter);
    return button;
}

class MetricsPage : public QWidget {
public:
    explicit MetricsPage(const RunController& run)
        : m_runs(new OverlaidRuns(run)),
          m_link(new ChartLink(this)),
          m_source(makeLabel({}, TextStyle::SmallStrong, Look::MeasuredTag)) {
        m_runs->setParent(this);
        QBoxLayout* page = makePage(this);
        page->addWidget(makeToolbar());
        page->addWidget(makeSplit(makeGrid(), 75, makeOverlayPanel(*m_runs), 25), 1);
        connect(m_runs, &OverlaidRuns::changed, this, &MetricsPage::refresh);
        connect(&run, &RunController::attached, m_link, &ChartLink::reset);
    }

private:
    QWidget* makeToolbar() {
        auto* bar = new QFrame;
        setLook(bar, Look::Card);
        QBoxLayout* row = makeRow(bar, {11, 4, 11, 4}, 8);
        row->addWidget(m_source, 0, Qt::AlignVCenter);
        addAxisControls(row);
        row->addSpacing(16);
        addSmoothing(row);
        auto* hint = new ElidedLabel(TextStyle::Small, Look::Muted);
        hint->setText(tr("Wheel zooms · drag pans · double click shows all · right click exports"));
        hint->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
        row->addWidget(hint, 1);
        return bar;
    }

    void addAxisControls(QBoxLayout* row) {
        auto* frame = new QFrame;
        setLook(frame, Look::Segment);
        m_progress = addChoices(makeRow(frame, {1, 1, 1, 1}, 0),
                                {tr("Step"), tr("Tokens"), tr("Time")}, Look::Segment);
        describeControl(m_progress->button(0), tr("By step"), tr("Plot against the step."));
        describeControl(m_progress->button(1), tr("By tokens"),
                        tr("Plot against the tokens trained on, to compare batch sizes."));
        describeControl(m_progress->button(2), tr("By time"),
                        tr("Plot against the time since the ranks met, to compare layouts."));
        m_progress->button(0)->setChecked(true);
        connect(m_progress, &QButtonGroup::idToggled, this, [this] {
            m_link->reset();
            refresh();
        });

        row->addSpacing(8);
        row->addWidget(makeLabel(tr("By"), TextStyle::Body, Look::Muted));
        row->addWidget(frame);

        QToolButton* logarithmic = addTextToggle(row, tr("log x"));
        describeControl(logarithmic, tr("Logarithmic x axis"),
                        tr("Spread out the early steps. X on a chart does the same."));
        connect(logarithmic, &QToolButton::clicked, m_link, &ChartLink::setLogarithmic);
        connect(m_link, &ChartLink::changed, logarithmic,
                [this, logarithmic] { logarithmic->setChecked(m_link->view().isLogarithmic); });
    }

    void addSmoothing(QBoxLayout* row) {
        auto* slider = new QSlider(Qt::Horizontal);
        slider->setRange(0, static_cast<int>(kSmoothingRadii.size()) - 1);
        slider->setPageStep(3);
        slider->setFixedWidth(140);
        describeControl(slider, tr("Smoothing"),
                        tr("Draws the mean of the steps around each step, over a faint copy of "
                           "the measurements. It is centred, so it does not lag."));
        QLabel* window = makeLabel(tr("off"), TextStyle::Small, Look::Muted);
        connect(slider, &QSlider::valueChanged, this, [this, window](int position) {
            const std::int64_t radius = kSmoothingRadii[position];
            m_link->setSmoothingRadius(radius);
            window->setText(radius > 0 ? tr("mean of %1").arg(toQt(counted(2 * radius + 1, "step")))
                                       : tr("off"));
        });
        row->addWidget(makeLabel(tr("Smoothing"), TextStyle::Body, Look::Muted));
        row->addWidget(slider);
        row->addWidget(window);
    }

    QWidget* makeGrid() {
        auto* charts = new QWidget;
        auto* grid = new QGridLayout(charts);
        grid->setContentsMargins({});
        grid->setSpacing(kPageGap);
        int cell = 0;
        for (const MetricCard& card : metricCards()) {
            grid->addWidget(makeCard(card), cell / kChartColumns, cell % kChartColumns, 1,
                            card.columns);
            grid->setColumnStretch(cell % kChartColumns, 1);
            cell += card.columns;
        }
        m_preferenceRow = new QWidget;
        QBoxLayout* row = makeRow(m_preferenceRow, {}, kPageGap);
        for (const MetricCard& card : preferenceCards()) {
            row->addWidget(m_preferenceCards[card.chart] = makeCard(card), 1);
        }
        grid->addWidget(m_preferenceRow, cell / kChartColumns, 0, 1, kChartColumns);
        m_preferenceRow->hide();
        return charts;
    }

    QWidget* makeCard(const MetricCard& description) {
        auto* chart = new LineChart(description.title, m_link);
        auto* card = new Card(description.title, chart);
        card->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
        card->header()->itemAt(0)->widget()->setToolTip(plainToolTip(description.explanation));

        const bool namesRuns = description.columns > 1;
        auto* key = new Legend([this, chart, namesRuns] { return keyOf(*chart, namesRuns); });
        connect(m_runs, &OverlaidRuns::changed, key, qOverload<>(&QWidget::update));
        card->header()->addWidget(key, 1);

        QToolButton* logarithmic = addTextToggle(card->header(), tr("log"));
        describeControl(logarithmic, tr("Logarithmic %1").arg(description.title),
                        tr("A logarithmic y axis. Y on the chart does the same."));
        connect(logarithmic, &QToolButton::toggled, chart->logarithmicY(), &QAction::setChecked);
        connect(chart->logarithmicY(), &QAction::toggled, logarithmic, &QToolButton::setChecked);
        m_charts.emplace_back(description.chart, chart);
        return card;
    }

    std::vector<LegendEntry> keyOf(const LineChart& chart, bool namesRuns) const {
        constexpr std::size_t kMostNamedRuns = 2;
        const std::vector<OverlaidRun> runs = m_runs->all();
        std::vector<LegendEntry> entries;
        for (const OverlaidRun& run : runs) {
            if (runs.size() > 1) {
                const bool isNamed = namesRuns && runs.size() <= kMostNamedRuns;
                entries.push_back(
                    {run.letter() + (isNamed ? ' ' + pathText(run.folder.path.filename()) : ""),
                     seriesColor(run.charted.colorIndex)});
            }
        }
        std::ranges::copy(lineKeyOf(chart.data()), std::back_inserter(entries));
        return entries;
    }

    void showEvent(QShowEvent*) override { refresh(); }

    void refresh() {
        if (!isVisible()) {
            return;
        }
        std::vector<ChartedRun> runs;
        for (const OverlaidRun& run : m_runs->all()) {
            if (run.isRead()) {
                runs.push_back(run.charted);
            }
        }
        m_source->setText(sourceOfRuns(runs).toUpper());
        m_source->setVisible(!runs.empty());
        const auto by = static_cast<Progress>(m_progress->checkedId());
        bool hasPreferences = false;
        for (const auto& [metric, chart] : m_charts) {
            chart->setData(runs.empty() ? ChartData{.placeholder = tr("Add a run below.")}
                                        : metricChartOf(metric, runs, by));
            if (const auto card = m_preferenceCards.find(metric); card != m_preferenceCards.end()) {
                card->second->setHidden(chart->data().curves.empty());
                hasPreferences = hasPreferences || !chart->data().curves.empty();
            }
        }
        m_preferenceRow->setVisible(hasPreferences);
    }

    OverlaidRuns* m_runs;
    ChartLink* m_link;
    QLabel* m_source;
    QButtonGroup* m_progress = nullptr;
    std::vector<std::pair<MetricChart, LineChart*>> m_charts;
    QWidget* m_preferenceRow = nullptr;
    std::map<MetricChart, QWidget*> m_preferenceCards;
};

} // namespace

PageEntry metricsPage() {
    return {.stage = WorkStage::Analyse,
            .title = QObject::tr("Metrics"),
            .purpose = QObject::tr(
                "Overlay several runs' loss, throughput and memory, and compare their plans."),
            .shortcut = "Ctrl+7",
            .manual = "studio.md#metrics",
            .need = PageNeed::Nothing,
            .make = [](const PageContext& with) { return new MetricsPage(with.run); }};
}

} // namespace weft::studio
