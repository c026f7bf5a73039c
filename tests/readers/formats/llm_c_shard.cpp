#include "tests/readers/formats/data_sets.h"

namespace weft::readers::llm_c_shard_format {
namespace {

std::string headerFor(std::uint32_t tokens) {
    std::string header = packedBytesOf(kLlmCGpt2Magic, std::int32_t{1}, tokens);
    header.resize(1024);
    return header;
}

std::string read(const std::filesystem::path& file) {
    return digestOfSamples(file);
}

std::string sample(std::int64_t count) {
    return headerFor(2 * count) +
           repeated(packedBytesOf(std::uint16_t{50'256}, std::uint16_t{7}), count);
}

void writeFalseCount(const std::filesystem::path& file) {
    writeFile(file, headerFor(UINT32_MAX));
}

Format describe() {
    return {.name = "llm_c_shard",
            .fileName = "train.bin",
            .read = read,
            .sample = sample,
            .usualCount = 500'000,
            .excesses = {
                {"count", writeFalseCount, "counts 4,294,967,295 tokens"},
            }};
}

const Listed kListed(describe);

} // namespace
} // namespace weft::readers::llm_c_shard_format
