#include "core/base/check.h"
#include "tests/readers/formats/data_sets.h"

#include <fmt/core.h>
#include <zlib.h>

namespace weft::readers::gzipped_records_format {
namespace {

std::string gzipMemberOf(std::string text) {
    constexpr int kWindowBitsWithHeader = 15 + 16;
    z_stream stream{};
    deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, kWindowBitsWithHeader, 8, Z_DEFAULT_STRATEGY);
    std::string packed(deflateBound(&stream, text.size()), '\0');
    stream.next_in = reinterpret_cast<Bytef*>(text.data());
    stream.avail_in = text.size();
    stream.next_out = reinterpret_cast<Bytef*>(packed.data());
    stream.avail_out = packed.size();
    WEFT_CHECK(deflate(&stream, Z_FINISH) == Z_STREAM_END);
    packed.resize(stream.total_out);
    deflateEnd(&stream);
    return packed;
}

std::string read(const std::filesystem::path& file) {
    return digestOfSamples(file);
}

/// Two members, which part in the middle of a record.
std::string sample(std::int64_t count) {
    std::string text;
    for (std::int64_t record = 0; record < count; ++record) {
        text += fmt::format("{{\"text\": \"{}\"}}\n", sentenceNumbered(record));
    }
    return gzipMemberOf(text.substr(0, 20)) + gzipMemberOf(text.substr(20));
}

void writeBomb(const std::filesystem::path& file) {
    writeFile(file, repeated(gzipMemberOf(std::string(1 << 20, 'a')), 2048));
}

Format describe() {
    return {.name = "gzipped_records",
            .fileName = "corpus.jsonl.gz",
            .read = read,
            .sample = sample,
            .usualCount = 20'000,
            .excesses = {
                {"bomb", writeBomb, "64.0 MiB"},
            }};
}

const Listed kListed(describe);

} // namespace
} // namespace weft::readers::gzipped_records_format
