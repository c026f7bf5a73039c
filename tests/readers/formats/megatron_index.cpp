#include "tests/readers/formats/data_sets.h"

namespace weft::readers::megatron_index_format {
namespace {

constexpr std::int32_t kBinBytes = 200;
constexpr std::uint8_t kCodeOfUnsigned8 = 1;
constexpr std::uint8_t kCodeOfUnsigned16 = 8;

std::string headerFor(std::int64_t sequences, std::uint8_t typeCode) {
    return std::string("MMIDIDX\0\0", 9) +
           packedBytesOf(std::uint64_t{1}, typeCode, sequences, std::int64_t{2});
}

std::string read(const std::filesystem::path& file) {
    writeFile(std::filesystem::path(file).replace_extension(".bin"),
              repeated(packedBytesOf(std::uint16_t{7}, std::uint16_t{300}), kBinBytes / 4));
    return digestOfSamples(file);
}

/// The last sequence has all the tokens, so that one .bin suits any count. An odd count
/// takes them as 16 bits wide.
std::string sample(std::int64_t count) {
    const bool isWide = count % 2 == 1;
    return headerFor(count, isWide ? kCodeOfUnsigned16 : kCodeOfUnsigned8) +
           repeated(packedBytesOf(std::int32_t{0}), count - 1) +
           packedBytesOf(kBinBytes / (isWide ? 2 : 1)) +
           repeated(packedBytesOf(std::int64_t{0}), count) + packedBytesOf(std::int64_t{0}, count);
}

void writeFalseCount(const std::filesystem::path& file) {
    writeFile(file, headerFor(INT64_MAX, kCodeOfUnsigned16));
}

Format describe() {
    return {.name = "megatron_index",
            .fileName = "corpus.idx",
            .read = read,
            .sample = sample,
            .usualCount = 100'000,
            .excesses = {
                {"count", writeFalseCount, "and has only 34 bytes"},
            }};
}

const Listed kListed(describe);

} // namespace
} // namespace weft::readers::megatron_index_format
