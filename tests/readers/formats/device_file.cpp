#include "core/sim/study.h"
#include "tests/readers/formats/refusals.h"

#include <fmt/core.h>

namespace weft::readers::device_file {
namespace {

std::string read(const std::filesystem::path& file) {
    const Plan plan{.model = {.family = Family::Mlp, .widths = {{8, 8, 8}}},
                    .cluster = {.nodes = 2, .deviceFile = file},
                    .mesh = {.dp = 2},
                    .training = {.globalBatch = 2}};
    const Study studied = study(plan, {.cores = 4, .memoryBytes = std::int64_t{1} << 34});
    throwFirstErrorOf(studied.diagnostics);
    const DeviceSpec& device = studied.job.value().cluster.device;
    return fmt::format("{} {} {}", device.name, device.memoryBytes,
                       studied.prediction.value().stepSeconds);
}

/// Nothing grows in one but its name.
std::string sample(std::int64_t count) {
    return R"({
  "like": "h100-sxm",
  "id": "h100-nvl",
  "memory_gib": 94,
  "half_tflops": 835,
  "multiprocessors": 132,
  "devices_per_node": 2,
  "intra_node_link": "nvlink",
  "network": "roce",
  "software": {"straggling": 0, "dispatch_us": 5},
  "name": ")" +
           repeated("x", count) + "\"\n}\n";
}

Format describe() {
    return {.name = "device_file",
            .fileName = "device.json",
            .isEdited = true,
            .read = read,
            .sample = sample,
            .usualCount = 20,
            .excesses = {{"size", writeGibibyteHole, "64.0 KiB"}}};
}

const Listed kListed(describe);

} // namespace
} // namespace weft::readers::device_file
