#include "app/studio/explanation/waterfall.h"

#include "app/studio/charts/picture_export.h"
#include "app/studio/look/provenance.h"
#include "app/studio/look/text.h"
#include "core/analysis/wording.h"

#include <QMouseEvent>
#include <QPainter>

namespace weft::studio {
namespace {

using analysis::Cause;

constexpr int kWaterfallRows = kEnumCount<Cause> + 3;
constexpr double kLeastCauseHeight = 17;
constexpr double kMostCauseHeight = 28;
constexpr double kTitleWidth = 146;
constexpr double kSecondsWidth = 68;

/// A tooltip does not wrap by itself.
QString inShortLines(QString text) {
    constexpr qsizetype kLetters = 64;
    for (qsizetype space = 0; text.size() - space > kLetters;) {
        space = text.lastIndexOf(' ', space + kLetters);
        text[space] = '\n';
    }
    return text;
}

} // namespace

Waterfall::Waterfall(std::function<void(Cause)> clicked) : m_clicked(std::move(clicked)) {
    setObjectName("explanation.waterfall");
    setAccessibleName(tr("The gap by cause"));
    setFocusPolicy(Qt::TabFocus);
    offerExport(this, "plan-against-run");
}

void Waterfall::setGap(const analysis::Gap* gap) {
    m_bars.clear();
    update();
    if (gap == nullptr) {
        return;
    }
    m_gap = *gap;
    double seconds = gap->predictedSeconds;
    double leastSeconds = seconds;
    m_rightSeconds = seconds;
    m_bars.push_back({tr("Simulated step"), {}, 0, seconds});
    QStringList spoken;
    for (const Cause cause : allValues<Cause>()) {
        if (gap->isSplit() || cause == Cause::Unexplained) {
            m_bars.push_back(
                {toQt(titleOf(cause)), cause, seconds, seconds + gap->secondsOf(cause)});
            seconds = m_bars.back().toSeconds;
            leastSeconds = std::min(leastSeconds, seconds);
            m_rightSeconds = std::max(m_rightSeconds, seconds);
            spoken << m_bars.back().title + ' ' +
                          toQt(analysis::formatChange(gap->secondsOf(cause)));
        }
    }
    m_bars.push_back({tr("Measured step"), {}, 0, gap->measuredSeconds});
    setAccessibleDescription(spoken.join(", "));
    // A small gap would be lost beside the steps, so their bars are then cut short.
    const double leadSeconds = std::max(m_rightSeconds - leastSeconds, 0.01 * m_rightSeconds) / 2;
    m_leftSeconds = leastSeconds > 2 * leadSeconds ? leastSeconds - leadSeconds : 0;
}

QSize Waterfall::minimumSizeHint() const {
    return {static_cast<int>(kTitleWidth + 5 * kSecondsWidth),
            static_cast<int>(kWaterfallRows * kLeastCauseHeight)};
}

/// The heading is row -1.
QRectF Waterfall::rowAt(int index) const {
    const double rowHeight =
        std::min(kMostCauseHeight, std::floor(1.0 * height() / kWaterfallRows));
    return {11, (index + 1) * rowHeight, width() - 22.0, rowHeight};
}

void Waterfall::paint(QPainter& painter) {
    if (m_bars.empty()) {
        drawPlaceholder(painter, rect(), tr("The gap appears once a step has ended."));
        return;
    }
    QRectF heading = rowAt(-1);
    takeLeft(heading, kTitleWidth);
    const auto drawHeading = [&](const QRectF& box, const QString& text, const QColor& color) {
        drawLine(painter, box, text, {TextStyle::SmallStrong, color, Qt::AlignRight});
    };
    drawHeading(takeLeft(heading, kSecondsWidth), tr("Simulated"), inkOf(Provenance::Simulated));
    drawHeading(takeLeft(heading, kSecondsWidth), tr("Measured"), inkOf(Provenance::Measured));
    drawHeading(takeLeft(heading, kSecondsWidth), tr("Gap"), theme().mutedInk);
    for (int index = 0; index < std::ssize(m_bars); ++index) {
        QRectF row = rowAt(index);
        if (index <= 1 || !m_bars[index].cause) {
            painter.fillRect(QRectF(row.topLeft(), QSizeF(row.width(), 1)), theme().border);
        }
        paintFigures(painter, row, index);
        paintBar(painter, row.adjusted(14, 0, 0, 0), index);
    }
}

void Waterfall::paintFigures(QPainter& painter, QRectF& row, int index) const {
    const Bar& bar = m_bars[index];
    const TextStyle style = bar.cause ? TextStyle::Small : TextStyle::SmallStrong;
    drawLine(painter, takeLeft(row, kTitleWidth), bar.title, {style, theme().ink});
    const auto drawFigure = [&](bool isShown, const std::string& text, const QColor& color) {
        drawLine(painter, takeLeft(row, kSecondsWidth), isShown ? toQt(text) : QString(),
                 {style, color, Qt::AlignRight});
    };
    const bool hasParts = bar.cause && m_gap.isSplit();
    const bool isFirst = index == 0;
    drawFigure(hasParts || isFirst,
               analysis::formatPart(hasParts ? m_gap.predicted[*bar.cause] : bar.toSeconds),
               inkOf(Provenance::Simulated));
    drawFigure(bar.cause ? hasParts : !isFirst,
               analysis::formatPart(hasParts ? m_gap.measured[*bar.cause] : bar.toSeconds),
               inkOf(Provenance::Measured));
    drawFigure(!isFirst,
               analysis::formatChange(bar.cause ? m_gap.secondsOf(*bar.cause) : m_gap.seconds()),
               theme().ink);
}

void Waterfall::paintBar(QPainter& painter, const QRectF& row, int index) const {
    const Bar& bar = m_bars[index];
    const auto xOf = [&](double seconds) {
        const double share = (seconds - m_leftSeconds) / (m_rightSeconds - m_leftSeconds);
        return std::round(row.left() + (row.width() - 1) * std::max(0.0, share));
    };
    const auto [left, right] = std::minmax({xOf(bar.fromSeconds), xOf(bar.toSeconds)});
    const QRectF box(left, row.top() + 4, std::max(1.0, right - left), row.height() - 7);
    if (index + 1 < std::ssize(m_bars)) {
        painter.fillRect(QRectF(xOf(bar.toSeconds), box.bottom(), 1, 7), theme().faintInk);
    }
    if (bar.cause) {
        const bool isLoss = bar.toSeconds > bar.fromSeconds && right > left;
        painter.fillRect(box, isLoss ? theme().warning : theme().faintInk);
        return;
    }
    const Provenance provenance = index == 0 ? Provenance::Simulated : Provenance::Measured;
    painter.fillRect(box, brushOf(provenance, inkOf(provenance)));
    if (m_leftSeconds > 0) {
        painter.save();
        painter.setRenderHint(QPainter::Antialiasing);
        painter.setPen(QPen(theme().surface, 4));
        painter.drawLine(box.bottomLeft() + QPointF(9, 0), box.topLeft() + QPointF(14, 0));
        painter.restore();
    }
}

std::optional<Cause> Waterfall::causeAt(const QPointF& position) const {
    for (int index = 0; index < std::ssize(m_bars); ++index) {
        if (rowAt(index).contains(position)) {
            return m_bars[index].cause;
        }
    }
    return std::nullopt;
}

QString Waterfall::toolTipAt(const QPointF& position) const {
    const std::optional<Cause> cause = causeAt(position);
    if (!cause) {
        return tr("The causes add up to the gap between the two steps.\n"
                  "A slash marks a bar that is cut short.");
    }
    const bool hasOffender =
        std::ranges::count(m_gap.offenders, *cause, &analysis::Offender::cause) > 0;
    return inShortLines(toQt(meaningOf(*cause))) +
           (hasOffender ? tr("\nClick to see its worst offender.") : QString());
}

void Waterfall::mousePressEvent(QMouseEvent* event) {
    if (const auto cause = causeAt(event->position()); cause && event->button() == Qt::LeftButton) {
        m_clicked(*cause);
    }
}

} // namespace weft::studio
