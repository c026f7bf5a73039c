#pragma once

#include "core/base/json.h"
#include "core/trace/timeline.h"

namespace weft {

/// Rows of whole numbers, in nanoseconds, under legends that name what the numbers stand for: a
/// log stays readable whatever later releases compile its plan to.
OrderedJson toJson(const RankTimeline& timeline);

/// Throws Json::exception or std::out_of_range if it is damaged.
RankTimeline timelineFromJson(const Json& json);

} // namespace weft
