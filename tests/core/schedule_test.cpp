#include "core/schedule/partition.h"
#include "core/schedule/timing.h"
#include "tests/support/plans.h"

using namespace weft;
using namespace weft::test;

namespace {

/// With forward 1 and backward 2.
double makespanOf(const ScheduleTable& table) {
    Diagnostics diagnostics;
    const std::vector<StageCosts> costs(table.stages, {{1, 1, 1, 2}});
    const std::vector<std::vector<Interval>> times =
        timeSchedule(table, costs, diagnostics).value();
    double makespan = 0;
    for (const std::vector<Interval>& row : times) {
        makespan = std::max(makespan, row.back().end);
    }
    return makespan;
}

int mostInFlight(const std::vector<Cell>& row) {
    int most = 0;
    int held = 0;
    for (const Cell& cell : row) {
        held += cell.kind == CellKind::Forward ? 1 : -1;
        most = std::max(most, held);
    }
    return most;
}

std::string refusalOf(const ScheduleTable& table) {
    Diagnostics diagnostics;
    timeSchedule(table, std::vector<StageCosts>(table.stages), diagnostics);
    return toText(diagnostics);
}

double bestSlowestStage(std::int64_t layers, int stages, double head) {
    double best = stages == 1 ? static_cast<double>(layers) + head : INFINITY;
    for (std::int64_t first = 1; stages > 1 && first <= layers - stages + 2; ++first) {
        best = std::min(
            best, std::max<double>(first, bestSlowestStage(layers - first, stages - 1, head)));
    }
    return best;
}

} // namespace

class ScheduleTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void matchesTheClosedForms() {
        for (int stages = 1; stages <= 9; ++stages) {
            for (int microbatches = 1; microbatches <= 20; ++microbatches) {
                const ScheduleTable gpipe =
                    buildSchedule(ScheduleKind::GPipe, stages, microbatches);
                const ScheduleTable alternating =
                    buildSchedule(ScheduleKind::OneForwardOneBackward, stages, microbatches);
                QCOMPARE(makespanOf(gpipe), 3.0 * (microbatches + stages - 1));
                QCOMPARE(makespanOf(alternating), 3.0 * (microbatches + stages - 1));
                QCOMPARE(makespanOf(withSplitBackward(gpipe)),
                         3.0 * microbatches + 2 * (stages - 1));
                for (int rank = 0; rank < stages; ++rank) {
                    QCOMPARE(mostInFlight(gpipe.rows[rank]), microbatches);
                    QCOMPARE(mostInFlight(alternating.rows[rank]),
                             std::min(microbatches, stages - rank));
                }
            }
        }
    }

    void takesFewerMicrobatchesThanStages() {
        QCOMPARE(makespanOf(buildSchedule(ScheduleKind::OneForwardOneBackward, 4, 1)), 12.0);
        QCOMPARE(makespanOf(buildSchedule(ScheduleKind::OneForwardOneBackward, 4, 2)), 15.0);
    }

    void showsTheCycleOfAnOrderThatWaitsOnItself() {
        ScheduleTable table = buildSchedule(ScheduleKind::GPipe, 2, 2);
        std::swap(table.rows[0][1], table.rows[0][2]);
        WEFT_VERIFY_CONTAINS(refusalOf(table),
                             "rank 0 is at 0B0, which needs 1B0 from pipeline rank 1");
        WEFT_VERIFY_CONTAINS(refusalOf(table),
                             "rank 1 is at 1F1, which needs 0F1 from pipeline rank 0");
    }

    void refusesATableWithACellMissing() {
        ScheduleTable table = buildSchedule(ScheduleKind::GPipe, 2, 2);
        table.rows[1].pop_back();
        WEFT_VERIFY_CONTAINS(refusalOf(table), "the table has 0 of 1B1, and needs 1");
    }

    void balancesAsWellAsBruteForce() {
        for (const double head : {0.0, 0.4, 1.0, 2.6, 30.0}) {
            for (int stages = 1; stages <= 5; ++stages) {
                for (std::int64_t layers = stages; layers <= 14; ++layers) {
                    const std::vector<std::int64_t> split = balanceLayers(layers, stages, head);
                    QCOMPARE(std::reduce(split.begin(), split.end()), layers);
                    QCOMPARE(std::max<double>(std::ranges::max(split), split.back() + head),
                             bestSlowestStage(layers, stages, head));
                }
            }
        }
    }

    void placesEveryLayerOnceWhenStagesDoNotDivideThem() {
        for (const auto& [layers, stages] : {std::pair{30, 4}, std::pair{7, 2}}) {
            Plan plan = tinyPlan();
            plan.model.layers = layers;
            plan.mesh.pp = stages;
            const Program program = *studyOf(plan).program;
            std::vector<int> executed;
            for (const RankProgram& rank : program.ranks) {
                for (const Call& call : rank.train) {
                    const Purpose& purpose = call.purpose;
                    if (purpose.activity == Activity::Forward && purpose.microbatch == 0 &&
                        purpose.layer >= 0) {
                        executed.push_back(purpose.layer);
                    }
                }
            }
            std::vector<int> everyLayer(layers);
            std::iota(everyLayer.begin(), everyLayer.end(), 0);
            QCOMPARE(executed, everyLayer);
        }
    }
};

QTEST_APPLESS_MAIN(ScheduleTest)
#include "schedule_test.moc"
