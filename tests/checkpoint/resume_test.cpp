#include "core/interchange/model_export.h"
#include "core/model/float_formats.h"
#include "core/model/initial_weights.h"
#include "core/plan/plan_file.h"
#include "runtime/launch/resumption.h"
#include "tests/checkpoint/runs.h"
#include "tests/support/random_plans.h"

#include <QJsonArray>

using namespace weft;
using namespace weft::test;

namespace {

const std::filesystem::path kFixture = WEFT_SOURCE_DIR "/tests/fixtures/checkpoint-v1";

double largestGap(const std::vector<double>& ours, const std::vector<double>& theirs) {
    double largest = ours.size() == theirs.size() && !ours.empty() ? 0 : INFINITY;
    for (std::size_t step = 0; step < std::min(ours.size(), theirs.size()); ++step) {
        largest = std::max(largest, std::abs(ours[step] - theirs[step]));
    }
    return largest;
}

/// Over the norm of all the section's values.
double distanceIn(const std::string& section, const SavedState& ours, const SavedState& theirs) {
    double squaredGap = 0;
    double squaredNorm = 0;
    for (const auto& [name, values] : theirs) {
        for (std::size_t index = 0; name.starts_with(section) && index < values.size(); ++index) {
            squaredGap += std::pow(ours.at(name).at(index) - values[index], 2);
            squaredNorm += std::pow(values[index], 2);
        }
    }
    return std::sqrt(squaredGap / squaredNorm);
}

Plan withLayout(Plan plan, const MeshPlan& mesh, std::int64_t steps) {
    plan.mesh = mesh;
    plan.training.steps = steps;
    return plan;
}

Plan fixturePlan() {
    Plan plan = Checkpoint(kFixture).plan();
    plan.mesh = {};
    plan.pipeline = {};
    plan.data.path = kFixture.string() + ".txt";
    return plan;
}

std::string problemsOfResuming(const Plan& plan) {
    Diagnostics diagnostics;
    Resumption({kFixture}).check(*studyOf(plan).job, diagnostics);
    return toText(diagnostics);
}

/// What a job on one rank starts from, with the weights of a folder.
SavedState weightsIn(const std::filesystem::path& folder) {
    const Study study = studyOf({.model = {.from = folder}, .training = {.sequenceLength = 4}});
    const Model& model = study.program->model;
    const InitialWeights weights(*study.job, model);
    SavedState state;
    for (const Block& block : model.blocks) {
        const Block& owner = model.blocks[block.owner];
        for (const Parameter& parameter : model.graphs[block.graph].parameters) {
            std::vector<float>& values = state["weights/" + owner.prefix + parameter.name];
            values.resize(parameter.type.shape.elements());
            weights.fill(owner, parameter, {}, values);
        }
    }
    return state;
}

} // namespace

class ResumeTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void anyPlanResumesToTheSameBitsAndOnOneRankAlike_data() { addSeeds(2); }

    void anyPlanResumesToTheSameBitsAndOnOneRankAlike() {
        QFETCH(int, seed);
        std::mt19937 random(seed);
        Plan plan = randomPlan(random, 6);
        plan.training.steps = 4;
        plan.training.checkpointEvery = 2;
        plan.training.dropout = seed % 2 == 0 ? 0.1 : 0;
        plan.optimizer.schedule = RateSchedule::Cosine;
        plan.data.shuffle = true;
        if (seed % 3 == 1) {
            plan.optimizer.kind = OptimizerKind::Sgd;
            plan.optimizer.momentum = seed % 2 == 1 ? 0.9 : 0;
        }
        Runs runs;
        const std::vector<double> unbroken = runs.losses(plan, "unbroken");
        const std::filesystem::path halfWay = runs["unbroken"].checkpoint(2);
        QVERIFY(runs.losses(plan, "same", halfWay) == unbroken);
        QVERIFY(stateOf(runs["same"].path) == stateOf(runs["unbroken"].path));

        plan = {.model = plan.model,
                .training = plan.training,
                .optimizer = plan.optimizer,
                .data = plan.data};
        QCOMPARE_LE(largestGap(runs.losses(plan, "single", halfWay), unbroken), 1e-5);
    }

    void adamsMomentsFollowOntoOtherLayouts() {
        Runs runs;
        Plan plan = tinyPlan();
        plan.training.globalBatch = 12;
        const std::vector<double> unbroken = runs.losses(withLayout(plan, {}, 13), "unbroken");
        plan.sharding.zero = 1;
        runs.losses(withLayout(plan, {.dp = 4}, 5), "a");
        plan.sharding.zero = 0;
        runs.losses(withLayout(plan, {.pp = 2, .tp = 2}, 10), "b", "a");
        plan.sharding.zero = 3;
        runs.losses(withLayout(plan, {.stageDevices = {{1, 3}}}, 11), "c", "b");
        plan.pipeline.schedule = ScheduleKind::Chimera;
        const auto last = runs.losses(withLayout(plan, {.pp = 2, .cp = 2}, 13), "d", "c");
        QCOMPARE_LE(largestGap(last, unbroken), 1e-5);
        for (const char* section : {kWeightsSection, kMomentSections[0], kMomentSections[1]}) {
            QCOMPARE_LE(
                distanceIn(section, stateOf(runs["d"].path), stateOf(runs["unbroken"].path)), 1e-5);
        }

        // The log has the whole history, and the metrics only what happened in this run.
        QVERIFY(contentsOf(runs["d"].metrics()).starts_with(R"({"step":12,)"));
        const QJsonObject summary = Outcome{.out = contentsOf(runs["d"].summary())}.json();
        QCOMPARE(summary["steps"], 13);
        QCOMPARE(summary["resumed"]["step"], 11);
        QCOMPARE(summary["checkpoint"], "checkpoints/step-00000013");
        const Outcome csv = runs(QStringList{"export", "d", "--to", "csv"});
        QCOMPARE(std::ranges::count(csv.out, '\n'), 1 + 13);
    }

    void aVocabularyIsSavedWithoutItsPadding() {
        Plan plan = tinyPlan(Family::Llama);
        plan.model = {
            .family = Family::Llama, .layers = 1, .hidden = 24, .heads = 12, .vocab = 32'000};
        plan.training.globalBatch = 1;
        Runs runs;
        std::string from;
        std::int64_t steps = 0;
        for (const int tp : {2, 3, 4}) {
            const std::string name = std::to_string(tp);
            runs.losses(withLayout(plan, {.tp = tp}, ++steps), name, std::exchange(from, name));
            std::int64_t rows = 0;
            for (const ListedFile& file : Checkpoint(runs[name].path).filesOf(Contents::Weights)) {
                const auto shard = runs[name].checkpoint(steps) / file.name;
                for (const auto& [key, tensor] : file.name.starts_with(kWeightsShard)
                                                     ? openSafetensors(shard)
                                                     : StoredTensors{}) {
                    rows += key.starts_with("weights/model.embed_tokens.") ? tensor.shape[0] : 0;
                }
            }
            QCOMPARE(rows, 32'000);
        }
    }

    void fewerReplicasReadOnInTheSameOrder() {
        // Nothing is learnt, so a step's loss says which of the 40 samples it had.
        Runs runs;
        Plan plan = tinyPlan();
        plan.optimizer.learningRate = 0;
        plan.data = {runs.folder().write("forty.txt", seededText(2).substr(0, 40 * 16 + 1)), true};
        const std::vector<double> unbroken = runs.losses(withLayout(plan, {}, 12), "unbroken");
        runs.losses(withLayout(plan, {.dp = 4}, 3), "a");
        QCOMPARE_LE(largestGap(runs.losses(withLayout(plan, {.dp = 2}, 12), "b", "a"), unbroken),
                    1e-6);
        QCOMPARE_GT(largestGap({unbroken.begin(), unbroken.begin() + 5},
                               {unbroken.begin() + 5, unbroken.begin() + 10}),
                    1e-3);
    }

    void theRateTheLossScaleAndFullPrecisionStateCarryOn() {
        Plan plan = tinyPlan();
        plan.model.layers = 1;
        plan.training.steps = 100;
        plan.training.checkpointEvery = 50;
        plan.optimizer.schedule = RateSchedule::Cosine;
        plan.optimizer.minimumRate = 1e-5;
        for (const Precision precision : {Precision::BFloat16, Precision::Float16}) {
            plan.training.precision = precision;
            if (precision == Precision::Float16) {
                // It overflows on both sides of the checkpoint, which falls inside a window.
                plan.training.initialLossScale = 0x1p24;
                plan.training.lossScaleWindow = 7;
            }
            Runs runs;
            const std::vector<double> unbroken = runs.losses(plan, "unbroken");
            QVERIFY(runs.losses(plan, "run", runs["unbroken"].checkpoint(50)) == unbroken);
            QVERIFY(stateOf(runs["run"].path) == stateOf(runs["unbroken"].path));
            const RunRecord record = runs.record();
            if (precision == Precision::BFloat16) {
                WEFT_VERIFY_NEAR(record.ownSteps().front().learningRate, 5.05e-4, 1e-15);
            } else {
                QVERIFY(record.steps.front().skipped);
                QVERIFY(std::ranges::any_of(record.ownSteps(), &StepFinished::skipped));
                QVERIFY(std::ranges::equal(record.steps, readRun(runs["unbroken"]).steps, {},
                                           &StepFinished::lossScale, &StepFinished::lossScale));
            }
        }
    }

    void stashedWeightsLetAnAsynchronousPipelineResumeExactly() {
        for (const ScheduleKind schedule : {ScheduleKind::PipeDream, ScheduleKind::PipeDream2BW}) {
            Plan plan = withLayout(tinyPlan(Family::Llama), {.pp = 3}, 4);
            plan.pipeline.schedule = schedule;
            plan.training.checkpointEvery = 1;
            plan.training.keepCheckpoints = 4;
            plan.training.dropout = 0.1;
            plan.training.precision =
                schedule == ScheduleKind::PipeDream ? Precision::Float32 : Precision::BFloat16;
            plan.optimizer.clipNorm = 0;
            Runs runs;
            const std::vector<double> unbroken = runs.losses(plan, "unbroken");
            plan.training.checkpointEvery = 0;
            QVERIFY(runs.losses(plan, "run", runs["unbroken"].checkpoint(1)) == unbroken);
            QVERIFY(stateOf(runs["run"].path) == stateOf(runs["unbroken"].path));
        }
    }

    void aRunMovesBetweenGpusAndCpuRanks() {
#ifdef WEFT_EMULATED_MODULE
        Runs runs;
        runs.setEnvironment("WEFT_CUDA_MODULE", WEFT_EMULATED_MODULE);
        runs.setEnvironment("CUDA_VISIBLE_DEVICES", "0,1");
        Plan plan = withLayout(tinyPlan(), {.dp = 2}, 3);
        plan.model.layers = 1;
        plan.cluster = {.device = "h100-sxm"};
        plan.sharding.zero = 1;
        plan.training.globalBatch = 2;
        plan.training.checkpointEvery = 1;
        plan.training.keepCheckpoints = 3;
        const std::vector<double> unbroken = runs.losses(plan, "unbroken");
        QVERIFY(runs.losses(plan, "same", runs["unbroken"].checkpoint(1)) == unbroken);
        QCOMPARE(readRun(runs["same"]).started->venue, Venue::Gpu);
        plan.cluster = {};
        QCOMPARE_LE(largestGap(runs.losses(plan, "cpu", runs["unbroken"].checkpoint(1)), unbroken),
                    1e-5);
#else
        QSKIP("built without CUDA");
#endif
    }

    void aCheckpointOfTheFirstFormatResumes() {
        // What the unbroken run that wrote it went on to.
        const std::vector laterLosses{3.471681021235499, 3.1622129474092935};
        Runs runs;
        QCOMPARE_LE(largestGap(runs.losses(fixturePlan(), "run", kFixture), laterLosses), 1e-5);
    }

    void whatMayNotChangeIsRefusedByName() {
        QCOMPARE(problemsOfResuming(fixturePlan()), "");
        Plan plan = fixturePlan();
        plan.model.layers = 2;
        plan.optimizer.kind = OptimizerKind::Sgd;
        plan.training.steps = 1;
        const std::string problems = problemsOfResuming(plan);
        WEFT_VERIFY_CONTAINS(problems, "error: model.layers: it is 2, and was 1");
        WEFT_VERIFY_CONTAINS(problems, "error: optimizer.name: it is \"sgd\", and was \"adamw\"");
        WEFT_VERIFY_CONTAINS(problems, "error: training.steps: it is 1, and the checkpoint is");

        plan = fixturePlan();
        plan.optimizer.schedule = RateSchedule::Linear;
        WEFT_VERIFY_CONTAINS(problemsOfResuming(plan),
                             "note: optimizer: the learning-rate curve has changed: step 3");

        const Runs runs;
        WEFT_VERIFY_CONTAINS(refusalOf([&] { Resumption({runs.folder().path()}); }),
                             "holds no checkpoint");
    }

    void otherDataIsReadOnlyFromItsStart() {
        // The second step's samples repeat the first's, and nothing is learnt.
        Runs runs;
        Plan plan = fixturePlan();
        const std::string batch = "0123456789 98765432100 1 2 3 4 5";
        plan.data.path = runs.folder().write("other.txt", batch + batch + std::string(99, '0'));
        plan.optimizer.learningRate = 0;
        const Outcome refused = runs.attempt(plan, "run", kFixture);
        QCOMPARE(refused.status, 2);
        WEFT_VERIFY_CONTAINS(refused.err, "--restart-data");
        plan.training.steps = 5;
        QCOMPARE(runs.attempt(plan, "run", kFixture, {"--restart-data"}).status, 0);
        const std::vector<StepFinished> steps = runs.record().steps;
        QCOMPARE(steps.at(0).loss, steps.at(1).loss);
        QVERIFY(steps.at(1).loss != steps.at(2).loss);
    }

    void theManualOfAnotherReleaseIsKeptOrSaidToBeLost() {
        Runs runs;
        Plan plan = tinyPlan();
        plan.data.path = runs.folder().write("manual.txt", seededText(2));
        plan.training.checkpointEvery = 1;
        plan.training.keepCheckpoints = 3;
        const std::vector<double> unbroken = runs.losses(plan, "old");
        copy_file(*plan.data.path, runs["old"].manual());
        copy(runs["old"].checkpoint(1), runs.folder() / "moved");
        plan.data.path.reset();
        const auto resume = [&](const std::filesystem::path& from, const char* name) {
            return runs("run", plan, QStringList{"--resume", from.c_str(), "--out", name});
        };

        QCOMPARE(resume(runs["old"].checkpoint(1), "kept").status, 0);
        QCOMPARE(readRun(runs["kept"]).steps.back().loss, unbroken.back());
        QVERIFY(contentsOf(runs["kept"].events()).find("another release") == std::string::npos);

        QCOMPARE(resume(runs.folder() / "moved", "lost").status, 0);
        WEFT_VERIFY_CONTAINS(contentsOf(runs["lost"].events()), "the manual of another release");

        // This release's own is read on, wherever the checkpoint lies.
        copy(runs["lost"].checkpoint(2), runs.folder() / "moved again");
        QCOMPARE(resume(runs.folder() / "moved again", "same").status, 0);
        QCOMPARE(readRun(runs["same"]).steps.back().loss, readRun(runs["lost"]).steps.back().loss);

        plan = fixturePlan();
        plan.data.path.reset();
        WEFT_VERIFY_CONTAINS(problemsOfResuming(plan), "read text.txt, and the plan names no data");
    }

    void anExportCopiesOnlyATokenizer() {
        Runs runs;
        Plan plan = tinyPlan();
        plan.data.tokenizer = runs.folder().write("words.json", R"({
            "pre_tokenizer": {"type": "ByteLevel"},
            "model": {"vocab": {"\u0100": 0, "\u0101": 1}, "merges": []}})");
        QCOMPARE(runs.attempt(plan, "run").status, 0);
        const Checkpoint checkpoint(runs["run"].path);
        QVERIFY(exportModel(checkpoint, runs.folder() / "with", {}).tokenizerSource);
        runs.folder().write("words.json", R"({"token": "a secret"})");
        QVERIFY(!exportModel(checkpoint, runs.folder() / "without", {}).tokenizerSource);
        QVERIFY(!exists(runs.folder() / "without/tokenizer.json"));
    }

    void anExportHoldsTheCheckpointsWeights() {
        for (const Family family :
             {Family::Gpt2, Family::Llama, Family::GptNeoX, Family::Mixtral}) {
            Runs runs;
            Plan plan = withLayout(tinyPlan(family), {.tp = 2}, 1);
            plan.model.layers = 1;
            runs.losses(plan, "run");
            const Outcome outcome =
                runs(QStringList{"export", "run", "--to", "hugging-face", "--out", "model",
                                 "--max-shard-size", "20KB", "--json"});
            QVERIFY(outcome.json()["files"].toArray().contains("model.safetensors.index.json"));
            SavedState weights = stateOf(runs["run"].path);
            std::erase_if(weights, [](auto& each) { return !each.first.starts_with("weights"); });
            QVERIFY(weightsIn(runs.folder() / "model") == weights);
            QVERIFY(weightsIn(runs["run"].checkpoint(1)) == weights);
        }
    }

    void anExportNeverOverwritesAndLeavesNothingIfItFails() {
        const TemporaryFolder folder;
        const Checkpoint checkpoint(kFixture);
        const auto failAtTheEnd = [](double share) {
            if (share > 0.99) {
                throw InputError("stopped", {});
            }
        };
        WEFT_VERIFY_CONTAINS(refusalOf([&] {
                                 exportModel(checkpoint, folder / "model",
                                             {.maxShardBytes = 1, .onProgress = failAtTheEnd});
                             }),
                             "stopped");
        QVERIFY(is_empty(folder.path()));
        folder.write("mine", "text");
        WEFT_VERIFY_CONTAINS(refusalOf([&] { exportModel(checkpoint, folder.path(), {}); }),
                             "an export never overwrites");
    }

    void aQuantisedFolderIsRefused() {
        const TemporaryFolder folder;
        exportModel(Checkpoint(kFixture), folder.path(), {});
        const std::array scale{1.0F};
        writeSafetensors(folder / "model.safetensors",
                         std::array{TensorToStore{"lm_head.weight_scale_inv", {1}, scale}});
        WEFT_VERIFY_CONTAINS(refusalOf([&] { weightsIn(folder.path()); }),
                             "is quantised: it holds \"lm_head.weight_scale_inv\"");
    }

    void eightBitFloatsHaveTheirPublishedExtremes() {
        const auto valueOf = [](const char* format, int bits) {
            const auto byte = static_cast<std::byte>(bits);
            float value = 0;
            findFloatFormat(format)->decode(&byte, {&value, 1});
            return value;
        };
        QCOMPARE(valueOf("F8_E4M3", 0xFE), -448.0F);
        QCOMPARE(valueOf("F8_E4M3", 0x01), 0x1p-9F);
        QCOMPARE(valueOf("F8_E5M2", 0x7B), 57344.0F);
        QCOMPARE(valueOf("F8_E4M3FNUZ", 0x7F), 240.0F);
        QCOMPARE(valueOf("F8_E5M2FNUZ", 0x01), 0x1p-17F);
        QVERIFY(std::isnan(valueOf("F8_E4M3", 0x7F)) && std::isnan(valueOf("F8_E5M2FNUZ", 0x80)));
    }
};

QTEST_GUILESS_MAIN(ResumeTest)
#include "resume_test.moc"
