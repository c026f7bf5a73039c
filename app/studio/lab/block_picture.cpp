#include "app/studio/lab/block_picture.h"

#include "app/studio/charts/picture_export.h"
#include "app/studio/look/text.h"
#include "core/base/units.h"

#include <QPainter>

#include <cmath>

namespace weft::studio {
namespace {

using lab::MeshAxis;

constexpr double kBlockLineHeight = 16;
constexpr double kBiasHeight = 26;
constexpr double kLongestSide = 300;

QColor colorOfDevice(int device, int devices) {
    constexpr int kSeriesColors = 8;
    return devices <= kSeriesColors ? seriesColor(device)
                                    : QColor::fromHsl(330 * device / devices, 150, 170);
}

/// A stripe for each device. They slant, since straight ones would look like further cuts.
QBrush brushOf(const std::vector<int>& holders, int devices, const QRectF& box) {
    const double reach = (box.width() + box.height()) / 2;
    QLinearGradient stripes(box.topLeft(), box.topLeft() + QPointF(reach, reach));
    const auto count = static_cast<double>(holders.size());
    for (std::size_t place = 0; place < holders.size(); ++place) {
        const QColor color = colorOfDevice(holders[place], devices);
        stripes.setColorAt((place + 0.02) / count, color);
        stripes.setColorAt((place + 0.98) / count, color);
    }
    return stripes;
}

QRectF boxOf(const lab::Block& block, const Shape& whole, const QRectF& frame) {
    const double across = frame.width() / whole.columns;
    const double down = frame.height() / whole.rows;
    return {frame.left() + block.origin.columns * across, frame.top() + block.origin.rows * down,
            block.extent.columns * across, block.extent.rows * down};
}

QString axesWhere(const std::function<bool(MeshAxis)>& holds) {
    QString axes;
    for (const MeshAxis axis : allValues<MeshAxis>()) {
        axes += holds(axis) ? toQt(nameOf(axis)) : QString();
    }
    return axes;
}

QString summedAxes(const lab::Spread& spread) {
    return axesWhere([&](MeshAxis axis) { return spread.isPendingSum[axis]; });
}

void drawDimension(QPainter& painter, const QRectF& box, const lab::Setup& setup,
                   const lab::Cuts& cuts, lab::Dimension dimension) {
    const QString axes = (setup.isCutIntoGroups(dimension) ? "y" : "") +
                         axesWhere([&](MeshAxis axis) { return cuts[axis] == dimension; });
    const QString name = toQt(setup.definition().dimensions[dimension]);
    drawLine(painter, box.adjusted(-10, 0, 10, 0), axes.isEmpty() ? name : name + ": " + axes,
             {TextStyle::Small, axes.isEmpty() ? theme().mutedInk : theme().ink, Qt::AlignHCenter});
}

void drawBlock(QPainter& painter, QRectF box, const std::vector<int>& holders, int devices,
               bool isPartial) {
    const double gap = std::min(box.width(), box.height()) > 10 ? 1 : 0;
    box.adjust(gap, gap, -gap, -gap);
    drawRounded(painter, box, 3 * gap, brushOf(holders, devices, box),
                isPartial && gap > 0 ? QPen(theme().ink, 1.5, Qt::DashLine) : QPen(Qt::NoPen));
    const QString label = (isPartial ? "Σ " : "") + toQt(lab::listOfDevices(holders));
    // Text is hard to read across stripes.
    QRectF backing(0, 0, textWidth(label, TextStyle::Small) + 8, kBlockLineHeight);
    backing.moveCenter(box.center());
    if (holders.size() > 1 && box.adjusted(4, 0, -4, 0).contains(backing)) {
        drawRounded(painter, backing, 4, QColor(255, 255, 255, 200));
    }
    drawFitting(painter, box, {label}, kInkOnData);
}

} // namespace

BlockPicture::BlockPicture(const QString& name) {
    setObjectName(name);
    setAccessibleName(tr("Blocks on their devices"));
    setMinimumHeight(140);
    offerExport(this, "blocks");
}

void BlockPicture::present(const lab::Setup& setup, std::vector<Item> items) {
    m_setup = setup;
    m_items = std::move(items);
    update();
}

std::vector<QRectF> BlockPicture::frames() const {
    // A side follows its size only so far, or a thin tensor's blocks could not be told apart.
    const auto shareOf = [this](lab::Dimension dimension) {
        const double largest = std::ranges::max(m_setup.sizes);
        return std::max(0.6, std::sqrt(m_setup.sizes[dimension] / largest));
    };
    const auto spaceBefore = [](const Item& item) {
        return kBlockLineHeight + (item.sign.isEmpty() ? 12 : 44);
    };
    double shares = 0;
    double spaces = 0;
    for (const Item& item : m_items) {
        shares += shareOf(m_setup.part(item.spread.part).columns());
        spaces += spaceBefore(item);
    }
    const double room = height() - 3 * kBlockLineHeight - 14;
    const double across = std::min({(width() - spaces - 12) / shares, 1.5 * room, kLongestSide});
    const double down = std::min({room, 1.5 * across, kLongestSide});
    const auto heightOf = [&](const Item& item) {
        const lab::Dimension rows = m_setup.part(item.spread.part).rows();
        return rows == lab::kNoDimension ? kBiasHeight : down * shareOf(rows);
    };
    // One top for all, so that the titles stand in a line.
    const double tallest = heightOf(*std::ranges::max_element(m_items, {}, heightOf));
    const double top = std::round((height() + kBlockLineHeight - tallest) / 2);
    std::vector<QRectF> result;
    double left = (width() - 12 - spaces - shares * across) / 2;
    for (const Item& item : m_items) {
        const lab::Part& part = m_setup.part(item.spread.part);

        left += spaceBefore(item);
        result.emplace_back(std::round(left), top, across * shareOf(part.columns()),
                            heightOf(item));
        left += result.back().width();
    }
    return result;
}

void BlockPicture::drawTensor(QPainter& painter, const Item& item, const QRectF& frame) const {
    const lab::Spread& spread = item.spread;
    const lab::Part& part = m_setup.part(spread.part);
    const Shape whole = shapeOf(m_setup, part);
    const QString summed = summedAxes(spread);
    const std::vector<lab::HeldBlock> blocks = blocksOf(m_setup, spread);
    drawRounded(painter, frame, 3, theme().inset);
    for (const auto& [block, holders] : blocks) {
        drawBlock(painter, boxOf(block, whole, frame), holders, m_setup.devices(),
                  !summed.isEmpty());
    }

    const QRectF line(frame.left(), frame.top() - kBlockLineHeight, frame.width(),
                      kBlockLineHeight);
    const QRectF wideLine = line.adjusted(-14, 0, 14, 0);
    drawLine(painter, wideLine.translated(0, -kBlockLineHeight),
             toQt(tensorName(m_setup, spread)) + (item.isTransposedInUse ? "ᵀ" : ""),
             {TextStyle::Strong, theme().ink, Qt::AlignHCenter});
    drawDimension(painter, line, m_setup, spread.cuts, part.columns());
    const Shape extent = blocks.front().block.extent;
    const QString size = QString("%1 × %2").arg(extent.rows).arg(extent.columns);
    const QString partial = tr("partial over %1").arg(summed);
    drawFitting(painter, wideLine.translated(0, frame.height() + kBlockLineHeight + 2),
                summed.isEmpty() ? QStringList{tr("%1 each").arg(size), size}
                                 : QStringList{size + ", " + partial, partial},
                theme().mutedInk);
    if (part.rows() != lab::kNoDimension) {
        painter.save();
        painter.translate(frame.bottomLeft());
        painter.rotate(-90);
        drawDimension(painter, {0, -kBlockLineHeight, frame.height(), kBlockLineHeight}, m_setup,
                      spread.cuts, part.rows());
        painter.restore();
    }
}

void BlockPicture::paint(QPainter& painter) {
    if (m_items.empty()) {
        drawPlaceholder(painter, rect(), tr("Nothing to show until the problem above is mended"));
        return;
    }
    const std::vector<QRectF> boxes = frames();
    const double shortest = std::ranges::min(boxes, {}, &QRectF::height).height();
    for (std::size_t index = 0; index < m_items.size(); ++index) {
        const QRectF& frame = boxes[index];
        drawTensor(painter, m_items[index], frame);
        drawLine(painter, {frame.left() - kBlockLineHeight - 42, frame.top(), 44, shortest},
                 m_items[index].sign, {TextStyle::Figure, theme().mutedInk, Qt::AlignHCenter});
    }
}

QString BlockPicture::toolTipAt(const QPointF& position) const {
    const std::vector<QRectF> boxes = m_items.empty() ? std::vector<QRectF>() : frames();
    for (std::size_t index = 0; index < boxes.size(); ++index) {
        const lab::Spread& spread = m_items[index].spread;
        const Shape whole = shapeOf(m_setup, m_setup.part(spread.part));
        for (const auto& [block, holders] : blocksOf(m_setup, spread)) {
            if (boxOf(block, whole, boxes[index]).contains(position)) {
                return tr("%1\nRows %2 to %3, columns %4 to %5\n%6 on %7 %8")
                    .arg(toQt(toText(m_setup, spread)))
                    .arg(block.origin.rows)
                    .arg(block.origin.rows + block.extent.rows - 1)
                    .arg(block.origin.columns)
                    .arg(block.origin.columns + block.extent.columns - 1)
                    .arg(toQt(formatBytes(block.extent.elements() * bytesOf(DataType::Float32))),
                         holders.size() == 1 ? tr("device") : tr("each of devices"),
                         toQt(lab::listOfDevices(holders)));
            }
        }
    }
    return {};
}

MeshKey::MeshKey() {
    setFixedWidth(136);
}

void MeshKey::present(const std::optional<lab::Setup>& setup) {
    m_setup = setup;
    setVisible(setup.has_value());
    update();
}

void MeshKey::paint(QPainter& painter) {
    const int rows = m_setup->mesh[MeshAxis::X];
    const int columns = m_setup->mesh[MeshAxis::Y];
    const double side = std::min({24.0, (width() - 40.0) / columns, (height() - 60.0) / rows});
    QRectF grid(0, 0, side * columns, side * rows);
    grid.moveCenter({width() / 2.0 + 7, (height() + kBlockLineHeight) / 2});
    const QRectF line(grid.center().x() - 40, grid.top() - kBlockLineHeight, 80, kBlockLineHeight);
    drawLine(painter, line.translated(0, -kBlockLineHeight), tr("Devices"),
             {TextStyle::Strong, theme().ink, Qt::AlignHCenter});
    drawLine(painter, line, "y", {.alignment = Qt::AlignHCenter});
    drawLine(painter, {grid.left() - 12, grid.center().y() - 8, 10, kBlockLineHeight}, "x");
    for (int device = 0; device < m_setup->devices(); ++device) {
        const QRectF box(grid.left() + side * m_setup->coordinate(device, MeshAxis::Y),
                         grid.top() + side * m_setup->coordinate(device, MeshAxis::X), side, side);
        drawBlock(painter, box, {device}, m_setup->devices(), false);
    }
    painter.fillRect(QRectF(0, 8, 1, height() - 16), theme().border);
}

} // namespace weft::studio
