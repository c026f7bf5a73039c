#include "app/studio/timeline/memory_track.h"

#include "app/studio/look/painting.h"
#include "app/studio/look/text.h"
#include "core/base/units.h"

#include <QObject>
#include <QPainter>

#include <cmath>

namespace weft::studio {
namespace {

double heightOf(std::int64_t bytes, const QRectF& box, std::int64_t fullBytes) {
    return std::round(box.height() * static_cast<double>(bytes) / static_cast<double>(fullBytes));
}

} // namespace

QString describeMemory(const MemoryBytes& bytes) {
    QString text = QObject::tr("%1 in all").arg(toQt(formatBytes(totalOf(bytes))));
    for (const MemoryCategory category : allValues<MemoryCategory>()) {
        text += QString("\n%1: %2").arg(toQt(nameOf(category)), toQt(formatBytes(bytes[category])));
    }
    return text;
}

void drawMemoryStack(QPainter& painter, const QRectF& box, const MemoryBytes& bytes,
                     std::int64_t fullBytes) {
    std::int64_t stackedBytes = 0;
    double bottom = box.bottom();
    for (const MemoryCategory category : allValues<MemoryCategory>()) {
        stackedBytes += bytes[category];
        const double top = box.bottom() - heightOf(stackedBytes, box, fullBytes);
        painter.fillRect(QRectF(box.left(), top, box.width(), bottom - top), colorOf(category));
        bottom = top;
    }
}

std::int64_t memoryScaleBytes(std::int64_t peakBytes, std::int64_t capacityBytes) {
    const bool capacityIsNear = capacityBytes / 3 <= peakBytes;
    const std::int64_t headroomBytes = peakBytes / 12;
    return std::max(
        {peakBytes + headroomBytes, capacityIsNear ? capacityBytes : 0, std::int64_t{1}});
}

void drawCapacity(QPainter& painter, const QRectF& box, std::int64_t capacityBytes,
                  std::int64_t fullBytes) {
    if (capacityBytes <= 0 || capacityBytes > fullBytes) {
        return;
    }
    const double y = box.bottom() - heightOf(capacityBytes, box, fullBytes);
    painter.setPen(QPen(theme().error, 1, Qt::DashLine));
    painter.drawLine(QPointF(box.left(), y), QPointF(box.right(), y));

    const QString text = QObject::tr("capacity %1").arg(toQt(formatBytes(capacityBytes)));
    QRectF label(0, 0, textWidth(text, TextStyle::Small) + 10, 15);
    const bool hasRoomAbove = y - box.top() >= label.height() + 1;
    label.moveTopRight({box.right() - 2, hasRoomAbove ? y - label.height() - 1 : y + 2});
    drawRounded(painter, label, 3, theme().surface);
    drawLine(painter, label, text, {TextStyle::Small, theme().error, Qt::AlignHCenter});
}

void drawMemoryTrack(QPainter& painter, const QRectF& box, const IndexedTimeline& timeline,
                     const TimeScale& scale, std::int64_t fullBytes) {
    const auto peakAt = [&](int x) {
        return timeline.peakBetween(scale.secondsAt(x), scale.secondsAt(x + 1));
    };
    const auto end = static_cast<int>(box.right());
    for (auto left = static_cast<int>(box.left()); left < end;) {
        const MemoryPoint* point = peakAt(left);
        int right = left + 1;
        while (right < end && peakAt(right) == point) {
            ++right;
        }
        if (point != nullptr) {
            const QRectF column(left, box.top(), right - left, box.height());
            drawMemoryStack(painter, column, point->bytes, fullBytes);
        }
        left = right;
    }
}

} // namespace weft::studio
