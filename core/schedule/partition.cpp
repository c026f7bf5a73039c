#include "core/schedule/partition.h"

namespace weft {

std::vector<std::int64_t> balanceLayers(std::int64_t layers, int stages, double headInLayers) {
    std::vector<std::int64_t> counts(stages, 1);
    counts.back() = 0;
    const auto load = [&](int stage) {
        return static_cast<double>(counts[stage]) + (stage + 1 == stages ? headInLayers : 0);
    };
    for (std::int64_t placed = stages - 1; placed < layers; ++placed) {
        // Ties go to the later stage, which holds fewer microbatches at a time.
        int lightest = 0;
        for (int stage = 1; stage < stages; ++stage) {
            lightest = load(stage) <= load(lightest) ? stage : lightest;
        }
        ++counts[lightest];
    }
    return counts;
}

} // namespace weft
