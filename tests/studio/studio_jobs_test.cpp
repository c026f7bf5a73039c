// What users come for, most valuable first, each done in the real window.

#include "app/studio/diagrams/stage_diagram.h"
#include "app/studio/document/analysis.h"
#include "app/studio/interchange/export_dialog.h"
#include "app/studio/interchange/import_dialog.h"
#include "app/studio/look/text.h"
#include "app/studio/problems/problem_list.h"
#include "app/studio/search/search_session.h"
#include "app/studio/traces/profile_page.h"
#include "app/studio/verify/shrinking.h"
#include "app/studio/widgets/cell_table.h"
#include "app/studio/widgets/controls.h"
#include "core/base/files.h"
#include "core/base/units.h"
#include "core/plan/examples.h"
#include "core/plan/schedule_edits.h"
#include "core/trace/run_record.h"
#include "tests/studio/inspection.h"
#include "tests/studio/studio_driver.h"

#include <QAbstractButton>
#include <QAction>
#include <QClipboard>
#include <QComboBox>
#include <QJsonDocument>
#include <QLineEdit>
#include <QProcess>
#include <QTest>

using namespace weft;
using namespace weft::studio;

namespace {

constexpr const char* kSmallPlan = R"({"weft": 1, "cluster": {"threads_per_rank": 1},
  "model": {"family": "gpt2", "layers": 2, "hidden": 64, "heads": 2},
  "mesh": {"pp": 2},
  "training": {"seq_len": 32, "global_batch": 8, "micro_batch": 2, "steps": 12,
               "checkpoint_every": 8},
  "optimizer": {"lr": 0.003, "warmup_steps": 10}}
)";

constexpr const char* kScript = R"(torchrun --nnodes 2 --nproc_per_node 8 pretrain_gpt.py \
  --num-layers 24 --hidden-size 2048 --num-attention-heads 16 --seq-length 2048 \
  --max-position-embeddings 2048 --micro-batch-size 2 --global-batch-size 64 --bf16 \
  --tensor-model-parallel-size 2 --pipeline-model-parallel-size 4 --fp8-format hybrid
)";

/// With Qt's tester on every model. It stops its run even when a test fails, as nothing else would.
class UserAtWork : public StudioDriver {
public:
    UserAtWork() { testModelsIn(window()); }
    ~UserAtWork() {
        if (run().isActive() && window().isVisible()) {
            press(QKeySequence("Ctrl+."));
            awaitEnd();
        }
    }

    const RunController& run() { return window().run(); }
    QString text(const QString& name) { return find<QLabel>(name)->text(); }
    bool awaitEnd() {
        return eventually([this] { return !run().isActive(); });
    }
    bool awaitText(const QString& name, const QString& part) {
        return eventually([&] { return text(name).contains(part); });
    }

    /// What a column of a table sorts by, from top to bottom.
    std::vector<double> numbers(const QString& table, const QString& title) {
        const QAbstractItemModel& model = *find<CellTable>(table)->model();
        std::vector<double> values;
        for (int column = 0; column < model.columnCount(); ++column) {
            const bool isWanted = model.headerData(column, Qt::Horizontal) == title;
            for (int row = 0; isWanted && row < model.rowCount(); ++row) {
                values.push_back(model.index(row, column).data(CellModel::kSortRole).toDouble());
            }
        }
        return values;
    }

    /// The faults of every page as it stands, in both themes.
    QString inspectPages() {
        QStringList faults;
        for (const PageEntry& entry : pageTable()) {
            click(entry.title);
            inspect(entry.title, faults);
        }
        return faults.join('\n');
    }

    void inspect(const QString& place, QStringList& faults) {
        awaitViews();
        testModelsIn(window());
        QStringList found = layoutFaults(window()) + accessFaults(window());
        if (window().size() != QSize(1366, 768)) {
            found << "the window has had to grow";
        }
        for (const QString& fault : std::as_const(found)) {
            faults << place + ": " + fault;
        }
    }
};

QByteArray outputOfWeft(const QStringList& arguments) {
    QProcess weft;
    weft.start(QCoreApplication::applicationDirPath() + "/../../bin/weft", arguments);
    WEFT_CHECK(weft.waitForFinished(kPatienceMilliseconds) && weft.exitCode() == 0);
    return weft.readAllStandardOutput();
}

QJsonValue jsonOfWeft(const QString& command, const std::filesystem::path& input,
                      const QString& key) {
    return QJsonDocument::fromJson(outputOfWeft({command, pathText(input), "--json"}))[key];
}

} // namespace

