#include "core/base/files.h"
#include "core/base/units.h"
#include "core/trace/run_follower.h"
#include "core/trace/run_record.h"
#include "tests/support/plans.h"

#include <sys/file.h>

using namespace weft;
using namespace weft::test;

namespace {

RunRecord recordOf(const RunFolder& folder) {
    RunRecord record;
    for (RunEvent& event : RunFollower(folder).poll()) {
        record.apply(std::move(event));
    }
    return record;
}

} // namespace

class TraceTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void eventsSurviveTheLog() {
        Plan plan = tinyPlan();
        plan.mesh = {.pp = 2, .dp = 2, .tp = 2};
        const RankTimeline timeline = studyOf(plan).prediction->ranks[1].timeline;
        const std::vector<RunEvent> events{
            RunStarted{1, "cpu", 8, 3, 128, true},
            RankReady{3, 1, 4242, 2, 1 << 20, 1 << 21},
            StepFinished{7, 2.5, 0.125, 1e-3, 0.25, 1.75, 1024, true},
            MemorySampled{3, 0.5, 100, 200},
            TimelineMeasured{7, timeline},
            Message{Severity::Warning, "two\nlines, \"quoted\""},
            RunEnded{RunStatus::Stopped, "on request"},
        };
        for (const RunEvent& event : events) {
            const std::string line = toJsonLine(event);
            QCOMPARE(line.find('\n'), line.size() - 1);
            QCOMPARE(toJsonLine(parseRunEvent(line).value()), line);
        }
        const RankTimeline read =
            std::get<TimelineMeasured>(*parseRunEvent(toJsonLine(events[4]))).timeline;
        QCOMPARE(read.spans.size(), timeline.spans.size());
        QVERIFY(read.spans.back().purpose == timeline.spans.back().purpose);
        WEFT_VERIFY_NEAR(read.spans.back().endSeconds, timeline.spans.back().endSeconds, 1e-9);
    }

    void followsALogThatIsCutAnywhere() {
        const TemporaryFolder scratch;
        const RunFolder folder{scratch.path()};
        const AppendFile lock(folder.output());
        ::flock(lock.descriptor(), LOCK_EX);
        const std::string log = toJsonLine(StepFinished{1}) + "damaged\n{\"event\": \"later\"}\n" +
                                toJsonLine(StepFinished{2});
        AppendFile file(folder.events());
        RunFollower follower(folder);
        std::vector<std::int64_t> steps;
        for (const char byte : log) {
            file.append({&byte, 1});
            for (const RunEvent& event : follower.poll()) {
                steps.push_back(std::get<StepFinished>(event).step);
            }
        }
        QCOMPARE(steps, (std::vector<std::int64_t>{1, 2}));
    }

    void aLogThatNobodyIsWritingHasFailed() {
        const TemporaryFolder scratch;
        scratch.write("events.jsonl", toJsonLine(RunStarted{}) + toJsonLine(StepFinished{1}));
        const RunRecord record = recordOf({scratch.path()});
        QCOMPARE(record.status, RunStatus::Failed);
        QCOMPARE(record.steps.size(), 1U);
    }

    void refusesALaterFormat() {
        const TemporaryFolder scratch;
        scratch.write("events.jsonl", toJsonLine(RunStarted{.version = kRunFormatVersion + 1}));
        QVERIFY_THROWS_EXCEPTION(InputError, recordOf({scratch.path()}));
    }

    void opensARunOfFormatOne() {
        const RunRecord record = recordOf({WEFT_SOURCE_DIR "/tests/fixtures/run-v1"});
        QCOMPARE(record.status, RunStatus::Finished);
        QCOMPARE(record.steps.size(), 1U);
        QCOMPARE(record.ranks.size(), 2U);
        for (const RankRecord& rank : record.ranks) {
            QVERIFY(rank.ready && rank.timeline && !rank.memory.empty());
            QVERIFY(!rank.timeline->timeline.slices.empty() &&
                    !rank.timeline->timeline.memory.empty());
        }
    }

    void figuresCarryTheirUnits() {
        QCOMPARE(formatBytes(4'202'692'608), "3.91 GiB");
        QCOMPARE(formatBytes(1'048'575), "1.00 MiB");
        QCOMPARE(formatSeconds(0.9996), "1.00 s");
        QCOMPARE(formatSeconds(0.01234), "12.3 ms");
        QCOMPARE(formatSeconds(119.7), "2 min 0 s");
        QCOMPARE(formatCount(-124'439'808), "-124,439,808");
        QCOMPARE(formatRoughCount(8'030'261'248), "8.03 B");
    }
};

QTEST_APPLESS_MAIN(TraceTest)
#include "trace_test.moc"
