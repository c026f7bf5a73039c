#include "core/base/check.h"
#include "core/base/json.h"
#include "tests/readers/formats/data_sets.h"

#include <fmt/core.h>

namespace weft::readers::tokenizer_format {
namespace {

std::string read(const std::filesystem::path& file) {
    const std::unique_ptr<const Tokenizer> tokenizer = loadTokenizer({.data = {.tokenizer = file}});
    std::vector<std::int32_t> ids(tokenizer->opening().begin(), tokenizer->opening().end());
    tokenizer->encode(
        sentenceNumbered(1234) + " <m>  AB\r\n\n\xFF<|endoftext|>" + std::string(40, 'a'), ids);
    ids.push_back(responseEndOf(*tokenizer));
    std::string digest;
    for (const std::int32_t id : ids) {
        WEFT_CHECK(id >= 0 && id < tokenizer->size());
        digest += fmt::format("{}={} ", id, tokenizer->decode(id));
    }
    return digest;
}

std::string sample(std::int64_t count) {
    return tokenizerWithMerges(count);
}

void writeWith(const std::filesystem::path& file, const char* pointer, const Json& value) {
    Json json = Json::parse(sample(3));
    json[Json::json_pointer(pointer)] = value;
    writeFile(file, json.dump());
}

void writeManySplits(const std::filesystem::path& file) {
    writeWith(file, "/pre_tokenizer/pretokenizers", std::vector(20'000, Json{{"type", "Digits"}}));
}

void writeLongAddedToken(const std::filesystem::path& file) {
    writeWith(file, "/added_tokens/0/content", std::string(1025, 'a'));
}

void writeLongPattern(const std::filesystem::path& file) {
    writeWith(file, "/pre_tokenizer/pretokenizers/0/pattern/Regex", repeated("\\s", 40'000));
}

void writeEndlessPattern(const std::filesystem::path& file) {
    writeWith(file, "/pre_tokenizer/pretokenizers/0/pattern/Regex", "(a|aa)+(a|aa)+\\d");
}

void writeLongOpening(const std::filesystem::path& file) {
    writeWith(file, "/post_processor/special_tokens/<s>/ids", std::vector(65, 1));
}

void writeLargeId(const std::filesystem::path& file) {
    writeWith(file, "/model/vocab/a", 1 << 22);
}

Format describe() {
    return {.name = "tokenizer",
            .fileName = "tokenizer.json",
            .isEdited = true,
            .read = read,
            .sample = sample,
            .usualCount = 50'000,
            .excesses = {
                {"size", writeGibibyteHole, "128 MiB"},
                {"splits", writeManySplits, "64 pretokenizers"},
                {"added token", writeLongAddedToken, "1024 bytes"},
                {"pattern", writeLongPattern, "64.0 KiB"},
                {"backtracking", writeEndlessPattern, "match limit"},
                {"opening", writeLongOpening, "64 ids"},
                {"id", writeLargeId, "below 4194304"},
            }};
}

const Listed kListed(describe);

} // namespace
} // namespace weft::readers::tokenizer_format
