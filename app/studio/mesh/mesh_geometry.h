#pragma once

#include <QRectF>

#include <optional>

namespace weft::studio {

/// Where nodes and devices go, as large as fits an area. A cluster too big to draw device by
/// device is folded into plain tiles, so the number of boxes never exceeds what the area can show.
class MeshGeometry {
public:
    MeshGeometry(const QRectF& area, int nodes, int devicesPerNode);

    bool isFolded() const { return m_isFolded; }
    /// A box is a node; or, folded, a tile for `devicesPerBox` consecutive devices.
    int boxCount() const { return m_boxCount; }
    int devicesPerBox() const { return m_devicesPerBox; }
    int rowOf(int box) const { return box / m_columns; }

    QRectF box(int index) const;
    /// Its tile, if folded.
    QRectF device(int index) const;
    /// The first of its tile, if folded.
    std::optional<int> deviceAt(const QPointF& position) const;

    // The parts of an unfolded picture.
    QRectF title(int node) const;
    /// Of the link that joins a node's devices.
    double fabricY(int node) const;
    /// Of the network, which runs beneath each row of nodes and joins the rows on the left.
    double networkY(int node) const;
    double trunkX() const { return m_origin.x() - kTrunkRoom / 2; }
    /// Between the wires of different groups.
    double laneGap() const { return m_devicePitch >= 24 ? 3 : 1.5; }

private:
    static constexpr double kTrunkRoom = 20;

    bool tryDevices(const QRectF& area, int pitch, int deviceColumns);
    bool tryTiles(const QRectF& area, int pitch);
    bool tryGrid(const QRectF& area);

    bool m_isFolded = false;
    int m_boxCount;
    int m_devicesPerBox;
    int m_columns = 1;
    QPointF m_origin;
    QSizeF m_boxSize;
    QSizeF m_gap;

    int m_deviceColumns = 1;
    double m_devicePitch = 0;
    double m_deviceGap = 0;
    double m_padding = 0;
    double m_titleHeight = 0;
    double m_fabricHeight = 0;
};

} // namespace weft::studio
