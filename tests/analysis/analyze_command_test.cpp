#include "core/plan/plan_file.h"
#include "tests/analysis/staged_run.h"
#include "tests/support/weft_process.h"

#include <QJsonArray>

#include <fstream>

using namespace weft;
using namespace weft::analysis;
using namespace weft::test;

namespace {

double sumOf(const QJsonValue& parts) {
    double sum = 0;
    for (const QJsonValue part : parts.toObject()) {
        sum += part.toDouble();
    }
    return sum;
}

QString pathOf(const RunFolder& folder) {
    return QString::fromStdString(folder.path);
}

} // namespace

class AnalyzeCommandTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void theCommandExplainsAReleasedRun() {
        const Outcome outcome = WeftProcess()(
            QStringList{"analyze", WEFT_SOURCE_DIR "/tests/fixtures/run-v1", "--json"});
        QCOMPARE(outcome.status, 0);
        const QJsonObject json = outcome.json();
        WEFT_VERIFY_NEAR(json["measured_seconds"].toDouble(), 0.000479735, 1e-9);
        WEFT_VERIFY_NEAR(sumOf(json["gap_seconds"]),
                         json["measured_seconds"].toDouble() - json["predicted_seconds"].toDouble(),
                         1e-12);
        QVERIFY(json["measured_parts"]["compute"].toDouble() > 0);
        WEFT_VERIFY_CONTAINS(outcome.err, "the run's first step");
    }

    void theCommandPricesAnotherPlanByTheRun() {
        StagedRun run(stagedPlan(1, 1));
        const double seconds = run.addSteps(withSlowRank(0, 5));
        Plan doubled = stagedPlan(1, 1);
        doubled.training.globalBatch *= 2;
        const TemporaryFolder folder;
        savePlan(doubled, folder / "other.json");
        const Outcome outcome =
            WeftProcess()(QStringList{"analyze", pathOf(run.folder()), "--json", "--kernel-speed",
                                      "4", "--plan", (folder / "other.json").c_str()});
        const QJsonArray answers = outcome.json()["what_if"].toArray();
        QVERIFY2(answers.size() == 2, outcome.err.c_str());
        WEFT_VERIFY_NEAR(answers[0]["step_seconds"].toDouble(), seconds / 4, kRounding);
        WEFT_VERIFY_NEAR(answers[1]["base_seconds"].toDouble(), seconds, 0.01 * seconds);
        const double expected = StagedRun(doubled).addSteps(withSlowRank(0, 5));
        WEFT_VERIFY_NEAR(answers[1]["step_seconds"].toDouble(), expected, 0.01 * expected);
    }

    void theCommandRefusesWithARemedy_data() {
        QTest::addColumn<QStringList>("flags");
        QTest::addColumn<QString>("words");
        QTest::newRow("step") << QStringList{"--step", "9"} << "such as 1, 2, 3 or 4";
        QTest::newRow("speed") << QStringList{"--link-speed", "0"} << "would never end";
        QTest::newRow("no speed") << QStringList{"--op-speed", "linear"} << "attention=2";
        QTest::newRow("op") << QStringList{"--op-speed", "gemm=2"} << "names start with adamw";
        QTest::newRow("plan") << QStringList{"--plan", "absent.json"} << "absent.json";
    }
    void theCommandRefusesWithARemedy() {
        QFETCH(QStringList, flags);
        QFETCH(QString, words);
        StagedRun run(tinyPlan());
        run.addSteps(asSimulated);
        const Outcome outcome = WeftProcess()(QStringList{"analyze", pathOf(run.folder())} + flags);
        QCOMPARE(outcome.status, 2);
        WEFT_VERIFY_CONTAINS(outcome.err, words.toStdString());
    }

    void aRealRankThatIsSlowedIsNamedWithItsShare_data() {
        QTest::addColumn<int>("stages");
        QTest::addColumn<int>("shards");
        QTest::newRow("a replica") << 1 << 1;
        QTest::newRow("the last stage") << 2 << 1;
        QTest::newRow("a tensor shard") << 1 << 2;
    }
    // The slowed rank holds up every step by all of its delays. The probe times those itself, so a
    // busy machine changes both sides alike.
    void aRealRankThatIsSlowedIsNamedWithItsShare() {
        QFETCH(int, stages);
        QFETCH(int, shards);
        Plan plan = stagedPlan(stages, 2 / (stages * shards));
        plan.mesh.tp = shards;
        plan.model.hidden = 128;
        plan.model.layers = 2;
        plan.pipeline.layersPerStage = std::vector<std::int64_t>(stages, 2 / stages);
        plan.training = {.sequenceLength = 64, .globalBatch = plan.mesh.dp * stages, .steps = 3};
        WeftProcess weft;
        weft.setEnvironment("LD_PRELOAD", WEFT_FAULT_PROBE);
        weft.setEnvironment("PROBE_FAULT", "slow:1");
        // Long against the time that a busy machine takes from the other rank.
        weft.setEnvironment("PROBE_DELAY", "45000");
        weft.setEnvironment("PROBE_DELAYS", (weft.folder() / "delays").c_str());
        const QString folder = pathOf(weft.runFolder());
        const Outcome trained =
            weft("run", plan, QStringList{"--out", folder, "--telemetry", "full"});
        QVERIFY2(trained.status == 0, trained.err.c_str());

        const QJsonObject json = WeftProcess()(QStringList{"analyze", folder, "--json"}).json();
        const QJsonArray steps = json["steps"].toArray();
        double injectedSeconds = 0;
        std::ifstream delays(weft.folder() / "delays");
        for (double step = 0, seconds = 0; delays >> step >> seconds;) {
            injectedSeconds += steps.contains(step) ? seconds / steps.size() : 0;
        }
        const double chargedSeconds = json["gap_seconds"]["stragglers"].toDouble();
        qInfo("%.1f ms injected, %.1f ms charged", 1e3 * injectedSeconds, 1e3 * chargedSeconds);
        QCOMPARE(json["offenders"][0]["name"], "rank 1");
        WEFT_VERIFY_NEAR(chargedSeconds, injectedSeconds, 0.1 * injectedSeconds);
    }
};

QTEST_GUILESS_MAIN(AnalyzeCommandTest)
#include "analyze_command_test.moc"
