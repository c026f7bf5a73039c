#include "app/studio/timeline/time_axis.h"

#include "app/studio/look/painting.h"
#include "app/studio/look/text.h"
#include "app/studio/timeline/band_painter.h"
#include "core/base/units.h"

#include <QObject>
#include <QPainter>

#include <cmath>

namespace weft::studio {
namespace {

constexpr double kLeastTickPixels = 84;
constexpr double kMinute = 60;
constexpr double kHour = 60 * kMinute;
constexpr double kDay = 24 * kHour;

double tickStepFor(double leastSeconds) {
    constexpr std::array kClockSteps{30.0,         kMinute, 2 * kMinute, 5 * kMinute, 10 * kMinute,
                                     30 * kMinute, kHour,   2 * kHour,   6 * kHour,   12 * kHour};
    if (leastSeconds <= 20) {
        return roundStep(leastSeconds);
    }
    const auto step = std::ranges::lower_bound(kClockSteps, leastSeconds);
    return step != kClockSteps.end() ? *step : kDay * std::max(roundStep(leastSeconds / kDay), 1.0);
}

/// "2 h 30 min".
QString clockLabel(double seconds) {
    QStringList parts;
    for (const auto& [length, unit] : {std::pair(kHour, " h"), {kMinute, " min"}, {1.0, " s"}}) {
        const double count = std::floor(seconds / length);
        seconds -= count * length;
        if (count > 0) {
            parts << QString::number(count, 'f', 0) + unit;
        }
    }
    return parts.isEmpty() ? "0 s" : parts.join(' ');
}

/// With as many digits as tell one tick from the next.
QString tickLabel(double seconds, double stepSeconds, double endSeconds) {
    if (stepSeconds >= 1 && endSeconds >= 2 * kMinute && seconds >= 0) {
        return clockLabel(seconds);
    }
    const int thousands = endSeconds >= 1.5 ? 0 : (endSeconds >= 2e-3 ? 1 : 2);
    const double unitsPerSecond = std::pow(1000.0, thousands);
    const double decimals = std::ceil(-std::log10(stepSeconds * unitsPerSecond) - 1e-9);
    const std::array units{" s", " ms", " µs"};
    return QString::number(seconds * unitsPerSecond, 'f', std::max(static_cast<int>(decimals), 0)) +
           units[thousands];
}

std::optional<StepBar> stepToCountFrom(const TimelineScene& scene) {
    const TimeRange step = scene.content().rangeOfStepInView();
    const TimeRange view = scene.visibleRange();
    const bool isNear = view.startSeconds >= step.startSeconds - step.seconds() &&
                        view.endSeconds <= step.endSeconds + step.seconds();
    return isNear ? scene.content().stepInView() : std::nullopt;
}

void drawCaption(QPainter& painter, const TimelineScene& scene, QRectF line, const QString& text) {
    line.setLeft(scene.box().left() + TimelineScene::kMargin);
    line.setRight(scene.scale().left() - 4);
    drawLine(painter, line, text);
}

/// Calls `draw` with each bar's box. Of those that share a pixel, it gets the first.
template <class Draw>
void forEachStepBox(const std::vector<StepBar>& steps, const TimeScale& scale, const QRectF& line,
                    const Draw& draw) {
    auto bar = std::ranges::upper_bound(steps, scale.startSeconds(), {}, &StepBar::endSeconds);
    while (bar != steps.end() && bar->startSeconds < scale.endSeconds()) {
        const QRectF box = boxOf({bar->startSeconds, bar->endSeconds}, scale, line);
        draw(*bar, box);
        bar = std::ranges::upper_bound(bar + 1, steps.end(), scale.secondsAt(box.right()), {},
                                       &StepBar::endSeconds);
    }
}

Provenance provenanceOfSteps(const TimelineScene& scene) {
    const auto& sections = scene.sections();
    const auto section = std::ranges::find_if(
        sections, [](const TimelineSection& each) { return each.history != nullptr; });
    return section != sections.end() ? section->provenance : Provenance::Measured;
}

void paintStepTimes(QPainter& painter, const TimelineScene& scene, const QRectF& box) {
    const std::span<const double> overview = scene.stepSecondsOverview();
    const double longest = std::max(std::ranges::max(overview), 1e-9);
    const QColor color = tint(inkOf(provenanceOfSteps(scene)), 0.35);
    const auto edgeOf = [&](std::size_t part) {
        return std::floor(box.left() + box.width() * part / overview.size());
    };
    for (std::size_t part = 0; part < overview.size(); ++part) {
        const double height = std::ceil(overview[part] / longest * box.height());
        const double width = std::max(edgeOf(part + 1) - edgeOf(part), 1.0);
        painter.fillRect(QRectF(edgeOf(part), box.bottom() - height, width, height), color);
    }
    const QRectF foot(box.left(), box.bottom() - 3, box.width(), 3);
    forEachStepBox(scene.content().history().recordedSteps, scene.minimapScale(), foot,
                   [&](const StepBar&, const QRectF& bar) {
                       painter.fillRect(bar, inkOf(provenanceOfSteps(scene)));
                   });
}

void paintFewRows(QPainter& painter, const TimelineScene& scene, QRectF box) {
    constexpr int kMostRows = 4;
    const int section = scene.content().mainSection();
    const auto rows = static_cast<int>(scene.sections()[section].rows.size());
    const int count = std::min(rows, kMostRows);
    const double height = std::floor(box.height() / count);
    const TimeScale whole = scene.minimapScale();
    const Spotlight none;
    BandPainter bands(painter, whole, none);
    for (int index = 0; index < count; ++index) {
        const int row = count > 1 ? index * (rows - 1) / (count - 1) : 0;
        const bool hasCells = !scene.content().timelineOf(RowId{section, row}).cells().empty();
        bands.paint({{.detail = hasCells ? Detail::Cells : Detail::Blocks}, takeTop(box, height)},
                    scene.content().recordingsOf(section), row);
    }
}

} // namespace

void paintRuler(QPainter& painter, const TimelineScene& scene, const QRectF& taken) {
    const TimeScale& scale = scene.scale();
    const QRectF& area = scene.rulerArea();
    const std::optional<StepBar> from = stepToCountFrom(scene);
    const double origin = from ? from->startSeconds : 0;
    if (!scene.content().history().steps.empty()) {
        drawCaption(painter, scene, area,
                    from ? QObject::tr("in step %1").arg(toQt(formatCount(from->firstStep)))
                         : QObject::tr("elapsed"));
    }
    const double end = scale.endSeconds() - origin;
    const double firstGuess = tickStepFor(kLeastTickPixels * scale.secondsPerPixel());
    const double labelWidth = textWidth(tickLabel(end, firstGuess, end), TextStyle::Small) + 12;
    const double step = std::max(firstGuess, tickStepFor(labelWidth * scale.secondsPerPixel()));
    auto tick = static_cast<std::int64_t>(std::ceil((scale.startSeconds() - origin) / step - 1e-6));
    for (; tick * step <= end; ++tick) {
        const double x = std::max(std::floor(scale.xOf(origin + tick * step)), scale.left());
        painter.fillRect(QRectF(x, area.top() + 3, 1, scene.rowArea().bottom() - area.top() - 3),
                         theme().border);
        const QString label = tickLabel(tick * step, step, end);
        const QRectF box(x + 4, area.top(), textWidth(label, TextStyle::Small), area.height());
        if (box.right() <= area.right() && !box.intersects(taken)) {
            drawLine(painter, box, label);
        }
    }
}

void paintStepBars(QPainter& painter, const TimelineScene& scene) {
    const RunHistory& history = scene.content().history();
    if (history.steps.empty()) {
        return;
    }
    const QRectF line = scene.stepArea().adjusted(0, 1, 0, -1);
    drawCaption(painter, scene, line, QObject::tr("steps"));
    BarLabels labels;
    const auto paintAll = [&](const std::vector<StepBar>& steps, const QColor& color,
                              const QColor& ink) {
        forEachStepBox(steps, scene.scale(), line, [&](const StepBar& bar, const QRectF& box) {
            painter.fillRect(box.adjusted(0, 0, box.width() >= 4 ? -1 : 0, 0), color);
            if (box.width() < kLeastDetailedPixels) {
                return;
            }
            QString numbers = toQt(formatCount(bar.firstStep));
            numbers += bar.lastStep > bar.firstStep ? "–" + toQt(formatCount(bar.lastStep)) : "";
            const QString length = toQt(formatSeconds(bar.endSeconds - bar.startSeconds));
            if (!labels.addIfFits(QObject::tr("step %1 · %2").arg(numbers, length), box,
                                  {ink, color}) &&
                !labels.addIfFits(numbers, box, {ink, color}, 8)) {
                labels.addIfFits(numbers, box, {ink, color}, 1, TextStyle::Tiny);
            }
        });
        labels.flush(painter);
    };
    paintAll(history.steps, tint(theme().faintInk, 0.25), theme().mutedInk);
    paintAll(history.recordedSteps, tint(inkOf(provenanceOfSteps(scene)), 0.4), theme().ink);
}

void paintMinimap(QPainter& painter, const TimelineScene& scene, const std::vector<bool>& marks) {
    const TimeScale whole = scene.minimapScale();
    const QRectF box(whole.left(), scene.minimapArea().top() + 1, whole.right() - whole.left(),
                     scene.minimapArea().height() - 2);
    const bool isRun =
        scene.content().history().steps.size() > 1 && !scene.stepSecondsOverview().empty();
    drawCaption(painter, scene, box, isRun ? QObject::tr("all steps") : QObject::tr("overview"));
    painter.fillRect(box, theme().inset);
    if (isRun) {
        paintStepTimes(painter, scene, box);
    } else {
        paintFewRows(painter, scene, box);
        QColor veil = theme().surface;
        veil.setAlphaF(0.45F);
        painter.fillRect(box, veil);
    }
    for (std::size_t part = 0; part < marks.size(); ++part) {
        if (marks[part]) {
            const double x = std::floor(box.left() + box.width() * part / marks.size());
            painter.fillRect(QRectF(x, box.top(), 2, 4), theme().warning);
        }
    }
    if (!scene.scale().showsAll()) {
        QColor wash = theme().ink;
        wash.setAlphaF(0.12F);
        drawRounded(painter, boxOf(scene.visibleRange(), whole, box).adjusted(-2, -1, 2, 1), 2,
                    wash, QPen(theme().ink, 1));
    }
}

} // namespace weft::studio
