#include "core/calibration/calibration_json.h"
#include "core/sim/study.h"
#include "tests/readers/formats/described_clusters.h"

#include <fmt/core.h>

namespace weft::readers::calibration_format {
namespace {

/// The file is the value of a plan's `calibration`.
std::string read(const std::filesystem::path& file) {
    Diagnostics diagnostics;
    Plan plan = smallPlanOnGpus();
    plan.calibration = readCalibration(readJson(file, kMaxPlanBytes), diagnostics);
    throwFirstErrorOf(diagnostics);
    const Study studied = study(plan, kLaunchHost, diagnostics);
    throwFirstErrorOf(studied.diagnostics);
    return fmt::format("{} {}", toJson(plan), studied.prediction.value().stepSeconds);
}

/// With `count` rows in each table.
std::string sample(std::int64_t count) {
    std::string kernels = "[1e3, 1e3, 2]";
    std::string links = "[8, 9.5]";
    for (std::int64_t row = 1; row < count; ++row) {
        kernels += fmt::format(",\n[{0}e6, {0}e4, {0}0]", row);
        links += fmt::format(",\n[{0}e6, {0}0]", row);
    }
    return fmt::format(R"({{"device": "a100-80gb",
  "kernels": [{{"by": "weft calibrate", "threads": 1, "handoff_us": 20, "overlap_cost": 0.1,
               "flops_bytes_us": {{"linear f32": [{0}]}}}}],
  "links": [{{"ranks": 8, "nodes": 1, "bytes_us": {{"all_reduce": [{1}], "send_receive": [{1}]}}}}]}}
)",
                       kernels, links);
}

void writeHugeGroups(const std::filesystem::path& file) {
    const std::string group = R"({"ranks": 1048576, "nodes": 2, "bytes_us": {}})";
    writeFile(file,
              R"({"device": "a100-80gb", "links": [)" + repeated(group + ",", 999) + group + "]}");
}

void writeManyRows(const std::filesystem::path& file) {
    writeFile(file, sample(1025));
}

Format describe() {
    return {.name = "calibration",
            .fileName = "calibration.json",
            .isEdited = true,
            .read = read,
            .sample = sample,
            .usualCount = 100,
            .excesses = {
                {"rows", writeManyRows, "1 to 1024"},
                {"ranks", writeHugeGroups, "4,194,304 ranks"},
            }};
}

const Listed kListed(describe);

} // namespace
} // namespace weft::readers::calibration_format
