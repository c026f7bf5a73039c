#pragma once

#include "core/schedule/table.h"

// Each gives the row of one pipeline rank.

namespace weft {

std::vector<Cell> gpipeRow(int rank, int pipelineRanks, int microbatches);
std::vector<Cell> oneForwardOneBackwardRow(int rank, int pipelineRanks, int microbatches);

} // namespace weft
