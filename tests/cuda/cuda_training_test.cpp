// Whole plans through the CUDA module, on real MPI ranks, held against one rank of the CPU device.

#include "core/plan/plan_file.h"
#include "tests/cuda/emulated_weft.h"
#include "tests/support/random_plans.h"

using namespace weft;
using namespace weft::test;

namespace {

// Streams by the order of their creation.
constexpr int kCompute = 0;
constexpr int kSend = 3;
constexpr int kSecondLane = 5;

/// It uses every stream, and two lanes.
Plan busyPlan() {
    Plan plan = gpuPlan({.pp = 2, .tp = 2});
    plan.pipeline.streamPerMicrobatch = true;
    return plan;
}

Outcome verify(Plan plan, const QString& venue, const QString& streams, const QString& fault = {}) {
    EmulatedWeft weft;
    plan.data.path = weft.folder().write("text", seededText(plan.training.seed));
    weft.setEnvironment("WEFT_DOUBLE_STREAMS", streams);
    weft.setEnvironment("WEFT_DOUBLE_FAULT", fault);
    weft.start("verify", plan, {"--on", venue, "--against", "cpu"});
    Outcome outcome = weft.finish();
    outcome.out += outcome.err + toJson(plan);
    return outcome;
}

/// The calls that a rank made inside each step, without the profiler's ranges.
std::vector<QStringList> stepsIn(const QStringList& trace) {
    std::vector<QStringList> steps;
    int depth = 0;
    for (const QString& line : trace) {
        if (line == "push step") {
            steps.emplace_back();
        }
        if (line.startsWith("push ") || line == "pop") {
            depth += line == "pop" ? -1 : 1;
        } else if (depth > 0) {
            steps.back() << line;
        }
    }
    return steps;
}

} // namespace

#define VERIFY_MATCHES_THE_CPU(...)                                                                \
    do {                                                                                           \
        const Outcome outcome = verify(__VA_ARGS__);                                               \
        QVERIFY2(outcome.status == 0, outcome.out.c_str());                                        \
    } while (false)

class CudaTrainingTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void anyOrderOfStreamsMatchesTheCpu_data() {
        QTest::addColumn<QString>("venue");
        QTest::addColumn<QString>("streams");
        for (const char* streams : {"lazy", "eager", "serial", "eager:0", "eager:1", "eager:2",
                                    "eager:3", "eager:4", "eager:5"}) {
            QTest::addRow("gpu, %s", streams) << "gpu" << streams;
        }
        for (const char* streams : {"lazy", "eager", "random:1"}) {
            QTest::addRow("gpu-mpi, %s", streams) << "gpu-mpi" << streams;
        }
    }

    void anyOrderOfStreamsMatchesTheCpu() {
        QFETCH(QString, venue);
        QFETCH(QString, streams);
        VERIFY_MATCHES_THE_CPU(busyPlan(), venue, streams);
    }

    void sixteenBitsMatchTheCpu() {
        Plan plan = gpuPlan({.pp = 2, .dp = 2, .tp = 2});
        plan.training.precision = Precision::BFloat16;
        VERIFY_MATCHES_THE_CPU(plan, "gpu", "lazy");
        plan = gpuPlan({.pp = 2, .tp = 2}, Family::Llama);
        plan.model.kvHeads = 2;
        plan.training.precision = Precision::Float16;
        VERIFY_MATCHES_THE_CPU(plan, "gpu-mpi", "lazy");
    }

    void drawnPlansMatchTheCpu_data() { addSeeds(static_cast<int>(synchronousSchedules().size())); }

    void drawnPlansMatchTheCpu() {
        QFETCH(int, seed);
        std::mt19937 random(seed);
        const std::vector<ScheduleKind> schedules = synchronousSchedules();
        Plan plan = randomPlan(random, 6, schedules[seed % schedules.size()]);
        plan.pipeline.streamPerMicrobatch = seed % 2 == 0;
        const QString streams = seed % 3 == 1 ? "serial" : QString("random:%1").arg(seed);
        VERIFY_MATCHES_THE_CPU(plan, seed % 3 == 2 ? "gpu-mpi" : "gpu", streams);
    }

    void everyWayToShardMatchesTheCpu_data() {
        QTest::addColumn<QString>("venue");
        QTest::addColumn<QString>("streams");
        for (const char* streams : {"lazy", "eager", "serial", "random:2"}) {
            QTest::addRow("gpu, %s", streams) << "gpu" << streams;
        }
        QTest::addRow("gpu-mpi, random") << "gpu-mpi" << "random:3";
    }

    void everyWayToShardMatchesTheCpu() {
        QFETCH(QString, venue);
        QFETCH(QString, streams);
        Plan plan = gpuPlan({.dp = 2, .tp = 2, .cp = 2, .ep = 2}, Family::Mixtral);
        plan.model.layers = 1;
        plan.model.experts = 4;
        plan.training.globalBatch = 2 * plan.training.microBatch;
        plan.sharding = {.zero = 3, .sequenceParallel = true, .tensorOverlap = true};
        VERIFY_MATCHES_THE_CPU(plan, venue, streams);
        plan = gpuPlan({.stageDevices = {{1, 2}}}, Family::Mlp);
        plan.sharding.zero = 1;
        VERIFY_MATCHES_THE_CPU(plan, venue, streams);
    }

    void asynchronousSchedulesMatchTheCpu() {
        for (const ScheduleKind schedule : kAsynchronousSchedules) {
            Plan plan = gpuPlan({.pp = 2, .tp = 2}, Family::Llama);
            plan.pipeline.schedule = schedule;
            plan.optimizer.learningRate = 1e-2;
            std::vector<RunRecord> records;
            for (const char* venue : {"cpu", "gpu"}) {
                EmulatedWeft weft;
                plan.data.path = weft.folder().write("text", seededText(1));
                weft.setEnvironment("WEFT_DOUBLE_STREAMS", "random:1");
                QCOMPARE(weft("run", plan, QStringList{"--on", venue, "--out", "run"}).status, 0);
                records.push_back(weft.record());
            }
            WEFT_VERIFY_NEAR(records[0].steps.back().loss / records[1].steps.back().loss, 1.0,
                             1e-5);
        }
    }

    void aRemovedEventWaitFails_data() {
        QTest::addColumn<int>("stream");
        for (int stream = kCompute; stream <= kSend; ++stream) {
            QTest::addRow("stream %d", stream) << stream;
        }
        QTest::addRow("a lane") << kSecondLane;
    }

    void aRemovedEventWaitFails() {
        QFETCH(int, stream);
        // Without the fault, the same plan and order match above. With it, ranks may even come to
        // differ over whether the loss is a number, and must still end without a time-out.
        const QString number = QString::number(stream);
        const Outcome outcome = verify(busyPlan(), "gpu", "eager:" + number, "skip-wait:" + number);
        QVERIFY2(outcome.status == 1, outcome.out.c_str());
    }

    void aStepNeitherAllocatesNorWaits() {
        EmulatedWeft weft;
        Plan plan = gpuPlan({.pp = 2, .tp = 2});
        plan.training.precision = Precision::BFloat16;
        weft.setEnvironment("WEFT_DOUBLE_TRACE", weft.folder().path().c_str());
        weft.setEnvironment("NVTX_INJECTION64_PATH", WEFT_CUDA_DOUBLES);
        QCOMPARE(weft.runOn("gpu", plan).status, 0);

        const qint64 process = weft.record().ranks[0].ready->processId;
        const QString text =
            contentsOf(weft.folder() / (std::to_string(process) + ".trace")).c_str();
        const std::vector<QStringList> steps = stepsIn(text.split('\n'));
        QCOMPARE(steps.size(), 3);
        for (QStringList calls : steps) {
            calls.replaceInStrings(" (workspace)", "").removeDuplicates();
            calls.sort();
            QCOMPARE(calls.join(' '),
                     "cublasLtMatmul cudaEventRecord cudaMemcpyAsync cudaStreamWaitEvent "
                     "cudnnBackendExecute kernel ncclAllReduce ncclGroupEnd ncclGroupStart "
                     "ncclRecv ncclSend");
        }
        QVERIFY(text.contains("push layer forward\npush attention attention.heads\n"));
        QVERIFY(text.contains("ncclGroupStart\nncclSend\nncclRecv\nncclGroupEnd") ||
                text.contains("ncclGroupStart\nncclRecv\nncclSend\nncclGroupEnd"));
        // For tp, the tied embedding and the world, and a link each way.
        QCOMPARE(text.count("ncclCommInitRank of 2"), 4);
        QCOMPARE(text.count("ncclCommInitRank of 4"), 1);
    }

    void everyRankSkipsAStepThatOverflowed() {
        Plan plan = gpuPlan({.pp = 2, .dp = 2});
        plan.training.precision = Precision::Float16;
        plan.training.initialLossScale = 0x1p24;
        plan.training.steps = 16;
        const auto skipsOf = [](const RunRecord& record) {
            std::string skips;
            for (const StepFinished& step : record.steps) {
                skips += step.skipped ? 'x' : '.';
            }
            return skips;
        };
        EmulatedWeft onGpus;
        EmulatedWeft onCpu;
        plan.data.path = onCpu.folder().write("text", seededText(1));
        QCOMPARE(onGpus.runOn("gpu", plan).status, 0);
        QCOMPARE(onCpu.runOn("cpu", plan).status, 0);
        WEFT_VERIFY_CONTAINS(skipsOf(onGpus.record()), "xx.");
        QCOMPARE(skipsOf(onGpus.record()), skipsOf(onCpu.record()));
        WEFT_VERIFY_NEAR(onGpus.record().steps.back().loss, onCpu.record().steps.back().loss, 3e-3);
    }

    void reportsSpansMemoryAndKernels() {
        EmulatedWeft weft;
        Plan plan = busyPlan();
        plan.training.precision = Precision::BFloat16;
        const Outcome outcome = weft.runOn("gpu", plan);
        QCOMPARE(outcome.status, 0);
        WEFT_VERIFY_CONTAINS(outcome.out, "measured on GPU");
        WEFT_VERIFY_CONTAINS(
            outcome.err, "Attention backward (bf16, 1 x 16 tokens, 2 heads of 8) runs on cuDNN");

        const RunRecord record = weft.record();
        const Study study = studyOf(plan);
        // Spans count from the first rank to start, which may be before the logging rank has even
        // ended the step before.
        const StepFinished& before = record.steps.at(1);
        const double mostSeconds =
            record.steps.at(2).elapsedSeconds - before.elapsedSeconds + before.seconds;
        for (const RankRecord& rank : record.ranks) {
            QVERIFY(rank.peakGpuBytes > rank.ready->arenaBytes);
            QVERIFY(rank.peakGpuDriverBytes > rank.peakGpuBytes);
            const std::vector<Span>& spans = rank.timeline->timeline.spans;
            QCOMPARE(rank.timeline->step, 3);
            QCOMPARE(spans.size(),
                     study.prediction->ranks.at(rank.ready->pipelineRank).timeline.spans.size());
            for (const Span& span : spans) {
                QVERIFY(span.startSeconds >= 0 && span.startSeconds <= span.endSeconds);
                QVERIFY(span.endSeconds <= mostSeconds);
            }
        }
    }
};

QTEST_GUILESS_MAIN(CudaTrainingTest)
#include "cuda_training_test.moc"
