#include "app/studio/mesh/heat_drawing.h"

#include "app/studio/look/painting.h"
#include "app/studio/look/text.h"
#include "app/studio/mesh/mesh_geometry.h"
#include "core/base/units.h"

#include <QObject>
#include <QPainter>

#include <cmath>

namespace weft::studio {
namespace {

constexpr double kLeastSideWithValue = 34;
constexpr double kLeastPartedSide = 6;
constexpr double kLeastSideWithName = 56;

QColor inkOverHeat(const QColor& fill) {
    const bool isFar = std::abs(qGray(fill.rgb()) - qGray(theme().ink.rgb())) >
                       std::abs(qGray(fill.rgb()) - qGray(theme().surface.rgb()));
    return isFar ? theme().ink : theme().surface;
}

class HeatDrawing {
public:
    HeatDrawing(QPainter& painter, const PlacedMesh& placed, const MeshGeometry& geometry,
                const MeshHeat& heat)
        : m_painter(painter), m_placed(placed), m_geometry(geometry), m_heat(heat) {}

    void drawTile(int tile) const {
        const bool isUsed = m_placed.hasRankOn(tile * m_geometry.devicesPerBox());
        // The gaps between small tiles would wash their colours out.
        const QRectF box = m_geometry.box(tile);
        m_painter.fillRect(box.width() < kLeastPartedSide ? box.adjusted(0, 0, 1, 1) : box,
                           isUsed && m_heat.isKnown()
                               ? m_heat.colorOf(shareOf(m_heat.highestIn(m_geometry, tile)))
                               : theme().inset);
    }

    void drawNode(int node) const {
        const QRectF box = m_geometry.box(node);
        const Provenance provenance =
            m_heat.readings ? m_heat.readings->provenance : Provenance::Measured;
        drawRounded(m_painter, box, std::min(box.height() / 8, 8.0), theme().surface,
                    penOf(provenance, tint(theme().faintInk, 0.6), 1));
        if (m_geometry.title(node).height() >= 14) {
            drawLine(m_painter, m_geometry.title(node), QObject::tr("node %1").arg(node));
        }
        const int first = node * m_geometry.devicesPerBox();
        if (m_heat.isKnown() && m_heat.lens != MeshLens::Memory && m_placed.hasRankOn(first)) {
            drawWires(node);
        }
        for (int device = first; device < first + m_geometry.devicesPerBox(); ++device) {
            drawDevice(device);
        }
    }

private:
    double shareOf(int rank) const { return m_heat.readings->shareOf(m_heat.lens, rank); }

    void drawWire(const QLineF& wire, double share) const {
        const double weight = std::min(share / m_heat.fullShare, 1.0);
        m_painter.setPen(share > 0 ? QPen(m_heat.colorOf(m_heat.fullShare),
                                          1 + std::round(weight * m_geometry.laneGap()))
                                   : QPen(theme().border));
        m_painter.drawLine(wire);
    }

    /// The links in question are thicker the busier they are.
    void drawWires(int node) const {
        const QRectF box = m_geometry.box(node);
        const double y = m_geometry.fabricY(node);
        const double busiest = shareOf(m_heat.highestIn(m_geometry, node));
        const int first = node * m_geometry.devicesPerBox();
        const int end = std::min(first + m_geometry.devicesPerBox(), m_placed.mesh.rankCount());
        const double centre = std::round(box.center().x());
        const bool hasUplink = m_heat.lens == MeshLens::Network && m_geometry.boxCount() > 1;
        double left = hasUplink ? centre : box.right();
        double right = hasUplink ? centre : box.left();
        for (int rank = first; rank < end; ++rank) {
            const QRectF device = m_geometry.device(rank);
            const double x = std::round(device.center().x());
            drawWire({x, device.center().y(), x, y}, shareOf(rank));
            left = std::min(left, x);
            right = std::max(right, x);
        }
        drawWire({left, y, right, y}, busiest);
        if (hasUplink) {
            drawWire({centre, y, centre, m_geometry.networkY(node)}, busiest);
        }
    }

    void drawDevice(int device) const {
        QRectF box = m_geometry.device(device);
        if (!m_placed.hasRankOn(device) || !m_heat.isKnown()) {
            drawRounded(m_painter, box, box.width() / 8, theme().surface, theme().border);
            return;
        }
        const QColor fill = m_heat.colorOf(shareOf(device));
        drawRounded(m_painter, box, box.width() / 8, fill);
        if (box.width() < kLeastSideWithValue) {
            return;
        }
        const QString label = m_heat.readings->labelOf(m_heat.lens, device);
        if (box.width() >= kLeastSideWithName) {
            takeTop(box, (box.height() - 34) / 2);
            drawFitting(m_painter, takeTop(box, 16), {QObject::tr("rank %1").arg(device)},
                        inkOverHeat(fill));
            drawFitting(m_painter, takeTop(box, 18), {label}, inkOverHeat(fill),
                        TextStyle::SmallStrong);
            return;
        }
        const bool isSplit = textWidth(label, TextStyle::SmallStrong) + 2 > box.width();
        const QStringList lines = isSplit ? label.split(' ') : QStringList{label};
        takeTop(box, (box.height() - 12.0 * static_cast<double>(lines.size()) - 10) / 2);
        drawFitting(m_painter, takeTop(box, 10), {QString::number(device)}, inkOverHeat(fill),
                    TextStyle::Tiny);
        for (const QString& line : lines) {
            const bool fits = textWidth(line, TextStyle::SmallStrong) + 2 <= box.width();
            drawFitting(m_painter, takeTop(box, 12), {line}, inkOverHeat(fill),
                        fits ? TextStyle::SmallStrong : TextStyle::Tiny);
        }
    }

