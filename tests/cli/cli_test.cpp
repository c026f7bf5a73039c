#include "tests/support/weft_process.h"

#include <QJsonArray>

using namespace weft;
using namespace weft::test;

class CliTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void everyCommandHasHelpWithAnExample() {
        WeftProcess weft;
        const Outcome overview = weft(QStringList{"--help"});
        QCOMPARE(overview.status, 0);
        for (const char* command : {"check", "simulate", "explain", "run", "verify", "export",
                                    "schedule", "partition", "schema"}) {
            WEFT_VERIFY_CONTAINS(overview.out, command);
            WEFT_VERIFY_CONTAINS(weft(QStringList{command, "--help"}).out,
                                 std::string("Example: weft ") + command);
        }
    }

    void whatCanOnlyBeSimulatedDoesNotRun() {
        Plan plan = tinyPlan();
        plan.stack = Stack::MegatronCore;
        plan.training.attention = AttentionKind::Standard;
        WeftProcess weft;
        WEFT_VERIFY_CONTAINS(weft("simulate", plan, QStringList{"--why", "step"}).out,
                             "stored_attention_gradient");
        const Outcome run = weft("run", plan);
        QCOMPARE(run.status, 2);
        WEFT_VERIFY_CONTAINS(run.err, "error: stack: the plan predicts megatron-core");
        WEFT_VERIFY_CONTAINS(run.err, "error: training.attention");
    }

    void badArgumentsAreRefused() {
        WeftProcess weft;
        QCOMPARE(weft(QStringList{}).status, 2);
        QCOMPARE(weft(QStringList{"simulate"}).status, 2);
        QCOMPARE(weft("explain", tinyPlan(), QStringList{"--level", "deep"}).status, 2);
        WEFT_VERIFY_CONTAINS(weft(QStringList{"simulte", "plan.json"}).err,
                             "Did you mean simulate?");
        WEFT_VERIFY_CONTAINS(weft(QStringList{"check", "absent.json"}).err,
                             "cannot open absent.json");
        WEFT_VERIFY_CONTAINS(weft(QStringList{"check", "."}).err, "is a folder");
        weft.folder().write("huge.json", std::string(17 << 20, ' '));
        WEFT_VERIFY_CONTAINS(weft(QStringList{"check", "huge.json"}).err,
                             "over the limit of 16.0 MiB");
    }

    void everyCommandRefusesABadPlanInTextAndInJson() {
        Plan plan = tinyPlan();
        plan.mesh.tp = 3;
        for (const char* command : {"check", "simulate", "explain", "run", "verify"}) {
            WeftProcess weft;
            const Outcome outcome = weft(command, plan, QStringList{"--json"});
            QCOMPARE(outcome.status, 2);
            WEFT_VERIFY_CONTAINS(outcome.err, "error: mesh.tp: tp 3 does not divide model.heads");
            QCOMPARE(outcome.json()["ok"], false);
            QCOMPARE(outcome.json()["diagnostics"].toArray().at(0)["field"], "mesh.tp");
        }
    }

    void checkLooksAtTheDataToo() {
        Plan plan = tinyPlan();
        WeftProcess weft;
        QCOMPARE(weft("check", plan).status, 0);
        plan.data.path = "absent.txt";
        plan.training.globalBatch = 0;
        const Outcome outcome = weft("check", plan);
        QCOMPARE(outcome.status, 2);
        WEFT_VERIFY_CONTAINS(outcome.err, "error: data.path: cannot open");
        WEFT_VERIFY_CONTAINS(outcome.err, "error: training.global_batch:");
    }

    void checkWarnsOfASoundPlanThatCannotRunHere() {
        Plan plan = tinyPlan();
        plan.model.vocab = 100;
        const Outcome outcome = WeftProcess()("check", plan);
        QCOMPARE(outcome.status, 0);
        WEFT_VERIFY_CONTAINS(outcome.err, "warning: model.vocab: it cannot run here");
    }

    void simulatePrintsThePrediction() {
        const Plan plan = examplePlan("llama3-8b-h100");
        const Prediction expected = *studyOf(plan).prediction;
        WeftProcess weft;
        const QJsonObject json =
            weft("simulate", plan, QStringList{"--json", "--memory-curves"}).json();
        QCOMPARE(json["parameters"].toInteger(), 8'030'261'248);
        QCOMPARE(json["step_seconds"].toDouble(), expected.stepSeconds);
        QCOMPARE(json["mfu"].toDouble(), expected.mfu);
        QCOMPARE(json["peak_bytes"].toInteger(), expected.peakBytes);
        QCOMPARE(json["fits"], true);
        QCOMPARE(json["stages"][3]["memory"].toArray().size(),
                 std::ssize(expected.ranks[3].timeline.memory));
        WEFT_VERIFY_CONTAINS(weft("simulate", plan).out,
                             "Simulated:\n  parameters   8,030,261,248");
    }

    void explainPrintsTheLevelsAskedFor() {
        Plan plan = tinyPlan();
        plan.mesh.pp = 2;
        plan.training.globalBatch = 2;
        WeftProcess weft;
        QCOMPARE(weft("explain", plan, QStringList{"--level", "Stages,schedule"}).out,
                 "# stages\n"
                 "stage 0: embedding, 2 layers (0 to 1)\n"
                 "stage 1: 2 layers (2 to 3), head\n\n"
                 "# schedule\n"
                 "pipeline rank 0: 0F0 0F1 0B0 0B1\n"
                 "pipeline rank 1: 1F0 1B0 1F1 1B1\n");
    }

    void shardWritesLayoutsThatTrain() {
        Plan plan = tinyPlan(Family::Llama);
        plan.mesh.tp = 2;
        plan.sharding.attention = ShardingPolicy::Replicated;
        WeftProcess weft;
        const QJsonObject printed =
            weft("shard", plan, QStringList{"--json", "--out", "sharded.json"}).json();
        for (const char* other : {"given", "megatron"}) {
            QVERIFY(printed["automatic"]["cost_seconds"].toDouble() <=
                    printed[other]["cost_seconds"].toDouble());
        }
        QCOMPARE(
            weft(QStringList{"simulate", "sharded.json", "--json"}).json().value("step_seconds"),
            printed["automatic"]["step_seconds"]);
        QCOMPARE(weft(QStringList{"verify", "sharded.json"}).status, 0);

        const Outcome cramped = weft("shard", plan, QStringList{"--memory-limit", "0.0001"});
        QCOMPARE(cramped.status, 2);
        WEFT_VERIFY_CONTAINS(cramped.err, "no layout over tp 2 fits in 105 KiB a rank");
    }

    void runWritesMetricsAndASummary() {
        Plan plan = tinyPlan();
        plan.mesh.dp = 2;
        WeftProcess weft;
        const QJsonObject printed = weft("run", plan, QStringList{"--json"}).json();
        const RunFolder folder{weft.folder() / printed["folder"].toString().toStdString()};
        const QJsonObject summary = Outcome{.out = contentsOf(folder.summary())}.json();
        QCOMPARE(summary["status"], "finished");
        QCOMPARE(summary["ranks"], printed["ranks"]);
        QVERIFY(summary["ranks"][1]["peak_rss_bytes"].toInteger() >
                summary["ranks"][1]["planned_bytes"].toInteger());

        const QStringList lines = QString::fromStdString(contentsOf(folder.metrics())).split('\n');
        QCOMPARE(lines.size(), 4);
        for (int step = 1; step <= 3; ++step) {
            const QJsonObject line = Outcome{.out = lines[step - 1].toStdString()}.json();
            QCOMPARE(line["step"], step);
            QVERIFY(line["loss"].toDouble() > 0 && line["grad_norm"].toDouble() > 0 &&
                    line["seconds"].toDouble() > 0);
        }
        QCOMPARE(weft(QStringList{"check", folder.plan().c_str()}).status, 0);
        WEFT_VERIFY_CONTAINS(contentsOf(folder.plan()), "\"layers_per_stage\": [4]");
    }
};

QTEST_APPLESS_MAIN(CliTest)
#include "cli_test.moc"
