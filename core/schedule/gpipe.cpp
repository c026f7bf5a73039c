#include "core/schedule/generators.h"

namespace weft {

/// Every forward, then every backward: the activations of all microbatches are held at once.
std::vector<Cell> gpipeRow(int rank, int /*pipelineRanks*/, int microbatches) {
    std::vector<Cell> row;
    for (const CellKind kind : {CellKind::Forward, CellKind::Backward}) {
        for (int microbatch = 0; microbatch < microbatches; ++microbatch) {
            row.push_back({rank, kind, microbatch});
        }
    }
    return row;
}

} // namespace weft
