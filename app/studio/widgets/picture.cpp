#include "app/studio/widgets/picture.h"

#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>

namespace weft::studio {

QString Picture::toolTipAt(const QPointF&) const {
    return {};
}

bool Picture::event(QEvent* event) {
    if (event->type() != QEvent::ToolTip) {
        return QWidget::event(event);
    }
    const auto* help = static_cast<QHelpEvent*>(event);
    const QString text = toolTipAt(help->pos());
    if (text.isEmpty()) {
        QToolTip::hideText();
        return QWidget::event(event);
    }
    QToolTip::showText(help->globalPos(), "<div style='white-space:pre'>" + text.toHtmlEscaped(),
                       this);
    return true;
}

void Picture::paintEvent(QPaintEvent*) {
    QPainter painter(this);
    paint(painter);
}

void Legend::paint(QPainter& painter) {
    drawLegend(painter, rect().adjusted(0, 0, -5, 0), m_entries());
}

} // namespace weft::studio
