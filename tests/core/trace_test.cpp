#include "core/base/files.h"
#include "core/base/units.h"
#include "core/trace/run_follower.h"
#include "core/trace/run_record.h"
#include "tests/support/plans.h"

#include <sys/file.h>

using namespace weft;
using namespace weft::test;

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
        const std::string log = toJsonLine(StepFinished{1}) +
                                "{\"event\": \"later\"}\ndamaged\nand again\n" +
                                toJsonLine(StepFinished{2});
        AppendFile file(folder.events());
        RunFollower follower(folder);
        constexpr std::int64_t kWarning = -1;
        std::vector<std::int64_t> steps;
        for (const char byte : log) {
            file.append({&byte, 1});
            for (const RunEvent& event : follower.poll()) {
                const auto* step = std::get_if<StepFinished>(&event);
                steps.push_back(step != nullptr ? step->step : kWarning);
            }
        }
        QCOMPARE(steps, (std::vector<std::int64_t>{1, kWarning, 2}));
        WEFT_VERIFY_CONTAINS(follower.damage().value().message, "events.jsonl, line 3 is damaged");
    }

    void linesThatNoRunWritesAreLeftOut() {
        const RankTimeline timeline{.names = {"a"}, .spans = {Span{}}, .slices = {Slice{}}};
        const std::string measured = toJsonLine(TimelineMeasured{1, timeline});
        const std::string step = toJsonLine(StepFinished{.step = 7, .seconds = 2});
        const auto with = [](std::string line, std::string_view old, const std::string& other) {
            return line.replace(line.find(old), old.size(), other);
        };
        RankTimeline shared = timeline;
        shared.slices.resize(1000);
        shared.spans.assign(1000, {.sliceCount = 1000});
        const std::string nest = std::string(1 << 20, '[') + std::string(1 << 20, ']');
        QVERIFY(parseRunEvent(measured) && parseRunEvent(with(step, ":7", ":7.0")));
        for (const std::string& line :
             {with(step, ":7", ":1e300"), with(step, ":7", ":7.5"), with(step, "2.0", "null"),
              with(step, "2.0", "-2"), with(measured, R"("rank":0)", R"("rank":4294967296)"),
              with(measured, R"("phases":[)", R"("phases":[)" + nest + ","),
              toJsonLine(TimelineMeasured{1, shared})}) {
            QVERIFY2(!parseRunEvent(line), line.substr(0, 200).c_str());
        }
    }

    void aLogWithoutItsLastNewlineHasEnded() {
        const TemporaryFolder scratch;
        std::string log = toJsonLine(RunStarted{}) + toJsonLine(RunEnded{});
        log.pop_back();
        scratch.write("events.jsonl", log);
        QCOMPARE(readRun({scratch.path()}).status, RunStatus::Finished);
    }

    void anOutlineFollowsAResumedRunThroughARestart() {
        RunOutline run;
        run.note(RunResumed{1});
        for (const std::int64_t step : {1, 2, 3, 4}) {
            run.note(StepFinished{.step = step,
                                  .loss = 10.0 - step,
                                  .seconds = 0.5 * step,
                                  .elapsedSeconds = step - 1.0,
                                  .preference = {.reward = step}});
        }
        run.note(RunRestarted{.step = 3});
        QCOMPARE(run.lastStep(), 3);
        QCOMPARE(run.ownMarks().size(), 2U);
        QCOMPARE(run.ownMarks().back().loss, 7);
        QCOMPARE(run.medianStepSeconds(), 1.5);
        QCOMPARE(run.firstPreference.reward, 2);
        QCOMPARE(run.elapsedSeconds, 3);
    }

    void aLogThatNobodyIsWritingHasFailed() {
        const TemporaryFolder scratch;
        scratch.write("events.jsonl", toJsonLine(RunStarted{}) + toJsonLine(StepFinished{1}));
        const RunRecord record = readRun({scratch.path()});
        QCOMPARE(record.status, RunStatus::Failed);
        QCOMPARE(record.steps.size(), 1U);
    }

    void refusesALaterFormat() {
        const TemporaryFolder scratch;
        scratch.write("events.jsonl", toJsonLine(RunStarted{.version = kRunFormatVersion + 1}));
        QVERIFY_THROWS_EXCEPTION(InputError, readRun({scratch.path()}));
    }

    void opensARunOfFormatOne() {
        const RunRecord record = readRun({WEFT_SOURCE_DIR "/tests/fixtures/run-v1"});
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
