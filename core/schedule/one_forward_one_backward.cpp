#include "core/schedule/generators.h"

#include <algorithm>

namespace weft {

/// Forwards run ahead by the number of later stages, and from there on alternate with backwards.
std::vector<Cell> oneForwardOneBackwardRow(int rank, int pipelineRanks, int microbatches) {
    const int lead = std::min(pipelineRanks - 1 - rank, microbatches);
    std::vector<Cell> row;
    for (int turn = 0; turn < microbatches + lead; ++turn) {
        if (turn < microbatches) {
            row.push_back({rank, CellKind::Forward, turn});
        }
        if (turn >= lead) {
            row.push_back({rank, CellKind::Backward, turn - lead});
        }
    }
    return row;
}

} // namespace weft
