// The published tokenizers are held against Hugging Face's own library in tests/pytorch.

#include "runtime/data/bpe/tokenizer_file.h"
#include "runtime/data/tokenizer.h"
#include "tests/data/samples.h"

#include <future>

using namespace weft;
using namespace weft::test;

namespace {

using Words = std::vector<std::string>;

std::unique_ptr<const Tokenizer> opened(const Json& json) {
    const TemporaryFolder folder;
    return loadTokenizer({.data = {.tokenizer = folder.write("tokenizer.json", json.dump())}});
}

Ids idsOf(const Tokenizer& tokenizer, std::string_view text) {
    Ids ids;
    tokenizer.encode(text, ids);
    return ids;
}

Words tokensOf(const Tokenizer& tokenizer, std::string_view text) {
    Words tokens;
    for (const std::int32_t id : idsOf(tokenizer, text)) {
        tokens.emplace_back(tokenizer.decode(id));
    }
    return tokens;
}

std::string joined(const Words& words) {
    return std::accumulate(words.begin(), words.end(), std::string());
}

Words wordsOf(const Json& steps, std::string_view text) {
    Json json = tokenizerJson();
    json["pre_tokenizer"] = {{"type", "Sequence"}, {"pretokenizers", steps}};
    const TemporaryFolder folder;
    Words words;
    bpe::readTokenizerFile(folder.write("tokenizer.json", json.dump()))
        .preTokenizer.forEachWord(text, [&](std::string_view word) { words.emplace_back(word); });
    return words;
}

/// The definition: merge the leftmost of the pairs of the lowest rank, until there is none.
Words mergedPlainly(std::string_view word, const Merges& merges) {
    Words parts;
    for (const char letter : word) {
        parts.emplace_back(1, letter);
    }
    for (std::size_t rank = 0; rank < merges.size();) {
        const auto left = std::ranges::adjacent_find(parts, [&](const auto& a, const auto& b) {
            return a == merges[rank].first && b == merges[rank].second;
        });
        if (left == parts.end()) {
            ++rank;
        } else {
            *left += left[1];
            parts.erase(left + 1);
            rank = 0;
        }
    }
    return parts;
}

} // namespace

class TokenizerTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void mergesAsTheDefinitionDoes_data() { addSeeds(10); }
    void mergesAsTheDefinitionDoes() {
        QFETCH(const int, seed);
        std::mt19937 random(seed);
        Words tokens{"a", "b", "c"};
        Merges merges;
        while (merges.size() < 25) {
            const std::string left = tokens[random() % tokens.size()];
            const std::string right = tokens[random() % 5 % tokens.size()];
            if (std::ranges::count(tokens, left + right) == 0) {
                merges.emplace_back(left, right);
                tokens.push_back(left + right);
            }
        }
        const auto tokenizer = opened(tokenizerJson(merges));
        for (int trial = 0; trial < 100; ++trial) {
            std::string word(1 + random() % 50, '\0');
            std::ranges::generate(word, [&] { return "aabc"[random() % 4]; });
            QCOMPARE(tokensOf(*tokenizer, word), mergedPlainly(word, merges));
            QCOMPARE(tokensOf(*tokenizer, word), mergedPlainly(word, merges)); // From the cache.
        }
    }

    void anyBytesComeBackAsTheyWent_data() { addSeeds(5); }
    void anyBytesComeBackAsTheyWent() {
        QFETCH(const int, seed);
        const std::string text = prose(seed, 2000) + seededText(seed) + "\xF0\x9F";
        QCOMPARE(joined(tokensOf(*opened(tokenizerJson()), text)), text);
    }

    void readsBothSpellingsOfMerges() {
        Json json = tokenizerJson();
        const Ids expected{kFirstMergedId + 1, kFirstMergedId + 2, 'm'};
        QCOMPARE(idsOf(*opened(json), "the them"), expected);
        json["model"]["merges"] = {"t h", "th e", "Ġ the"};
        json["model"].erase("type");
        QCOMPARE(idsOf(*opened(json), "the them"), expected);
    }

    void aWordOfMillionsOfLettersIsMerged() {
        const auto tokenizer = opened(tokenizerJson({{"a", "a"}, {"aa", "aa"}}));
        QCOMPARE(idsOf(*tokenizer, std::string(2'000'000, 'a')), Ids(500'000, kFirstMergedId + 1));
        QCOMPARE(idsOf(*tokenizer, std::string(2'000'000, ' ')).size(), 2'000'000);
    }

    void aRunOfAMillionMarksIsNormalised() {
        std::string marks;
        std::string ordered;
        for (int pair = 0; pair < 500'000; ++pair) {
            marks += "\u0301\u0323";
            ordered += "\u0323";
        }
        const std::string result = normalize("x" + marks, Normalizer::Nfd);
        QVERIFY(result.starts_with("x" + ordered + "\u0301") && result.size() == marks.size() + 1);
    }

    void threadsMayShareOne() {
        const auto tokenizer = opened(tokenizerJson());
        const std::string text = prose(1, 200'000);
        auto other = std::async(std::launch::async, [&] { return idsOf(*tokenizer, text); });
        const Ids ours = idsOf(*tokenizer, text);
        QVERIFY(ours == other.get() && ours == idsOf(*opened(tokenizerJson()), text));
    }

    void splitsAsHuggingFacesManualShows() {
        const auto words = [](const char* behavior, bool invert = false) {
            return wordsOf({{{"type", "Split"},
                             {"pattern", {{"String", "-"}}},
                             {"behavior", behavior},
                             {"invert", invert}},
                            {{"type", "ByteLevel"}, {"use_regex", false}}},
                           "the-final--countdown");
        };
        QCOMPARE(words("Removed"), (Words{"the", "final", "countdown"}));
        QCOMPARE(words("Isolated"), (Words{"the", "-", "final", "-", "-", "countdown"}));
        QCOMPARE(words("MergedWithPrevious"), (Words{"the-", "final-", "-", "countdown"}));
        QCOMPARE(words("MergedWithNext"), (Words{"the", "-final", "-", "-countdown"}));
        QCOMPARE(words("Contiguous"), (Words{"the", "-", "final", "--", "countdown"}));
        QCOMPARE(words("Removed", true), (Words{"-", "-", "-"}));
    }

    void eachStepCutsThePiecesOfTheOneBefore() {
        QCOMPARE(
            wordsOf({{{"type", "Digits"}, {"individual_digits", true}}, {{"type", "ByteLevel"}}},
                    "it's 4²  more"),
            (Words{"it", "'s", " ", "4", "²", " ", " more"}));
        QCOMPARE(
            wordsOf({{{"type", "Digits"}}, {{"type", "ByteLevel"}, {"add_prefix_space", true}}},
                    "a12"),
            (Words{" a", " 12"}));
        // The Mongolian vowel separator is no space.
        QCOMPARE(wordsOf(Json::array({{{"type", "ByteLevel"}}}), "!\u180E!"), Words{"!\u180E!"});
    }

    void addedTokensAreFoundLongestFirst() {
        Json json = tokenizerJson();
        json["normalizer"] = {{"type", "NFC"}};
        const Json more{{{"id", 300}, {"content", "  "}},
                        {{"id", 301}, {"content", "   "}},
                        {{"id", 302}, {"content", "é!"}},
                        {{"id", 303}, {"content", "<m>"}, {"lstrip", true}, {"rstrip", true}},
                        {{"id", 304}, {"content", "in"}, {"single_word", true}}};
        json["added_tokens"].insert(json["added_tokens"].end(), more.begin(), more.end());
        const auto tokenizer = opened(json);
        QCOMPARE(idsOf(*tokenizer, "a     b<|endoftext|>"), (Ids{'a', 301, 300, 'b', kEndOfText}));
        QCOMPARE(idsOf(*tokenizer, "e\u0301!"), Ids{302});
        QCOMPARE(idsOf(*tokenizer, "a \t<m>\u3000b"), (Ids{'a', 303, 'b'}));
        QCOMPARE(idsOf(*tokenizer, "in,ink"), (Ids{304, ',', 'i', 'n', 'k'}));
        QCOMPARE(tokenizer->size(), 305);
        QVERIFY(tokenizer->decode(299).empty() && tokenizer->decode(-1).empty());
    }

    void theLongestAddedTokenIsFoundAmongMany_data() { addSeeds(5); }
    void theLongestAddedTokenIsFoundAmongMany() {
        QFETCH(const int, seed);
        std::mt19937 random(seed);
        const auto drawn = [&](std::size_t letters) {
            std::string word(letters, '\0');
            std::ranges::generate(word, [&] { return "abc"[random() % 3]; });
            return word;
        };
        Json json = tokenizerJson({});
        Words added(40);
        for (std::size_t index = 0; index < added.size(); ++index) {
            added[index] = drawn(2 + random() % 4);
            json["added_tokens"].push_back({{"id", 300 + index}, {"content", added[index]}});
        }
        const std::string text = drawn(500);
        Words expected;
        for (std::size_t at = 0; at < text.size(); at += expected.back().size()) {
            std::string& longest = expected.emplace_back(1, text[at]);
            for (const std::string& token : added) {
                if (token.size() > longest.size() && text.compare(at, token.size(), token) == 0) {
                    longest = token;
                }
            }
        }
        QCOMPARE(tokensOf(*opened(json), text), expected);
    }

    void aResponseNeedsATokenToEndIt() {
        Json json = tokenizerJson({});
        json.erase("added_tokens");
        QCOMPARE(responseEndOf(*opened(json)), '\n');
        json["model"]["vocab"].erase("Ċ");
        WEFT_VERIFY_CONTAINS(refusalOf([&] { responseEndOf(*opened(json)); }), "eos_token");
    }

    void readsLlama3sWholeWordsAndItsOpeningToken() {
        Json json = tokenizerJson();
        json["model"]["vocab"]["loom"] = 400;
        QCOMPARE(idsOf(*opened(json), "loom"), idsOfBytes("loom"));
        json["model"]["ignore_merges"] = true;
        const Json frame{
            {"type", "TemplateProcessing"},
            {"special_tokens", Json::parse(R"({"<s>": {"ids": [7]}})")},
            {"single", Json::parse(R"([{"SpecialToken": {"id": "<s>"}}, {"Sequence": {}}])")}};
        json["post_processor"] = {{"type", "Sequence"},
                                  {"processors", Json::array({{{"type", "ByteLevel"}}, frame})}};
        const auto tokenizer = opened(json);
        QCOMPARE(idsOf(*tokenizer, "loom"), Ids{400});
        QVERIFY(std::ranges::equal(tokenizer->opening(), Ids{7}));
    }

    void aFolderSaysWhichTokenEndsAText() {
        const TemporaryFolder folder;
        folder.write("tokenizer.json", "\xEF\xBB\xBF" + tokenizerJson().dump());
        const Plan plan{.data = {.tokenizer = folder.path()}};
        QCOMPARE(loadTokenizer(plan)->endOfText(), kEndOfText);
        folder.write("tokenizer_config.json", R"({"eos_token": {"content": "the"}})");
        QCOMPARE(loadTokenizer(plan)->endOfText(), kFirstMergedId + 1);
    }

    void otherKindsAreRefusedByName() {
        for (const auto& [patch, name] : std::vector<std::pair<const char*, const char*>>{
                 {R"({"model": {"type": "Unigram"}})", "Unigram"},
                 {R"({"model": {"type": null, "merges": null}})", "WordPiece"},
                 {R"({"model": {"byte_fallback": true}})", "SentencePiece"},
                 {R"({"model": {"end_of_word_suffix": "</w>"}})", "end_of_word_suffix"},
                 {R"({"model": {"dropout": 0.1}})", "dropout"},
                 {R"({"pre_tokenizer": {"type": "Metaspace"}})", "Metaspace"},
                 {R"({"pre_tokenizer": null})", "no ByteLevel"},
                 {R"({"normalizer": {"type": "Precompiled"}})", "Precompiled"},
                 {R"({"post_processor": {"type": "BertProcessing"}})", "BertProcessing"}}) {
            Json json = tokenizerJson();
            json.merge_patch(Json::parse(patch));
            const std::string refusal = refusalOf([&] { opened(json); });
            WEFT_VERIFY_CONTAINS(refusal, name);
            WEFT_VERIFY_CONTAINS(refusal, "Megatron .bin");
        }
        const TemporaryFolder folder;
        folder.write("tokenizer.model", "\n\x0E");
        WEFT_VERIFY_CONTAINS(
            refusalOf([&] { loadTokenizer({.data = {.tokenizer = folder.path()}}); }),
            "SentencePiece");
    }

    void aDamagedFileIsRefused() {
        for (const auto& [patch, reason] : std::vector<std::pair<const char*, const char*>>{
                 {R"({"model": null})", "is not a tokenizer"},
                 {R"({"model": {"vocab": {"x": -1}}})", "an id is -1"},
                 {R"({"model": {"vocab": {"x": 4e9}}})", "must be a whole number below"},
                 {R"({"model": {"merges": ["th"]}})", "is not two tokens"},
                 {R"({"post_processor": {"type": "RobertaProcessing", "cls": ["<s>", 261]}})",
                  "adds the id 261, and it has only 261 tokens"},
                 {R"({"pre_tokenizer": {"type": "Split", "behavior": "Isolated", )"
                  R"("pattern": {"Regex": "\\C"}}})",
                  "cannot be read"},
                 {R"({"model": {"merges": ["x y"]}})", "\"xy\", which its vocab lacks"},
                 {R"({"pre_tokenizer": {"type": "Split", "behavior": "Isolated", )"
                  R"("pattern": {"Regex": "*"}}})",
                  "the pattern \"*\" cannot be read"}}) {
            Json json = tokenizerJson();
            json.merge_patch(Json::parse(patch));
            WEFT_VERIFY_CONTAINS(refusalOf([&] { opened(json); }), reason);
        }
    }
};

QTEST_APPLESS_MAIN(TokenizerTest)
#include "tokenizer_test.moc"
