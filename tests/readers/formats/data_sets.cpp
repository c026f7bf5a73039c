#include "tests/readers/formats/data_sets.h"

namespace weft::readers {
namespace {

constexpr int kSmallLetters = 26;

constexpr const char* kTokenizerSteps = R"json({
"added_tokens": [{"id": 0, "content": "<|endoftext|>", "special": true},
                 {"id": 1, "content": "<m>", "lstrip": true, "rstrip": true, "single_word": true}],
"normalizer": {"type": "Sequence", "normalizers": [{"type": "NFKC"}, {"type": "Lowercase"}]},
"pre_tokenizer": {"type": "Sequence", "pretokenizers": [
  {"type": "Split", "pattern": {"Regex": " ?\\p{L}+|\\s+(?!\\S)"}, "behavior": "Isolated"},
  {"type": "Split", "pattern": {"String": ","}, "behavior": "MergedWithNext", "invert": false},
  {"type": "Digits", "individual_digits": true},
  {"type": "ByteLevel", "add_prefix_space": false, "use_regex": true}]},
"post_processor": {"type": "TemplateProcessing", "special_tokens": {"<s>": {"ids": [1]}},
                   "single": [{"SpecialToken": {"id": "<s>"}}, {"Sequence": {"id": "A"}}]},
"model": {"type": "BPE", "unk_token": "?", "fuse_unk": true, "ignore_merges": true,
)json";

std::string wordNumbered(std::int64_t number) {
    const char last = static_cast<char>('a' + number % kSmallLetters);
    return (number < kSmallLetters ? "" : wordNumbered(number / kSmallLetters - 1)) + last;
}

} // namespace

std::string tokenizerWithMerges(std::int64_t merges) {
    std::string vocabulary = R"("?": 2)";
    std::string pairs = R"("#version: 0.2")";
    for (std::int64_t number = 0; number < kSmallLetters + merges; ++number) {
        const std::string word = wordNumbered(number);
        vocabulary += fmt::format(",\n\"{}\": {}", word, 3 + number);
        if (word.size() > 1) {
            pairs +=
                fmt::format(",\n[\"{}\", \"{}\"]", word.substr(0, word.size() - 1), word.back());
        }
    }
    return fmt::format("{}\"vocab\": {{{}}},\n\"merges\": [{}]}}}}\n", kTokenizerSteps, vocabulary,
                       pairs);
}

} // namespace weft::readers
