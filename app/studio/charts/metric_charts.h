#pragma once

#include "app/studio/charts/chart_data.h"
#include "app/studio/charts/run_metrics.h"
#include "app/studio/look/painting.h"

#include <span>

namespace weft::studio {

struct Analysis;
struct RunSnapshot;

/// One of the runs on a chart.
struct ChartedRun {
    QString label; ///< Goes before its curves' names. Empty for a run on its own.
    int colorIndex = 0;
    const RunSnapshot* snapshot = nullptr;
    const Analysis* analysis = nullptr; ///< Of its plan as it ran.
};

enum class MetricChart : std::uint8_t {
    Loss,
    GradientNorm,
    LearningRate,
    Throughput,
    Mfu,
    Memory,
    LossScale,
    // These have curves only in preference training.
    Reward,
    Margin,
    Accuracy,
    Divergence,
};

/// "measured on CPU and GPU".
QString sourceOfRuns(std::span<const ChartedRun> runs);

/// The measured curves, and as dashed levels whatever the simulator predicts of them.
ChartData metricChartOf(MetricChart chart, std::span<const ChartedRun> runs, Progress by);

/// Explains the kinds of line that the chart has, beside the plain ones.
std::vector<LegendEntry> lineKeyOf(const ChartData& data);

} // namespace weft::studio
