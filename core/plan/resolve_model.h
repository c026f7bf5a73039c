#pragma once

#include "core/plan/resolve_shape.h"

namespace weft {

/// As much of the model as the plan gets right, so that checks against the mesh can go on.
/// A size that is missing or wrong is 0.
ModelShape resolveKnownSizes(const Plan& plan, Diagnostics& diagnostics);

/// By its own key, or by what model.from names. For a plan that resolves.
bool isPartlySliding(const Plan& plan);

} // namespace weft
