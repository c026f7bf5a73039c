#include "app/studio/mesh/mesh_geometry.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace weft::studio {
namespace {

constexpr int kMostDevicePitch = 92;
constexpr int kLeastDevicePitch = 9;
constexpr int kLeastTitledPitch = 24;
constexpr int kLeastUnstackedPitch = 20;
constexpr int kMostTilePitch = 28;
constexpr int kLeastTilePitch = 4;
constexpr int kMostDeviceColumns = 16;

int dividedUp(std::int64_t count, int divisor) {
    return static_cast<int>((count + divisor - 1) / divisor);
}

} // namespace

MeshGeometry::MeshGeometry(const QRectF& area, int nodes, int devicesPerNode)
    : m_boxCount(nodes), m_devicesPerBox(devicesPerNode) {
    const int deviceColumns =
        dividedUp(devicesPerNode, dividedUp(devicesPerNode, kMostDeviceColumns));
    for (int pitch = kMostDevicePitch; pitch >= kLeastDevicePitch; --pitch) {
        // A node's wires read best under one row of devices, but two rows save width.
        const bool mayStack = pitch < kLeastUnstackedPitch && deviceColumns > 1;
        if (tryDevices(area, pitch, deviceColumns) ||
            (mayStack && tryDevices(area, pitch, dividedUp(deviceColumns, 2)))) {
            return;
        }
    }
    m_isFolded = true;
    for (int pitch = kMostTilePitch; pitch > kLeastTilePitch; --pitch) {
        if (tryTiles(area, pitch)) {
            return;
        }
    }
    while (!tryTiles(area, kLeastTilePitch) && m_boxCount > 1) {
        m_boxCount = dividedUp(m_boxCount, 2);
        m_devicesPerBox *= 2;
    }
}

QRectF MeshGeometry::box(int index) const {
    const QSizeF pitch = m_boxSize + m_gap;
    const QPointF offset(index % m_columns * pitch.width(), rowOf(index) * pitch.height());
    return {m_origin + offset, m_boxSize};
}

QRectF MeshGeometry::device(int index) const {
    const QRectF node = box(index / m_devicesPerBox);
    if (m_isFolded) {
        return node;
    }
    const int row = index % m_devicesPerBox / m_deviceColumns;
    const int column = index % m_devicesPerBox % m_deviceColumns;
    const double side = m_devicePitch - m_deviceGap;
    return {node.left() + m_padding + column * m_devicePitch,
            node.top() + m_titleHeight + row * m_devicePitch, side, side};
}

std::optional<int> MeshGeometry::deviceAt(const QPointF& position) const {
    const QPointF offset = position - m_origin;
    const QSizeF pitch = m_boxSize + m_gap;
    const auto column = static_cast<int>(std::floor(offset.x() / pitch.width()));
    const auto row = static_cast<int>(std::floor(offset.y() / pitch.height()));
    const int index = row * m_columns + column;
    if (column < 0 || column >= m_columns || row < 0 || index >= m_boxCount) {
        return std::nullopt;
    }
    const int first = index * m_devicesPerBox;
    if (m_isFolded) {
        return first;
    }
    for (int candidate = first; candidate < first + m_devicesPerBox; ++candidate) {
        if (device(candidate).contains(position)) {
            return candidate;
        }
    }
    return std::nullopt;
}

QRectF MeshGeometry::title(int node) const {
    const QRectF card = box(node);
    return {card.left() + m_padding, card.top(), card.width() - m_padding, m_titleHeight};
}

double MeshGeometry::fabricY(int node) const {
    return std::round(box(node).bottom() - m_fabricHeight / 2);
}

double MeshGeometry::networkY(int node) const {
    return std::round(box(node).bottom() + m_gap.height() / 2);
}

bool MeshGeometry::tryDevices(const QRectF& area, int pitch, int deviceColumns) {
    m_deviceColumns = deviceColumns;
    m_devicePitch = pitch;
    m_deviceGap = std::max(std::round(pitch * 0.1), 1.0);
    m_padding = m_deviceGap + 2;
    m_titleHeight = pitch >= kLeastTitledPitch ? m_padding + 14 : m_padding;
    m_fabricHeight = std::round(pitch * 0.3) + 2 * laneGap() + 2;
    const int deviceRows = dividedUp(m_devicesPerBox, deviceColumns);
    m_boxSize = {deviceColumns * m_devicePitch - m_deviceGap + 2 * m_padding,
                 deviceRows * m_devicePitch - m_deviceGap + m_titleHeight + m_fabricHeight};
    m_gap = {m_padding + 2, m_boxCount > 1 ? m_fabricHeight : 0};
    return tryGrid(area.adjusted(m_boxCount > 1 ? kTrunkRoom : 0, 0, 0, 0));
}

bool MeshGeometry::tryTiles(const QRectF& area, int pitch) {
    const double gap = pitch >= 12 ? 2 : 1;
    m_gap = {gap, gap};
    m_boxSize = {pitch - gap, pitch - gap};
    return tryGrid(area);
}

bool MeshGeometry::tryGrid(const QRectF& area) {
    const QSizeF pitch = m_boxSize + m_gap;
    const auto roomForColumns = static_cast<int>((area.width() + m_gap.width()) / pitch.width());
    // Rows of a power of two line up with the stages and groups of most meshes.
    const auto evenColumns = std::bit_floor(static_cast<unsigned>(std::max(roomForColumns, 1)));
    m_columns = roomForColumns >= m_boxCount ? m_boxCount : static_cast<int>(evenColumns);
    const QSizeF size(m_columns * pitch.width() - m_gap.width(),
                      dividedUp(m_boxCount, m_columns) * pitch.height());
    const QPointF corner = area.center() - QPointF(size.width(), size.height()) / 2;
    m_origin = {std::round(corner.x()), std::round(corner.y())};
    return size.width() <= area.width() && size.height() <= area.height();
}

} // namespace weft::studio
