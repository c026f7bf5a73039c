#include "core/analysis/evidence.h"
#include "core/analysis/step_trace.h"
#include "core/analysis/wording.h"
#include "tests/analysis/staged_run.h"
#include "tests/support/random_plans.h"

#include <numeric>

using namespace weft;
using namespace weft::analysis;
using namespace weft::test;

namespace {

double healthySecondsOf(const Plan& plan) {
    return StagedRun(plan).addSteps(asSimulated);
}

std::string runRefusalOf(const StagedRun& run) {
    try {
        run.analyse();
    } catch (const InputError& error) {
        return error.what();
    }
    return "nothing was refused";
}

} // namespace

class AnalysisTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aTextbookPipelineIdlesThreeElevenths() {
        StagedRun run(stagedPlan(4, 1));
        run.addSteps(textbookCost, 0.5e-3);
        const Gap gap = run.analyse().gap();
        WEFT_VERIFY_NEAR(gap.measuredSeconds, 33.5e-3, kRounding);
        const CauseSeconds expected{{8 * 3e-3, 0, 3 * 3e-3, 0, 0, 0.5e-3, 0}};
        for (const Cause cause : allValues<Cause>()) {
            WEFT_VERIFY_NEAR(gap.measured[cause], expected[cause], kRounding);
        }
        QCOMPARE(gap.steps, (std::vector<std::int64_t>{4, 3, 2}));
    }

    void onlyExposedTrafficCounts() {
        // Each of the four layers' gradients takes 1 ms to reduce, beside the next backward's 2 ms.
        StagedRun run(stagedPlan(1, 2));
        run.addSteps([](int rank, const Instruction& instruction, double seconds) {
            const auto* collective = std::get_if<Collective>(&instruction.action);
            const bool isOfLayer = collective && collective->input.shape.elements() > 500'000;
            return isOfLayer ? 1e-3 : textbookCost(rank, instruction, seconds);
        });
        const Gap gap = run.analyse().gap();
        WEFT_VERIFY_NEAR(gap.measured[Cause::Communication], 1e-3, kRounding);
        WEFT_VERIFY_NEAR(gap.measured[Cause::Bubble], 0.0, kRounding);
    }

    void aSlowRankIsNamedWithItsShare_data() {
        QTest::addColumn<int>("stages");
        QTest::addColumn<int>("replicas");
        QTest::addColumn<int>("slowRank");
        QTest::newRow("one of two replicas") << 1 << 2 << 0;
        QTest::newRow("a middle stage") << 4 << 1 << 2;
        QTest::newRow("the only stage with the head") << 2 << 1 << 1;
        QTest::newRow("one of eight") << 2 << 4 << 5;
    }
    void aSlowRankIsNamedWithItsShare() {
        QFETCH(int, stages);
        QFETCH(int, replicas);
        QFETCH(int, slowRank);
        const Plan plan = stagedPlan(stages, replicas);
        StagedRun run(plan);
        const double lostSeconds =
            run.addSteps(withSlowRank(slowRank, 1.6)) - healthySecondsOf(plan);
        const RunAnalysis analysed = run.analyse();
        const Gap& gap = analysed.gap();
        WEFT_VERIFY_NEAR(gap.secondsOf(Cause::Stragglers), lostSeconds, 0.02 * lostSeconds);
        const Offender& worst = gap.offenders.at(0);
        QCOMPARE(worst.name, "rank " + std::to_string(slowRank));
        QCOMPARE(worst.where.rank, slowRank);
        WEFT_VERIFY_NEAR(worst.slowdown, 1.6, 0.02);
        WEFT_VERIFY_CONTAINS(verdictOn(gap), "stragglers: on " + worst.name);
        WEFT_VERIFY_NEAR(analysed.secondsIf({.withoutStragglers = true}),
                         gap.measuredSeconds - lostSeconds, 0.02 * lostSeconds);
    }

    void aSlowReplicaOfAnUnevenMeshIsNamed() {
        Plan plan = stagedPlan(2, 1);
        plan.mesh = {.stageDevices = {{1, 2}}};
        StagedRun run(plan);
        const double lostSeconds = run.addSteps(withSlowRank(2, 4)) - healthySecondsOf(plan);
        const Gap gap = run.analyse().gap();
        QCOMPARE(gap.offenders.at(0).name, "rank 2");
        WEFT_VERIFY_NEAR(gap.secondsOf(Cause::Stragglers), lostSeconds, 0.02 * lostSeconds);
    }

    void aRankThatStartsLateIsNamed() {
        StagedRun run(stagedPlan(1, 2));
        auto timelines = run.play([](int rank, const Instruction& instruction, double) {
            const bool isFirst = instruction.name == "zero totals";
            return isFirst ? rank * 5e-3 : textbookCost(rank, instruction, 0);
        });
        // Those 5 ms went to reading data, before the first kernel.
        timelines[1].spans.front().startSeconds = 5e-3;
        run.addStep(timelines);
        const Gap gap = run.analyse().gap();
        WEFT_VERIFY_NEAR(gap.secondsOf(Cause::Host), 5e-3, kRounding);
        const auto late = std::ranges::find(gap.offenders, Cause::Host, &Offender::cause);
        QVERIFY(late != gap.offenders.end());
        QCOMPARE(late->name, "rank 1");
        WEFT_VERIFY_NEAR(late->seconds, 5e-3, 2 * kRounding);
    }

    void aStragglerIsNamedEvenInARunThatBeatsItsPlan() {
        StagedRun run(stagedPlan(1, 2));
        run.addSteps(
            [](int rank, const Instruction&, double seconds) { return seconds * (1 + rank) / 4; });
        const std::string verdict = verdictOn(run.analyse().gap());
        WEFT_VERIFY_CONTAINS(verdict, "less than simulated");
        WEFT_VERIFY_CONTAINS(verdict, "on rank 1, kernels take 2.0x as long");
    }

    void ranksThatTakeTurnsAtBeingSlowAreJitter() {
        StagedRun run(stagedPlan(1, 3));
        run.addStep(1, {});
        for (const int rank : {0, 1, 2}) {
            run.addStep(run.play(withSlowRank(rank, 1.3)));
        }
        const Gap gap = run.analyse().gap();
        QCOMPARE(gap.measured[Cause::Stragglers], 0);
        // The mean rank takes 1.1 times as long, and each step waits for one that takes 1.3.
        WEFT_VERIFY_NEAR(gap.measured[Cause::Jitter] / gap.measured[Cause::Compute], 0.2 / 1.1,
                         0.005);
    }

    void aSlowOpIsNamedWithItsSpan_data() {
        QTest::addColumn<QString>("op");
        QTest::addColumn<bool>("isTraffic");
        QTest::newRow("kernel") << "linear feed_forward.down" << false;
        QTest::newRow("collective") << "all_reduce over dp: gradients" << true;
    }
    void aSlowOpIsNamedWithItsSpan() {
        QFETCH(QString, op);
        QFETCH(bool, isTraffic);
        const Plan plan = stagedPlan(1, 2);
        StagedRun run(plan);
        const double healthySeconds = healthySecondsOf(plan);
        const double lostSeconds = run.addSteps([&](int, const Instruction& instruction,
                                                    double seconds) {
            return seconds * (instruction.name == op.toStdString() ? 40 : 1);
        }) - healthySeconds;
        const RunAnalysis analysed = run.analyse();
        const Offender& worst = analysed.gap().offenders.at(0);
        QCOMPARE(worst.name, op.toStdString());
        QCOMPARE(worst.cause, isTraffic ? Cause::Communication : Cause::Compute);
        WEFT_VERIFY_NEAR(worst.seconds, lostSeconds, 0.02 * lostSeconds);
        WEFT_VERIFY_NEAR(analysed.gap().secondsOf(worst.cause), lostSeconds, 0.02 * lostSeconds);

        const RankTimeline& timeline = *analysed.shownStep().timelines[worst.where.rank];
        const Span& span = timeline.spans[worst.where.span];
        QVERIFY(std::ranges::any_of(slicesOf(timeline, span), [&](const Slice& slice) {
            return timeline.names[slice.name] == worst.name;
        }));
        WEFT_VERIFY_NEAR(analysed.secondsIf({.ops = {{op.toUpper().toStdString(), 40}}}),
                         healthySeconds, kRounding);
    }

    void aWhatIfMatchesARunWithThoseCosts() {
        const Plan plan = stagedPlan(2, 2, ScheduleKind::ZeroBubbleH1);
        const auto slowLinks = [](double kernelSpeed, double linkSpeed) -> StagedCost {
            return [=](int, const Instruction& instruction, double seconds) {
                return isKernel(instruction) ? seconds / kernelSpeed : 50 * seconds / linkSpeed;
            };
        };
        StagedRun run(plan);
        const double seconds = run.addSteps(slowLinks(1, 1), 2e-3);
        const RunAnalysis analysed = run.analyse();
        WEFT_VERIFY_NEAR(analysed.secondsIf({}), seconds, kRounding);
        WEFT_VERIFY_NEAR(analysed.secondsIf({.withoutHost = true}), seconds - 2e-3, kRounding);
        WEFT_VERIFY_NEAR(analysed.secondsIf({.kernelSpeed = 3, .linkSpeed = 0.5}),
                         StagedRun(plan).addSteps(slowLinks(3, 0.5), 2e-3), 10 * kRounding);
    }

    void lanesSideBySideAreBusyOnce() {
        Plan plan = stagedPlan(2, 1);
        plan.pipeline.streamPerMicrobatch = true;
        const auto study = std::make_shared<const Study>(studyOf(plan));
        QVERIFY(study->program->ranks.front().lanes > 1);
        const auto lengthAndBusy = [&](Lanes lanes) {
            const StepGraph graph(*study->program, {0, 1}, lanes);
            Costs costs = costsOf(graph, timesOf(graph, timelinesOf(study)));
            costs.dropHost();
            return std::pair(lengthOf(graph, costs), busySecondsOf(graph, costs));
        };
        const auto [length, busySeconds] = lengthAndBusy(Lanes::SideBySide);
        QVERIFY(busySeconds < lengthAndBusy(Lanes::TakeTurns).second);
        QVERIFY(busySeconds <= length + kRounding);
    }

    void aRunThatWentAsSimulatedHasNoGap_data() { addSeeds(40); }
    void aRunThatWentAsSimulatedHasNoGap() {
        QFETCH(int, seed);
        std::mt19937 random(seed);
        const bool overlapsSteps = seed % 4 == 0;
        Plan plan = overlapsSteps ? randomPlan(random, 6, kAsynchronousSchedules[seed / 4 % 3])
                                  : randomPlan(random, 6);
        // Without it the simulator lets a reduction pass a tied one on its stream, as no run can.
        plan.sharding.overlap = true;
        StagedRun run(plan);
        const Prediction& prediction = *run.study()->prediction;
        const Mesh& mesh = run.study()->job->mesh;
        std::vector<RankTimeline> timelines;
        for (int rank = 0; rank < mesh.rankCount(); ++rank) {
            timelines.push_back(prediction.ranks[mesh.coordinate(rank, Axis::Pipeline)].timeline);
            timelines.back().rank = rank;
        }
        const RunAnalysis analysed(run.study(), {run.started(),
                                                 prediction.stepSeconds,
                                                 {{2, prediction.stepSeconds, shared(timelines)}}});
        for (const Cause cause : allValues<Cause>()) {
            WEFT_VERIFY_NEAR(analysed.gap().secondsOf(cause) / prediction.stepSeconds, 0.0, 1e-6);
        }
        QVERIFY(analysed.gap().offenders.empty());
    }

    void theCausesAddUpWithNothingLeftOver_data() { addSeeds(25); }
    void theCausesAddUpWithNothingLeftOver() {
        QFETCH(int, seed);
        std::mt19937 random(seed);
        StagedRun run(randomPlan(random, 6));
        const std::vector<RankTimeline> timelines =
            run.play([&](int rank, const Instruction&, double seconds) {
                return (1 + rank) * (seconds + 1e-4 * std::generate_canonical<double, 32>(random));
            });
        run.addStep(1, {});
        const double seconds = run.addStep(timelines, 1e-4);
        const Gap gap = run.analyse().gap();
        double sum = 0;
        for (const Cause cause : allValues<Cause>()) {
            sum += cause != Cause::Unexplained ? gap.secondsOf(cause) : 0;
        }
        WEFT_VERIFY_NEAR(sum, seconds - run.study()->prediction->stepSeconds, 1e-12);

        // The path has no gaps, from the start of the step to its last span.
        const Path path =
            StepTrace(*run.study()->program, shared(timelines), Lanes::TakeTurns).criticalPath();
        double clock = 0;
        for (const Leg& leg : path.legs) {
            QCOMPARE(leg.time.start, clock);
            clock = leg.time.end;
        }
        WEFT_VERIFY_NEAR(clock, seconds - 1e-4, 1e-12);
        WEFT_VERIFY_NEAR(path.seconds(), clock, 1e-12);
        // To play a step's costs gives its times back.
        const StepGraph graph(*run.study()->program, ranksOf(shared(timelines)), Lanes::TakeTurns);
        WEFT_VERIFY_NEAR(lengthOf(graph, costsOf(graph, timesOf(graph, shared(timelines)))), clock,
                         1e-12);
    }

    void anotherReleasesSpansPairWhereTheyCan() {
        StagedRun run(stagedPlan(4, 1));
        std::vector<RankTimeline> timelines = run.play(textbookCost);
        for (RankTimeline& timeline : timelines) {
            timeline.spans.erase(timeline.spans.begin());
        }
        const std::vector<int> spans = pairSpans(*run.study()->program, timelines[1]);
        std::vector<int> expected(spans.size());
        std::iota(expected.begin(), expected.end(), -1);
        QCOMPARE(spans, expected);
        run.addStep(timelines);
        const Gap gap = run.analyse().gap();
        WEFT_VERIFY_NEAR(gap.measured[Cause::Bubble], 9e-3, kRounding);
        WEFT_VERIFY_CONTAINS(toText(gap.caveats), "the split is approximate");
    }

    void whatCannotBeSplitIsUnexplained_data() {
        QTest::addColumn<int>("stages");
        QTest::addColumn<QString>("reason");
        QTest::newRow("no timelines") << 0 << "no step was timed";
        QTest::newRow("another program") << 2 << "pair up, so the gap cannot be split";
        QTest::newRow("another mesh") << 4 << "the run had 4 ranks and its plan has 2";
    }
    void whatCannotBeSplitIsUnexplained() {
        QFETCH(int, stages);
        QFETCH(QString, reason);
        StagedRun run(stagedPlan(1, 2));
        run.started().ranks = std::max(stages, 2);
        run.started().oversubscribed = true;
        run.addStep(7, stages > 0 ? StagedRun(stagedPlan(stages, 1)).play(textbookCost)
                                  : std::vector<RankTimeline>());
        const RunAnalysis analysed = run.analyse();
        const Gap& gap = analysed.gap();
        QVERIFY(!gap.isSplit());
        WEFT_VERIFY_NEAR(gap.secondsOf(Cause::Unexplained), 7 - gap.predictedSeconds, 1e-12);
        WEFT_VERIFY_CONTAINS(toText(gap.caveats), reason.toStdString());
        WEFT_VERIFY_CONTAINS(toText(gap.caveats), "had to share cores");
        QVERIFY_THROWS_EXCEPTION(InputError, analysed.secondsIf({}));
    }

    void theTypicalStepsAreChosenFromALongLog() {
        Plan plan = tinyPlan(Family::Mlp);
        plan.training.globalBatch = 1;
        StagedRun run(plan);
        const std::vector<RankTimeline> timelines = run.play(asSimulated);
        // Steps 2 and 3 would be typical, but a restart voids them.
        for (int step = 1; step <= 3; ++step) {
            run.addStep(1, timelines);
        }
        run.add(RunRestarted{.step = 1});
        run.addStep(1, {});
        for (int step = 3; step <= 100; ++step) {
            constexpr std::array kSeconds{1.0, 0.5, 2.0, 0.5, 2.0};
            run.addStep(kSeconds[step % kSeconds.size()], timelines);
        }
        const TimedSteps steps = readTimedSteps(run.folder());
        QCOMPARE(steps.stepSeconds, 1);
        QCOMPARE(steps.numbers.size(), 99);
        QCOMPARE(steps.typical.size(), 8);
        for (const TimedStep& step : steps.typical) {
            QCOMPARE(step.seconds, 1);
        }
        QCOMPARE(readTimedSteps(run.folder(), 6).stepSeconds, 0.5);
    }

    void aDamagedLineIsACaveat() {
        StagedRun run(stagedPlan(1, 1));
        run.addSteps(asSimulated);
        run.add(StepFinished{.step = 5, .seconds = std::nan("")});
        const Gap gap = run.analyse().gap();
        QVERIFY(gap.isSplit());
        WEFT_VERIFY_CONTAINS(toText(gap.caveats), "line 10 is damaged");

        StagedRun lost(stagedPlan(1, 1));
        lost.addStep(std::nan(""), {});
        WEFT_VERIFY_CONTAINS(runRefusalOf(lost), "line 2 is damaged");
    }
};

QTEST_GUILESS_MAIN(AnalysisTest)
#include "analysis_test.moc"
