#include "core/plan/plan_file.h"
#include "runtime/launch/resumption.h"
#include "tests/checkpoint/runs.h"
#include "tests/support/sanitizers.h"

#include <csignal>
#include <thread>

using namespace weft;
using namespace weft::test;

namespace {

constexpr int kPatienceMilliseconds = 120'000;

/// Most of its time goes to checkpoints.
Plan oftenSaved(std::int64_t steps) {
    Plan plan = tinyPlan();
    plan.mesh.dp = 2;
    plan.sharding.zero = 1;
    plan.training.globalBatch = 2;
    plan.training.steps = steps;
    plan.training.checkpointEvery = 1;
    plan.training.keepCheckpoints = 1;
    return plan;
}

RunRecord soFar(const RunFolder& run) {
    return run.holdsRun() ? readRun(run) : RunRecord{};
}

bool awaitOwnSteps(const RunFolder& run, std::int64_t count) {
    return QTest::qWaitFor([&] { return std::ssize(soFar(run).ownSteps()) >= count; },
                           kPatienceMilliseconds);
}

std::vector<pid_t> ranksOf(const RunFolder& run) {
    std::vector<pid_t> processes;
    for (const RankRecord& rank : soFar(run).ranks) {
        if (rank.ready) {
            processes.push_back(static_cast<pid_t>(rank.ready->processId));
        }
    }
    return processes;
}

/// One rank, the supervisor, or all of them as in a power cut.
std::vector<pid_t> drawVictims(std::mt19937& random, std::vector<pid_t> ranks, pid_t supervisor) {
    const auto kind = random() % 3;
    if (kind == 0 || ranks.empty()) {
        return {supervisor};
    }
    if (kind == 1) {
        return {ranks[random() % ranks.size()]};
    }
    ranks.push_back(supervisor);
    return ranks;
}

void changeByte(const std::filesystem::path& file, std::int64_t offset) {
    std::string contents = contentsOf(file);
    contents.at(offset) ^= 1;
    writeAtomically(file, contents);
}

void replaceIn(const std::filesystem::path& file, const std::string& from, const std::string& to) {
    std::string contents = contentsOf(file);
    writeAtomically(file, contents.replace(contents.find(from), from.size(), to));
}

} // namespace

class DurabilityTest : public QObject {
    Q_OBJECT

    static constexpr std::int64_t kSteps = 24;
    std::vector<double> m_unbrokenLosses;
    SavedState m_unbrokenState;

private Q_SLOTS:
    void initTestCase() {
        Runs runs;
        m_unbrokenLosses = runs.losses(oftenSaved(kSteps), "run");
        m_unbrokenState = stateOf(runs["run"].path);
        QCOMPARE(checkpointSteps(runs["run"]), std::vector{kSteps});
    }

    // Each seed is two kills, the second of the run that resumed.
    void aRunThatIsKilledAtAnyMomentResumes_data() { addSeeds(2); }

    void aRunThatIsKilledAtAnyMomentResumes() {
        QFETCH(int, seed);
        std::mt19937 random(seed);
        Runs runs;
        std::string from;
        for (const std::string name : {"first", "second"}) {
            const RunFolder run = runs[name];
            runs.begin(oftenSaved(1'000'000), name, std::exchange(from, name));
            const auto steps = static_cast<std::int64_t>(random() % 5);
            QVERIFY(QTest::qWaitFor([&] { return exists(run.plan()); }, kPatienceMilliseconds));
            QVERIFY(awaitOwnSteps(run, steps));
            const std::vector<pid_t> victims =
                drawVictims(random, ranksOf(run), static_cast<pid_t>(runs.processId()));
            std::this_thread::sleep_for(
                std::chrono::microseconds(random() % (steps == 0 ? 200'000 : 20'000)));
            qInfo("killed %s", bytesInDrafts(run) ? "in a write" : "outside a write");
            for (const pid_t victim : victims) {
                ::kill(victim, SIGKILL);
            }
            runs.finish();
            QVERIFY(QTest::qWaitFor([&] { return !run.isSupervised(); }, kPatienceMilliseconds));
        }
        // However far it got, it must agree with a run that was never touched.
        const Resumption last({runs[from].path});
        const std::int64_t steps = std::max(kSteps, last.step() + 1);
        const std::vector<double> losses =
            runs.losses(oftenSaved(steps), "last",
                        last.step() > 0 ? runs[from].checkpoint(last.step()) : runs[from].path);
        if (steps > kSteps) {
            QVERIFY(losses == runs.losses(oftenSaved(steps), "unbroken"));
        } else {
            QVERIFY(losses == m_unbrokenLosses);
            QVERIFY(stateOf(runs["last"].path) == m_unbrokenState);
        }
    }

