#pragma once

#include "app/studio/charts/axis_scale.h"
#include "app/studio/charts/series.h"
#include "app/studio/look/provenance.h"

#include <QColor>
#include <QPointF>

#include <optional>

namespace weft::studio {

enum class CurveShape : std::uint8_t {
    Line,
    Emphasised,
    Beads, ///< A line with a dot on each point, for what is measured now and then.
    /// The top of one layer of a stack, level until its next point. The lowest layer comes first.
    Layer,
};

enum class Smoothing : std::uint8_t {
    None,
    Mean,
    /// For the rates of equal pieces of work: all the work over all the time.
    HarmonicMean,
};

struct Curve {
    QString name;
    Series x; ///< Never descends.
    Series y;
    QColor color;
    CurveShape shape = CurveShape::Line;
    double factor = 1; ///< Multiplies y. Positive.
    Smoothing smoothing = Smoothing::None;
    /// A value that is not finite is trouble, and is marked.
    bool marksGaps = false;
};

enum class GuideKind : std::uint8_t {
    Simulated, ///< Level and dashed.
    Allocated, ///< Level and dotted.
    Capacity,  ///< Level, red and labelled. Only named if it would flatten the curves.
    Event,     ///< Upright, at a value of x.
};

struct Guide {
    QString name;
    double value = 0;
    GuideKind kind = GuideKind::Simulated;
    QColor color;
};

struct ChartData {
    std::vector<Curve> curves;
    std::vector<Guide> guides;
    AxisUnit xUnit;
    AxisUnit yUnit;
    bool hasWholeX = false; ///< Steps and tokens have no fractions.
    bool startsAtZero = false;
    /// The axes go at least this far, so that neighbouring charts can have the same.
    std::optional<QPointF> reach;
    Provenance provenance = Provenance::Measured; ///< Of its layers.
    QString placeholder;                          ///< Shown while it has no points.
    QString source;                               ///< See Picture::source.
};

/// How the x axis is looked at. Charts may share one.
struct ChartView {
    std::optional<Interval> zoom;
    std::optional<double> cursor;
    bool isLogarithmic = false;
    /// A smoothed point is the mean of itself and so many on either side.
    std::int64_t smoothingRadius = 0;
};

} // namespace weft::studio