class StudioJobsTest : public QObject {
    Q_OBJECT

    QTemporaryDir m_folder;
    std::filesystem::path m_run = toPath(m_folder.filePath("run"));

private Q_SLOTS:
    void initTestCase() {
        prepareStudioTests();
        const QString plan = m_folder.filePath("plan.json");
        writeAtomically(toPath(plan), kSmallPlan);
        outputOfWeft({"run", plan, "--out", pathText(m_run)});
    }
    void cleanup() { applyTheme(ColorScheme::Light); }

    void willItFit() {
        UserAtWork user;
        user.chooseExample("llama3-8b-h100");
        user.click("Memory by rank");
        QVERIFY(user.awaitText("peaks.verdict", "It fits. The fullest is stage 0 (4 ranks)"));
        // A middle stage has eight layers. Their matmuls are cut in two, and their norms are not.
        constexpr double kLayer = 4096.0 * (2 * 4096 + 2 * 1024 + 3 * 14336) / 2 + 2 * 4096;
        QCOMPARE(user.numbers("peaks", "Weights")[1], 8 * kLayer * 2);
        // Under 1F1B, stage s of p holds p - s microbatches.
        const std::vector<double> activations = user.numbers("peaks", "Activations");
        const std::vector<std::int64_t>& layers = user.analysis().program().layersPerStage;
        const double perLayer = activations[0] / layers[0] / 4;
        for (int stage = 1; stage < 4; ++stage) {
            QCOMPARE_LE(std::abs(activations[stage] / layers[stage] / perLayer - (4 - stage)), 0.1);
        }
        QCOMPARE_LT(user.numbers("peaks", "When")[1], user.analysis().prediction().stepSeconds);

        user.click("Pipeline");
        QTest::keyClicks(user.find<QComboBox>("pipeline.schedule"), "g");
        QVERIFY(user.awaitText("peaks.verdict", "It does not fit"));
        QCOMPARE_LT(user.numbers("peaks", "Free")[0], 0);
        user.find<CellTable>("peaks")->selectGivenRow(2, false);
        QCOMPARE(user.window().workspace().selection.stage(), 2);
    }

    void whichLayout() {
        UserAtWork user;
        user.chooseExample("gpt2-124m-a100");
        user.type("mesh.dp", "2");
        user.type("mesh.tp", "4");
        user.awaitLoaded();
        const double before = user.analysis().prediction().stepSeconds;
        user.press(QKeySequence("Ctrl+Shift+F"));
        QTest::keyClicks(user.find<QLineEdit>("pin.pp"), "1");
        user.click("Find plans");
        QVERIFY(eventually([&] { return !user.window().findChild<SearchSession*>()->isBusy(); }));
        user.awaitViews();
        QStringList faults;
        user.inspect("Search", faults);
        QVERIFY2(faults.isEmpty(), qPrintable(faults.join('\n')));

        user.click("Apply");
        user.awaitLoaded();
        QCOMPARE_LT(user.plan().mesh.tp, 4);
        QCOMPARE_LT(user.analysis().prediction().stepSeconds, before);
    }

    void bringAJobInAndTakeItOut() {
        UserAtWork user;
        user.drop({user.write("train.sh", kScript)});
        user.awaitViews();
        clickButton(user.visible<ImportDialog>(), "Import");
        user.awaitLoaded();
        QCOMPARE(describe(user.plan().mesh), "pp 4 x dp 2 x tp 2");

        user.window().activateWindow();
        user.awaitViews();
        user.press(QKeySequence("Ctrl+E"));
        user.awaitViews();
        clickButton(user.visible<ExportDialog>(), "Copy");
        for (const char* flag : {"--pipeline-model-parallel-size 4", "--hidden-size 2048"}) {
            QVERIFY2(QApplication::clipboard()->text().contains(flag), flag);
        }
    }

