#include "app/studio/mesh/stepper.h"

#include "app/studio/look/painting.h"
#include "app/studio/widgets/controls.h"

#include <QBoxLayout>
#include <QPainter>
#include <QToolButton>

namespace weft::studio {
namespace {

constexpr int kGripWidth = 16;

} // namespace

Stepper::Stepper(const QString& name, const QColor& gripColor)
    : m_gripColor(gripColor),
      m_count(makeLabel({}, TextStyle::Strong)),
      m_fewer(makeIconButton(Glyph::Minus, tr("Decrease %1").arg(name))) {
    setLook(this, Look::Segment);
    setFixedHeight(28);
    QToolButton* more = makeIconButton(Glyph::Plus, tr("Increase %1").arg(name));
    for (QToolButton* button : {m_fewer, more}) {
        button->setFixedSize(22, 22);
        button->setIconSize({12, 12});
        button->setCursor(Qt::ArrowCursor);
    }
    m_count->setAlignment(Qt::AlignCenter);
    // Wide enough that the plus stays under the cursor while the count grows.
    m_count->setMinimumWidth(28);

    QBoxLayout* row = makeRow(this, {(gripColor.isValid() ? kGripWidth : 0) + 8, 0, 2, 0}, 0);
    row->addWidget(makeLabel(name));
    row->addSpacing(4);
    row->addWidget(m_fewer);
    row->addWidget(m_count);
    row->addWidget(more);
    connect(m_fewer, &QToolButton::clicked, this, [this] { Q_EMIT stepped(Direction::Down); });
    connect(more, &QToolButton::clicked, this, [this] { Q_EMIT stepped(Direction::Up); });
}

void Stepper::setCount(std::int64_t count) {
    m_count->setText(QString::number(count));
    m_fewer->setEnabled(count > 1);
}

void Stepper::paintEvent(QPaintEvent* event) {
    QFrame::paintEvent(event);
    if (m_gripColor.isValid()) {
        QPainter painter(this);
        const QRectF grip(3, 3, kGripWidth - 1, height() - 6);
        drawRounded(painter, grip, 4, m_gripColor);
        drawGlyph(painter, Glyph::Grip, grip, kInkOnData);
    }
}

void Stepper::leaveEvent(QEvent*) {
    Q_EMIT finished();
}

} // namespace weft::studio
