#include "tests/readers/formats/refusals.h"
#include "tests/readers/formats/stored_tensors.h"

namespace weft::readers::model_index {
namespace {

/// Both shards hold the same tensor, and the index says which counts.
std::string read(const std::filesystem::path& file) {
    const std::string header = R"({"w": {"dtype": "F32", "shape": [1], "data_offsets": [0, 4]}})";
    const std::filesystem::path folder = file.parent_path();
    writeFile(folder / "one.safetensors", safetensorsOf(header, "1111"));
    writeFile(folder / "two.safetensors", safetensorsOf(header, "2222"));
    return fmt::format("{} {}", readModelIndex(file).size(), digestOf(openModelFolder(folder)));
}

/// With `count` tensors.
std::string sample(std::int64_t count) {
    std::string entries;
    for (std::int64_t index = 1; index < count; ++index) {
        entries += fmt::format("    \"model.layers.{}.weight\": \"one.safetensors\",\n", index);
    }
    return "{\n  \"metadata\": {\"total_size\": 8},\n  \"weight_map\": {\n" + entries +
           "    \"w\": \"two.safetensors\"\n  }\n}\n";
}

void writeDeep(const std::filesystem::path& file) {
    writeFile(file, repeated(R"({"weight_map": )", 100'000));
}

void writeManyTensors(const std::filesystem::path& file) {
    std::string entries;
    for (int index = 0; index < 1 << 19; ++index) {
        entries += '"' + std::to_string(index) + R"(":"a",)";
    }
    writeFile(file, R"({"weight_map": {)" + entries + R"("w": "a"}})");
}

Format describe() {
    return {.name = "model_index",
            .fileName = kModelIndexFile,
            .isEdited = true,
            .read = read,
            .sample = sample,
            .usualCount = 10'000,
            .excesses = {
                {"size", writeGibibyteHole, "95.4 MiB"},
                {"nesting", writeDeep, "32 deep"},
                {"tensors", writeManyTensors, "524,288 values"},
            }};
}

const Listed kListed(describe);

} // namespace
} // namespace weft::readers::model_index
