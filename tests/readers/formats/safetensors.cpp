#include "tests/readers/format.h"
#include "tests/readers/formats/stored_tensors.h"

namespace weft::readers::safetensors {
namespace {

std::string read(const std::filesystem::path& file) {
    return digestOf(openSafetensors(file));
}

/// With `count` tensors, of eight bytes each.
std::string sample(std::int64_t count) {
    constexpr std::array kKinds{R"("F32", "shape": [2])", R"("BF16", "shape": [2, 2])",
                                R"("F8_E4M3", "shape": [2, 2, 2])"};
    std::string header = R"({"__metadata__": {"format": "pt"})";
    for (std::int64_t index = 0; index < count; ++index) {
        header +=
            fmt::format(R"(, "model.layers.{}.weight": {{"dtype": {}, "data_offsets": [{}, {}]}})",
                        index, kKinds[index % kKinds.size()], 8 * index, 8 * index + 8);
    }
    return safetensorsOf(header + "}", repeated("12345678", count));
}

void writeLongHeader(const std::filesystem::path& file) {
    constexpr std::uint64_t kLength = 1 << 30;
    writeFile(file, asChars(std::as_bytes(std::span(&kLength, 1))));
    resize_file(file, 2 * kLength);
}

void writeDeep(const std::filesystem::path& file) {
    writeFile(file, safetensorsOf(repeated("[", 100'000)));
}

void writeManyValues(const std::filesystem::path& file) {
    writeFile(file, safetensorsOf(R"({"w": [)" + repeated("0,", 1 << 22) + "0]}"));
}

void writeManyDimensions(const std::filesystem::path& file) {
    writeFile(file, safetensorsOf(R"({"w": {"dtype": "F32", "data_offsets": [0, 0], "shape": [)" +
                                  repeated("1,", 64) + "0]}}"));
}

void writeLongName(const std::filesystem::path& file) {
    writeFile(file, safetensorsOf("{\"" + repeated("w", 513) + "\": {}}"));
}

Format describe() {
    return {.name = "safetensors",
            .fileName = "model.safetensors",
            .read = read,
            .sample = sample,
            .usualCount = 1000,
            .excesses = {
                {"size", writeLongHeader, "limit is 100,000,000"},
                {"nesting", writeDeep, "32 deep"},
                {"values", writeManyValues, "4,194,304 values"},
                {"dimensions", writeManyDimensions, "up to 64"},
                {"name", writeLongName, "512 bytes"},
            }};
}

const Listed kListed(describe);

} // namespace
} // namespace weft::readers::safetensors
