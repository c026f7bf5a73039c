#include "app/studio/widgets/menu_box.h"

#include "app/studio/look/icons.h"
#include "app/studio/look/style_sheet.h"

#include <QPainter>
#include <QStyledItemDelegate>
#include <QWheelEvent>

namespace weft::studio {

MenuBox::MenuBox(const QString& name) {
    setObjectName(name);
    setAccessibleName(name);
    setFocusPolicy(Qt::StrongFocus);
    setLook(this, Look::Plain);
    // The default delegate ignores the style sheet.
    setItemDelegate(new QStyledItemDelegate(this));
}

/// The wheel scrolls the form; it must not change a value that passes under the cursor.
void MenuBox::wheelEvent(QWheelEvent* event) {
    event->ignore();
}

void MenuBox::paintEvent(QPaintEvent* event) {
    QComboBox::paintEvent(event);
    QPainter painter(this);
    drawGlyph(painter, Glyph::ChevronDown, QRectF(width() - 18, 0, 12, height()),
              isEnabled() ? theme().mutedInk : theme().faintInk);
}

} // namespace weft::studio
