#pragma once

#include "core/base/diagnostic.h"
#include "core/model/shape.h"

// Between a plan's keys and a model's shape, in both directions.

namespace weft {

/// Of a plan that gives the shape key by key. A size that is missing or wrong is 0.
ModelShape resolveShape(const Plan& plan, Diagnostics& diagnostics);

/// Every key that the family reads, so that they give this shape whatever the defaults.
ModelPlan spelledOut(const ModelShape& shape);

/// False for a key that belongs to other families.
bool isReadBy(Family family, std::string_view path);

} // namespace weft
