#include "core/plan/examples.h"
#include "core/plan/fields.h"
#include "core/plan/plan_file.h"
#include "tests/support/random_plans.h"

#include <QJsonDocument>
#include <QJsonObject>

#include <sys/stat.h>

#include <fstream>
#include <thread>

using namespace weft;
using namespace weft::test;

namespace {

const std::string kModel = R"("model": {"family": "gpt2", "layers": 4, "hidden": 32, "heads": 4})";

std::string planWith(const std::string& sections) {
    return R"({"weft": 1, )" + kModel + ", " + sections + "}";
}

std::optional<Plan> loadCleanly(const std::filesystem::path& file) {
    Diagnostics diagnostics;
    std::optional<Plan> plan = loadPlan(file, diagnostics);
    return diagnostics.all().empty() ? plan : std::nullopt;
}

} // namespace

class PlanTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void needsOnlyVersionAndModel() {
        QCOMPARE(problemsOf(R"({"weft": 1, )" + kModel + "}"), "");
        WEFT_VERIFY_CONTAINS(problemsOf("{" + kModel + "}"), "weft: the format version is missing");
        WEFT_VERIFY_CONTAINS(problemsOf(R"({"weft": 1})"), "model: the plan has no model");
    }

    void examplesAreSound() {
        for (const Example& example : examples()) {
            Plan plan = example.plan;
            if (plan.model.from) {
                plan.model = tinyPlan(Family::Llama).model; // Its own is on the hub.
            }
            QCOMPARE(problemsOf(plan), "");
            QVERIFY(example.plan.name && example.plan.description);
        }
    }

    void writtenPlansReadBackTheSame() {
        std::mt19937 random(1);
        for (int trial = 0; trial < 200; ++trial) {
            Plan plan = randomPlan(random, 24);
            plan.name = "a \"quoted\" name,\non two lines, in 中文";
            plan.optimizer.learningRate = 1.0 / (1 + random() % 100'000);
            Diagnostics diagnostics;
            QVERIFY(parsePlan(toJson(plan), diagnostics) == plan);
            QCOMPARE(toText(diagnostics), "");
        }
    }

    void opensEveryKeyOfFormatOne() {
        const std::filesystem::path file = WEFT_SOURCE_DIR "/tests/fixtures/plan-v1.json";
        const std::optional<Plan> plan = loadCleanly(file);
        QVERIFY(plan);
        QCOMPARE(plan->model.ropeFactor, 8.0);
        QCOMPARE(plan->sharding.feedForward, ShardingPolicy::Replicated);
        QCOMPARE(studyOf(*plan).program->layersPerStage, (std::vector<std::int64_t>{3, 1}));
    }

    void keepsEveryMeasurementOfFormatOne() {
        const std::filesystem::path file = WEFT_SOURCE_DIR "/tests/fixtures/calibrated-v1.json";
        const auto calibrationIn = [](const std::string& text) {
            return QJsonDocument::fromJson(text.c_str())["calibration"].toObject();
        };
        std::optional<Plan> plan = loadCleanly(file);
        QVERIFY(plan);
        QCOMPARE(calibrationIn(toJson(*plan)), calibrationIn(contentsOf(file)));
        QCOMPARE(problemsOf(*plan), "");
        const double measuredSeconds = studyOf(*plan).prediction->stepSeconds;
        plan->calibration = {};
        QVERIFY(studyOf(*plan).prediction->stepSeconds != measuredSeconds);
    }

    void opensEveryKeyOfADeviceFile() {
        Plan plan = tinyPlan();
        plan.cluster = {.deviceFile = WEFT_SOURCE_DIR "/tests/fixtures/device-v1.json"};
        const Cluster cluster = studyOf(plan).job->cluster;
        QCOMPARE(cluster.devicesPerNode, 4);
        QCOMPARE(cluster.device.memoryBytes, std::int64_t{94} << 30);
        QCOMPARE(cluster.device.betweenNodes.bytesPerSecond, 200e9 / 8);
        QCOMPARE(cluster.device.dispatchSeconds, 5e-6);
    }

    void readsAPipeButWaitsForNoMissingWriter() {
        const TemporaryFolder folder;
        const std::filesystem::path pipe = folder / "plan.json";
        QCOMPARE(::mkfifo(pipe.c_str(), 0600), 0);
        Diagnostics diagnostics;
        QVERIFY(!loadPlan(pipe, diagnostics));
        WEFT_VERIFY_CONTAINS(toText(diagnostics), "is a pipe that nothing writes to");

        // Opened both ways, it has a writer at once, and that one is slower than Weft's patience.
        std::fstream stream(pipe, std::ios::in | std::ios::out);
        const std::jthread writer([&stream] {
            std::this_thread::sleep_for(std::chrono::milliseconds(600));
            stream << toJson(tinyPlan());
            stream.close();
        });
        QVERIFY(loadCleanly(pipe));
    }

    void readsFilesAsPeopleSaveThem() {
        const TemporaryFolder folder;
        const std::string clean =
            planWith("\n"
                     R"("pipeline": {"schedule": "gpipe"}, "mesh": {"pp": 2})");
        const std::string typed = planWith("\r\n\t"
                                           R"(" Pipeline": {"SCHEDULE ": " GPipe"}, )"
                                           R"("mesh.pp": 2.0, "data": null)");
        std::string utf16 = "\xFF\xFE";
        for (const char letter : clean) {
            utf16 += {letter, '\0'};
        }
        const std::optional<Plan> expected = loadCleanly(folder.write("clean.json", clean));
        QVERIFY(expected);
        QVERIFY(loadCleanly(folder.write("typed.json", "\xEF\xBB\xBF" + typed)) == expected);
        QVERIFY(loadCleanly(folder.write("utf16.json", utf16)) == expected);
    }

    void explainsBadInput_data() {
        QTest::addColumn<std::string>("json");
        QTest::addColumn<std::string>("expected");
        const auto row = [](const char* name, const std::string& json,
                            const std::string& expected) {
            QTest::newRow(name) << json << expected;
        };
        row("slip", planWith(R"("training": {"seq_lne": 8})"), "Did you mean training.seq_len?");
        row("section", planWith(R"("optimiser": {})"), "Did you mean optimizer?");
        row("misplaced", planWith(R"("training": {"lr": 0.1})"), "Did you mean optimizer.lr?");
        row("their name", planWith(R"("training": {"global_batch_size": 8})"),
            "Did you mean training.global_batch?");
        row("no idea", planWith(R"("data": {"colour": 1})"), "The keys here are path, mix");
        row("choice", planWith(R"("cluster": {"device": "h100"})"), "Did you mean \"h100-sxm\"?");
        row("type", planWith(R"("mesh": {"tp": "2"})"), "expected a whole number, found the text");
        row("range", planWith(R"("mesh": {"tp": -2})"), "mesh.tp: -2 is out of range");
        row("no bf16",
            planWith(
                R"("cluster": {"device": "v100-sxm-32gb"}, "training": {"precision": "bf16"})"),
            "v100-sxm-32gb has no bf16");
        row("twice", planWith("\"mesh\": {\"tp\": 1,\n\"tp\": 2}"),
            "line 2: the key \"tp\" is given");
        row("two cases", planWith(R"("mesh": {"tp": 1, "TP": 2})"),
            "mesh.tp: the key is given twice");
        row("comma", planWith("\n\n\"mesh\": {\"tp\": 1,}"), "line 3: not valid JSON");
        row("comment", planWith("// two\n\"mesh\": {}"), "JSON has no comments");
        row("empty", "", "line 1: the file is empty");
        row("scale",
            planWith(R"("training": {"precision": "fp16", "loss_scale": {"initial": 0.5}})"),
            "0.5 is below the minimum, 1");
        row("idle scale", planWith(R"("training": {"loss_scale": {"window": 5}})"),
            "fp32 needs no loss scale");
        row("cut", "{", "line 1: the JSON ends too early");
        row("binary", "\xC3\x28", "not valid JSON at the end of \"\\xc3\"");
        row("word", planWith(R"("mesh": {"pp": "two"})"), "Use a whole number from 1 to 1,024.");
        row("huge", planWith(R"("training": {"seed": 1e19})"), "1e+19 is out of range");
        row("past doubles",
            planWith("\n"
                     R"("optimizer": {"lr": 1e999})"),
            "line 2: the number \"1e999\" is too large");
        row("bare UTF-16", std::string("{\0\"\0", 4), "This looks like UTF-16");
        row("NUL", planWith(R"("data": {"path": "a.txt\u0000b"})"),
            "data.path: \"a.txt\\x00b\" is no path");
        row("escape", planWith("\"\\u001b[2Ja\": 1, \"\\u001b[2JA\": 1"),
            "\\x1b[2ja: the key is given twice");
        row("scores", planWith(R"("training": {"seq_len": 16777216, "attention": "standard"})"),
            "one replica would compute 7.2e+16 activations");
        row("long judge", planWith(R"("training": {"seq_len": 16777216, "global_batch": 4},
            "objective": {"kind": "rlhf", "response_tokens": 1, "judge_answers": ["y", "n"],
                          "judge_prompt": "{prompt}{prompt}{response}"})"),
            "objective.judge: training.seq_len: 33554431 is out of range");
        row("epochs", planWith(R"("training": {"global_batch": 65536},
            "objective": {"kind": "rlhf", "epochs": 16})"),
            "for 16 epochs, are 8,388,608 passes");
        row("ring", planWith(R"("mesh": {"tp": 2048}, "sharding": {"tp_overlap": true})"),
            "rings of tp 2048 ranks, and the limit is 1,024");
        row("NaN", planWith(R"("optimizer": {"lr": NaN})"), "JSON has no NaN");
        row("fill", planWith(R"("cluster": {"device": "h100-sxm", "nodes": 3})"),
            "Set mesh.dp to 24 (and global_batch to a multiple of 24) to fill");
        row("deep", std::string(100'000, '['), "nested more than 32 deep");
        row("newer", R"({"weft": 2})", "Open the plan in a newer Weft");
        row("config", R"({"model_type": "llama"})", "a Hugging Face config, not a plan");
        row("order", planWith(R"("mesh": {"dp": 2, "order": ["tp"]})"),
            "dp, of size 2, is listed 0");
        row("stages", planWith(R"("mesh": {"pp": 5})"), "5 stages are more than the model's 4");
        row("devices", planWith(R"("cluster": {"devices_per_node": 2}, "mesh": {"tp": 4})"),
            "is 4 ranks, and 1 node of 2 has 2 devices\n  Set cluster.nodes to 2");
        row("too long", planWith(R"("training": {"global_batch": 1000000})"),
            "the limit is 1,048,576");
    }

    void explainsBadInput() {
        QFETCH(std::string, json);
        QFETCH(std::string, expected);
        WEFT_VERIFY_CONTAINS(problemsOf(json), expected);
    }

    // Under UBSan this also shows that no later check computes with the number.
    void namesEveryNumberThatIsFarOutOfRange() {
        for (const char* example : {"tiny-mixtral", "tiny-rlaif", "tiny-qlora", "tiny-gpt"}) {
            for (const Field& field : planFields()) {
                for (const double far : {-9e18, 9e18 * std::max(1.0, field.maximum / 1e18)}) {
                    Plan plan = examplePlan(example);
                    if (field.type == FieldType::Integer) {
                        field.set(plan, {static_cast<std::int64_t>(far)});
                    } else if (field.type == FieldType::Number) {
                        field.set(plan, {far});
                    } else {
                        continue;
                    }
                    Diagnostics diagnostics;
                    QVERIFY(!resolve(plan, kHost, diagnostics));
                    QVERIFY2(diagnostics.hasErrorIn(field.path), field.path.data());
                }
            }
        }
    }

    void countsTheBytesOfTheLargestModelThatItTakes() {
        Plan plan = tinyPlan(Family::Llama);
        plan.model = {.family = Family::Llama,
                      .layers = 1024,
                      .hidden = 1 << 17,
                      .heads = 256,
                      .ffnHidden = 1 << 20};
        plan.training = {.sequenceLength = 1 << 22, .globalBatch = 1};
        const Prediction prediction = *studyOf(plan).prediction;
        constexpr std::int64_t kHidden = 1 << 17;
        QCOMPARE(prediction.parameters,
                 1024 * kHidden * (4 * kHidden + 3 * (1 << 20) + 2) + kHidden * (2 * 256 + 1));
        QCOMPARE_GT(prediction.ranks[0].plannedBytes[MemoryCategory::Activations],
                    std::int64_t{4} << (10 + 20 + 22));
    }

    void listsEveryProblemAndNoConsequence() {
        const std::string problems = problemsOf(R"({
            "weft": 1,
            "model": {"family": "llama", "layers": "four", "hidden": 48, "heads": 6, "drop": 1},
            "mesh": {"tp": 4, "dp": 2, "pp": 2},
            "training": {"global_batch": 7},
            "optimizer": {"lr": -1}})");
        for (const char* field :
             {"model.layers", "model.drop", "mesh.tp", "training.global_batch", "optimizer.lr"}) {
            WEFT_VERIFY_CONTAINS(problems, std::string("error: ") + field + ":");
        }
        QCOMPARE(QString::fromStdString(problems).count("error: "), 5);
    }

    void refusesAStageListThatLosesLayers() {
        Plan plan = tinyPlan();
        plan.model.layers = 20;
        plan.pipeline.layersPerStage = {{1}};
        WEFT_VERIFY_CONTAINS(problemsOf(plan), "the stages hold 1 layer, and the model has 20");
    }

    void offersTensorSizesThatDivideTheHeads() {
        Plan plan = tinyPlan();
        plan.model.heads = 52;
        plan.model.hidden = 52 * 128;
        plan.cluster = {.device = "a100-80gb"};
        plan.mesh.tp = 8;
        WEFT_VERIFY_CONTAINS(problemsOf(plan),
                             "tp 8 does not divide model.heads, which is 52\n  Use tp 1, 2 or 4,");
    }

    void refusesFewerKeyValueHeadsThanShardsByName() {
        Plan plan = tinyPlan(Family::Llama);
        plan.model.heads = 12;
        plan.model.kvHeads = 2;
        plan.model.hidden = 96;
        plan.mesh.tp = 4;
        WEFT_VERIFY_CONTAINS(problemsOf(plan), "tp 4 does not divide model.kv_heads, which is 2");
        plan.sharding.attention = ShardingPolicy::Replicated;
        QCOMPARE(problemsOf(plan), "");
    }

    void doesTheBatchArithmetic() {
        Plan plan = tinyPlan();
        plan.cluster.devicesPerNode = 8;
        plan.mesh = {.pp = 2, .tp = 2};
        plan.training.globalBatch = 32;
        plan.training.microBatch = 2;
        WEFT_VERIFY_CONTAINS(problemsOf(plan), "Set mesh.dp to 2 to fill the cluster");
        plan.mesh.dp = 2;
        QCOMPARE(studyOf(plan).job->microbatches, 8);
        plan.training.globalBatch = 30;
        WEFT_VERIFY_CONTAINS(problemsOf(plan), "dp 2 x micro_batch 2 = 4\n  Use 28 or 32.");
    }

    void savingElsewhereKeepsRelativePathsTrue() {
        const TemporaryFolder folder;
        const auto plan =
            loadCleanly(folder.write("a/plan.json", planWith(R"("data": {"path": "t.txt"})")));
        const std::filesystem::path moved = folder.write("b/c/plan.json", "");
        savePlan(*plan, moved);
        QCOMPARE(loadCleanly(moved)->data.path->string(), "../../a/t.txt");
    }

    void savingReplacesTheFileWholeAndKeepsLinks() {
        const TemporaryFolder folder;
        const std::filesystem::path target = folder.write("plan.json", "old");
        std::filesystem::create_hard_link(target, folder / "reader");
        std::filesystem::create_symlink(target, folder / "link.json");
        savePlan(tinyPlan(), folder / "link.json");
        QCOMPARE(contentsOf(target), toJson(tinyPlan()));
        QCOMPARE(contentsOf(folder / "reader"), "old");

        create_directory(folder / "taken");
        QVERIFY_THROWS_EXCEPTION(std::system_error, savePlan(tinyPlan(), folder / "taken"));
        QCOMPARE(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 4);
    }
};

QTEST_APPLESS_MAIN(PlanTest)
#include "plan_test.moc"
