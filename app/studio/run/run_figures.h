#pragma once

#include "app/studio/widgets/figure_strip.h"

namespace weft::studio {

struct Analysis;
struct RunSnapshot;

/// A run's headline figures, each over the simulated one. `analysis` is of the plan as it ran.
std::vector<Figure> measuredFigures(const RunSnapshot& run, const Analysis& analysis);

} // namespace weft::studio
