// The small records of a run's folder, which may be someone else's.

#include "core/trace/run_options.h"
#include "runtime/remote/mirror.h"
#include "tests/readers/format.h"

#include <fmt/core.h>

namespace weft::readers::run_records {
namespace {

std::vector<Excess> excessesOfRecord() {
    return {{"size",
             [](const std::filesystem::path& file) {
                 writeFile(file, "{");
                 resize_file(file, std::uintmax_t{8} << 30);
             },
             "limit of 64.0 KiB"},
            {"nesting",
             [](const std::filesystem::path& file) { writeFile(file, repeated("[", 1000)); },
             "more than 32 deep"}};
}

std::string readOptions(const std::filesystem::path& file) {
    const RuntimeOptions options = readRuntimeOptions(file);
    return fmt::format("{} {} {} {} {}", nameOf(options.telemetry), options.logMebibytes,
                       options.debugChecks, options.restarts, options.hangSecondsFor(120));
}

std::string sampleOptions(std::int64_t restarts) {
    return fmt::format(R"({{"telemetry": "full", "log_limit_mib": 64, "debug_checks": true,
  "restarts": {}, "hang_timeout_seconds": 2.5}}
)",
                       restarts);
}

Format describeOptions() {
    return {.name = "run_options",
            .fileName = "options.json",
            .isEdited = true,
            .read = readOptions,
            .sample = sampleOptions,
            .usualCount = 3,
            .excesses = excessesOfRecord()};
}

std::string readOrigin(const std::filesystem::path& file) {
    const remote::Origin origin = remote::requireOrigin({file.parent_path()});
    return origin.target + "\n" + origin.run;
}

std::string sampleOrigin(std::int64_t letters) {
    return fmt::format(R"({{"weft_mirror": 1, "target": "lab",
  "run": "{}-0a1b2c3d"}}
)",
                       repeated("a", letters));
}

Format describeOrigin() {
    Format format{.name = "mirror_origin",
                  .fileName = "remote.json",
                  .isEdited = true,
                  .read = readOrigin,
                  .sample = sampleOrigin,
                  .usualCount = 20,
                  .excesses = excessesOfRecord()};
    format.excesses.push_back(
        {"a run outside the target's folder",
         [](const std::filesystem::path& file) {
             writeFile(file, R"({"weft_mirror": 1, "target": "lab", "run": "../other"})");
         },
         "is not a run's name"});
    return format;
}

const Listed kListedOptions(describeOptions);
const Listed kListedOrigin(describeOrigin);

} // namespace
} // namespace weft::readers::run_records
