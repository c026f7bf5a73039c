#include "app/studio/look/icons.h"

#include "core/base/diagnostic.h"

#include <QIconEngine>
#include <QPainter>

namespace weft::studio {
namespace {

constexpr double kGridSize = 16;

void stroke(QPainter& painter, std::initializer_list<QPointF> points) {
    painter.drawPolyline(points.begin(), static_cast<int>(points.size()));
}

/// A patch of plain weave.
void drawLogo(QPainter& painter) {
    constexpr int kThreads = 3;
    constexpr double kPitch = kGridSize / kThreads;
    painter.setPen(Qt::NoPen);
    for (int row = 0; row < kThreads; ++row) {
        for (int column = 0; column < kThreads; ++column) {
            const bool weftOnTop = (row + column) % 2 == 0;
            QRectF thread(QPointF(), weftOnTop ? QSizeF(5.4, 3.4) : QSizeF(3.4, 5.4));
            thread.moveCenter({(column + 0.5) * kPitch, (row + 0.5) * kPitch});
            painter.setBrush(seriesColor(weftOnTop ? 0 : 1));
            painter.drawRoundedRect(thread, 1, 1);
        }
    }
}

void drawUndo(QPainter& painter) {
    stroke(painter, {{5.5, 3}, {2.5, 6}, {5.5, 9}});
    stroke(painter, {{2.5, 6}, {10, 6}});
    painter.drawArc(QRectF(6.5, 6, 7, 7), 90 * 16, -180 * 16);
    stroke(painter, {{10, 13}, {7, 13}});
}

void drawOnGrid(QPainter& painter, Glyph glyph, const QColor& color) {
    switch (glyph) {
    case Glyph::Logo:
        drawLogo(painter);
        break;
    case Glyph::Play:
        painter.setBrush(color);
        painter.drawPolygon(QPolygonF({{4, 3.5}, {11.5, 8}, {4, 12.5}}));
        break;
    case Glyph::Stop:
        painter.setBrush(color);
        painter.drawRect(QRectF(3.5, 4, 8, 8));
        break;
    case Glyph::Redo:
        painter.translate(kGridSize, 0);
        painter.scale(-1, 1);
        [[fallthrough]];
    case Glyph::Undo:
        drawUndo(painter);
        break;
    case Glyph::Plus:
        stroke(painter, {{8, 3.5}, {8, 12.5}});
        [[fallthrough]];
    case Glyph::Minus:
        stroke(painter, {{3.5, 8}, {12.5, 8}});
        break;
    case Glyph::Fit:
        stroke(painter, {{5, 5}, {2, 8}, {5, 11}});
        stroke(painter, {{11, 5}, {14, 8}, {11, 11}});
        stroke(painter, {{2, 8}, {14, 8}});
        break;
    case Glyph::Folder:
        painter.drawPolygon(
            QPolygonF({{2, 3.5}, {6, 3.5}, {8, 5.5}, {14, 5.5}, {14, 13}, {2, 13}}));
        break;
    case Glyph::Grip:
        painter.drawPoints(QPolygonF({{6, 4}, {10, 4}, {6, 8}, {10, 8}, {6, 12}, {10, 12}}));
        break;
    case Glyph::ChevronUp:
        stroke(painter, {{4, 10}, {8, 6}, {12, 10}});
        break;
    case Glyph::ChevronDown:
        stroke(painter, {{4, 6}, {8, 10}, {12, 6}});
        break;
    case Glyph::ChevronRight:
        stroke(painter, {{6, 4}, {10, 8}, {6, 12}});
        break;
    case Glyph::Error:
        painter.drawEllipse(QPointF(8, 8), 6.2, 6.2);
        stroke(painter, {{5.8, 5.8}, {10.2, 10.2}});
        stroke(painter, {{10.2, 5.8}, {5.8, 10.2}});
        break;
    case Glyph::Warning:
        painter.drawPolygon(QPolygonF({{8, 2}, {14.5, 13.5}, {1.5, 13.5}}));
        stroke(painter, {{8, 6.5}, {8, 9}});
        painter.drawPoint(QPointF(8, 11.3));
        break;
    case Glyph::Note:
        painter.drawEllipse(QPointF(8, 8), 6.2, 6.2);
        stroke(painter, {{8, 7.7}, {8, 11}});
        painter.drawPoint(QPointF(8, 5.2));
        break;
    }
}

class GlyphEngine : public QIconEngine {
public:
    GlyphEngine(Glyph glyph, QColor Theme::* color) : m_glyph(glyph), m_color(color) {}

    QIconEngine* clone() const override { return new GlyphEngine(m_glyph, m_color); }

    void paint(QPainter* painter, const QRect& box, QIcon::Mode mode, QIcon::State) override {
        const bool isDisabled = mode == QIcon::Disabled;
        drawGlyph(*painter, m_glyph, box,
                  isDisabled ? tint(theme().faintInk, 0.6) : theme().*m_color);
    }

    QPixmap pixmap(const QSize& size, QIcon::Mode mode, QIcon::State state) override {
        QPixmap result(size);
        result.fill(Qt::transparent);
        QPainter painter(&result);
        paint(&painter, result.rect(), mode, state);
        return result;
    }

private:
    Glyph m_glyph;
    QColor Theme::* m_color;
};

} // namespace

Glyph glyphOf(Severity severity) {
    constexpr EnumArray<Severity, Glyph> kGlyphs{{Glyph::Error, Glyph::Warning, Glyph::Note}};
    return kGlyphs[severity];
}

void drawGlyph(QPainter& painter, Glyph glyph, const QRectF& box, const QColor& color) {
    const double side = std::min(box.width(), box.height());
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.translate(box.center() - QPointF(side, side) / 2);
    painter.scale(side / kGridSize, side / kGridSize);
    painter.setPen(QPen(color, 1.5, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
    painter.setBrush(Qt::NoBrush);
    drawOnGrid(painter, glyph, color);
    painter.restore();
}

QIcon iconOf(Glyph glyph, QColor Theme::* color) {
    return QIcon(new GlyphEngine(glyph, color));
}

} // namespace weft::studio
