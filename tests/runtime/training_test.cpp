#include "core/model/initial_weights.h"
#include "runtime/launch/launch.h"
#include "runtime/launch/verification.h"
#include "tests/support/weft_process.h"

#include <deque>

using namespace weft;
using namespace weft::test;

namespace {

struct Trained {
    Study study;
    RunRecord record;
    /// Each rank's tensors after the first step.
    std::vector<std::map<std::string, std::vector<float>>> snapshots;
};

Trained train(const Plan& plan) {
    const TemporaryFolder scratch;
    const RunFolder folder{scratch / "run"};
    Trained result{studyOf(plan)};
    createRunFolder(*result.study.job, *result.study.program, folder);
    supervise(folder, {.takeSnapshots = true});
    result.record = readRun(folder);
    for (int rank = 0; rank < result.study.job->mesh.rankCount(); ++rank) {
        auto& snapshot = result.snapshots.emplace_back();
        for (const auto& [name, tensor] : openSafetensors(folder.snapshot(rank, 1))) {
            snapshot[name].resize(tensor.shape[0] * tensor.shape[1]);
            tensor.read(0, snapshot[name]);
        }
    }
    return result;
}

/// A Hugging Face folder of a one-layer Llama whose output layer is all zeros.
void writeLlamaWithZeroHead(const TemporaryFolder& folder) {
    folder.write("config.json",
                 R"({"model_type": "llama", "num_hidden_layers": 1, "hidden_size": 16,
        "num_attention_heads": 4, "intermediate_size": 16, "vocab_size": 257})");
    const Model model = studyOf({.model = {.from = folder / "config.json"}}).program->model;
    std::deque<std::vector<float>> values;
    std::vector<TensorToStore> tensors;
    for (const Block& block : model.blocks) {
        for (const Parameter& parameter : model.graphs[block.graph].parameters) {
            for (const Piece& piece : parameter.pieces) {
                const std::vector shape = parameter.isVector
                                              ? std::vector{piece.features}
                                              : std::vector<std::int64_t>{piece.features, 16};
                values.emplace_back(piece.features * (parameter.isVector ? 1 : 16),
                                    block.kind == BlockKind::Head ? 0.0F : 0.1F);
                tensors.push_back({block.prefix + piece.checkpointName, shape, values.back()});
            }
        }
    }
    writeSafetensors(folder / "model.safetensors", tensors);
}

double squaredGradientNorm(const std::map<std::string, std::vector<float>>& snapshot) {
    double sum = 0;
    for (const auto& [name, values] : snapshot) {
        for (const double value : values) {
            sum += name.ends_with(".grad") ? value * value : 0;
        }
    }
    return sum;
}

} // namespace

class TrainingTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void paddedVocabularyGetsNoProbabilityAndNoGradient() {
        const TemporaryFolder model;
        writeLlamaWithZeroHead(model);
        for (const std::int64_t tp : {1, 2, 4}) {
            Plan plan = tinyPlan();
            plan.model = {.from = model.path()};
            plan.mesh.tp = tp;
            const Trained trained = train(plan);
            WEFT_VERIFY_NEAR(trained.record.steps.at(0).loss, std::log(257.0), 1e-6);
            const std::vector<float>& lastShard =
                trained.snapshots.back().at("lm_head.weight.grad");
            const std::int64_t paddedRows = std::ssize(lastShard) / 16 * tp - 257;
            QCOMPARE(paddedRows, tp - 1);
            QCOMPARE(std::ranges::count(lastShard, 0.0F), paddedRows * 16);
        }
    }

    void weightsWithNoPlaceInTheModelAreRefused() {
        const TemporaryFolder model;
        writeLlamaWithZeroHead(model);
        std::string config = contentsOf(model / "config.json");
        model.write("config.json", config.insert(1, R"("tie_word_embeddings": true, )"));
        const Outcome outcome = WeftProcess()("check", Plan{.model = {.from = model.path()}});
        QCOMPARE(outcome.status, 2);
        WEFT_VERIFY_CONTAINS(outcome.err, "holds \"lm_head.weight\", for which the model");
    }

    void tiedEmbeddingsStayIdenticalAcrossStages_data() {
        QTest::addColumn<ScheduleKind>("schedule");
        QTest::addColumn<int>("furtherCopies");
        QTest::newRow("an end on each rank") << ScheduleKind::OneForwardOneBackward << 1;
        QTest::newRow("both ends of a V on one") << ScheduleKind::ZeroBubbleV << 0;
    }

    void tiedEmbeddingsStayIdenticalAcrossStages() {
        QFETCH(ScheduleKind, schedule);
        QFETCH(int, furtherCopies);
        Plan plan = tinyPlan();
        plan.pipeline.schedule = schedule;
        plan.mesh.pp = 2;
        plan.training.steps = 10;
        plan.data.path = WEFT_SOURCE_DIR "/tests/fixtures/plan-v1.json";
        const Study study = studyOf(plan);
        const std::vector<Difference> differences =
            verifyAgainstOneRank(*study.job, *study.program, kHost, {}, {});
        QVERIFY(std::ranges::all_of(differences, &Difference::holds));
        QCOMPARE(differences.back().what, "copies of each weight");
        QCOMPARE(differences.back().comparisons, furtherCopies);
    }

    void everyStageClipsByTheNormOfAll() {
        Plan plan = tinyPlan(Family::Llama);
        plan.mesh.pp = 2;
        // With so large an epsilon, Adam's first step is nearly proportional to the gradient.
        plan.optimizer = {.learningRate = 1, .epsilon = 1, .weightDecay = 0, .clipNorm = 0.2};
        const Trained trained = train(plan);
        const double first = squaredGradientNorm(trained.snapshots[0]);
        const double second = squaredGradientNorm(trained.snapshots[1]);
        const double norm = std::sqrt(first + second);
        QVERIFY(std::min(first, second) > 0.1 * std::max(first, second) && norm > 0.4);
        WEFT_VERIFY_NEAR(trained.record.steps.at(0).gradientNorm, norm, 1e-6 * norm);

        const Model& model = trained.study.program->model;
        for (const auto& [rank, block] :
             {std::pair{0, model.blocks.front()}, std::pair{1, model.blocks.back()}}) {
            const std::vector<float>& after = trained.snapshots[rank].at(block.prefix + "weight");
            const std::vector<float>& gradient =
                trained.snapshots[rank].at(block.prefix + "weight.grad");
            std::vector<float> before(after.size());
            InitialWeights(*trained.study.job, model)
                .fill(block, model.graphs[block.graph].parameters[0], {}, before);
            for (std::size_t index = 0; index < after.size(); ++index) {
                const double clipped = gradient[index] * 0.2 / norm;
                WEFT_VERIFY_NEAR(after[index], before[index] - clipped / (std::abs(clipped) + 1),
                                 1e-7);
            }
        }
    }

    void logsOneRealLossAStepWhateverStageRankZeroIsOn() {
        Plan plan = tinyPlan();
        const RunRecord single = train(plan).record;
        plan.mesh = {.pp = 2, .dp = 2};
        const RunRecord spread = train(plan).record;
        QCOMPARE(spread.steps.size(), 3U);
        WEFT_VERIFY_NEAR(spread.steps[0].loss, std::log(256.0), 0.1);
        for (int index = 0; index < 3; ++index) {
            QCOMPARE(spread.steps[index].step, index + 1);
            WEFT_VERIFY_NEAR(spread.steps[index].loss, single.steps[index].loss, 1e-5);
        }
    }

    void theSamePlanGivesTheSameBits() {
        Plan plan = tinyPlan(Family::Llama);
        plan.mesh = {.pp = 2, .dp = 3};
        plan.training.globalBatch = 12;
        plan.cluster.threadsPerRank = 2;
        const Trained first = train(plan);
        const Trained second = train(plan);
        QVERIFY(first.snapshots == second.snapshots);
        QVERIFY(first.record.steps.back().loss == second.record.steps.back().loss);
    }

    void measuredSpansPairWithPredictedOnes() {
        Plan plan = tinyPlan();
        plan.mesh = {.pp = 2, .dp = 2, .tp = 2};
        const Trained trained = train(plan);
        for (const RankRecord& rank : trained.record.ranks) {
            const RankTimeline& measured = rank.timeline->timeline;
            const RankTimeline& predicted =
                trained.study.prediction->ranks[measured.pipelineRank].timeline;
            QCOMPARE(rank.timeline->step, 3);
            QCOMPARE(measured.spans.size(), predicted.spans.size());
            EnumArray<Stream, double> clocks;
            for (std::size_t index = 0; index < measured.spans.size(); ++index) {
                const Span& span = measured.spans[index];
                QVERIFY(span.purpose == predicted.spans[index].purpose);
                QCOMPARE(measured.names[span.name], predicted.names[predicted.spans[index].name]);
                QCOMPARE(span.sliceCount, predicted.spans[index].sliceCount);
                QVERIFY(clocks[span.stream] <= span.startSeconds &&
                        span.startSeconds <= span.endSeconds);
                clocks[span.stream] = span.endSeconds;
            }
        }
    }

    void theFirstExampleLearns() {
        const TemporaryFolder folder;
        Plan plan = examplePlan("tiny-gpt");
        plan.data.path = folder.write("text.txt", seededSentences());
        plan.training.steps = 30;
        const RunRecord record = train(plan).record;
        QCOMPARE(record.status, RunStatus::Finished);
        QVERIFY(record.steps.back().loss < 0.7 * record.steps.front().loss);
    }
};

QTEST_APPLESS_MAIN(TrainingTest)
#include "training_test.moc"