    void catchMistakesBeforeQueueing() {
        UserAtWork user;
        user.chooseExample("llama3-8b-h100");
        const auto remedyAfter = [&user](const QString& key, const QString& value) {
            user.type(key, value);
            user.awaitLoaded();
            const std::vector<Diagnostic> problems = user.window().workspace().predictor.problems();
            WEFT_CHECK(user.visible<ProblemList>()->model()->rowCount() == std::ssize(problems));
            user.press(QKeySequence::Undo);
            QString all;
            for (const Diagnostic& problem : problems) {
                all += toQt(toText(problem));
            }
            return all;
        };
        QVERIFY(remedyAfter("mesh.tp", "3").contains("Use tp 1, 2, 4 or 8"));
        QVERIFY(remedyAfter("mesh.pp", "8").contains("Set cluster.nodes to 4"));
        QVERIFY(remedyAfter("mesh.order", "pp, dp, cp, tp").contains("cross nodes"));
        user.click("Pipeline");
        QVERIFY(remedyAfter("pipeline.layers_per_stage", "8, 8, 8, 7").contains("31"));
        user.awaitLoaded();
        QVERIFY(user.analysis().isSound() && !user.document().isModified());
    }

    void whyIsItSlowerThanPlanned() {
        UserAtWork user;
        user.open(m_run);
        const double predicted = user.analysis().prediction().stepSeconds;
        user.click("Explain");
        const double measured = jsonOfWeft("analyze", m_run, "measured_seconds").toDouble();
        QVERIFY(user.awaitText("explanation.verdict", "A step takes"));
        // It gives the gap, or the time itself if that is as planned.
        const QString verdict = user.text("explanation.verdict");
        const double told = verdict.contains("within") ? measured : std::abs(measured - predicted);
        QVERIFY2(verdict.contains(toQt(formatSeconds(told))), qPrintable(verdict));

        user.click("Monitor");
        user.click("Calibrate from this run");
        QVERIFY(eventually([&] { return user.plan().calibration.measurements != nullptr; }));
        user.awaitLoaded();
        QVERIFY(user.analysis().prediction().stepSeconds != predicted);
    }

    void proveTheLayoutKeepsTheMaths() {
        UserAtWork user;
        user.chooseExample("llama3-8b-h100");
        user.type("mesh.dp", "1");
        user.type("mesh.pp", "2");
        user.awaitLoaded();
        user.click("Verify");
        const auto failureOfComparing = [&user] {
            user.click("Compare with one device");
            const Banner* failure = user.find<Banner>("verify.failure");
            eventually([&] { return failure->isVisible() || user.text("verify.verdict") != ""; });
            return failure->message();
        };
        QCOMPARE(failureOfComparing(), "");
        QCOMPARE(user.text("verify.verdict"), "The plan trains as one device does.");
        QCOMPARE_GE(user.find<CellTable>("verify.checks")->model()->rowCount(), 4);

        user.document().setField("pipeline.schedule", {"pipedream"});
        user.awaitLoaded();
        QCOMPARE(user.text("verify.verdict"), "");
        QVERIFY(failureOfComparing().contains("with 1f1b"));
    }

    void everyExampleShrinksToASoundPlanUnderEverySchedule() {
        const Host host = Host::detect();
        int shrunk = 0;
        for (const Example& example : examples()) {
            for (const ScheduleKind kind : allValues<ScheduleKind>()) {
                Diagnostics problems;
                const std::optional<Job> job =
                    resolve(withSchedule(example.plan, kind), host, problems);
                const std::optional<Job> small =
                    job ? resolve(shrunken(*job), host, problems) : job;
                if (job && !small) {
                    QFAIL((example.id + ": " + toText(problems.all().back())).c_str());
                }
                QVERIFY(!small || small->mesh.rankCount() <= 8);
                shrunk += small ? 1 : 0;
            }
        }
        QCOMPARE_GT(shrunk, 60);
    }

    void compareAndEditSchedules() {
        UserAtWork user;
        user.chooseExample("llama3-8b-h100");
        user.click("Pipeline");
        const Prediction even = user.analysis().prediction();
        user.click("Stages");
        auto* stages = user.visible<StageDiagram>();
        stages->repaint();
        const QPoint handle = stages->handleAfter(0).toPoint();
        StudioDriver::drag(stages, handle, handle + QPoint(stages->width() / 8, 0));
        user.awaitLoaded();
        const Prediction& uneven = user.analysis().prediction();
        QCOMPARE_GT(uneven.bubble, even.bubble);
        QCOMPARE_GT(uneven.peakBytes, even.peakBytes);
        QCOMPARE(user.text("Bubble"), toQt(formatPercent(uneven.bubble)));

        user.press(QKeySequence::Undo);
        user.click("Gallery");
        user.click("zb-v");
        user.awaitLoaded();
        QCOMPARE_LT(user.analysis().prediction().bubble, even.bubble);
    }

