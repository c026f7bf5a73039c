#include "tests/data/setting.h"

#include <fmt/core.h>

#include <fstream>

using namespace weft;
using namespace weft::test;

class DataFilesTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void refusesDataShorterThanOneSample() {
        Setting setting(3);
        setting.useFile("text", "abc");
        WEFT_VERIFY_CONTAINS(setting.refusal(),
                             "has 3 bytes, and one sample needs seq_len + 1 = 4");
        for (const char* name : {"empty.txt", "empty.jsonl", "empty.gz"}) {
            setting.useFile(name, std::string_view(name).ends_with("gz") ? gzipped("") : "");
            WEFT_VERIFY_CONTAINS(setting.refusal(), "has 0 ");
        }
        setting.useFile("short.jsonl", R"({"text": "ab"})");
        WEFT_VERIFY_CONTAINS(setting.findings(), "short.jsonl has 3 tokens");
    }

    void recordsAreReadHoweverTheyWereSaved() {
        const std::string plain = "{\"text\":\"ab\"}\n{\"text\":\"c\\u00e9\"}\n";
        const std::string saved =
            "\xEF\xBB\xBF { \"Text\" : \"ab\" } \r\n\r\n{\"id\":1,\"text\":\"c\xC3\xA9\"}";
        Setting setting(6);
        for (const auto& [name, contents] : std::vector<std::pair<const char*, std::string>>{
                 {"a.jsonl", plain},
                 {"A.JSONL", saved},
                 {"a.json", saved},
                 {"a.json.gz", gzipped(saved)},
                 {"a.jsonl.gz", gzipped(plain.substr(0, 20)) + gzipped(plain.substr(20))}}) {
            setting.useFile(name, contents);
            QCOMPARE(shown(setting.read(1).front()), "ab\ncé\n");
        }
        setting.useFile("records", R"({"text": 1, "body": "abcdef"})");
        setting.plan.data.format = DataFormat::JsonLines;
        setting.plan.data.textKey = "body";
        QCOMPARE(shown(setting.read(1).front()), "abcdef\n");
    }

    void readsEveryIntegerTypeOfMegatronByAnyOfItsNames() {
        Setting setting(4);
        const auto check = [&]<class Stored>(int code, Stored, const char* name) {
            setting.folder.write("d.bin", littleEndian<Stored>({5, 6, 7, 127, 9}));
            setting.folder.write("d.idx", megatronIndex(code, sizeof(Stored), {2, 3}));
            setting.plan.data.path = name;
            QCOMPARE(setting.read(1), (Samples{{5, 6, 7, 127, 9}}));
        };
        check(1, std::uint8_t{}, "d");
        check(2, std::int8_t{}, "d.bin");
        check(3, std::int16_t{}, "d.idx");
        check(4, std::int32_t{}, "d");
        check(5, std::int64_t{}, "d");
        check(8, std::uint16_t{}, "d");
    }

    void idsDoNotWrapAtSixteenBits() {
        Setting setting(2);
        setting.folder.write("d.idx", megatronIndex(4, 4, {3}));
        const std::string ids = littleEndian<std::int32_t>({1, 2, 70'000});
        for (const auto& [name, header] :
             {std::pair("d.bin", std::string()), std::pair("c.bin", llmCHeader(20240801, 7, 3))}) {
            setting.useFile(name, header + ids);
            setting.plan.model.vocab = 119'547;
            QCOMPARE(setting.read(1), (Samples{{1, 2, 70'000}}));
            setting.plan.model.vocab = 50'257;
            const std::string message =
                fmt::format("position 2 of {} is 70000", setting.plan.data.path->string());
            WEFT_VERIFY_CONTAINS(setting.refusal(), message);
            WEFT_VERIFY_CONTAINS(setting.findings(), message);
        }
        setting.useFile("c.bin",
                        llmCHeader(20240520, 1, 3) + littleEndian<std::uint16_t>({1, 50'256, 2}));
        QCOMPARE(setting.read(1), (Samples{{1, 50'256, 2}}));
    }

    void offsetsDoNotWrapAtThirtyTwoBits() {
        constexpr std::int32_t kLength = 1'500'000'000;
        Setting setting(2);
        setting.folder.write("d.idx", megatronIndex(8, 2, {kLength, kLength, 3}));
        setting.useFile("d.bin", "");
        resize_file(*setting.plan.data.path, 4LL * kLength); // A hole, which takes no room.
        std::ofstream(*setting.plan.data.path, std::ios::app)
            << littleEndian<std::uint16_t>({7, 8, 9});
        setting.read(1);
        setting.end.sources.front().cursor.item = kLength;
        QCOMPARE(setting.read(1, {1, setting.end}), (Samples{{7, 8, 9}}));
    }

    void damagedFilesAreRefusedWithTheNumbers() {
        Setting setting(1);
        const auto findingsOn = [&](const char* name, const std::string& contents) {
            setting.useFile(name, contents);
            return setting.findings();
        };
        setting.folder.write("d.bin", std::string(8, '\0'));
        WEFT_VERIFY_CONTAINS(findingsOn("d.idx", megatronIndex(8, 2, {5})), "end at byte 10");
        WEFT_VERIFY_CONTAINS(findingsOn("d.idx", megatronIndex(7, 4, {2})), "type code 7");
        WEFT_VERIFY_CONTAINS(findingsOn("d.idx", megatronIndex(8, 2, {4}).substr(0, 40)),
                             "lists 1 sequence, and has only 40 bytes");
        WEFT_VERIFY_CONTAINS(findingsOn("d.idx", "TNTIDX"), "MMIDIDX");
        WEFT_VERIFY_CONTAINS(findingsOn("c.bin", llmCHeader(20240520, 1, 9)), "counts 9 tokens");
        WEFT_VERIFY_CONTAINS(findingsOn("c.bin", llmCHeader(20240520, 2, 0)), "version 2");
        WEFT_VERIFY_CONTAINS(findingsOn("c.bin", llmCHeader(20240522, 1, 0)), "multiple-choice");
        WEFT_VERIFY_CONTAINS(findingsOn("a.jsonl.zst", "\x28\xB5\x2F\xFD...."), "zstd");
        WEFT_VERIFY_CONTAINS(findingsOn("a.jsonl", "\xFF\xFE{"), "UTF-16");
        WEFT_VERIFY_CONTAINS(findingsOn("a.gz", gzipped(prose(1, 9000)).substr(0, 500)),
                             "unexpected end of file");
    }

    void aBadRecordIsNamedByFileAndLine() {
        for (const auto& [line, reason] : std::vector<std::pair<std::string, const char*>>{
                 {"{\"text\": \"a", "the line ends before its JSON does"},
                 {R"({"text": "a"},)", "not valid JSON at byte 14"},
                 {R"({"content": "a"})", R"(the record has no key "text", but has "content")"},
                 {R"({"text": ["a"]})", "\"text\" is a list"},
                 {R"(["a"])", "the record is a list"},
                 {"{\"text\": \"\xE9\"}", "byte 11 of the line is not UTF-8"},
                 {"{\"a\":" + std::string(100'000, '['), "the record is nested more than 32"}}) {
            const std::string records = numberedRecords(300, 20) + "\n" + line + "\n";
            for (const bool isShuffled : {false, true}) {
                Setting setting(1000, 10);
                setting.useFile("a.jsonl", isShuffled ? gzipped(records) : records);
                setting.plan.data.shuffle = isShuffled;
                const std::string message = fmt::format("a.jsonl, line 302: {}", reason);
                WEFT_VERIFY_CONTAINS(setting.refusal(10), message);
                WEFT_VERIFY_CONTAINS(setting.findings(), message);
            }
        }
    }

    void aTokenBeyondTheVocabularyIsNamedByItsLine() {
        Setting setting(2);
        setting.useTokenizer();
        setting.plan.model.vocab = kFirstMergedId;
        setting.useFile("text", "a\nb\nc the");
        WEFT_VERIFY_CONTAINS(setting.findings(), "text, line 3: the token \" the\" has the id 259");
    }

    void likelyMistakesAreWarnedOf() {
        Setting setting(1);
        setting.useFile("train.bin", "ab");
        setting.plan.data.maskPrompts = true;
        WEFT_VERIFY_CONTAINS(setting.findings(), "neither a Megatron .idx");
        WEFT_VERIFY_CONTAINS(setting.findings(),
                             "warning: data.mask_prompts: no file is JSON Lines");
        setting.useFile("a.jsonl", R"({"text": "abc"})");
        WEFT_VERIFY_CONTAINS(setting.findings(), "have no prompts");
        setting.useFile("a.jsonl", R"({"prompt": "a", "completion": "bc"})");
        QCOMPARE(setting.findings(), "");

        setting.folder.write("model/tokenizer.json", tokenizerJson().dump());
        setting.plan.model = {.from = "model"};
        WEFT_VERIFY_CONTAINS(setting.findings(), "but the plan trains on bytes");
        setting.plan.data.tokenizer = "model";
        QCOMPARE(setting.findings(), "");
    }
};

QTEST_APPLESS_MAIN(DataFilesTest)
#include "data_files_test.moc"
