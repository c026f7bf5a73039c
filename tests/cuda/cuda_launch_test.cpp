// Choosing, refusing and losing GPUs, on machines that the doubles make up.

#include "tests/cuda/emulated_weft.h"
#include "tests/support/sanitizers.h"

#include <QJsonArray>

#include <csignal>

using namespace weft;
using namespace weft::test;

namespace {

constexpr int kPatienceMilliseconds = 60'000;

QJsonObject summaryOf(const WeftProcess& weft) {
    return Outcome{.out = contentsOf(weft.runFolder().summary())}.json();
}

QStringList gpuNamesOf(const WeftProcess& weft) {
    QStringList names;
    for (const QJsonValue rank : summaryOf(weft)["ranks"].toArray()) {
        names << rank["gpu_name"].toString();
    }
    return names;
}

} // namespace

class CudaLaunchTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void ranksTakeTheVisibleGpusInOrder() {
        EmulatedWeft weft;
        weft.setEnvironment("CUDA_VISIBLE_DEVICES", "5,2,7");
        QCOMPARE(weft.run(gpuPlan({.dp = 2})).status, 0);
        QCOMPARE(gpuNamesOf(weft), QStringList({"Emulated GPU 5", "Emulated GPU 2"}));
        QCOMPARE(summaryOf(weft)["on"], "gpu");
        QCOMPARE(summaryOf(weft)["oversubscribed"], false);
    }

    /// NCCL would stop with a duplicate-GPU error, and only after the launch.
    void fourRanksOnOneGpuAreOfferedAnotherTransport() {
        EmulatedWeft weft;
        weft.setEnvironment("CUDA_VISIBLE_DEVICES", "3");
        const Plan plan = gpuPlan({.pp = 2, .dp = 2});
        const Outcome refusal = weft.run(plan);
        QCOMPARE(refusal.status, 2);
        WEFT_VERIFY_CONTAINS(refusal.err, "4 ranks and this machine shows 1 GPU, and NCCL cannot");
        WEFT_VERIFY_CONTAINS(refusal.err, "--on gpu-mpi");
        QVERIFY(!exists(weft.runFolder().path));

        const Outcome shared = weft.runOn("GPU-MPI", plan);
        QCOMPARE(shared.status, 0);
        WEFT_VERIFY_CONTAINS(shared.err, "4 ranks share 1 GPU, so timings are affected");
        QCOMPARE(gpuNamesOf(weft), QStringList(4, "Emulated GPU 3"));
        QCOMPARE(summaryOf(weft)["oversubscribed"], true);
    }

    void aGpuThatIsListedTwiceIsRefusedByTheRanks() {
        EmulatedWeft weft;
        weft.setEnvironment("CUDA_VISIBLE_DEVICES", "1,1");
        const Outcome outcome = weft.run(gpuPlan({.dp = 2}));
        QCOMPARE(outcome.status, 1);
        WEFT_VERIFY_CONTAINS(outcome.err, "rank 0 has the same GPU");
    }

    void eachGapIsExplained_data() {
        QTest::addColumn<QString>("variable");
        QTest::addColumn<QString>("value");
        QTest::addColumn<QString>("problem");
        QTest::addColumn<QString>("remedy");
        QTest::newRow("no module") << "WEFT_CUDA_MODULE" << "absent.so" << "built without CUDA"
                                   << "Install the weft-cuda package; or the CUDA toolkit";
        QTest::newRow("no libraries")
            << "WEFT_CUDA_MODULE" << "/dev/null" << "does not load" << "LD_LIBRARY_PATH";
        QTest::newRow("no driver")
            << "WEFT_DOUBLE_DRIVER" << "0" << "no NVIDIA driver" << "install a driver";
        QTest::newRow("old driver")
            << "WEFT_DOUBLE_DRIVER" << "11040" << "runs CUDA 11.4" << "Upgrade the driver";
        QTest::newRow("hidden GPUs")
            << "CUDA_VISIBLE_DEVICES" << "-1" << "leaves no GPU" << "Unset it";
        QTest::newRow("old GPUs") << "WEFT_DOUBLE_CAPABILITY" << "75" << "capability 7.5"
                                  << "Choose newer GPUs";
    }

    void eachGapIsExplained() {
        QFETCH(QString, variable);
        QFETCH(QString, value);
        QFETCH(QString, problem);
        QFETCH(QString, remedy);
        EmulatedWeft weft;
        weft.setEnvironment(variable, value);
        const Outcome refusal = weft.run(gpuPlan({}));
        QCOMPARE(refusal.status, 2);
        WEFT_VERIFY_CONTAINS(refusal.err, problem.toStdString());
        WEFT_VERIFY_CONTAINS(refusal.err, "--on cpu");

        const Outcome report = weft(QStringList{"doctor"});
        QCOMPARE(report.status, 0);
        WEFT_VERIFY_CONTAINS(report.out, problem.toStdString());
        WEFT_VERIFY_CONTAINS(report.out, remedy.toStdString());
        WEFT_VERIFY_CONTAINS(report.out, "but not on GPUs");
    }

    void doctorReportsAWholeMachine() {
        EmulatedWeft weft;
        const QJsonObject report = weft(QStringList{"doctor", "--json"}).json();
        QCOMPARE(report["usable_gpus"], 8);
        QStringList subjects;
        for (const QJsonValue finding : report["findings"].toArray()) {
            QCOMPARE(finding["status"], "ok");
            subjects << finding["subject"].toString();
        }
        QCOMPARE(subjects.first(7).join(", "), "MPI, CUDA, cuBLASLt, cuDNN, NCCL, driver, GPU 0");

        weft.setEnvironment("PATH", weft.folder().path().c_str());
        const Outcome withoutMpi = weft(QStringList{"doctor"});
        QCOMPARE(withoutMpi.status, 1);
        WEFT_VERIFY_CONTAINS(withoutMpi.out, "Install Open MPI");
    }

    /// Every symbol is resolved on loading, so this shows that NVIDIA's libraries have them all.
    void theRealModuleLoads() {
        WeftProcess weft;
        weft.setEnvironment("WEFT_CUDA_MODULE", WEFT_REAL_MODULE);
        const QJsonArray findings =
            weft(QStringList{"doctor", "--json"}).json()["findings"].toArray();
        for (const int library : {1, 2, 3, 4}) {
            QCOMPARE(findings[library]["status"], "ok");
        }
    }

    void aPlanForGpusRunsOnCpuRanksIfAsked() {
        EmulatedWeft weft;
        const Outcome outcome = weft.runOn("cpu", gpuPlan({.pp = 2}));
        QCOMPARE(outcome.status, 0);
        WEFT_VERIFY_CONTAINS(outcome.out, "measured on CPU");
        QCOMPARE(summaryOf(weft)["device"], "cpu");
    }

    void aPlanThatIsTooLargeIsRefused() {
        EmulatedWeft weft;
        const Outcome outcome = weft.run(examplePlan("llama3-8b-h100"));
        QCOMPARE(outcome.status, 2);
        WEFT_VERIFY_CONTAINS(outcome.err, "on GPU 0, which has 8.00 GiB");
    }

    void aGpuThatOthersHaveFilledSaysSo() {
        EmulatedWeft weft;
        weft.setEnvironment("WEFT_DOUBLE_MIB", "64"); // All taken by the driver.
        const Outcome outcome = weft.run(gpuPlan({}));
        QCOMPARE(outcome.status, 1);
        WEFT_VERIFY_CONTAINS(outcome.err, "on a GPU with 0 B free of 64.0 MiB");
        WEFT_VERIFY_CONTAINS(outcome.err, "and 0 B was available");
    }

    void aStalledOperationIsAborted() {
        EmulatedWeft weft;
        Plan plan = gpuPlan({.tp = 2});
        plan.cluster.timeoutSeconds = 1;
        weft.setEnvironment("WEFT_DOUBLE_FAULT", "nccl-stall:1");
        weft.start("run", plan, {"--out", "run", "--hang-timeout", "600"});
        const Outcome outcome = weft.finish();
        QCOMPARE(outcome.status, 1);
        WEFT_VERIFY_CONTAINS(outcome.err, "has waited 1 s for the rest of its group");
        WEFT_VERIFY_CONTAINS(contentsOf(weft.runFolder().output()), "ncclCommAbort");
        QVERIFY(weft.record().steps.empty());
    }

    void aHangOverNcclShowsWhoWaitsInWhat() {
        EmulatedWeft weft;
        Plan plan = gpuPlan({.tp = 2});
        plan.cluster.timeoutSeconds = 2;
        weft.setEnvironment("WEFT_DOUBLE_FAULT", "nccl-stall:1");
        QCOMPARE(weft.run(plan).status, 1);
        const RankWait wait = weft.record().hang.value().ranks.at(0).waits.at(0);
        QCOMPARE(wait.group, "tp");
        QCOMPARE(wait.ranks, std::vector{1});
    }

    void anAsynchronousErrorEndsTheRun() {
        EmulatedWeft weft;
        weft.setEnvironment("WEFT_DOUBLE_FAULT", "nccl-error:1");
        const Outcome outcome = weft.run(gpuPlan({.pp = 2}));
        QCOMPARE(outcome.status, 1);
        WEFT_VERIFY_CONTAINS(outcome.err, "weft-rank 1: NCCL failed: a remote process has gone");
        QVERIFY(weft.record().steps.empty());
    }

    void checkedTrafficGivesTheSameLosses() {
        Plan gathers = gpuPlan({.pp = 2, .dp = 2});
        gathers.sharding.zero = 3;
        gathers.training.precision = Precision::BFloat16;
        for (Plan plan : {gathers, gpuPlan({.dp = 2, .ep = 2}, Family::Mixtral)}) {
            plan.training.steps = 2;
            EmulatedWeft plain;
            EmulatedWeft checked;
            QCOMPARE(plain.run(plan).status, 0);
            checked.start("run", plan, {"--out", "run", "--debug-checks"});
            const Outcome outcome = checked.finish();
            QVERIFY2(outcome.status == 0, outcome.err.c_str());
            QCOMPARE(checked.record().steps.back().loss, plain.record().steps.back().loss);
        }
    }

    void aBitThatNcclFlipsIsCaught() {
        Plan scatters = gpuPlan({.dp = 2});
        scatters.sharding.zero = 2;
        const std::vector<std::pair<Plan, const char*>> cases{
            {gpuPlan({.pp = 2}), "on rank 1 was damaged on its way: rank 0 sent"},
            {scatters, "on rank 1 was damaged on its way: rank 0 sent"},
            {gpuPlan({.tp = 2}), "has given ranks 0 and 1 different results"}};
        for (const auto& [plan, words] : cases) {
            EmulatedWeft weft;
            weft.setEnvironment("WEFT_DOUBLE_FAULT", "nccl-flip:1");
            weft.start("run", plan, {"--out", "run", "--debug-checks"});
            const Outcome outcome = weft.finish();
            QCOMPARE(outcome.status, 1);
            WEFT_VERIFY_CONTAINS(outcome.err, words);
            QCOMPARE(weft.record().checkpointStep, 0);
        }
    }

    void aRankThatStopsTimesOutOverMpiToo() {
        EmulatedWeft weft;
        Plan plan = gpuPlan({.pp = 2});
        plan.cluster.timeoutSeconds = 2;
        // One step so long that the rank is sure to stop inside it.
        plan.training.globalBatch = 4000;
        weft.start("run", plan, {"--out", "run", "--on", "gpu-mpi"});
        const auto isReady = [](const RunRecord& record) {
            return record.ranks.size() > 1 && record.ranks[1].ready && !record.messages.empty() &&
                   record.messages.back().text.starts_with("Attention");
        };
        QTRY_VERIFY_WITH_TIMEOUT(isReady(weft.record()), kPatienceMilliseconds);
        ::kill(static_cast<pid_t>(weft.record().ranks[1].ready->processId), SIGSTOP);
        const Outcome outcome = weft.finish();
        QCOMPARE(outcome.status, 1);
        WEFT_VERIFY_CONTAINS(outcome.err, "hung for 2 s. It is held up by rank 1 on");
    }

    void theSelfTestChecksGpusAndNamesWhatIsWrong() {
        if (kIsSanitized) {
            QSKIP("it would take minutes, and starts no thread that the other cases do not");
        }
        EmulatedWeft weft;
        weft.setEnvironment("CUDA_VISIBLE_DEVICES", "0,1");
        weft.setEnvironment("WEFT_DOUBLE_FAULT", "cudnn-wrong");
        const Outcome outcome = weft(QStringList{"selftest", "--json"});
        QCOMPARE(outcome.status, 1);
        std::map<QString, QStringList> namesByStatus;
        for (const QJsonValue check : outcome.json()["checks"].toArray()) {
            namesByStatus[check["status"].toString()] << check["name"].toString();
        }
        QCOMPARE(namesByStatus["failed"],
                 QStringList({"cuDNN attention, bf16", "cuDNN attention, f16"}));
        QCOMPARE(namesByStatus["skipped"],
                 QStringList({"gpt2 pp 2 dp 2 tp 2 on gpu, bf16",
                              "gpt_neox pp 1 dp 1 tp 2 cp 2 on gpu, bf16"}));
        QCOMPARE(namesByStatus["passed"].filter(" on gpu").size(), 14);
    }
};

QTEST_GUILESS_MAIN(CudaLaunchTest)
#include "cuda_launch_test.moc"
