#include "app/studio/charts/readout.h"

#include "app/studio/charts/chart_scene.h"
#include "app/studio/charts/curve_drawing.h"
#include "app/studio/look/painting.h"

#include <QLocale>
#include <QObject>
#include <QPainter>

#include <cmath>

namespace weft::studio {
namespace {

constexpr double kReadoutSnapPixels = 2;
constexpr double kReadoutLineHeight = 15;

QString readoutNumber(double value, bool isWhole = false) {
    if (!std::isfinite(value)) {
        return QObject::tr("not finite");
    }
    const QLocale locale(QLocale::English);
    const bool isLarge = std::abs(value) >= 1e4 && std::abs(value) < 1e15;
    return isWhole || isLarge ? locale.toString(value, 'f', 0) : locale.toString(value, 'g', 5);
}

std::int64_t nearestPoint(const Series& x, double value) {
    const std::int64_t next = x.countBelow(value);
    const bool isPrevious = next == x.size() || (next > 0 && value - x[next - 1] < x[next] - value);
    return isPrevious ? next - 1 : next;
}

/// Where in `run` the values reach `extreme`, which is their lowest or highest.
std::int64_t pointWith(const Series& y, PointRun run, double extreme) {
    while (run.end - run.first > 1) {
        const std::int64_t middle = (run.first + run.end) / 2;
        const Digest half = y.digest(run.first, middle);
        const bool isInHalf = half.lowest == extreme || half.highest == extreme;
        run = isInHalf ? PointRun{run.first, middle} : PointRun{middle, run.end};
    }
    return run.first;
}

/// The fullest moment of a stack within a few pixels.
double snapToPeak(const Curve& top, const AxisScale& x, double pixel) {
    const std::int64_t inForce = top.x.countUpTo(x.valueAt(pixel)) - 1;
    const PointRun near{top.x.countBelow(x.valueAt(pixel - kReadoutSnapPixels)),
                        top.x.countUpTo(x.valueAt(pixel + kReadoutSnapPixels))};
    const double peak = top.y.digest(near.first, near.end).highest;
    return inForce >= 0 && peak > top.y[inForce] ? top.x[pointWith(top.y, near, peak)]
                                                 : x.valueAt(pixel);
}

ReadoutLine lineOfCurve(const ChartData& data, const Curve& curve, const ChartView& view) {
    const std::int64_t index = nearestPoint(curve.x, *view.cursor);
    const double factor = curve.factor / data.yUnit.size;
    ReadoutLine line{curve.name, readoutNumber(curve.y[index] * factor), curve.color,
                     QPointF(curve.x[index], curve.y[index] * curve.factor)};
    if (curve.smoothing != Smoothing::None && view.smoothingRadius > 0) {
        const double mean = smoothedValue(curve, {index, index + 1}, view.smoothingRadius);
        line.value += QObject::tr(", mean %1").arg(readoutNumber(mean * factor));
    }
    if (data.hasWholeX && curve.x[index] != *view.cursor) {
        line.name += QObject::tr(" at %1").arg(readoutNumber(curve.x[index], true));
    }
    return line;
}

/// From the top down, as they lie, after their sum.
std::vector<ReadoutLine> linesOfLayers(const ChartData& data, double cursor) {
    std::vector<ReadoutLine> lines;
    double below = 0;
    for (const Curve& layer : data.curves) {
        const std::int64_t index = layer.x.countUpTo(cursor) - 1;
        if (layer.shape == CurveShape::Layer && index >= 0 && cursor <= layer.x.back()) {
            const QString value = readoutNumber((layer.y[index] - below) / data.yUnit.size);
            lines.insert(lines.begin(), {layer.name, value, layer.color});
            below = layer.y[index];
        }
    }
    if (!lines.empty()) {
        const QString sum = readoutNumber(below / data.yUnit.size) + ' ' + data.yUnit.name;
        lines.insert(lines.begin(), {QObject::tr("in all"), sum, {}, QPointF(cursor, below)});
    }
    return lines;
}

void drawReadoutBox(QPainter& painter, const QRectF& plot, double x, const Readout& readout) {
    const auto room = static_cast<std::size_t>(std::max(plot.height() / kReadoutLineHeight, 1.0));
    const std::size_t count = std::min(readout.lines.size(), room);
    double width = textWidth(readout.heading, TextStyle::SmallStrong);
    for (std::size_t index = 0; index < count; ++index) {
        const ReadoutLine& line = readout.lines[index];
        width = std::max(width, textWidth(line.name + line.value, TextStyle::Small) + 24);
    }
    QRectF box(0, plot.top(), std::min(width + 14, plot.width()),
               kReadoutLineHeight * static_cast<double>(count + 1) + 6);
    const double left = x > plot.center().x() ? x - 8 - box.width() : x + 8;
    box.moveLeft(std::round(std::max(std::min(left, plot.right() - box.width()), plot.left())));
    drawRounded(painter, box, 5, theme().surface, theme().border);

    box.adjust(7, 3, -7, -3);
    drawLine(painter, takeTop(box, kReadoutLineHeight), readout.heading,
             {TextStyle::SmallStrong, theme().ink});
    for (std::size_t index = 0; index < count; ++index) {
        const ReadoutLine& line = readout.lines[index];
        QRectF row = takeTop(box, kReadoutLineHeight);
        if (const QRectF swatch = takeLeft(row, 12); line.color.isValid()) {
            drawRounded(painter, swatch.adjusted(0, 4, -5, -4), 2, line.color);
        }
        drawLine(painter, takeRight(row, textWidth(line.value, TextStyle::Small)), line.value,
                 {TextStyle::Small, theme().ink});
        drawLine(painter, row, line.name);
    }
}

} // namespace

QString Readout::text() const {
    QString text = heading;
    for (const ReadoutLine& line : lines) {
        text += '\n' + line.name + ": " + line.value;
    }
    return text;
}

double snapCursor(const ChartData& data, const ChartScene& scene, double pixel) {
    const AxisScale& x = scene.x();
    if (!data.curves.empty() && data.curves.back().shape == CurveShape::Layer) {
        return snapToPeak(data.curves.back(), x, pixel);
    }
    double snapped = x.valueAt(pixel);
    // A point that stands out by so many pixels has a positive claim, and a far one a negative.
    double bestClaim = -std::numeric_limits<double>::infinity();
    const auto consider = [&](double position, double claim) {
        if (claim > bestClaim && position >= x.values.start && position <= x.values.end) {
            bestClaim = claim;
            snapped = position;
        }
    };
    for (const Curve& curve : data.curves) {
        if (curve.x.isEmpty()) {
            continue;
        }
        const double nearest = curve.x[nearestPoint(curve.x, x.valueAt(pixel))];
        consider(nearest, -std::abs(x.pixelOf(nearest) - pixel));
        const PointRun near{curve.x.countBelow(x.valueAt(pixel - kReadoutSnapPixels)),
                            curve.x.countUpTo(x.valueAt(pixel + kReadoutSnapPixels))};
        const Digest digest = curve.y.digest(near.first, near.end);
        if (digest.count < 3) {
            continue;
        }
        const double middle = scene.y().pixelOf(digest.mean() * curve.factor);
        for (const double extreme : {digest.highest, digest.lowest}) {
            consider(curve.x[pointWith(curve.y, near, extreme)],
                     std::abs(scene.y().pixelOf(extreme * curve.factor) - middle));
        }
    }
    return snapped;
}

Readout readoutOf(const ChartData& data, const ChartView& view) {
    const double cursor = *view.cursor;
    Readout readout{data.xUnit.name + ": " +
                        readoutNumber(cursor / data.xUnit.size, data.hasWholeX),
                    linesOfLayers(data, cursor)};
    for (const Curve& curve : data.curves) {
        if (curve.shape != CurveShape::Layer && !curve.x.isEmpty() && cursor >= curve.x[0] &&
            cursor <= curve.x.back()) {
            readout.lines.push_back(lineOfCurve(data, curve, view));
        }
    }
    for (const Guide& guide : data.guides) {
        if (guide.kind == GuideKind::Simulated || guide.kind == GuideKind::Allocated) {
            readout.lines.push_back({guide.name, readoutNumber(guide.value / data.yUnit.size)});
        }
    }
    return readout;
}

void drawReadout(QPainter& painter, const ChartScene& scene, double cursor, const Readout& readout,
                 bool hasNumbers) {
    const QRectF& plot = scene.plot();
    if (cursor < scene.x().values.start || cursor > scene.x().values.end) {
        return;
    }
    const double x = std::round(scene.x().pixelOf(cursor));
    painter.fillRect(QRectF(x, plot.top(), 1, plot.height()), theme().faintInk);
    for (const ReadoutLine& line : readout.lines) {
        if (!line.point || !std::isfinite(line.point->y())) {
            continue;
        }
        const QPointF at(scene.x().pixelOf(line.point->x()), scene.y().pixelOf(line.point->y()));
        if (plot.adjusted(-1, -1, 1, 1).contains(at)) {
            drawRounded(painter, {at - QPointF(4, 4), QSizeF(8, 8)}, 4,
                        line.color.isValid() ? line.color : theme().ink, theme().surface);
        }
    }
    if (hasNumbers) {
        drawReadoutBox(painter, plot, x, readout);
    }
}

} // namespace weft::studio
