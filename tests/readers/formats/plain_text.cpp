#include "tests/readers/formats/data_sets.h"

namespace weft::readers::plain_text_format {
namespace {

std::string read(const std::filesystem::path& file) {
    const std::filesystem::path tokenizer = file.parent_path() / "letters.json";
    writeFile(tokenizer, tokenizerWithMerges(100));
    return digestOfSamples(file) + " " + digestOfSamples(file, {.data = {.tokenizer = tokenizer}});
}

std::string sample(std::int64_t count) {
    std::string text;
    for (std::int64_t line = 0; line < count; ++line) {
        text += repeated(sentenceNumbered(line) + " ", 12) + "\r\n<|endoftext|>";
    }
    return text;
}

Format describe() {
    return {.name = "plain_text",
            .fileName = "corpus.txt",
            .read = read,
            .sample = sample,
            .usualCount = 1'000};
}

const Listed kListed(describe);

} // namespace
} // namespace weft::readers::plain_text_format