    void launchWatchAndStop() {
        UserAtWork later;
        const auto stepOf = [](UserAtWork& user) {
            return user.run().snapshot().lastStep.value_or(StepFinished()).step;
        };
        const std::filesystem::path plan =
            later.write("plan.json", QByteArray(kSmallPlan).replace("12,", "100000000,"));
        UserAtWork first;
        first.open(plan);
        first.click("Run");
        QVERIFY(eventually([&] { return stepOf(first) > 0; }));
        QCOMPARE(first.window().page(), Page::Run);
        first.answering("Leave it running", [&] { first.window().close(); });

        later.drop({first.run().folder().path});
        const std::int64_t found = stepOf(later);
        QVERIFY(eventually([&] { return stepOf(later) > found; }));
        later.click("Stop");
        QVERIFY(later.awaitEnd());
        QCOMPARE(later.text("status"), "Stopped");
    }

    void resumeOnDifferentHardware() {
        UserAtWork user;
        user.open(m_run);
        user.press(QKeySequence("Ctrl+2"));
        user.type("mesh.pp", "1");
        user.type("mesh.tp", "2");
        user.click("Monitor");
        QTest::keyClick(user.find<QComboBox>("Checkpoint"), Qt::Key_Down);
        user.click("Resume");
        QVERIFY(user.awaitEnd());
        QVERIFY(user.run().folder().path != m_run);
        QCOMPARE(user.run().snapshot().resumed->step, 8);
        // Any slip in the optimiser's state, the data or the rate would show within four steps.
        const double resumed = readRun(user.run().folder()).steps.back().loss;
        QCOMPARE_LE(std::abs(resumed - readRun({m_run}).steps.back().loss), 1e-5);
    }

    void shareAndAutomate() {
        UserAtWork user;
        const std::filesystem::path plan = user.write("plan.json", kSmallPlan);
        user.open(plan);
        user.type("mesh.pp", "1");
        user.press(QKeySequence::Save);
        user.awaitLoaded();
        QCOMPARE(toQt(readText(plan, 1 << 20)), QString(kSmallPlan).replace("pp\": 2", "pp\": 1"));
        QCOMPARE(jsonOfWeft("simulate", plan, "step_seconds").toDouble(),
                 user.analysis().prediction().stepSeconds);

        user.open(m_run);
        const auto exported = [&](const QString& name, const QString& action) {
            const std::filesystem::path file = plan.parent_path() / toPath(name);
            user.choosing(file, [&] { user.trigger(action); });
            WEFT_CHECK(eventually([&] { return exists(file); }));
            return file;
        };
        QVERIFY(toQt(readText(exported("run.html", "Of the run…"), 1 << 24)).contains("<svg"));
        QVERIFY(
            toQt(readText(exported("chart.svg", "Export picture…"), 1 << 24)).contains("<text"));
        user.drop({exported("trace.json", "Run, for Perfetto…")});
        QCOMPARE(user.window().page(), Page::Profile);
        QVERIFY(user.visible<ProfilePage>()->profile() != nullptr);
    }

    void everyPageIsWholeAndWithinReach_data() {
        QTest::addColumn<ColorScheme>("scheme");
        QTest::newRow("light") << ColorScheme::Light;
        QTest::newRow("dark") << ColorScheme::Dark;
    }

    void everyPageIsWholeAndWithinReach() {
        QFETCH(ColorScheme, scheme);
        applyTheme(scheme);
        UserAtWork user;
        QStringList faults{user.inspectPages()};
        user.open(m_run);
        faults << user.inspectPages();
        const std::filesystem::path traces = toPath(m_folder.filePath(QTest::currentDataTag()));
        outputOfWeft(
            {"export", pathText(m_run), "--to", "chrome-trace", "--out", pathText(traces)});
        user.open(traces);
        user.inspect("Profile", faults);
        user.window().openExample("llama3-8b-h100");
        for (const char* view : {"Model", "Mesh", "Sharding", "Feed-forward", "Vocabulary",
                                 "Policies", "Pipeline", "Order", "Stages", "Memory curve",
                                 "Training", "Learning rate", "Memory by rank", "JSON"}) {
            user.click(view);
            user.inspect(view, faults);
        }
        faults.removeAll("");
        for (const QString& fault : std::as_const(faults)) {
            qInfo().noquote() << fault;
        }
        QCOMPARE(faults.size(), 0);
    }
};

QTEST_MAIN(StudioJobsTest)
#include "studio_jobs_test.moc"
