#include "tests/support/random_plans.h"

using namespace weft;
using namespace weft::test;

namespace {

/// Equal stages and free transfers, as in the papers' formulas.
Prediction idealPipeline(ScheduleKind schedule, int stages, int microbatches) {
    Plan plan = tinyPlan(Family::Llama);
    plan.model = {
        .family = Family::Llama, .layers = 8 * stages, .hidden = 8192, .heads = 64, .vocab = 2};
    plan.mesh.pp = stages;
    plan.pipeline.schedule = schedule;
    plan.training = {.sequenceLength = 4096, .globalBatch = microbatches};
    Study study = studyOf(plan);
    study.job->cluster.device.withinNode = {"free", 1e30};
    return simulate(*study.job, *study.program);
}

double secondsOfSpan(const RankTimeline& timeline, const std::string& name) {
    const auto span = std::ranges::find_if(
        timeline.spans, [&](const Span& each) { return timeline.names[each.name] == name; });
    return span->endSeconds - span->startSeconds;
}

std::int64_t activationBytes(const Prediction& prediction, int stage) {
    return prediction.ranks[stage].plannedBytes[MemoryCategory::Activations];
}

} // namespace

class SimulatorTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void theBubbleIsThePapers() {
        for (const ScheduleKind schedule :
             {ScheduleKind::GPipe, ScheduleKind::OneForwardOneBackward}) {
            WEFT_VERIFY_NEAR(idealPipeline(schedule, 4, 8).bubble, 3.0 / 11, 1e-3);
            WEFT_VERIFY_NEAR(idealPipeline(schedule, 4, 1).bubble, 0.75, 1e-3);
            WEFT_VERIFY_NEAR(idealPipeline(schedule, 4, 2).bubble, 0.6, 1e-3);
            WEFT_VERIFY_NEAR(idealPipeline(schedule, 1, 8).bubble, 0.0, 1e-9);
        }
    }

    void activationsFollowTheMicrobatchesInFlight() {
        const Prediction gpipe = idealPipeline(ScheduleKind::GPipe, 4, 8);
        const Prediction alternating = idealPipeline(ScheduleKind::OneForwardOneBackward, 4, 8);
        for (int stage = 0; stage < 4; ++stage) {
            WEFT_VERIFY_NEAR(1.0 * activationBytes(alternating, stage) /
                                 activationBytes(gpipe, stage),
                             (4 - stage) / 8.0, 0.01);
        }
    }

    void theMemoryCurveStaysWithinThePlanAndReturnsToItsStart() {
        std::mt19937 random(7);
        for (int trial = 0; trial < 30; ++trial) {
            const Prediction prediction = *studyOf(randomPlan(random, 12)).prediction;
            for (const RankPrediction& rank : prediction.ranks) {
                MemoryBytes peak;
                for (const MemoryPoint& point : rank.timeline.memory) {
                    for (const MemoryCategory category : allValues<MemoryCategory>()) {
                        peak[category] = std::max(peak[category], point.bytes[category]);
                        QVERIFY(peak[category] <= rank.plannedBytes[category]);
                    }
                }
                QVERIFY(peak[MemoryCategory::Activations] > 0);
                QCOMPARE(rank.timeline.memory.back().bytes[MemoryCategory::Activations], 0);
            }
        }
    }

    void oneRankAStageGivesWhatEveryRankDoes() {
        std::mt19937 random(8);
        for (int trial = 0; trial < 60; ++trial) {
            Plan plan = randomPlan(random, 48);
            // Nodes that the fastest axes fill, or else of any size.
            const bool isRegular = trial % 2 == 0;
            Diagnostics diagnostics;
            const Mesh mesh = *resolveMesh(plan, diagnostics);
            const int perNode = isRegular ? mesh.stride(mesh.order()[random() % 4])
                                          : 1 + static_cast<int>(random() % 8);
            plan.cluster = {"h100-sxm", (mesh.rankCount() + perNode - 1) / perNode, perNode};
            const Study study = studyOf(plan);
            const Prediction unfolded = simulate(*study.job, *study.program, Folding::EveryRank);
            QCOMPARE(std::ssize(unfolded.ranks), mesh.rankCount());
            QCOMPARE(study.prediction->peakBytes, unfolded.peakBytes);
            if (isRegular) {
                QCOMPARE(study.prediction->stepSeconds, unfolded.stepSeconds);
            } else {
                QVERIFY(study.prediction->stepSeconds >= unfolded.stepSeconds * (1 - 1e-12));
            }
        }
    }

    void dataGroupsAcrossNodesPayForTheNetworkAndHoldWholeNorms() {
        Plan plan = examplePlan("llama3-8b-h100");
        plan.mesh = {.dp = 2, .tp = 8};
        const Study study = studyOf(plan);
        QCOMPARE(study.job->mesh.group(1, Axis::Data), (std::vector{1, 9}));
        // Two ranks each send their whole gradient once, over one 400 Gbit/s card.
        const double matrices = (4096.0 * (4096 + 1024) * 2 + 3.0 * 4096 * 14336) / 8;
        const double gradientBytes = 4 * (matrices + 2 * 4096);
        WEFT_VERIFY_NEAR(
            secondsOfSpan(study.prediction->ranks[0].timeline, "layer reduce_gradients"),
            gradientBytes / (50e9 * 0.94) + 4e-6 + 2 * 5 * 4e-6, 1e-9);
    }

    void overlapHidesTheReductions() {
        Plan plan = examplePlan("gpt2-124m-a100");
        const double overlapped = studyOf(plan).prediction->stepSeconds;
        plan.sharding.overlap = false;
        QVERIFY(studyOf(plan).prediction->stepSeconds > overlapped);
    }

    /// A device has one reduce stream, whichever stream's call puts work on it.
    void withoutOverlapATiedSumStillWaitsItsTurn() {
        for (const ScheduleKind schedule : {ScheduleKind::OneForwardOneBackward,
                                            ScheduleKind::ZeroBubbleH1, ScheduleKind::DualPipe}) {
            Plan plan = tinyPlan();
            plan.model.layers = 8;
            plan.mesh = {.pp = 2, .dp = 2};
            plan.sharding.zero = schedule == ScheduleKind::ZeroBubbleH1 ? 2 : 0;
            plan.sharding.overlap = false;
            plan.training.globalBatch = 16;
            plan.training.microBatch = 1;
            plan.pipeline.schedule = schedule;
            const Study study = studyOf(plan);
            for (const RankPrediction& rank : study.prediction->ranks) {
                double freeSeconds = 0;
                for (const Span& span : rank.timeline.spans) {
                    if (span.purpose.activity == Activity::Reduce) {
                        QVERIFY(span.startSeconds >= std::exchange(freeSeconds, span.endSeconds));
                    }
                }
                QVERIFY(freeSeconds > 0);
            }
        }
    }

    void aScatteredSendCountsItsPartAndItsGather() {
        Plan plan = tinyPlan(Family::Llama);
        plan.model.kvHeads = 4;
        plan.model.tiedEmbeddings = false;
        plan.cluster = {.device = "a100-80gb"};
        plan.mesh = {.pp = 2, .tp = 4};
        plan.training.precision = Precision::BFloat16;
        const Traffic whole = studyOf(plan).prediction->ranks[0].sentBytes;
        plan.stack = Stack::MegatronClassic;
        const Traffic scattered = studyOf(plan).prediction->ranks[0].sentBytes;
        constexpr double kCrossing = 8 * 16 * 32 * 2;
        QCOMPARE(whole[Axis::Pipeline], kCrossing);
        QCOMPARE(scattered[Axis::Pipeline], kCrossing / 4);
        QCOMPARE(scattered[Axis::Tensor] - whole[Axis::Tensor], kCrossing * 3 / 4);
    }

    void mfuIsOfTheDensePeakAndTheRealFeedForward() {
        Plan plan = examplePlan("llama3-8b-h100");
        const Prediction full = *studyOf(plan).prediction;
        WEFT_VERIFY_NEAR(modelFlopsUtilisation(400e12, 1, 1, full.peakFlopsPerSecond), 0.404,
                         0.0005);

        const double tokens = 32.0 * 8192;
        const double feedForward = 352'321'536;
        const double projections = 2.0 * 4096 * (4096 + 1024) * 2;
        const double attention = 4.0 * 8192 * 4096;
        const double head = 2.0 * 4096 * 128'256;
        QCOMPARE(full.modelFlops,
                 3 * tokens * (32 * (feedForward + projections + attention) + head));
        QCOMPARE(full.mfu, full.modelFlops / full.stepSeconds / 16 / 989e12);
    }

    void aPlanThatDoesNotFitIsStillSimulated() {
        Plan plan = examplePlan("llama3-8b-h100");
        plan.pipeline.schedule = ScheduleKind::GPipe;
        const Study study = studyOf(plan);
        QVERIFY(!study.prediction->fits && study.prediction->stepSeconds > 0);
        WEFT_VERIFY_CONTAINS(toText(study.diagnostics),
                             "warning: pipeline.schedule: the plan does not fit");
    }
};

QTEST_APPLESS_MAIN(SimulatorTest)
#include "simulator_test.moc"
