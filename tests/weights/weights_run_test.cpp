#include "core/plan/plan_file.h"
#include "tests/checkpoint/runs.h"
#include "tests/weights/weight_changes.h"

#ifdef WEFT_EMULATED_MODULE
#include "tests/cuda/emulated_weft.h"
#endif

#include <numeric>

using namespace weft;
using namespace weft::test;

namespace {

/// With columns that tp 2 cuts in the middle of a block.
Plan adaptedPlan(Family family, AdapterKind kind) {
    Plan plan = tinyPlan(family);
    plan.model.layers = 2;
    plan.mesh = {.pp = 2, .tp = 2};
    plan.adapter = {kind, 4, 6};
    plan.optimizer.learningRate = 0.02;
    if (family == Family::Mixtral) {
        plan.model.experts = 3;
        plan.model.topK = 2;
    }
    return plan;
}

/// NaN if it fails.
double evaluatedLoss(Runs& runs, QStringList arguments) {
    const Outcome outcome =
        runs(QStringList{"eval", "--data", "text.txt", "--batches", "2", "--json"} +
             std::move(arguments));
    if (outcome.status != 0) {
        qWarning("%s", outcome.err.c_str());
    }
    return outcome.json()["loss"].toDouble(std::nan(""));
}

double meanOfLast(const std::vector<StepFinished>& steps, int count) {
    const auto add = [](double sum, const StepFinished& step) { return sum + step.loss; };
    return std::accumulate(steps.end() - count, steps.end(), 0.0, add) / count;
}

} // namespace

class WeightsRunTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void eachChangeResumesToTheSameBits_data() { addSeeds(kWeightChanges); }

    void eachChangeResumesToTheSameBits() {
        QFETCH(int, seed);
        Plan plan = randomPlanWithChangedWeights(seed, 4);
        plan.training.precision = seed % 2 == 0 ? Precision::Float32 : Precision::BFloat16;
        plan.training.steps = 4;
        plan.training.checkpointEvery = 2;
        Runs runs;
        const std::vector<double> unbroken = runs.losses(plan, "unbroken");
        QVERIFY2(runs.losses(plan, "again", runs["unbroken"].checkpoint(2)) == unbroken,
                 toJson(plan).c_str());
        QVERIFY(stateOf(runs["again"].path) == stateOf(runs["unbroken"].path));
    }

    void onlyTheAdaptersMoveOnAnyLayout() {
        Runs runs;
        Plan plan = adaptedPlan(Family::Llama, AdapterKind::QLora);
        plan.training.steps = 2;
        runs.losses(plan, "a");
        plan.training.steps = 4;
        const std::vector<double> unbroken = runs.losses(plan, "unbroken", "a");
        plan.mesh = {.dp = 2, .tp = 2};
        plan.sharding.zero = 3;
        const std::vector<double> moved = runs.losses(plan, "b", "a");
        WEFT_VERIFY_NEAR(moved.at(3), unbroken.at(3), 1e-5);

        const SavedState before = stateOf(runs["a"].path);
        for (const auto& [name, values] : stateOf(runs["b"].path)) {
            const bool isAdapter = name.find("lora_") != std::string::npos;
            QVERIFY2(isAdapter || name.starts_with(kWeightsSection), name.c_str());
            QVERIFY2((values != before.at(name)) == isAdapter, name.c_str());
        }
        plan.adapter.rank = 2;
        const Outcome refused = runs.attempt(plan, "c", "a");
        WEFT_VERIFY_CONTAINS(refused.err, "adapter.rank: it is 2, and was 4");
    }

    /// Each version of a stage's weights must have the base, though no update writes it.
    void stashedWeightsHaveTheBaseToo() {
        for (const Precision precision : {Precision::Float32, Precision::BFloat16}) {
            Runs runs;
            Plan plan = adaptedPlan(Family::Gpt2, AdapterKind::QLora);
            plan.mesh.tp = 1;
            plan.training.precision = precision;
            plan.optimizer.learningRate = 0;
            const std::vector<double> synchronous = runs.losses(plan, "1f1b");
            plan.pipeline.schedule = ScheduleKind::PipeDream2BW;
            plan.training.steps = 2;
            runs.losses(plan, "begun");
            plan.training.steps = 3;
            const std::vector<double> stashing = runs.losses(plan, "resumed", "begun");
            for (std::size_t step = 0; step < 3; ++step) {
                WEFT_VERIFY_NEAR(stashing.at(step), synchronous.at(step), 1e-6);
            }
        }
    }

    void aMergedModelComputesWhatItsAdapterDid_data() {
        QTest::addColumn<Family>("family");
        for (const Family family : {Family::Gpt2, Family::GptNeoX, Family::Mixtral}) {
            QTest::newRow(std::string(nameOf(family)).c_str()) << family;
        }
    }

    void aMergedModelComputesWhatItsAdapterDid() {
        QFETCH(Family, family);
        Runs runs;
        Plan plan = adaptedPlan(family, AdapterKind::QLora);
        const double untrained = runs.losses(plan, "run").at(0);
        const double adapted = evaluatedLoss(runs, {"run"});
        QCOMPARE_LT(adapted, untrained - 0.1);

        QCOMPARE(runs(QStringList{"export", "run", "--to", "hugging-face", "--out", "all"}).status,
                 0);
        plan.adapter = {};
        plan.mesh = {};
        runs.folder().write("plain.json", toJson(plan));
        const double merged = evaluatedLoss(runs, {"plain.json", "--weights", "all"});
        WEFT_VERIFY_NEAR(merged, adapted, 1e-5);
        const Outcome unmerged =
            runs(QStringList{"eval", "plain.json", "--weights", "run", "--data", "text.txt"});
        WEFT_VERIFY_CONTAINS(unmerged.err, "may have the same adapter");

        const Outcome peft = runs(QStringList{"export", "run", "--to", "peft", "--out", "peft"});
        QCOMPARE(peft.status, family == Family::Mixtral ? 2 : 0);
        QCOMPARE(exists(runs.folder() / "peft/adapter_config.json"), peft.status == 0);
    }

    /// Training rounds them in each pass, and evaluation as it loads them, on another mesh.
    void storedCodesAreWhatTrainingRoundedTo() {
        Runs runs;
        Plan plan = tinyPlan(Family::Llama);
        plan.mesh.tp = 2;
        plan.quantization = {.weights = QuantizedWeights::Nf4, .blockSize = 16};
        // While the weights are small, the effects of rounding on the loss all but cancel.
        plan.optimizer.learningRate = 0.05;
        plan.data.validation = "text.txt";
        plan.training.validationBatches = 2;
        runs.losses(plan, "run");
        const double rounded = readRun(runs["run"]).validations.back().loss;

        plan.mesh.tp = 4;
        runs.folder().write("wider.json", toJson(plan));
        const double stored = evaluatedLoss(runs, {"wider.json", "--weights", "run"});
        WEFT_VERIFY_NEAR(stored, rounded, 1e-5);
        QCOMPARE_GT(std::abs(evaluatedLoss(runs, {"run", "--quantize", "int8"}) - rounded), 1e-4);
        QCOMPARE_GT(std::abs(evaluatedLoss(runs, {"run", "--prune", "0.95"}) - rounded), 1e-3);
        QCOMPARE(runs(QStringList{"generate", "run", "--prompt", "a", "--max-tokens", "3"}).status,
                 0);
    }

    /// The policy rounds its weights in each pass, and its reference stores them coded.
    void bothWaysToRoundAgreeInSixteenBits() {
        Runs runs;
        Plan plan = withObjective(tinyPlan(Family::Llama), Objective::Dpo);
        plan.data.path = runs.folder().write("pairs.jsonl", seededPairs(1));
        plan.training.precision = Precision::BFloat16;
        plan.quantization.weights = QuantizedWeights::Nf4;
        const std::vector<double> losses = runs.losses(plan, "run");
        WEFT_VERIFY_NEAR(losses.at(0), std::log(2.0), 1e-6);
    }

    void aCheckpointKeepsItsKindOfAttention() {
        Runs runs;
        Plan plan = tinyPlan(Family::Llama);
        plan.model.logAttentionBlock = 2;
        runs.losses(plan, "logarithmic");
        plan.model = {.from = runs["logarithmic"].checkpoint(3)};
        QCOMPARE(studyOf(plan).job->model.attention.reach, 2);

        plan = tinyPlan(Family::Llama);
        plan.model.slidingWindow = 16;
        plan.model.partlySliding = true;
        runs.losses(plan, "partly");
        const Outcome beyond =
            runs(QStringList{"generate", "partly", "--prompt", QString(20, 'a')});
        QCOMPARE(beyond.status, 2);
        plan.model = {.from = runs["partly"].checkpoint(3)};
        plan.training.sequenceLength = 32;
        WEFT_VERIFY_CONTAINS(problemsOf(plan), "training.seq_len");
    }

    void theMaskOutlastsTrainingAndAChangeOfLayout() {
        Runs runs;
        Plan plan = tinyPlan();
        plan.pruning.sparsity = 0.75;
        plan.training.precision = Precision::BFloat16;
        plan.mesh = {.dp = 2, .tp = 2};
        plan.sharding.zero = 2;
        runs.losses(plan, "a");
        plan.mesh = {.pp = 2};
        plan.pipeline.schedule = ScheduleKind::Chimera;
        plan.optimizer.kind = OptimizerKind::AdamW8Bit;
        plan.training.steps = 6;
        runs.losses(plan, "b", "a");
        for (const char* name : {"weights/transformer.h.0.attn.c_attn.weight",
                                 "weights/transformer.h.3.mlp.c_proj.weight"}) {
            const std::vector<float> before = stateOf(runs["a"].path).at(name);
            const std::vector<float> after = stateOf(runs["b"].path).at(name);
            QCOMPARE(std::ranges::count(after, 0.0F), std::ssize(after) * 3 / 4);
            QVERIFY(std::ranges::equal(
                before, after, [](float was, float is) { return was == 0 ? is == 0 : is != was; }));
        }
    }

    void eightBitAdamLearnsAsAdamDoes() {
        Plan plan = tinyPlan(Family::Llama);
        plan.model.layers = 2;
        plan.training = {.sequenceLength = 32, .globalBatch = 8, .microBatch = 8, .steps = 300};
        plan.optimizer.learningRate = 0.003;
        plan.data.shuffle = true;
        WeftProcess exact;
        plan.data.path = exact.folder().write("text.txt", seededSentences());
        QCOMPARE(exact.run(plan).status, 0);
        plan.optimizer.kind = OptimizerKind::AdamW8Bit;
        WeftProcess coded;
        QCOMPARE(coded.run(plan).status, 0);
        const double expected = meanOfLast(exact.record().steps, 50);
        QCOMPARE_LT(expected, 3);
        WEFT_VERIFY_NEAR(meanOfLast(coded.record().steps, 50), expected, 0.02 * expected);
    }

    void gpusTrainAsCpusDo() {
#ifdef WEFT_EMULATED_MODULE
        Plan adapted = gpuPlan({.dp = 2, .tp = 2}, Family::Llama);
        Plan compressed = gpuPlan({.pp = 2, .tp = 2});
        adapted.sharding.zero = 3;
        adapted.adapter = {AdapterKind::QLora, 4, 6};
        adapted.optimizer = {.learningRate = 0.02, .kind = OptimizerKind::AdamW8Bit};
        compressed.quantization = {QuantizedWeights::Int8, QuantizedActivations::Int8, 16};
        compressed.pruning.pattern = PruningPattern::TwoOfFour;
        for (const Plan& plan : {adapted, compressed}) {
            EmulatedWeft onGpus;
            EmulatedWeft onCpus;
            const Outcome outcome = onGpus.runOn("gpu", plan);
            QVERIFY2(outcome.status == 0, outcome.err.c_str());
            QCOMPARE(onCpus.runOn("cpu", plan).status, 0);
            const StepFinished expected = onCpus.record().steps.at(2);
            const StepFinished found = onGpus.record().steps.at(2);
            WEFT_VERIFY_NEAR(found.loss, expected.loss, 1e-3);
            WEFT_VERIFY_NEAR(found.gradientNorm, expected.gradientNorm,
                             0.01 * expected.gradientNorm);
        }
#else
        QSKIP("This build has no CUDA.");
#endif
    }
};

QTEST_GUILESS_MAIN(WeightsRunTest)
#include "weights_run_test.moc"
