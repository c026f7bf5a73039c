#include "tests/support/sanitizers.h"
#include "tests/support/weft_process.h"

#include <fmt/core.h>

using namespace weft;
using namespace weft::test;

class MemoryTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void initTestCase() {
        if (kIsSanitized) {
            QSKIP("a sanitizer's memory would be counted");
        }
    }

    void theArenaIsThePlanAndAStepAllocatesNothing() {
        for (const Precision precision : allValues<Precision>()) {
            Plan plan = tinyPlan(precision == Precision::BFloat16 ? Family::Llama : Family::Gpt2);
            plan.model.hidden = 128;
            plan.mesh = {.pp = 2, .dp = 2, .tp = 2};
            plan.training = {.sequenceLength = 128,
                             .globalBatch = 8,
                             .microBatch = 2,
                             .steps = 4,
                             .precision = precision};
            WeftProcess weft;
            weft.setEnvironment("LD_PRELOAD", WEFT_RANK_PROBE);
            QCOMPARE(weft.run(plan).status, 0);

            const Program program = *studyOf(plan).program;
            const RunRecord record = weft.record();
            const std::string probe = contentsOf(weft.runFolder().output());
            for (int rank = 0; rank < 8; ++rank) {
                const std::int64_t planned = program.ofRank(rank).arenaBytes();
                QCOMPARE(record.ranks[rank].ready->arenaBytes, planned);
                QVERIFY(record.ranks[rank].peakResidentBytes > planned);
                WEFT_VERIFY_CONTAINS(probe, fmt::format("rank {} maps {} bytes", rank, planned));
                WEFT_VERIFY_CONTAINS(probe,
                                     fmt::format("rank {} allocates 0 times in 4 steps", rank));
            }
        }
    }

    void residentMemoryGrowsAsThePlanDoes() {
        std::array<RankRecord, 2> ranks;
        for (const ScheduleKind schedule :
             {ScheduleKind::GPipe, ScheduleKind::OneForwardOneBackward}) {
            Plan plan = tinyPlan();
            plan.pipeline.schedule = schedule;
            plan.training = {.sequenceLength = 256, .globalBatch = 128, .steps = 1};
            WeftProcess weft;
            QCOMPARE(weft.run(plan).status, 0);
            ranks.at(static_cast<int>(schedule)) = weft.record().ranks.at(0);
        }
        const double planned = ranks[0].ready->plannedBytes - ranks[1].ready->plannedBytes;
        const double measured = ranks[0].peakResidentBytes - ranks[1].peakResidentBytes;
        QVERIFY(planned > 200e6);
        WEFT_VERIFY_NEAR(measured / planned, 1.0, 0.03);
    }

    void aFullyShardedStepAllocatesNothingEither() {
        Plan plan = tinyPlan(Family::Mixtral);
        plan.mesh = {.dp = 2, .tp = 2, .cp = 2, .ep = 2};
        plan.sharding = {.zero = 3, .sequenceParallel = true, .tensorOverlap = true};
        WeftProcess weft;
        weft.setEnvironment("LD_PRELOAD", WEFT_RANK_PROBE);
        QCOMPARE(weft.run(plan).status, 0);
        for (int rank = 0; rank < 8; ++rank) {
            WEFT_VERIFY_CONTAINS(contentsOf(weft.runFolder().output()),
                                 fmt::format("rank {} allocates 0 times in 3 steps", rank));
        }
    }

    void residentMemoryFallsWithTheZeroStageAsPlanned() {
        Plan plan = tinyPlan();
        plan.model = {.family = Family::Llama, .layers = 24, .hidden = 256, .heads = 4};
        plan.mesh.dp = 4;
        plan.training = {.sequenceLength = 8, .globalBatch = 4, .steps = 1};
        std::optional<RankRecord> before;
        for (const int zero : {0, 1, 2, 3}) {
            plan.sharding.zero = zero;
            WeftProcess weft;
            QCOMPARE(weft.run(plan).status, 0);
            const RankRecord rank = weft.record().ranks.at(1);
            if (before) {
                const double planned = before->ready->plannedBytes - rank.ready->plannedBytes;
                const double measured = before->peakResidentBytes - rank.peakResidentBytes;
                QVERIFY(planned > 60e6);
                WEFT_VERIFY_NEAR(measured / planned, 1.0, 0.1);
            }
            before = rank;
        }
    }

    void theResidentCurveSeesMemoryOutsideTheArena() {
        constexpr std::int64_t kBalloonBytes = 200 << 20;
        Plan plan = tinyPlan();
        plan.training = {.sequenceLength = 256, .globalBatch = 32, .steps = 16};
        WeftProcess weft;
        weft.setEnvironment("LD_PRELOAD", WEFT_RANK_PROBE);
        weft.setEnvironment("PROBE_BALLOON", QString::number(kBalloonBytes >> 20));
        QCOMPARE(weft.run(plan).status, 0);

        const RankRecord rank = weft.record().ranks.at(0);
        const double rise = rank.memory.back().residentBytes - rank.memory.front().residentBytes;
        WEFT_VERIFY_NEAR(rise / kBalloonBytes, 1.0, 0.1);
        WEFT_VERIFY_CONTAINS(contentsOf(weft.runFolder().output()),
                             "allocates 1 times in 16 steps");
    }
};

QTEST_APPLESS_MAIN(MemoryTest)
#include "memory_test.moc"
