#include "app/studio/look/glyph_shapes.h"

#include <QPainter>
#include <QSvgRenderer>

#include <map>
#include <vector>

namespace weft::studio {
namespace {

struct GlyphArc {
    QRectF box;
    int startDegrees = 0;
    int spanDegrees = 360;
};

/// A line of one point is a dot.
struct GlyphShape {
    std::vector<std::vector<QPointF>> lines;
    std::vector<GlyphArc> arcs;
    std::vector<QPointF> solid;
};

constexpr GlyphArc kRing{{1.8, 1.8, 12.4, 12.4}};

/// The desktop's icon.
void drawLogo(QPainter& painter) {
    QSvgRenderer(QString(":/icons/weft.svg"))
        .render(&painter, QRectF(0, 0, kGlyphGridSize, kGlyphGridSize));
}

const GlyphShape& shapeOf(Glyph glyph) {
    static const std::map<Glyph, GlyphShape> kShapes{
        {Glyph::Play, {.solid = {{4, 3.5}, {11.5, 8}, {4, 12.5}}}},
        {Glyph::Stop, {.solid = {{3.5, 4}, {11.5, 4}, {11.5, 12}, {3.5, 12}}}},
        {Glyph::Undo,
         {.lines = {{{5.5, 3}, {2.5, 6}, {5.5, 9}}, {{2.5, 6}, {10, 6}}, {{10, 13}, {7, 13}}},
          .arcs = {{{6.5, 6, 7, 7}, 90, -180}}}},
        {Glyph::Redo,
         {.lines = {{{10.5, 3}, {13.5, 6}, {10.5, 9}}, {{13.5, 6}, {6, 6}}, {{6, 13}, {9, 13}}},
          .arcs = {{{2.5, 6, 7, 7}, 90, 180}}}},
        {Glyph::Plus, {.lines = {{{8, 3.5}, {8, 12.5}}, {{3.5, 8}, {12.5, 8}}}}},
        {Glyph::Minus, {.lines = {{{3.5, 8}, {12.5, 8}}}}},
        {Glyph::Fit,
         {.lines = {{{5, 5}, {2, 8}, {5, 11}}, {{11, 5}, {14, 8}, {11, 11}}, {{2, 8}, {14, 8}}}}},
        {Glyph::Folder,
         {.lines = {{{2, 3.5}, {6, 3.5}, {8, 5.5}, {14, 5.5}, {14, 13}, {2, 13}, {2, 3.5}}}}},
        {Glyph::Grip,
         {.lines = {{QPointF(6, 4)},
                    {QPointF(10, 4)},
                    {QPointF(6, 8)},
                    {QPointF(10, 8)},
                    {QPointF(6, 12)},
                    {QPointF(10, 12)}}}},
        {Glyph::ChevronUp, {.lines = {{{4, 10}, {8, 6}, {12, 10}}}}},
        {Glyph::ChevronDown, {.lines = {{{4, 6}, {8, 10}, {12, 6}}}}},
        {Glyph::ChevronLeft, {.lines = {{{10, 4}, {6, 8}, {10, 12}}}}},
        {Glyph::ChevronRight, {.lines = {{{6, 4}, {10, 8}, {6, 12}}}}},
        {Glyph::Error,
         {.lines = {{{5.8, 5.8}, {10.2, 10.2}}, {{10.2, 5.8}, {5.8, 10.2}}}, .arcs = {kRing}}},
        {Glyph::Warning,
         {.lines = {{{8, 2}, {14.5, 13.5}, {1.5, 13.5}, {8, 2}},
                    {{8, 6.5}, {8, 9}},
                    {QPointF(8, 11.3)}}}},
        {Glyph::Note, {.lines = {{{8, 7.7}, {8, 11}}, {QPointF(8, 5.2)}}, .arcs = {kRing}}},
        {Glyph::Check, {.lines = {{{3, 8.5}, {6.5, 12}, {13, 4.5}}}}},
        {Glyph::Close, {.lines = {{{4, 4}, {12, 12}}, {{12, 4}, {4, 12}}}}},
        {Glyph::Help,
         {.lines = {{{8, 8.3}, {8, 8.9}}, {QPointF(8, 11.2)}},
          .arcs = {kRing, {{6.2, 4.7, 3.6, 3.6}, 180, -270}}}},
        {Glyph::Search,
         {.lines = {{{10.4, 10.4}, {13.8, 13.8}}}, .arcs = {{{2.2, 2.2, 9.4, 9.4}}}}},
        {Glyph::Pin,
         {.lines = {{{5, 2.5}, {11, 2.5}},
                    {{6, 2.5}, {6, 7}, {4, 10}, {12, 10}, {10, 7}, {10, 2.5}},
                    {{8, 10}, {8, 14}}}}},
        {Glyph::Export,
         {.lines = {{{2.5, 10}, {2.5, 13.5}, {13.5, 13.5}, {13.5, 10}},
                    {{8, 10}, {8, 2.5}},
                    {{5, 5.5}, {8, 2.5}, {11, 5.5}}}}},
        {Glyph::Import,
         {.lines = {{{2.5, 10}, {2.5, 13.5}, {13.5, 13.5}, {13.5, 10}},
                    {{8, 10}, {8, 2.5}},
                    {{5, 7}, {8, 10}, {11, 7}}}}},
        {Glyph::Follow,
         {.lines = {{{2, 8}, {10.5, 8}},
                    {{7, 4.5}, {10.5, 8}, {7, 11.5}},
                    {{13.5, 3}, {13.5, 13}}}}},
        {Glyph::CriticalPath,
         {.lines = {{{1.5, 4}, {5.5, 4}, {5.5, 12}, {10.5, 12}, {10.5, 7}, {14.5, 7}}}}},
        {Glyph::Transfer,
         {.lines = {{{3.5, 3.5}, {12.5, 12.5}}, {{12.5, 6.5}, {12.5, 12.5}, {6.5, 12.5}}}}},
        {Glyph::Fold,
         {.lines = {{{5, 2}, {8, 5}, {11, 2}},
                    {{2.5, 8}, {13.5, 8}},
                    {{5, 14}, {8, 11}, {11, 14}}}}},
        {Glyph::Code,
         {.lines =
              {{{6, 2.5}, {4.5, 3.5}, {4.5, 6.8}, {2.5, 8}, {4.5, 9.2}, {4.5, 12.5}, {6, 13.5}},
               {{10, 2.5},
                {11.5, 3.5},
                {11.5, 6.8},
                {13.5, 8},
                {11.5, 9.2},
                {11.5, 12.5},
                {10, 13.5}}}}},
        {Glyph::Document,
         {.lines = {{{3.5, 2}, {9, 2}, {12.5, 5.5}, {12.5, 14}, {3.5, 14}, {3.5, 2}},
                    {{6, 8}, {10, 8}},
                    {{6, 11}, {10, 11}}}}},
        {Glyph::Save,
         {.lines = {{{2.5, 2.5}, {11, 2.5}, {13.5, 5}, {13.5, 13.5}, {2.5, 13.5}, {2.5, 2.5}},
                    {{5, 13.5}, {5, 9}, {11, 9}, {11, 13.5}},
                    {{5.5, 5.5}, {9, 5.5}}}}},
        {Glyph::Chart,
         {.lines = {{{2.5, 2.5}, {2.5, 13.5}, {13.5, 13.5}},
                    {{5, 10}, {7.5, 6.5}, {10, 8.5}, {13, 4}}}}},
        {Glyph::Mesh,
         {.arcs =
              {{{2.5, 2.5, 4, 4}}, {{9.5, 2.5, 4, 4}}, {{2.5, 9.5, 4, 4}}, {{9.5, 9.5, 4, 4}}}}},
    };
    return kShapes.at(glyph);
}

} // namespace

void drawGlyphOnGrid(QPainter& painter, Glyph glyph) {
    if (glyph == Glyph::Logo) {
        drawLogo(painter);
        return;
    }
    constexpr int kUnitsPerDegree = 16;
    const GlyphShape& shape = shapeOf(glyph);
    for (const std::vector<QPointF>& line : shape.lines) {
        if (line.size() == 1) {
            painter.drawPoint(line.front());
        } else {
            painter.drawPolyline(line.data(), static_cast<int>(line.size()));
        }
    }
    for (const GlyphArc& arc : shape.arcs) {
        painter.drawArc(arc.box, arc.startDegrees * kUnitsPerDegree,
                        arc.spanDegrees * kUnitsPerDegree);
    }
    painter.setBrush(painter.pen().color());
    painter.drawPolygon(shape.solid.data(), static_cast<int>(shape.solid.size()));
}

} // namespace weft::studio
