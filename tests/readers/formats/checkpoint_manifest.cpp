#include "core/checkpoint/manifest.h"
#include "tests/readers/formats/refusals.h"

#include <fmt/core.h>

namespace weft::readers::checkpoint_manifest {
namespace {

std::string read(const std::filesystem::path& file) {
    const Manifest manifest = readManifest(file);
    return manifest.version > kCheckpointVersion
               ? "of a later version"
               : fmt::format("{} {}", manifest.bytes(), toJson(manifest));
}

/// With `count` shards.
std::string sample(std::int64_t count) {
    Manifest manifest{.progress = {.steps = 7,
                                   .skippedSteps = 1,
                                   .updates = 6,
                                   .lossScale = {{1024, 1, 2}},
                                   .dataPosition = R"({"samples": 8, "sources": []})"},
                      .modelSource = "/models/base"};
    for (std::int64_t rank = 0; rank < count; ++rank) {
        manifest.files.push_back(
            {fmt::format("weights-{}.safetensors", rank), 1000 + rank, "0123456789abcdef"});
    }
    return toJson(manifest);
}

void writeDeep(const std::filesystem::path& file) {
    writeFile(file, repeated(R"({"data": )", 100'000));
}

void writeManyValues(const std::filesystem::path& file) {
    writeFile(file, R"({"files": [)" + repeated("0,", 1 << 22) + "0]}");
}

Format describe() {
    return {.name = "checkpoint_manifest",
            .fileName = kManifestFile,
            .isEdited = true,
            .read = read,
            .sample = sample,
            .usualCount = 1024,
            .excesses = {
                {"size", writeGibibyteHole, "64.0 MiB"},
                {"nesting", writeDeep, "32 deep"},
                {"values", writeManyValues, "4,194,304 values"},
            }};
}

const Listed kListed(describe);

} // namespace
} // namespace weft::readers::checkpoint_manifest
