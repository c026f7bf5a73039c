#pragma once

#include "app/studio/timeline/timeline_scene.h"

class QPainter;

namespace weft::studio {

/// Counts from the start of the step in view while little else is, and otherwise from the run's.
/// Its grid lines run down behind the rows. Labels that would touch `taken` are left out.
void paintRuler(QPainter& painter, const TimelineScene& scene, const QRectF& taken);

/// A bar for each step of the run. Those with a timeline are the stronger.
void paintStepBars(QPainter& painter, const TimelineScene& scene);

/// All of the content, with the part in view framed. `marks` are for equal parts of it.
void paintMinimap(QPainter& painter, const TimelineScene& scene, const std::vector<bool>& marks);

} // namespace weft::studio
