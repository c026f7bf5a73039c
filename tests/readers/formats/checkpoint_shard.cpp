#include "core/checkpoint/saved_tensors.h"
#include "tests/readers/formats/refusals.h"
#include "tests/readers/formats/stored_tensors.h"

namespace weft::readers::checkpoint_shard {
namespace {

constexpr const char* kShard = "weights-0.safetensors";

/// One matrix of 2 x 2, and its bias.
const Model& savedModel() {
    static const Model model = [] {
        Diagnostics diagnostics;
        const Plan plan{.model = {.family = Family::Mlp, .widths = {{2, 2}}}};
        return buildModel(resolve(plan, {}, diagnostics).value());
    }();
    return model;
}

std::string read(const std::filesystem::path& file) {
    const std::filesystem::path folder = file.parent_path();
    writeFile(folder / kPlanFile, "{}");
    writeFile(folder / kManifestFile,
              toJson(Manifest{.progress = {.dataPosition = "{}"}, .files = {{kShard}}}));
    const SavedTensors saved(Checkpoint(folder), Contents::Everything, savedModel());
    std::array<float, 4> values{};
    saved.read({kWeightsSection, "layers.0.weight"}, {{}, {2, 2}}, values, 2);
    std::int64_t ages = 0;
    while (saved.holds({stashSection(ages + 1), "layers.0.weight"})) {
        ++ages;
    }
    return fmt::format("{} and {} stashed", values, ages);
}

/// With `count` stashed versions of a row.
std::string sample(std::int64_t count) {
    std::vector<TensorHeading> headings{{"weights/layers.0.weight@0,0", {2, 1}},
                                        {"weights/layers.0.weight@0,1", {2, 1}},
                                        {"weights/layers.0.bias@0,0", {1, 2}}};
    for (std::int64_t age = 1; age <= count; ++age) {
        headings.push_back({stashSection(age) + "/layers.0.weight@1,0", {1, 2}});
    }
    return safetensorsHeader(headings, DataType::Float32) +
           repeated("12345678", std::ssize(headings));
}

void writeFarPart(const std::filesystem::path& file) {
    const std::array<TensorHeading, 1> far{{{"weights/layers.0.weight@99999999999,0", {1, 1}}}};
    writeFile(file, safetensorsHeader(far, DataType::Float32) + "1234");
}

Format describe() {
    return {.name = "checkpoint_shard",
            .fileName = kShard,
            .read = read,
            .sample = sample,
            .usualCount = 1000,
            .excesses = {{"origin", writeFarPart, "no part of a parameter"}}};
}

const Listed kListed(describe);

} // namespace
} // namespace weft::readers::checkpoint_shard
