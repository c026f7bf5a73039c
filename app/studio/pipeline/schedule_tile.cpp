#include "app/studio/pipeline/schedule_tile.h"

#include "app/studio/look/painting.h"
#include "app/studio/look/text.h"
#include "core/base/units.h"
#include "core/schedule/named.h"

#include <QPainter>

namespace weft::studio {
namespace {

constexpr double kTileLineHeight = 15;

bool changesTheMaths(ScheduleKind kind) {
    return traitsOf(kind).rule != UpdateRule::Synchronous;
}

} // namespace

ScheduleTile::ScheduleTile(ScheduleKind kind) : m_kind(kind) {
    setText(toQt(nameOf(kind)));
    setObjectName(text());
    setMinimumSize(110, 58);
    setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
    setAttribute(Qt::WA_Hover);
    setFocusPolicy(Qt::TabFocus);
}

void ScheduleTile::present(const Trial* trial, bool isChosen, bool isFastest) {
    m_trial = trial != nullptr ? std::optional(*trial) : std::nullopt;
    m_isChosen = isChosen;
    m_isFastest = isFastest;
    setAccessibleDescription(description());
    setToolTip(plainToolTip(description()));
    update();
}

QString ScheduleTile::description() const {
    const ScheduleTraits traits = traitsOf(m_kind);
    QStringList lines{toQt(traits.summary) + '.'};
    if (changesTheMaths(m_kind)) {
        lines << tr("It changes the maths. %1").arg(toQt(describe(traits.rule)));
    }
    if (m_trial && m_trial->obstacle) {
        lines << tr("It does not apply: %1.").arg(toQt(m_trial->obstacle->message))
              << tr("%1: %2").arg(toQt(m_trial->obstacle->field), toQt(m_trial->obstacle->remedy));
    } else if (m_trial) {
        lines << tr("Simulated: %1 a step%2, bubble %3, peak memory %4 of %5.")
                     .arg(toQt(formatSeconds(m_trial->stepSeconds)),
                          changesTheMaths(m_kind) ? tr(" in the steady state") : QString(),
                          toQt(formatPercent(m_trial->bubble)),
                          toQt(formatBytes(m_trial->peakBytes)),
                          toQt(formatBytes(m_trial->capacityBytes)));
    }
    if (m_isFastest) {
        lines << tr("The fastest that fits and trains as one device does.");
    }
    return lines.join('\n');
}

void ScheduleTile::paintEvent(QPaintEvent*) {
    QPainter painter(this);
    const bool isBlocked = m_trial && m_trial->obstacle;
    const QColor resting = underMouse() || hasFocus() ? theme().mutedInk : theme().border;
    const QColor plain = isBlocked ? theme().inset : theme().surface;
    drawRounded(painter, QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5), 5,
                m_isChosen ? tint(theme().accent, 0.08) : plain,
                QPen(m_isChosen ? theme().accent : resting));

    QRectF box = rect().adjusted(7, 4, -7, -4);
    QRectF heading = takeTop(box, kTileLineHeight);
    if (m_isFastest || changesTheMaths(m_kind)) {
        const QString tag = m_isFastest ? tr("FASTEST") : tr("ASYNC");
        drawLine(painter, takeRight(heading, textWidth(tag, TextStyle::Tiny) + 3), tag,
                 {TextStyle::Tiny, m_isFastest ? theme().accent : theme().warning, Qt::AlignRight});
    }
    drawLine(painter, heading, text(),
             {TextStyle::SmallStrong, isBlocked ? theme().mutedInk : theme().ink});
    if (!m_trial) {
        drawLine(painter, box, tr("Simulating…"), {TextStyle::Small, theme().faintInk});
    } else if (isBlocked) {
        QString reason = toQt(m_trial->obstacle->message);
        reason.remove(0, reason.startsWith(text() + ' ') ? text().size() + 1 : 0);
        painter.setFont(fontOf(TextStyle::Tiny));
        painter.setPen(theme().mutedInk);
        painter.drawText(box.adjusted(0, 2, 0, 2), Qt::TextWordWrap, capitalised(reason));
    } else {
        paintFigures(painter, box);
    }
}

void ScheduleTile::paintFigures(QPainter& painter, QRectF box) const {
    QRectF line = takeBottom(box, kTileLineHeight);
    const QString time = toQt(formatSeconds(m_trial->stepSeconds));
    const QString memory = toQt(formatBytes(m_trial->peakBytes));
    drawLine(painter, takeLeft(line, textWidth(time, TextStyle::SmallStrong)), time,
             {TextStyle::SmallStrong, theme().ink});
    drawLine(painter, takeRight(line, textWidth(memory, TextStyle::Small)), memory,
             {TextStyle::Small, m_trial->fits() ? theme().mutedInk : theme().error});
    const QString share = QString::number(qRound(100 * m_trial->bubble)) + '%';
    drawFitting(painter, line, {toQt(formatPercent(m_trial->bubble)), share}, theme().mutedInk);
    painter.drawImage(box.adjusted(0, 3, 0, -3), m_trial->sketch);
}

} // namespace weft::studio
