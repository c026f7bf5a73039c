#include "app/studio/charts/metric_charts.h"

#include "app/studio/document/analysis.h"
#include "app/studio/look/text.h"
#include "app/studio/look/theme.h"
#include "app/studio/run/run_snapshot.h"

#include <QObject>

namespace weft::studio {
namespace {

constexpr int kValidationColor = 1;

class MetricChartBuilder {
public:
    MetricChartBuilder(ChartData& data, const ChartedRun& run, Progress by)
        : m_data(data), m_run(run), m_metrics(run.snapshot->metrics), m_by(by) {}

    void add(MetricChart chart) {
        switch (chart) {
        case MetricChart::Loss:
            addLoss();
            break;
        case MetricChart::GradientNorm:
            addNoisy(Metric::GradientNorm, QObject::tr("norm")).marksGaps = true;
            break;
        case MetricChart::LearningRate:
            addCurve(Metric::LearningRate, QObject::tr("rate"));
            break;
        case MetricChart::LossScale:
            addCurve(Metric::LossScale, QObject::tr("scale"));
            break;
        case MetricChart::Throughput:
            addNoisy(Metric::TokensPerSecond, QObject::tr("measured"));
            addPrediction(QObject::tr("simulated"), &Prediction::tokensPerSecond);
            break;
        case MetricChart::Mfu:
            addMfu();
            break;
        case MetricChart::Memory:
            addCurve(Metric::Memory, m_run.snapshot->isOnGpus() ? QObject::tr("by the driver")
                                                                : QObject::tr("resident"));
            addPrediction(QObject::tr("planned"), &Prediction::peakBytes);
            break;
        case MetricChart::Reward:
            addRewards();
            break;
        case MetricChart::Margin:
            addIfRecorded(Metric::Margin, QObject::tr("margin"));
            break;
        case MetricChart::Accuracy:
            addIfRecorded(Metric::Accuracy, QObject::tr("accuracy"));
            break;
        case MetricChart::Divergence:
            addIfRecorded(Metric::Divergence, QObject::tr("KL"));
            break;
        }
    }

private:
    QString named(const QString& name) const {
        return m_run.label.isEmpty() ? name : m_run.label + ' ' + name;
    }

    Curve& addCurve(Metric metric, const QString& name) {
        m_data.curves.push_back({named(name), m_metrics.positions(metric, m_by),
                                 m_metrics.values(metric), seriesColor(m_run.colorIndex)});
        return m_data.curves.back();
    }

    Curve& addNoisy(Metric metric, const QString& name) {
        Curve& curve = addCurve(metric, name);
        curve.smoothing =
            metric == Metric::TokensPerSecond ? Smoothing::HarmonicMean : Smoothing::Mean;
        return curve;
    }

    template <class Number>
    void addPrediction(const QString& name, Number Prediction::* figure) {
        if (m_run.analysis->isSound()) {
            m_data.guides.push_back({named(name),
                                     static_cast<double>(m_run.analysis->prediction().*figure),
                                     GuideKind::Simulated, seriesColor(m_run.colorIndex)});
        }
    }

    void addLoss() {
        addNoisy(Metric::Loss, QObject::tr("loss")).marksGaps = true;
        if (!m_metrics.values(Metric::ValidationLoss).isEmpty()) {
            Curve& validation = addCurve(Metric::ValidationLoss, QObject::tr("validation"));
            validation.shape = CurveShape::Beads;
            validation.color =
                m_run.label.isEmpty() ? seriesColor(kValidationColor) : validation.color;
        }
        const std::optional<RunResumed>& resumed = m_run.snapshot->resumed;
        const std::int64_t inherited = m_metrics.positions(Metric::Loss, Progress::Step)
                                           .countUpTo(resumed ? resumed->step : 0);
        if (inherited > 0) {
            m_data.guides.push_back({QObject::tr("resumed"),
                                     m_metrics.positions(Metric::Loss, m_by)[inherited - 1],
                                     GuideKind::Event, seriesColor(m_run.colorIndex)});
        }
    }

    bool addIfRecorded(Metric metric, const QString& name) {
        if (m_metrics.values(metric).isEmpty()) {
            return false;
        }
        addNoisy(metric, name);
        return true;
    }

    void addRewards() {
        if (addIfRecorded(Metric::RejectedReward, QObject::tr("rejected"))) {
            m_data.curves.back().color = tint(m_data.curves.back().color, 0.5);
            addNoisy(Metric::Reward, QObject::tr("chosen"));
        } else {
            addIfRecorded(Metric::Reward, QObject::tr("reward"));
        }
    }

    /// A token takes the same FLOPs in the run as in the prediction.
    void addMfu() {
        if (m_run.analysis->isSound()) {
            const Prediction& prediction = m_run.analysis->prediction();
            addNoisy(Metric::TokensPerSecond, QObject::tr("measured")).factor =
                prediction.mfu / prediction.tokensPerSecond;
            addPrediction(QObject::tr("simulated"), &Prediction::mfu);
        }
    }

