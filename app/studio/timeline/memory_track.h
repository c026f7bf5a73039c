#pragma once

#include "app/studio/timeline/indexed_timeline.h"
#include "app/studio/timeline/time_scale.h"

#include <QRectF>
#include <QString>

class QPainter;

namespace weft::studio {

/// A line for each category, and their total.
QString describeMemory(const MemoryBytes& bytes);

/// Stacks the categories up from the foot of `box`, whose height stands for `fullBytes`.
void drawMemoryStack(QPainter& painter, const QRectF& box, const MemoryBytes& bytes,
                     std::int64_t fullBytes);

/// What a picture of `peakBytes` should have room for: the capacity too, if that is near.
std::int64_t memoryScaleBytes(std::int64_t peakBytes, std::int64_t capacityBytes);

/// A dashed line across `box`, if the capacity lies within it.
void drawCapacity(QPainter& painter, const QRectF& box, std::int64_t capacityBytes,
                  std::int64_t fullBytes);

/// Live bytes over time. A pixel shows the fullest moment under it, so no peak is lost.
void drawMemoryTrack(QPainter& painter, const QRectF& box, const IndexedTimeline& timeline,
                     const TimeScale& scale, std::int64_t fullBytes);

} // namespace weft::studio
