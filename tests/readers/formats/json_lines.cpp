#include "tests/readers/formats/data_sets.h"

#include <fmt/core.h>

namespace weft::readers::json_lines_format {
namespace {

std::string read(const std::filesystem::path& file) {
    return digestOfSamples(file, {.data = {.maskPrompts = true}});
}

std::string sample(std::int64_t count) {
    std::string text = R"({"prompt": "Weave\t\u00e9\ud83e\uddf5", "Completion": "woven"})"
                       "\n\n"
                       R"({"text": "<human>: Which thread?\n<bot>: The weft."})"
                       "\n";
    for (std::int64_t record = 0; record < count; ++record) {
        text += fmt::format(R"({{"text": "{}", "meta": {{"scores": [1, -2.5, null]}}}})"
                            "\n",
                            sentenceNumbered(record));
    }
    return text;
}

void writeDeepRecord(const std::filesystem::path& file) {
    writeFile(file, "{\"a\":" + std::string(100'000, '['));
}

void writeManyKeys(const std::filesystem::path& file) {
    writeFile(file, "{" + repeated(R"("":0,)", 1'000'000));
}

Format describe() {
    return {.name = "json_lines",
            .fileName = "corpus.jsonl",
            .isEdited = true,
            .read = read,
            .sample = sample,
            .usualCount = 20'000,
            .excesses = {
                {"line", writeGibibyteHole, "64.0 MiB"},
                {"nesting", writeDeepRecord, "32 deep"},
                {"keys", writeManyKeys, "100,000 keys"},
            }};
}

const Listed kListed(describe);

} // namespace
} // namespace weft::readers::json_lines_format
