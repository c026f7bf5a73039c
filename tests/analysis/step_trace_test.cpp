#include "core/analysis/live_tensors.h"
#include "core/analysis/step_trace.h"
#include "tests/analysis/staged_run.h"
#include "tests/support/random_plans.h"

using namespace weft;
using namespace weft::analysis;
using namespace weft::test;

class StepTraceTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void theCriticalPathStaysWithTheSlowestStage() {
        const StagedRun run(stagedPlan(4, 1, ScheduleKind::GPipe));
        const auto timelines = run.play([](int rank, const Instruction& instruction, double) {
            return textbookCost(rank, instruction, 0) * (rank == 1 ? 2 : 1);
        });
        const Path path =
            StepTrace(*run.study()->program, shared(timelines), Lanes::TakeTurns).criticalPath();
        // All sixteen cells of stage 1, and a forward and a backward on each of the others.
        QCOMPARE(path.legs.size(), 16 + 3 * 2);
        QCOMPARE(path.secondsByRank.front().first, 1);
        WEFT_VERIFY_NEAR(path.secondsByRank.front().second, 8 * 6e-3, kRounding);
        WEFT_VERIFY_NEAR(path.kernelSeconds, 8 * 6e-3 + 3 * 3e-3, kRounding);
        QCOMPARE(path.legs.front().name, "forward of microbatch 0");
    }

    void aBubbleLeadsToWhatItWaitedFor() {
        const StagedRun run(stagedPlan(4, 1));
        const StepTrace trace(*run.study()->program, shared(run.play(textbookCost)),
                              Lanes::TakeTurns);
        QVERIFY(!trace.idlenessAt(0, 3.5e-3));
        // After its four forwards, stage 0 waits while microbatch 0 comes back from the last.
        const Idleness idleness = trace.idlenessAt(0, 6e-3).value();
        WEFT_VERIFY_NEAR(idleness.time.start, 4e-3, kRounding);
        WEFT_VERIFY_NEAR(idleness.time.end, 10e-3, kRounding);
        QCOMPARE(idleness.next, "backward of microbatch 0");
        std::vector<int> ranks;
        for (const Leg& leg : idleness.chain.legs) {
            QCOMPARE(leg.name, "backward of microbatch 0");
            ranks.push_back(leg.rank);
        }
        QCOMPARE(ranks, (std::vector{3, 2, 1}));
    }

    void aCollectiveIsToldFromTheWaitForIt() {
        Plan plan = stagedPlan(1, 1);
        plan.mesh.tp = 2;
        const StagedRun run(plan);
        const auto timelines = run.play([](int rank, const Instruction& instruction, double) {
            return isKernel(instruction) ? textbookCost(rank, instruction, 0) * (1 + 2 * rank)
                                         : 1e-4;
        });
        const auto layer = std::ranges::find(timelines[0].spans,
                                             Purpose{Activity::Forward, 0, 0, 0}, &Span::purpose);
        const StepTrace trace(*run.study()->program, shared(timelines), Lanes::TakeTurns);
        const std::vector<OpTime> ops =
            trace.opsIn(0, {static_cast<int>(layer - timelines[0].spans.begin())});
        const OpTime& reduction = *std::ranges::find(ops, false, &OpTime::isKernel);
        WEFT_VERIFY_NEAR(reduction.seconds, 1e-4, kRounding);
        WEFT_VERIFY_NEAR(reduction.waitSeconds, 2e-3, kRounding);
        const Idleness idleness = trace.idlenessAt(0, layer->startSeconds + 2e-3).value();
        QCOMPARE(idleness.chain.secondsByRank.front().first, 1);
    }

    void eachStageHoldsItsMicrobatchesAtItsPeak() {
        const Study study = studyOf(stagedPlan(4, 1));
        for (int stage = 0; stage < 4; ++stage) {
            const RankTimeline& timeline = study.prediction->ranks[stage].timeline;
            const MemoryPoint peak = std::ranges::max(
                timeline.memory, {}, [](const MemoryPoint& point) { return totalOf(point.bytes); });
            const LiveMemory live = liveTensorsAt(*study.program, timeline, peak.seconds);
            const auto qkv =
                std::ranges::find(live.tensors, "layer: attention.qkv", &LiveTensor::name);
            QCOMPARE(qkv->copies, 4 - stage);
            QCOMPARE(qkv->bytes, qkv->copies * 64 * 3 * 256 * 4);
            QCOMPARE(std::ranges::count(live.microbatches, true, &LiveMicrobatch::hasBegun),
                     4 - stage);
        }
    }

    void liveTensorsAddUpToTheCurve_data() { addSeeds(20); }
    void liveTensorsAddUpToTheCurve() {
        QFETCH(int, seed);
        std::mt19937 random(seed);
        const Study study = studyOf(seed % 5 == 0 ? randomPlan(random, 4, ScheduleKind::PipeDream)
                                                  : randomPlan(random, 4));
        for (const RankPrediction& rank : study.prediction->ranks) {
            const MemoryPoint point = rank.timeline.memory[random() % rank.timeline.memory.size()];
            MemoryBytes bytes;
            for (const LiveTensor& tensor :
                 liveTensorsAt(*study.program, rank.timeline, point.seconds).tensors) {
                bytes[tensor.category] += tensor.bytes;
            }
            QCOMPARE(bytes, point.bytes);
        }
    }
};

QTEST_GUILESS_MAIN(StepTraceTest)
#include "step_trace_test.moc"