    QPainter& m_painter;
    const PlacedMesh& m_placed;
    const MeshGeometry& m_geometry;
    const MeshHeat& m_heat;
};

/// Beneath each row of nodes, and down the left to join the rows.
void drawNetwork(QPainter& painter, const MeshGeometry& geometry) {
    const int last = geometry.boxCount() - 1;
    const double start =
        geometry.rowOf(last) > 0 ? geometry.trunkX() : std::round(geometry.box(0).center().x());
    painter.setPen(theme().faintInk);
    painter.drawLine(QLineF(start, geometry.networkY(0), start, geometry.networkY(last)));
    for (int node = 0; node <= last; ++node) {
        if (node == last || geometry.rowOf(node + 1) > geometry.rowOf(node)) {
            const double y = geometry.networkY(node);
            painter.drawLine(QLineF(start, y, std::round(geometry.box(node).center().x()), y));
        }
    }
}

void drawHeatScale(QPainter& painter, QRectF box, const MeshHeat& heat) {
    constexpr int kSwatches = 12;
    const QString top = QString::number(100 * heat.fullShare) + '%';
    QRectF labels = takeBottom(box, 15);
    drawLine(painter, labels, "0");
    drawLine(painter, labels, top, {.alignment = Qt::AlignRight});
    drawLine(painter, labels,
             heat.lens == MeshLens::Memory ? QObject::tr("of capacity")
                                           : QObject::tr("busy, of the step"),
             {.alignment = Qt::AlignHCenter});
    for (int index = 0; index < kSwatches; ++index) {
        painter.fillRect(columnOf(box, index, kSwatches, 0),
                         heat.colorOf(heat.fullShare * index / (kSwatches - 1)));
    }
}

} // namespace

QColor MeshHeat::colorOf(double share) const {
    if (lens == MeshLens::Memory && share > 1) {
        return theme().error;
    }
    return tint(inkOf(readings->provenance), std::lerp(0.08, 1, std::min(share / fullShare, 1.0)));
}

int MeshHeat::highestIn(const MeshGeometry& geometry, int box) const {
    const int first = box * geometry.devicesPerBox();
    return readings->highestRank(lens, first, first + geometry.devicesPerBox());
}

void drawHeat(QPainter& painter, const PlacedMesh& placed, const MeshGeometry& geometry,
              const MeshHeat& heat, int selectedRank) {
    const HeatDrawing drawing(painter, placed, geometry, heat);
    if (heat.lens == MeshLens::Network && !geometry.isFolded() && geometry.boxCount() > 1) {
        drawNetwork(painter, geometry);
    }
    for (int box = 0; box < geometry.boxCount(); ++box) {
        geometry.isFolded() ? drawing.drawTile(box) : drawing.drawNode(box);
    }
    const QRectF selected = geometry.device(selectedRank);
    drawRounded(painter, selected.adjusted(-2, -2, 2, 2), selected.width() / 8 + 2, Qt::NoBrush,
                QPen(theme().ink, 1.5));
}

void drawHeatAccount(QPainter& painter, QRectF box, const MeshHeat& heat, int selectedRank) {
    const MeshReadings* readings = heat.readings.get();
    if (!heat.isKnown()) {
        const QString noMemory = QObject::tr("No rank has reported its memory.");
        drawPlaceholder(painter, box.adjusted(-16, 0, 16, 0),
                        readings == nullptr             ? heat.absence
                        : heat.lens == MeshLens::Memory ? noMemory
                                                        : readings->linkNote);
        return;
    }
    takeTop(box, 4);
    const bool hasNote = heat.lens != MeshLens::Memory && !readings->linkNote.isEmpty();
    drawLine(painter, takeTop(box, 16),
             readings->source + (hasNote ? " · " + readings->linkNote : QString()),
             {TextStyle::SmallStrong, inkOf(readings->provenance)});
    for (const QString& line : readings->accountOf(heat.lens, selectedRank)) {
        drawLine(painter, takeTop(box, 16), line, {TextStyle::Small, theme().ink});
    }
    if (box.height() >= 26) {
        drawHeatScale(painter, takeBottom(box, 23), heat);
    }
    const int highest = readings->highestRank(heat.lens);
    if (box.height() >= 20 && readings->shareOf(heat.lens, highest) > 0) {
        drawLine(painter, takeBottom(box, 20).adjusted(0, 0, 0, -3),
                 QObject::tr("Highest: %1, rank %2 (press H)")
                     .arg(readings->labelOf(heat.lens, highest))
                     .arg(highest));
    }
}

} // namespace weft::studio
