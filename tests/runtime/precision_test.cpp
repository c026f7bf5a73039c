#include "core/model/safetensors.h"
#include "runtime/launch/launch.h"
#include "runtime/launch/supervisor.h"
#include "runtime/rank/loss_scaler.h"
#include "tests/support/weft_process.h"

#include <QScopeGuard>

using namespace weft;
using namespace weft::test;

namespace {

Plan halfPlan(Precision precision, std::int64_t steps) {
    Plan plan = tinyPlan();
    plan.mesh = {.pp = 2, .dp = 2};
    plan.training.precision = precision;
    plan.training.steps = steps;
    plan.data.path = WEFT_SOURCE_DIR "/tests/fixtures/plan-v1.json";
    return plan;
}

struct Trained {
    RunRecord record;
    std::vector<std::vector<float>> weightsByRank; ///< At the end.
};

/// With an infinity in the last rank's gradients at `spoiledStep`.
Trained train(const Plan& plan, int spoiledStep = 0) {
    qputenv("LD_PRELOAD", WEFT_RANK_PROBE);
    qputenv("PROBE_INFINITY", QByteArray::number(spoiledStep));
    const auto restore = qScopeGuard([] { qunsetenv("LD_PRELOAD"); });
    const TemporaryFolder scratch;
    const RunFolder folder{scratch / "run"};
    const Study study = studyOf(plan);
    createRunFolder(*study.job, *study.program, folder);
    supervise(folder, {.takeSnapshots = true});
    Trained result{readRun(folder)};
    for (int rank = 0; rank < std::ssize(result.record.ranks); ++rank) {
        std::vector<float>& weights = result.weightsByRank.emplace_back();
        for (const auto& [name, tensor] :
             openSafetensors(folder.snapshot(rank, plan.training.steps))) {
            if (!name.ends_with(".grad")) {
                const std::size_t count = tensor.shape[0] * tensor.shape[1];
                weights.resize(weights.size() + count);
                tensor.read(0, std::span(weights).last(count));
            }
        }
    }
    return result;
}

std::vector<double> scalesOf(const RunRecord& record) {
    std::vector<double> scales(record.steps.size());
    std::ranges::transform(record.steps, scales.begin(), &StepFinished::lossScale);
    return scales;
}

} // namespace

class PrecisionTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void sixteenBitsFollowFullPrecisionAndAreNotIt() {
        const RunRecord full = train(halfPlan(Precision::Float32, 6)).record;
        for (const Precision precision : {Precision::BFloat16, Precision::Float16}) {
            Plan plan = halfPlan(precision, 6);
            plan.mesh.tp = 2;
            const RunRecord half = train(plan).record;
            QCOMPARE(half.steps.size(), 6U);
            for (int index = 0; index < 6; ++index) {
                WEFT_VERIFY_NEAR(half.steps[index].loss / full.steps[index].loss, 1.0, 0x1p-8);
                WEFT_VERIFY_NEAR(half.steps[index].gradientNorm / full.steps[index].gradientNorm,
                                 1.0, 0x1p-5);
                QVERIFY(half.steps[index].loss != full.steps[index].loss);
            }
        }
    }

    void masterWeightsKeepUpdatesTooSmallForSixteenBits() {
        Plan plan = halfPlan(Precision::BFloat16, 1);
        plan.optimizer.learningRate = 1e-6;
        const std::vector<float> afterOne = train(plan).weightsByRank[0];
        plan.training.steps = 2;
        const std::vector<float> afterTwo = train(plan).weightsByRank[0];
        const auto unmoved = std::transform_reduce(
            afterOne.begin(), afterOne.end(), afterTwo.begin(), 0, std::plus{}, std::equal_to{});
        QVERIFY(unmoved < std::ssize(afterOne) / 4);
    }

    void oneRanksOverflowMakesEveryRankSkip() {
        Plan plan = halfPlan(Precision::Float16, 2);
        plan.training.initialLossScale = 1024;
        plan.training.lossScaleHysteresis = 1;
        const Trained before = train(plan);
        plan.training.steps = 3;
        const Trained skipped = train(plan, 3);
        QVERIFY(skipped.record.steps.at(2).skipped && !skipped.record.steps.at(1).skipped);
        QVERIFY(skipped.weightsByRank == before.weightsByRank);
    }

    void aSkippedStepLeavesNoTraceInAdamAndTheSameScaleEverywhere() {
        // Every step sees the same one sample, so a run with a skip just lags one step behind.
        const TemporaryFolder folder;
        Plan plan = halfPlan(Precision::Float16, 5);
        plan.data.path = folder.write("text", "seventeen letters");
        plan.training.initialLossScale = 1024;
        plan.training.lossScaleHysteresis = 2;
        const Trained unbroken = train(plan);
        plan.training.steps = 6;
        QVERIFY(train(plan, 3).weightsByRank == unbroken.weightsByRank);

        // A rank that missed the halving would be off by a factor of two.
        plan.training.lossScaleHysteresis = 1;
        const RunRecord halved = train(plan, 3).record;
        QCOMPARE(scalesOf(halved), (std::vector<double>{1024, 1024, 1024, 512, 512, 512}));
        WEFT_VERIFY_NEAR(halved.steps[3].gradientNorm / unbroken.record.steps[2].gradientNorm, 1.0,
                         1e-3);
    }

    void theScaleHalvesAfterItsHysteresisAndDoublesAfterItsWindow() {
        LossScaler scaler({.initial = 65536, .minimum = 8192, .window = 3, .hysteresis = 2});
        std::vector<double> scales;
        for (const char step : std::string_view("xxxxx..x...xx")) {
            step == 'x' ? scaler.noteOverflow() : scaler.noteCleanStep();
            scales.push_back(scaler.scale() / 1024);
        }
        QCOMPARE(scales, (std::vector<double>{64, 32, 16, 8, 8, 8, 8, 8, 8, 8, 16, 16, 8}));
    }

    void aRunThatAlwaysOverflowsStopsAtTheFloorWithTheReason() {
        Plan plan = halfPlan(Precision::Float16, 100);
        plan.training.initialLossScale = 0x1p36;
        plan.training.minimumLossScale = 0x1p33;
        WeftProcess weft;
        const Outcome outcome = weft.run(plan);
        QCOMPARE(outcome.status, 1);
        QCOMPARE(scalesOf(weft.record()), (std::vector{0x1p36, 0x1p36, 0x1p35, 0x1p34}));
        WEFT_VERIFY_CONTAINS(outcome.err, "step 4 was skipped");
        WEFT_VERIFY_CONTAINS(outcome.err,
                             "at step 5 the gradients overflow with the loss scale at its minimum");
    }
};

QTEST_APPLESS_MAIN(PrecisionTest)
#include "precision_test.moc"