    void sigtermToEveryProcessSavesTheLastStepHoweverSlowTheDisk() {
        Runs runs;
        runs.setEnvironment("LD_PRELOAD", WEFT_RANK_PROBE);
        runs.setEnvironment("PROBE_SLOW_DISK", "optimizer-1");
        Plan plan = oftenSaved(1'000'000'000);
        plan.training.checkpointEvery = 0;
        runs.begin(plan, "run");
        QVERIFY(awaitOwnSteps(runs["run"], 3));
        std::vector<pid_t> job = ranksOf(runs["run"]);
        const pid_t mpirun = ::getsid(job.front());
        const auto supervisor = static_cast<pid_t>(runs.processId());
        job.insert(job.end(), {mpirun, supervisor});
        for (const pid_t process : job) {
            ::kill(process, SIGTERM);
        }
        // As timeout does, once more to the group.
        QTRY_VERIFY_WITH_TIMEOUT(exists(runs["run"].stopRequest()), kPatienceMilliseconds);
        ::kill(supervisor, SIGTERM);
        QCOMPARE(runs.finish().status, 0);
        QCOMPARE(runs.record().status, RunStatus::Stopped);
        QCOMPARE(checkpointSteps(runs["run"]), std::vector{runs.record().lastStep()});
    }

    void aFullDiskFailsTheRunAndCostsNoCheckpoint() {
        Runs runs;
        runs.setEnvironment("LD_PRELOAD", WEFT_RANK_PROBE);
        runs.setEnvironment("PROBE_FULL_DISK", "step-00000003.partial/optimizer-1");
        const Outcome outcome = runs.attempt(oftenSaved(kSteps), "full");
        QCOMPARE(outcome.status, 1);
        WEFT_VERIFY_CONTAINS(outcome.err, "the checkpoint of step 3 (");
        WEFT_VERIFY_CONTAINS(outcome.err, "optimizer-1.safetensors: No space left on device");
        WEFT_VERIFY_CONTAINS(outcome.err, "That of step 2 is whole");
        QVERIFY(!bytesInDrafts(runs["full"]));
        runs.setEnvironment("LD_PRELOAD", "");
        QVERIFY(runs.losses(oftenSaved(kSteps), "run", "full") == m_unbrokenLosses);
    }

    void damageIsNamedWithTheCheckpointBeforeIt() {
        Runs runs;
        Plan plan = oftenSaved(3);
        plan.training.keepCheckpoints = 2;
        runs.losses(plan, "run");
        const std::filesystem::path newest = runs["run"].checkpoint(3);
        const std::filesystem::path shard = newest / "optimizer-1.safetensors";
        const std::filesystem::path manifest = newest / kManifestFile;
        const auto refusalAfter = [&](const std::filesystem::path& file, const auto& damage) {
            const std::string whole = contentsOf(file);
            damage();
            std::string refusal = refusalOf([&] { Resumption({runs["run"].path}); });
            writeAtomically(file, whole);
            return refusal;
        };
        WEFT_VERIFY_CONTAINS(refusalAfter(shard, [&] { resize_file(shard, 100); }),
                             "optimizer-1.safetensors has 100 bytes, and was written with");
        WEFT_VERIFY_CONTAINS(refusalAfter(shard, [&] { remove(shard); }), "No such file");
        WEFT_VERIFY_CONTAINS(refusalAfter(manifest, [&] { remove(manifest); }), "step-00000002");
        const auto refusalOfEdit = [&](const std::string& from, const std::string& to) {
            return refusalAfter(manifest, [&] { replaceIn(manifest, from, to); });
        };
        WEFT_VERIFY_CONTAINS(refusalOfEdit(R"("updates": 3)", R"("updates": 2)"),
                             "does not match its own checksum");
        WEFT_VERIFY_CONTAINS(refusalOfEdit(R"(checkpoint": 1)", R"(checkpoint": 2)"),
                             "a newer Weft");
        QCOMPARE(refusalOfEdit("{\n", "\xEF\xBB\xBF{\r\n"), "accepted");

        changeByte(shard, static_cast<std::int64_t>(file_size(shard)) / 2);
        const Outcome outcome = runs.attempt(oftenSaved(kSteps), "refused", "run");
        QCOMPARE(outcome.status, 2);
        WEFT_VERIFY_CONTAINS(outcome.err, "is damaged: optimizer-1.safetensors has the checksum");
        WEFT_VERIFY_CONTAINS(outcome.err, "--resume " + runs["run"].checkpoint(2).string());
        QVERIFY(!exists(runs["refused"].path));
        QVERIFY(runs.losses(oftenSaved(kSteps), "next", runs["run"].checkpoint(2)) ==
                m_unbrokenLosses);

        // One that is being read outlasts its turn to go.
        std::optional<Checkpoint> held(runs["run"].checkpoint(2));
        pruneCheckpoints(runs["run"], 1);
        QCOMPARE(checkpointSteps(runs["run"]).size(), 2);
        held.reset();
        pruneCheckpoints(runs["run"], 1);
        QCOMPARE(checkpointSteps(runs["run"]), std::vector<std::int64_t>{3});
    }

    // Whoever wrote these could compute their checksums too.
    void aManifestNamesNoFileOutsideItsFolderAndNoImpossibleStep() {
        const TemporaryFolder folder;
        const std::filesystem::path outside = folder.write("outside", "");
        const auto open = [&](const std::vector<ListedFile>& files, std::int64_t step,
                              const Plan& plan = tinyPlan()) {
            folder.write("saved/plan.json", toJson(plan));
            folder.write("saved/manifest.json",
                         toJson(Manifest{.progress = {.steps = step, .dataPosition = "{}"},
                                         .files = files}));
            return refusalOf([&] { Checkpoint(folder / "saved").plan(); });
        };
        QCOMPARE(open({{"shard"}}, 1), "accepted");
        for (const std::string& name : std::vector<std::string>{
                 "../outside", outside, "a/../../outside", "..", {"..\0", 3}, ""}) {
            WEFT_VERIFY_CONTAINS(open({{name}}, 1), "no file of its own folder");
        }
        WEFT_VERIFY_CONTAINS(open({{"shard"}, {"shard"}}, 1), "listed once too often");
        WEFT_VERIFY_CONTAINS(open({{"shard", INT64_MAX}}, 1), "bytes is 9223372036854775807");
        WEFT_VERIFY_CONTAINS(open({}, -1), "step is -1");
        WEFT_VERIFY_CONTAINS(open({}, 1, oftenSaved(INT64_MAX / 2)),
                             "in plan.json, training.steps");
    }

    void aStepThatDivergesReplacesNoCheckpoint() {
        Runs runs;
        Plan plan = oftenSaved(200);
        plan.optimizer = {.learningRate = 1000, .weightDecay = 1000};
        QCOMPARE(runs.attempt(plan, "run").status, 1);
        QCOMPARE_LE(Checkpoint(runs["run"].path).step(), runs.record().lastStep());
        for (const auto& [name, values] : stateOf(runs["run"].path)) {
            QVERIFY(!name.starts_with(kWeightsSection) ||
                    std::ranges::all_of(values, [](float value) { return std::isfinite(value); }));
        }
    }

    void noRankHoldsAWholeTensorOutsideItsArena() {
        if (kIsSanitized) {
            QSKIP("a sanitizer's memory would be counted");
        }
        constexpr std::int64_t kEmbeddingBytes = 128 << 20;
        Plan plan = oftenSaved(1);
        plan.model = {.family = Family::Gpt2,
                      .layers = 1,
                      .hidden = 256,
                      .heads = 4,
                      .vocab = kEmbeddingBytes / 4 / 256};
        plan.sharding.zero = 3;
        plan.training.sequenceLength = 2;
        plan.optimizer.kind = OptimizerKind::Sgd;
        Runs runs;
        runs.losses(plan, "saves");
        plan.training.keepCheckpoints = 0;
        runs.losses(plan, "resumes", "saves");
        for (const char* name : {"saves", "resumes"}) {
            for (const RankRecord& rank : readRun(runs[name]).ranks) {
                QCOMPARE_LT(rank.peakResidentBytes - rank.ready->arenaBytes, kEmbeddingBytes / 2);
            }
        }
    }

    void keepingNoneWritesNone() {
        Runs runs;
        Plan plan = oftenSaved(2);
        plan.training.keepCheckpoints = 0;
        runs.losses(plan, "run");
        QVERIFY(!exists(runs["run"].checkpoints()));
        WEFT_VERIFY_CONTAINS(runs.attempt(plan, "next", "run").err, "holds no checkpoint");
    }
};

QTEST_GUILESS_MAIN(DurabilityTest)
#include "durability_test.moc"
