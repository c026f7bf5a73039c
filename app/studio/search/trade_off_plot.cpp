#include "app/studio/search/trade_off_plot.h"

#include "app/studio/charts/picture_export.h"
#include "app/studio/look/text.h"
#include "app/studio/search/search_session.h"
#include "app/studio/widgets/cell_table.h"
#include "core/base/units.h"

#include <QMouseEvent>
#include <QPainter>

#include <cmath>
#include <numeric>

namespace weft::studio {
namespace {

constexpr double kListedRadius = 8;
constexpr double kRingRadius = 11;
constexpr double kOtherRadius = 2.5;
/// The open plan or the capacity stretches an axis at most so far, and else waits at its end.
constexpr double kMostStretch = 2.5;

Interval widened(Interval range, double share) {
    const double margin = share * range.length() + 0.002 * range.end;
    return {std::max(0.0, range.start - margin), range.end + margin};
}

void include(Interval& range, double value) {
    range = {std::min(range.start, value), std::max(range.end, value)};
}

QRectF discAt(const QPointF& centre, double radius) {
    return QRectF(centre, centre).adjusted(-radius, -radius, radius, radius);
}

/// The multiples of a round step, in that unit, that lie about `pixels` apart.
std::vector<double> ticksOf(const Interval& range, double unit, double lengthPixels,
                            double pixels) {
    const double step = unit * roundStep(range.length() / unit * pixels / lengthPixels);
    std::vector<double> ticks;
    for (auto tick = static_cast<std::int64_t>(std::ceil(range.start / step));
         static_cast<double>(tick) * step <= range.end; ++tick) {
        ticks.push_back(static_cast<double>(tick) * step);
    }
    return ticks;
}

} // namespace

TradeOffPlot::TradeOffPlot(const SearchSession& session, CellTable& plans)
    : m_session(session), m_plans(plans) {
    setObjectName("search.plot");
    setAccessibleName(tr("Time against memory"));
    setMinimumSize(280, 140);
    offerExport(this, "time-against-memory");
}

double TradeOffPlot::xOf(double bytes) const {
    return m_box.left() + m_box.width() * (bytes - m_bytes.start) / m_bytes.length();
}

double TradeOffPlot::yOf(double seconds) const {
    return m_box.bottom() - m_box.height() * (seconds - m_seconds.start) / m_seconds.length();
}

QPointF TradeOffPlot::placeOf(const search::Finding& finding) const {
    const QPointF place(xOf(static_cast<double>(finding.peakBytes)), yOf(finding.stepSeconds));
    if (&finding != m_session.current()) {
        return place;
    }
    const QRectF inner = m_box.adjusted(kRingRadius, kRingRadius, -kRingRadius, -kRingRadius);
    return {std::clamp(place.x(), inner.left(), inner.right()),
            std::clamp(place.y(), inner.top(), inner.bottom())};
}

void TradeOffPlot::fitRanges() {
    const std::vector<search::Finding>& plans = m_session.result()->plans;
    const auto bytesOf = [](const search::Finding& found) {
        return static_cast<double>(found.peakBytes);
    };
    Interval bytes{bytesOf(plans[0]), bytesOf(plans[0])};
    Interval seconds{plans.front().stepSeconds, plans.back().stepSeconds};
    for (const search::Finding& found : plans) {
        include(bytes, bytesOf(found));
    }
    const Interval listedBytes = bytes;
    const auto includeIfNear = [](Interval& range, double listedEnd, double value) {
        if (value <= kMostStretch * listedEnd) {
            include(range, value);
        }
    };
    includeIfNear(bytes, listedBytes.end, static_cast<double>(plans[0].capacityBytes));
    if (const search::Finding* current = m_session.current()) {
        includeIfNear(bytes, listedBytes.end, bytesOf(*current));
        includeIfNear(seconds, seconds.end, current->stepSeconds);
    }
    m_bytes = widened(bytes, 0.14);
    m_seconds = widened(seconds, 0.12);
}

void TradeOffPlot::paint(QPainter& painter) {
    const search::Result* result = m_session.result();
    if (result == nullptr || result->plans.empty()) {
        drawPlaceholder(painter, rect(), tr("Each plan that is simulated gets a point here."));
        return;
    }
    m_box = rect().adjusted(60, 4, -12, -20);
    fitRanges();
    drawCapacity(painter, static_cast<double>(result->plans.front().capacityBytes));
    drawGrid(painter);
    painter.setRenderHint(QPainter::Antialiasing);
    drawPoints(painter);
}

void TradeOffPlot::drawGrid(QPainter& painter) const {
    // A label that would repeat its neighbour's is left out.
    QString last;
    for (const double seconds : ticksOf(m_seconds, 1, m_box.height(), 34)) {
        const QRectF rule(m_box.left(), std::round(yOf(seconds)), m_box.width(), 1);
        if (const QString label = toQt(formatSeconds(seconds));
            std::exchange(last, label) != label) {
            painter.fillRect(rule, tint(theme().border, 0.7));
            drawLine(painter, {0, rule.top() - 8, rule.left() - 6, 16}, label,
                     {.alignment = Qt::AlignRight});
        }
    }
    const double unit = std::exp2(10 * std::floor(std::log2(m_bytes.end) / 10));
    for (const double bytes : ticksOf(m_bytes, unit, m_box.width(), 70)) {
        const QRectF rule(std::round(xOf(bytes)), m_box.top(), 1, m_box.height());
        const QString label = toQt(formatBytes(std::llround(bytes)));
        if (std::exchange(last, label) != label && rule.left() < width() - 28) {
            painter.fillRect(rule, tint(theme().border, 0.5));
            drawFitting(painter, {rule.left() - 36, rule.bottom() + 3, 72, 16}, {label},
                        theme().mutedInk);
        }
    }
}

void TradeOffPlot::drawCapacity(QPainter& painter, double capacityBytes) const {
    const QString capacity = toQt(formatBytes(std::llround(capacityBytes)));
    QRectF room = m_box;
    if (capacityBytes > m_bytes.end) {
        drawLine(painter, takeBottom(room, 16), tr("the device has %1 →").arg(capacity),
                 {.alignment = Qt::AlignRight});
        return;
    }
    const QRectF beyond = takeRight(room, m_box.right() - xOf(capacityBytes));
    painter.fillRect(beyond, tint(theme().error, 0.08));
    painter.fillRect(QRectF(beyond.topLeft(), QSizeF(1, beyond.height())), theme().error);
    drawLine(painter, takeBottom(room, 16).adjusted(0, 0, -5, 0), tr("device: %1").arg(capacity),
             {TextStyle::Small, theme().error, Qt::AlignRight});
}

void TradeOffPlot::drawPoints(QPainter& painter) const {
    const search::Result& result = *m_session.result();
    for (const search::Finding& other : result.others) {
        if (m_box.contains(placeOf(other))) {
            drawRounded(painter, discAt(placeOf(other), kOtherRadius), kOtherRadius,
                        tint(other.fits() ? theme().faintInk : theme().error, 0.6));
        }
    }
    // From the bottom up: the worst first, and the selected last.
    const std::vector<int> selected = m_plans.selectedRows();
    std::vector<int> places(result.plans.size());
    std::iota(places.rbegin(), places.rend(), 0);
    std::erase_if(places, [&](int place) { return std::ranges::count(selected, place) > 0; });
    std::ranges::copy(selected, std::back_inserter(places));
    const auto discOf = [&](int place) {
        return discAt(placeOf(result.plans[place]), kListedRadius);
    };
    for (auto place = places.begin(); place != places.end(); ++place) {
        const bool isSelected = places.end() - place <= std::ssize(selected);
        const QRectF disc = discOf(*place);
        drawRounded(painter, disc, kListedRadius,
                    isSelected ? theme().accent : tint(theme().accent, 0.18),
                    QPen(theme().accent, 1));
        const auto coversNumber = [&](int above) {
            return discOf(above).intersects(disc.adjusted(3, 4, -3, -4));
        };
        if (std::none_of(place + 1, places.end(), coversNumber)) {
            drawFitting(painter, disc.adjusted(-6, 0, 6, 0), {QString::number(*place + 1)},
                        isSelected ? theme().onAccent : theme().ink, TextStyle::Tiny);
        }
    }
    if (const search::Finding* current = m_session.current()) {
        const QRectF ring = discAt(placeOf(*current), kRingRadius);
        drawRounded(painter, ring, kRingRadius, Qt::NoBrush, QPen(theme().ink, 1.5));
        const bool isInRange = m_box.contains(
            QPointF(xOf(static_cast<double>(current->peakBytes)), yOf(current->stepSeconds)));
        const QString label = isInRange ? tr("open plan")
                                        : tr("open plan, off the plot at %1 and %2")
                                              .arg(toQt(formatSeconds(current->stepSeconds)),
                                                   toQt(formatBytes(current->peakBytes)));
        const bool isOnLeft = ring.center().x() < m_box.center().x();
        drawLine(painter,
                 ring.adjusted(isOnLeft ? ring.width() + 4 : -300, 0,
                               isOnLeft ? 300 : -ring.width() - 4, 0),
                 label, {TextStyle::Small, theme().ink, isOnLeft ? Qt::AlignLeft : Qt::AlignRight});
    }
}

const search::Finding* TradeOffPlot::findAt(std::span<const search::Finding> findings,
                                            const QPointF& position) const {
    const auto distanceOf = [&](const search::Finding& found) {
        return QLineF(placeOf(found), position).length();
    };
    const auto nearest = std::ranges::min_element(findings, {}, distanceOf);
    return nearest != findings.end() && distanceOf(*nearest) <= kListedRadius + 2 ? &*nearest
                                                                                  : nullptr;
}

QString TradeOffPlot::toolTipAt(const QPointF& position) const {
    const search::Result* result = m_session.result();
    if (result == nullptr || result->plans.empty()) {
        return {};
    }
    const search::Finding* current = m_session.current();
    for (const std::span<const search::Finding> findings :
         {std::span(result->plans), std::span(current, current != nullptr ? 1 : 0),
          std::span(result->others)}) {
        if (const search::Finding* found = findAt(findings, position)) {
            return tr("%1\n%2 a step, in %3")
                .arg(toQt(search::describeSettings(found->plan)),
                     toQt(formatSeconds(found->stepSeconds)), toQt(formatBytes(found->peakBytes)));
        }
    }
    return {};
}

void TradeOffPlot::mousePressEvent(QMouseEvent* event) {
    const search::Result* result = m_session.result();
    if (const auto* found =
            result != nullptr ? findAt(result->plans, event->position()) : nullptr) {
        m_plans.selectGivenRow(static_cast<int>(found - result->plans.data()),
                               event->modifiers().testFlag(Qt::ControlModifier));
    }
}

} // namespace weft::studio
