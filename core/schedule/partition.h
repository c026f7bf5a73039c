#pragma once

#include <cstdint>
#include <vector>

namespace weft {

/// Splits equal layers so that the slowest stage is as fast as it can be with a layer on each.
/// The last stage also computes the head, which costs `headInLayers`.
std::vector<std::int64_t> balanceLayers(std::int64_t layers, int stages, double headInLayers);

} // namespace weft
