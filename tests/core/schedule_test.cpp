#include "core/schedule/steady_state.h"
#include "core/schedule/transfers.h"
#include "tests/support/schedules.h"

#include <fmt/core.h>

using namespace weft;
using namespace weft::test;
using enum ScheduleKind;

// The closed forms are those of each schedule's paper, for p ranks, m microbatches and v chunks.

namespace {

struct Timed {
    double makespan = 0;
    double span = 0;
    QList<double> peaks;

    double peak() const { return std::ranges::max(peaks); }
};

Timed timed(ScheduleKind kind, const PipelineSize& size, const PipelineCosts& costs) {
    const ScheduleTable table = buildSchedule(kind, size, costs, kQuick);
    const Timing timing = timeSchedule(table, costs);
    return {timing.makespan, timing.span(), peaksOf(table, costs)};
}

Timed atUnitCosts(ScheduleKind kind, const PipelineSize& size) {
    return timed(kind, size, evenCosts(size, 1, 1, 1));
}

/// Plays each rank's actions one at a time, with a send that blocks until its receive is next.
bool runsWithoutBuffers(const std::vector<std::vector<Action>>& rows) {
    std::vector<std::span<const Action>> left(rows.begin(), rows.end());
    const auto advance = [&](int rank) {
        const Action& ours = left[rank].front();
        if (ours.deed != Deed::Compute) {
            std::span<const Action>& theirs = left[ours.peer];
            if (theirs.empty() || theirs.front().peer != rank || theirs.front().deed == ours.deed ||
                theirs.front().cell.microbatch != ours.cell.microbatch) {
                return false;
            }
            theirs = theirs.subspan(1);
        }
        left[rank] = left[rank].subspan(1);
        return true;
    };
    for (bool moved = true; std::exchange(moved, false);) {
        for (int rank = 0; rank < std::ssize(left); ++rank) {
            while (!left[rank].empty() && advance(rank)) {
                moved = true;
            }
        }
    }
    return std::ranges::all_of(left, &std::span<const Action>::empty);
}

int& partOf(PipelineSize& size, SizeFault::Part part) {
    const std::array parts{&size.ranks, &size.microbatches, &size.chunks};
    return *parts[static_cast<std::size_t>(part)];
}

/// Whether the value that a refusal offers mends that part, while no nearer one does.
bool offersTheNearest(ScheduleKind kind, PipelineSize size, const SizeFault& fault) {
    int& value = partOf(size, fault.part);
    const int asked = value;
    const auto worksWith = [&](int candidate) {
        value = candidate;
        const std::optional<SizeFault> left = findSizeFault(kind, size);
        return candidate > 0 && (!left || left->part != fault.part);
    };
    for (int distance = 1; distance < std::abs(fault.nearest - asked); ++distance) {
        if (worksWith(asked - distance) || worksWith(asked + distance)) {
            return false;
        }
    }
    return worksWith(fault.nearest);
}

} // namespace

class ScheduleTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void noTableDeadlocks_data() {
        QTest::addColumn<ScheduleKind>("kind");
        for (const ScheduleKind kind : allValues<ScheduleKind>()) {
            if (kind != Auto && kind != Custom) {
                QTest::newRow(std::string(nameOf(kind)).c_str()) << kind;
            }
        }
    }

    void noTableDeadlocks() {
        QFETCH(ScheduleKind, kind);
        std::mt19937 random(1);
        for (int ranks = 1; ranks <= 16; ++ranks) {
            for (int microbatches = 1; microbatches <= 64; ++microbatches) {
                const int fixed = traitsOf(kind).fixedChunks;
                const int few = 1 + static_cast<int>(random() % 4);
                const PipelineSize size{ranks, microbatches, fixed > 0 ? fixed : few,
                                        kind == TeraPipe ? few : 1};
                const std::string where =
                    fmt::format("p {}, m {}, v {}", ranks, microbatches, size.chunks);
                if (const std::optional<SizeFault> fault = findSizeFault(kind, size)) {
                    QVERIFY2(offersTheNearest(kind, size, *fault), where.c_str());
                    continue;
                }
                const PipelineCosts costs = randomCosts(size, random);
                const ScheduleTable table =
                    buildSchedule(kind, size, costs, {.mostPasses = 8, .mostCells = 10'000});
                QCOMPARE(where + refusalOf([&] { requireRunnable(table); }), where);
                if (random() % 8 == 0) {
                    QVERIFY2(runsWithoutBuffers(insertTransfers(table, timeSchedule(table, costs))),
                             where.c_str());
                }
            }
        }
    }

    void gpipeAndOneForwardOneBackward() {
        for (int p = 1; p <= 9; ++p) {
            for (int m = 1; m <= 20; ++m) {
                const Timed gpipe = timed(GPipe, {p, m}, evenCosts({p, m}, 1, 1, 1, 0.25));
                const Timed alternating = atUnitCosts(OneForwardOneBackward, {p, m});
                QCOMPARE(gpipe.makespan, 3.0 * (m + p - 1) + 2 * (p - 1) * 0.25);
                QCOMPARE(alternating.makespan, 3.0 * (m + p - 1));
                for (int rank = 0; rank < p; ++rank) {
                    QCOMPARE(gpipe.peaks[rank], m);
                    QCOMPARE(alternating.peaks[rank], std::min(m, p - rank));
                }
            }
        }
    }

    void chunksDivideTheBubble() {
        for (const int p : {2, 3, 4, 8}) {
            for (const int v : {2, 3, 4}) {
                const int m = 3 * p;
                const Timed interleaved = atUnitCosts(Interleaved, {p, m, v});
                QCOMPARE(interleaved.makespan, 3.0 * m + 3.0 * (p - 1) / v);
                QCOMPARE(interleaved.peak(), p + (p - 1.0) / v);
                QCOMPARE(atUnitCosts(LoopedBreadthFirst, {p, m, v}).makespan, interleaved.makespan);
                QCOMPARE(atUnitCosts(InterleavedZeroBubble, {p, m, v}).makespan,
                         3.0 * m + (p - 1.0) / v);
            }
        }
    }

    void interleavingTakesAnyNumberOfMicrobatches() {
        const PipelineCosts perChunk{std::vector(8, stageCosts(1, 1, 1))};
        QCOMPARE(timed(Interleaved, {4, 10, 2}, perChunk).makespan, 69.0);
        QCOMPARE(timed(Interleaved, {4, 8, 2}, perChunk).makespan, 57.0);
        QCOMPARE(timed(Interleaved, {4, 8, 2}, perChunk).peaks, QList<double>({11, 9, 7, 5}));
        QCOMPARE(timed(Interleaved, {2, 4, 2}, perChunk).makespan, 27.0);
    }

    void interleavingTakesAsLongAsInZeropipe() {
        const PipelineSize size{4, 8, 2};
        const Timed example = timed(Interleaved, size, evenCosts(size, 88.36, 80.53, 76, 2.17));
        QCOMPARE(example.makespan, 2356.835);
        QCOMPARE(example.peaks, QList<double>({5.5, 4.5, 3.5, 2.5}));
    }

    void zeroBubble() {
        for (const int p : {2, 3, 4, 8}) {
            const int m = 3 * p;
            const PipelineCosts costs = evenCosts({p, m}, 5, 4, 3);
            QCOMPARE(timed(ZeroBubbleH1, {p, m}, costs).makespan, 12.0 * m + (p - 1) * (5 + 4 - 3));
            QCOMPARE(timed(ZeroBubbleH1, {p, m}, costs).peak(), p);
            QCOMPARE(timed(ZeroBubbleH2, {p, m}, costs).span, 12.0 * m + (p - 1) * (5 + 4 - 2 * 3));
            QCOMPARE(timed(ZeroBubbleH2, {p, m}, costs).peak(), 2 * p - 1);
            const Timed vee = atUnitCosts(ZeroBubbleV, {p, m, 2});
            QCOMPARE(vee.span, 3.0 * m);
            QCOMPARE(vee.makespan, 3.0 * m + (p - 1) / 2.0);
            QCOMPARE(vee.peak(), p);
        }
    }

    void narrowerVsTradeTimeForMemory() {
        for (const int p : {4, 6, 8, 12}) {
            const int m = 3 * p;
            const double plainBubble = 3.0 * (p - 1);
            const Timed half = atUnitCosts(VHalf, {p, m, 2});
            const Timed least = atUnitCosts(VMin, {p, m, 2});
            QVERIFY(half.peak() <= std::ceil((p + 1) / 2.0) &&
                    least.peak() <= std::ceil((p + 2) / 3.0));
            QVERIFY(half.makespan - 3 * m <= plainBubble / 2);
            QVERIFY(least.makespan - 3 * m <= 2 * plainBubble / 3);
        }
    }

    void twoWayPipelines() {
        for (const int p : {4, 8, 16}) {
            const Timed chimera = timed(Chimera, {p, p}, evenCosts({p, p}, 1, 1, 0));
            QCOMPARE(1 - 2.0 * p / chimera.makespan, (p - 2.0) / (2 * p + p - 2));
            QCOMPARE(chimera.peaks.front(), p / 2.0 + 1);
            QCOMPARE(chimera.peak(), p);
            QCOMPARE(atUnitCosts(DualPipe, {p, 3 * p}).peak(), p + 1);
            QCOMPARE(atUnitCosts(DualPipeV, {p, 3 * p, 2}).peak(), p + 0.5);
        }
        QCOMPARE(atUnitCosts(DualPipe, {8, 24}).makespan, 75.0);
    }

    void tokenSlicesShrinkTheBubbleOfOneSequence() {
        for (const int slices : {1, 2, 8}) {
            const double makespan = atUnitCosts(TeraPipe, {4, 1, 1, slices}).makespan;
            QCOMPARE(1 - 3 / makespan, 3.0 / (slices + 3));
        }
        QCOMPARE(toText(traitsOf(ScheduleKind::TeraPipe).row(0, {1, 1, 1, 3})),
                 "0F0 0F1 0F2 0B2 0B1 0B0");
    }

    void theSteadyIntervalIsThatOfALongRun() {
        std::mt19937 random(2);
        for (int trial = 0; trial < 40; ++trial) {
            const int p = 1 + trial % 5;
            const PipelineCosts costs = randomCosts({p}, random);
            const double longer = timed(PipeDream, {p, 600}, costs).makespan;
            QCOMPARE(steadyInterval(costs),
                     (longer - timed(PipeDream, {p, 300}, costs).makespan) / 300);
        }
    }

    void showsTheCycleOfAnOrderThatWaitsOnItself() {
        ScheduleTable table = buildSchedule(GPipe, {2, 2}, {}, {});
        std::swap(table.rows[0][1], table.rows[0][2]);
        const std::string refusal = refusalOf([&] { requireRunnable(table); });
        WEFT_VERIFY_CONTAINS(refusal, "rank 0 is at 0B0, which needs 1B0 from pipeline rank 1");
        WEFT_VERIFY_CONTAINS(refusal, "rank 1 is at 1F1, which needs 0F1 from pipeline rank 0");
    }

    void refusesATableWithACellMissing() {
        ScheduleTable table = buildSchedule(GPipe, {2, 2}, {}, {});
        table.rows[1].pop_back();
        WEFT_VERIFY_CONTAINS(findGap(table).value_or(""), "the table has 0 of 1B1, and needs 1");
    }
};

QTEST_APPLESS_MAIN(ScheduleTest)
#include "schedule_test.moc"