    ChartData& m_data;
    const ChartedRun& m_run;
    const RunMetrics& m_metrics;
    Progress m_by;
};

/// What to call a quantity, for runs of language models, of regressions, or of both.
QString wordFor(std::span<const ChartedRun> runs, const QString& language,
                const QString& regression) {
    const auto regressions = std::ranges::count_if(
        runs, [](const ChartedRun& run) { return isRegression(*run.analysis); });
    if (regressions == 0) {
        return language;
    }
    return regressions == std::ssize(runs) ? regression
                                           : QObject::tr("%1, or %2").arg(language, regression);
}

AxisUnit progressUnitOf(std::span<const ChartedRun> runs, Progress by) {
    if (by != Progress::Time) {
        return {by == Progress::Step ? QObject::tr("step")
                                     : wordFor(runs, QObject::tr("tokens"), QObject::tr("rows"))};
    }
    Digest seconds;
    for (const ChartedRun& run : runs) {
        seconds.add(run.snapshot->metrics.positions(Metric::Loss, by).digest());
    }
    return unitForSeconds(std::max(seconds.highest, -seconds.lowest));
}

QString lossUnitOf(std::span<const ChartedRun> runs) {
    const auto countWith = [runs](Metric metric) {
        return std::ranges::count_if(runs, [metric](const ChartedRun& run) {
            return !run.snapshot->metrics.values(metric).isEmpty();
        });
    };
    if (countWith(Metric::Reward) == 0) {
        return wordFor(runs, QObject::tr("nats per token"), QObject::tr("mean squared error"));
    }
    return countWith(Metric::Margin) == std::ssize(runs) ? QObject::tr("nats per pair")
                                                         : QObject::tr("the objective's own unit");
}

bool hasModelLabels(const ChartedRun& run) {
    return run.snapshot->lastStep && run.snapshot->lastStep->preference.isModelLabelled;
}

AxisUnit metricUnitOf(MetricChart chart, std::span<const ChartedRun> runs, const ChartData& data) {
    switch (chart) {
    case MetricChart::Loss:
        return {lossUnitOf(runs)};
    case MetricChart::Reward:
        return {std::ranges::any_of(runs, hasModelLabels) ? QObject::tr("mean, model-labelled")
                                                          : QObject::tr("mean score")};
    case MetricChart::Margin:
        return {QObject::tr("chosen less rejected")};
    case MetricChart::Accuracy:
        return {QObject::tr("% of pairs"), 0.01};
    case MetricChart::Divergence:
        return {QObject::tr("nats per token")};
    case MetricChart::GradientNorm:
        return {QObject::tr("L2 norm, before clipping")};
    case MetricChart::LearningRate:
        return {QObject::tr("rate")};
    case MetricChart::LossScale:
        return {QObject::tr("factor (1 unless fp16)")};
    case MetricChart::Throughput:
        return {wordFor(runs, QObject::tr("tokens per second"), QObject::tr("rows per second"))};
    case MetricChart::Mfu:
        return {QObject::tr("% of peak FLOP/s"), 0.01};
    case MetricChart::Memory:
        break;
    }
    Digest bytes;
    for (const Curve& curve : data.curves) {
        bytes.add(curve.y.digest());
    }
    return unitForBytes(bytes.highest);
}

} // namespace

QString sourceOfRuns(std::span<const ChartedRun> runs) {
    QStringList processors;
    for (const ChartedRun& run : runs) {
        processors << toQt(processorOf(run.snapshot->venue()));
    }
    processors.removeDuplicates();
    return QObject::tr("measured on %1").arg(processors.join(QObject::tr(" and ")));
}

ChartData metricChartOf(MetricChart chart, std::span<const ChartedRun> runs, Progress by) {
    ChartData data{.xUnit = progressUnitOf(runs, by),
                   .hasWholeX = by != Progress::Time,
                   .startsAtZero = chart != MetricChart::Loss &&
                                   chart != MetricChart::GradientNorm &&
                                   chart != MetricChart::Reward && chart != MetricChart::Margin,
                   .placeholder = QObject::tr("Fills in as steps end.")};
    for (const ChartedRun& run : runs) {
        MetricChartBuilder(data, run, by).add(chart);
    }
    if (chart == MetricChart::Mfu && data.curves.empty()) {
        data.placeholder = QObject::tr("Needs a plan that can be simulated: see Problems.");
    }
    data.source = sourceOfRuns(runs);
    data.yUnit = metricUnitOf(chart, runs, data);
    return data;
}

std::vector<LegendEntry> lineKeyOf(const ChartData& data) {
    const auto hasGuide = [&](GuideKind kind) {
        return std::ranges::count(data.guides, kind, &Guide::kind) > 0;
    };
    std::vector<LegendEntry> entries;
    const auto beads = std::ranges::find(data.curves, CurveShape::Beads, &Curve::shape);
    if (beads != data.curves.end() && beads->name == QObject::tr("validation")) {
        entries.push_back({beads->name, beads->color, Swatch::Line});
    } else if (beads != data.curves.end()) {
        entries.push_back({QObject::tr("○ validation"), Qt::transparent});
    }
    if (hasGuide(GuideKind::Simulated)) {
        entries.push_back({QObject::tr("simulated"), theme().mutedInk, Swatch::DashedLine});
    }
    if (hasGuide(GuideKind::Event)) {
        entries.push_back({QObject::tr("resumed"), theme().mutedInk, Swatch::DottedLine});
    }
    return entries;
}

} // namespace weft::studio
