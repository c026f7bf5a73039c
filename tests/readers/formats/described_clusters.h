#pragma once

#include "core/calibration/cluster_files.h"
#include "core/plan/plan_file.h"
#include "tests/readers/formats/refusals.h"

namespace weft::readers {

inline constexpr Host kLaunchHost{.cores = 4, .memoryBytes = std::int64_t{16} << 30};

inline Plan smallPlanOnGpus() {
    return {.model = {.family = Family::Llama, .layers = 1, .hidden = 64, .heads = 2},
            .cluster = {.device = "a100-80gb"},
            .mesh = {.dp = 2},
            .training = {.sequenceLength = 16, .globalBatch = 2}};
}

/// As weft calibrate --from writes it.
inline std::string planDescribedBy(const std::filesystem::path& file) {
    Diagnostics diagnostics;
    const std::optional<Plan> plan =
        withClusterFiles(smallPlanOnGpus(), {file}, kLaunchHost, diagnostics);
    throwFirstErrorOf(diagnostics);
    resolve(plan.value(), kLaunchHost, diagnostics);
    throwFirstErrorOf(diagnostics);
    return toJson(*plan);
}

} // namespace weft::readers
