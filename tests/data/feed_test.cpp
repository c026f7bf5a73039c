#include "runtime/data/tokenizer.h"
#include "tests/data/setting.h"

using namespace weft;
using namespace weft::test;

namespace {

/// Without the word that each shares with the next.
Ids endToEnd(const Samples& samples) {
    Ids words;
    for (const Ids& sample : samples) {
        words.insert(words.end(), sample.begin(), sample.end() - 1);
    }
    return words;
}

Ids counting(int count, int first = 0) {
    Ids ids(count);
    std::iota(ids.begin(), ids.end(), first);
    return ids;
}

/// Of numberedRecords, in the order in which their documents start.
Ids recordNumbers(const Ids& words) {
    Ids numbers;
    for (auto start = words.begin(); words.end() - start > 10;) {
        numbers.push_back(std::stoi(shown({start, start + 10})));
        start = std::find(start, words.end() - 1, kEndOfText) + 1;
    }
    return numbers;
}

void useEveryKindOfSource(Setting& setting) {
    const TemporaryFolder& folder = setting.folder;
    setting.useTokenizer();
    folder.write("d.idx", megatronIndex(4, 4, {100, 100}));
    setting.plan.data.mix = {
        {folder.write("a.jsonl", numberedRecords(12, 5)),
         folder.write("b.jsonl.gz", gzipped(numberedRecords(3, 40))),
         folder.write("c.txt", prose(3, 2500)), folder.write("d.bin", littleEndian(counting(200))),
         folder.write("e.txt.gz", gzipped(prose(4, 2100))),
         folder.write("f.jsonl", "{\"text\": \"<human>: " + std::string(90, 'q') +
                                     "\\n<bot>: an answer\\n<human>: bye\"}")}};
    setting.plan.data.weights = {{2, 1, 4, 1, 4, 1}};
    setting.plan.data.maskPrompts = true;
}

} // namespace

class FeedTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void samplesOverlapByOneAndWrap() {
        Setting setting(3);
        setting.useFile("text", "abcdefg\xFFi");
        QCOMPARE(setting.read(3),
                 (Samples{idsOfBytes("abcd"), idsOfBytes("defg"), idsOfBytes("abcd")}));
        setting.useFile("text", "a\xFF\r\n");
        QCOMPARE(setting.read(1), (Samples{{97, 255, 13, 10}}));
    }

    void theShuffleOfBytesIsTheReleasedOne() {
        Setting setting(1);
        setting.useFile("text", "abcdefghijklm");
        setting.plan.data.shuffle = true;
        setting.plan.training.seed = 5;
        QCOMPARE(shown(endToEnd(setting.read(24))), "abfdecghlkjikhldcaifgbje");
    }

    void eachShuffledPassVisitsEverySampleOnce() {
        for (const int count : {1, 2, 3, 16, 17, 100}) {
            Setting setting(1, count);
            setting.useFile("text", shown(counting(count + 1)));
            setting.plan.data.shuffle = true;
            const Ids first = endToEnd(setting.read(1));
            const Ids second = endToEnd(setting.read(1, {1, setting.end}));
            QVERIFY(std::ranges::is_permutation(first, counting(count)));
            QVERIFY(std::ranges::is_permutation(second, first));
            QVERIFY(count < 16 || (first != counting(count) && first != second));
        }
    }

    void documentsArePackedEndToEnd() {
        Setting setting(4);
        setting.useFile("a.jsonl", "{\"text\":\"ab\"}\n{\"text\":\"\"}\n{\"text\":\"cdefg\"}\n"
                                   "{\"text\":\"h\"}");
        QCOMPARE(shown(endToEnd(setting.read(3))), "ab\ncdefgab\nc");
        setting.useTokenizer();
        QCOMPARE(shown(setting.read(2).back()), "defg|");
    }

    void aLongTextHasTheIdsOfTheWholeOfIt_data() { addSeeds(4); }
    void aLongTextHasTheIdsOfTheWholeOfIt() {
        QFETCH(const int, seed);
        Setting setting(1000);
        Json json =
            tokenizerJson({{"t", "h"}, {"th", "e"}, {" ", "the"}, {"\r", "\n"}, {" ", " "}});
        json["pre_tokenizer"]["add_prefix_space"] = seed == 1;
        setting.useTokenizer(json);
        std::string text = prose(seed, 300'000);
        std::erase_if(text, [&](char byte) { return seed == 2 && byte >= 0 && byte <= ' '; });
        setting.useFile("text", seed == 3 ? gzipped(text) : text);
        Ids expected;
        loadTokenizer(setting.plan)->encode(text, expected);
        expected.resize((expected.size() - 1) / 1000 * 1000);
        QVERIFY(endToEnd(setting.read(std::ssize(expected) / 1000)) == expected);
    }

    void eachShuffledPassVisitsEveryRecordOnce() {
        // More than one window, and lines that are longer than a block.
        for (const auto& [count, bytes] : {std::pair(6000, 150), std::pair(20, 9000)}) {
            for (const bool isGzipped : {false, true}) {
                const std::string records = numberedRecords(count, bytes);
                Setting setting(1000, 10);
                setting.useTokenizer();
                setting.useFile("a.jsonl", isGzipped ? gzipped(records) : records);
                setting.plan.data.shuffle = true;
                const Ids numbers =
                    recordNumbers(endToEnd(setting.read(std::ssize(records) / 9000)));
                // What follows the last whole sample of a pass is left out.
                Ids first(numbers.begin(), numbers.begin() + count - 7);
                QVERIFY(!std::ranges::is_sorted(first));
                QVERIFY(numbers.size() > first.size() + 7);
                QCOMPARE(
                    std::ranges::search(std::span(numbers).subspan(1), std::span(first).first(3))
                        .size(),
                    0);
                QVERIFY(isGzipped || std::ranges::max(std::span(first).first(10)) > count / 2);
                std::ranges::sort(first);
                QVERIFY(std::ranges::adjacent_find(first) == first.end());
            }
        }
    }

    void aMixDrawsEachFileByItsWeightInEveryBatch() {
        Setting setting(1, 100);
        const TemporaryFolder& folder = setting.folder;
        setting.plan.data.mix = {
            {folder.write("a", "aa"), folder.write("b", "bb"), folder.write("c", "cc")}};
        setting.plan.data.weights = {{3, 0, 1}};
        for (std::int64_t step = 0; step < 5; ++step) {
            const std::string drawn = shown(endToEnd(setting.read(1, {step, setting.end})));
            WEFT_VERIFY_NEAR(static_cast<double>(std::ranges::count(drawn, 'a')), 75.0, 3);
            QCOMPARE(std::ranges::count(drawn, 'b'), 0);
        }
    }

    void theKeysOfAMixMustAgree() {
        Plan plan = tinyPlan();
        plan.data.weights = {{0}};
        WEFT_VERIFY_CONTAINS(problemsOf(plan), "the plan has none");
        plan.data.mix = {{"a", "b"}};
        WEFT_VERIFY_CONTAINS(problemsOf(plan), "1 weight for the 2 files");
        plan.data.mix->pop_back();
        WEFT_VERIFY_CONTAINS(problemsOf(plan), "all are 0");
        plan.data.validation = "./a";
        WEFT_VERIFY_CONTAINS(problemsOf(plan), "trains on this file too");
    }

    void noMeshNorBreakChangesTheOrder_data() { addSeeds(12); }
    void noMeshNorBreakChangesTheOrder() {
        QFETCH(const int, seed);
        std::mt19937 random(seed);
        Setting setting(32, 12);
        useEveryKindOfSource(setting);
        setting.plan.training.seed = seed;
        setting.plan.data.shuffle = seed % 3 != 0;
        const Samples unbroken = setting.read(40);
        Samples resumed;
        for (FeedStart start; resumed.size() < unbroken.size(); start.position = setting.end) {
            TrainingPlan& training = setting.plan.training;
            setting.plan.mesh.dp = 1 + static_cast<int>(random() % 2);
            training.microBatch = 1 + static_cast<int>(random() % 3);
            training.globalBatch = 3 * setting.plan.mesh.dp * training.microBatch;
            const int steps = 1 + static_cast<int>(random() % 15);
            std::ranges::copy(setting.read(steps, start), std::back_inserter(resumed));
            start.earlierSteps += steps;
            QCOMPARE(setting.end.samples, std::ssize(resumed));
        }
        resumed.resize(unbroken.size());
        QVERIFY(resumed == unbroken);
    }

    void fewerReplicasResumeInTheMiddleOfAPass() {
        Setting setting(1, 8);
        setting.useFile("numbered", shown(counting(41)));
        setting.plan.data.shuffle = true;
        setting.plan.mesh.dp = 4;
        const Samples unbroken = setting.read(12);
        setting.read(3);
        setting.plan.mesh.dp = 2;
        QCOMPARE(setting.read(9, {3, setting.end}), Samples(unbroken.begin() + 24, unbroken.end()));
    }

    void resumingReadsNoEarlierRecord() {
        Setting setting(1000, 10);
        std::string records = numberedRecords(3000, 150);
        setting.useFile("a.jsonl", records);
        const Samples unbroken = setting.read(21);
        setting.read(20);
        QVERIFY(toJson(setting.end).dump().size() < 400);
        // Between the parts that a fingerprint is taken of.
        records[records.find("\n{", 100'000) + 1] = '?';
        setting.useFile("a.jsonl", records);
        QVERIFY(setting.read(1, {20, setting.end}) == Samples(unbroken.end() - 10, unbroken.end()));
        WEFT_VERIFY_CONTAINS(setting.refusal(20), "not valid JSON");
    }

    void aPositionInOtherDataIsRefused() {
        Setting setting(4);
        setting.useTokenizer();
        setting.useFile("a.jsonl", numberedRecords(5, 5));
        setting.read(2);
        const FeedStart start{2, setting.end};
        const Plan before = setting.plan;
        const auto refusalAfter = [&](const auto& change) {
            setting.plan = before;
            change(setting.plan);
            return refusalOf([&] { const SampleFeed feed(setting.job(), 0, start); });
        };
        const auto withFile = [&](const std::string& contents) {
            return refusalAfter([&](Plan&) { setting.useFile("b.jsonl", contents); });
        };
        QCOMPARE(withFile(numberedRecords(5, 5)), "");
        WEFT_VERIFY_CONTAINS(withFile(numberedRecords(5, 5).replace(10, 1, "9")), "other contents");
        WEFT_VERIFY_CONTAINS(refusalAfter([](Plan& plan) { plan.training.sequenceLength = 5; }),
                             "training.seq_len was 4, and is now 5");
        WEFT_VERIFY_CONTAINS(refusalAfter([](Plan& plan) { plan.data.shuffle = true; }),
                             "data.shuffle was false");
        WEFT_VERIFY_CONTAINS(refusalAfter([](Plan& plan) {
                                 plan.data.mix = std::vector(2, *std::exchange(plan.data.path, {}));
                             }),
                             "the run read 1 file, and the plan names 2");
        WEFT_VERIFY_CONTAINS(refusalAfter([&](Plan&) { setting.useTokenizer(tokenizerJson({})); }),
                             "data.tokenizer was one of 261 tokens");
        WEFT_VERIFY_CONTAINS(refusalOf([] { dataPositionFromJson({{"samples", -1}}); }), "damaged");
        WEFT_VERIFY_CONTAINS(refusalOf([] { dataPositionFromJson(Json::array()); }), "damaged");
    }

    void aPositionWithoutCursorsStartsAfreshAndCountsOn() {
        Setting setting(2, 2);
        setting.useFile("text", "abcdefghijklmnopq");
        QCOMPARE(shown(endToEnd(setting.read(1, {7, {.samples = 101}}))), "abcd");
        QCOMPARE(setting.end.samples, 103);
    }

    void aStepMayBeLoadedTwiceAndWithThoseThatFollow() {
        Setting setting(1, 2);
        setting.useFile("text", "abcdefghijklmnopqrstuvwxyz");
        SampleFeed feed(setting.job(), 0);
        Ids words(18);
        for (const int step : {1, 1, 2}) {
            QCOMPARE(feed.load(step, words), 2);
        }
        QCOMPARE(shown(words), "cddeeffgghhiijjkkl");
        QCOMPARE(feed.positionAfter(1).samples, 2);
        QCOMPARE(feed.positionAfter(2).samples, 4);
    }

    void validationIsOnePassWithAMaskedTail() {
        for (const bool isGzipped : {false, true}) {
            Setting setting(2, 2);
            const std::string text = "abcdefghijklmnopqrstuv";
            setting.plan.data.validation =
                setting.folder.write("v", isGzipped ? gzipped(text) : text);
            setting.plan.data.shuffle = true;
            SampleFeed feed = SampleFeed::forValidation(setting.job(), 0);
            Ids words(6);
            for (int round = 0; round < 3; ++round) {
                for (int step = 1; step <= 5; ++step) {
                    QCOMPARE(feed.load(step, words), 4);
                    QCOMPARE(words.front(), 'a' + 4 * (step - 1));
                }
                QCOMPARE(feed.load(6, words), 1);
                QCOMPARE(words, (Ids{'u', 'v', ~0, ~0, ~0, ~0}));
                QCOMPARE(feed.load(7, words), 0);
            }
        }
    }

    void promptsAreInputsAndNoTargets() {
        Setting setting(6);
        setting.useTokenizer(tokenizerJson({}));
        setting.useFile("a.jsonl", R"({"prompt": "ab", "completion": "c"})"
                                   "\n"
                                   R"({"text": "def"})");
        QCOMPARE(shown(setting.read(1).front()), "abc|def");
        setting.plan.data.maskPrompts = true;
        QCOMPARE(shown(setting.read(1).front()), "~a~bc|def");
        QCOMPARE(setting.targets, 5);

        const std::string dialogue = "Notes\\n<human>: a\\n<bot>: b\\n<human>: c\\n<bot>: d";
        setting.useFile("a.jsonl", "{\"text\": \"" + dialogue + "\"}");
        setting.plan.training.sequenceLength = 45;
        Ids targets = setting.read(1).front();
        std::erase_if(targets, [](std::int32_t word) { return word < 0; });
        QCOMPARE(shown(targets), " b\n d|");
    }

    void aSampleThatIsAllPromptIsPassedOver() {
        Setting setting(2);
        setting.plan.data.maskPrompts = true;
        setting.useFile("a.jsonl", R"({"prompt": "abcde", "completion": "f"})");
        QCOMPARE(shown(setting.read(1).front()), "~ef\n");
        setting.useFile("a.jsonl", R"({"prompt": "abcde", "completion": ""})");
        WEFT_VERIFY_CONTAINS(setting.refusal(), "is all prompt");
    }
};

QTEST_APPLESS_MAIN(FeedTest)
#include "feed_test.moc"
