#pragma once

#include <cstdint>
#include <vector>

namespace weft {

/// Splits equal layers so that the slowest stage is as fast as it can be. The last stage also
/// computes the head, which costs `headInLayers`, and is the only one that may get no layer.
std::vector<std::int64_t> balanceLayers(std::int64_t layers, int stages, double headInLayers);

} // namespace weft
