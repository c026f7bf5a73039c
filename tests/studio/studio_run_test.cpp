#include "app/studio/charts/line_chart.h"
#include "app/studio/document/analysis.h"
#include "app/studio/look/text.h"
#include "app/studio/mesh/mesh_readings.h"
#include "app/studio/timeline/timeline_view.h"
#include "app/studio/widgets/controls.h"
#include "tests/studio/studio_driver.h"
#include "tests/support/plans.h"

#include <QLabel>
#include <QPlainTextEdit>
#include <QProcess>
#include <QTest>

#include <csignal>

using namespace weft;
using namespace weft::studio;

namespace {

/// It would train for days: only Stop ends it.
constexpr const char* kEndlessPlan = R"({"weft": 1,
  "model": {"family": "gpt2", "layers": 2, "hidden": 32, "heads": 2},
  "mesh": {"pp": 2},
  "training": {"seq_len": 32, "global_batch": 8, "micro_batch": 2, "steps": 100000000},
  "optimizer": {"lr": 0.01}})";

constexpr const char* kPlanForGpus = R"({"weft": 1, "cluster": {"device": "h100-sxm"},
  "model": {"family": "gpt2", "layers": 2, "hidden": 32, "heads": 2},
  "mesh": {"pp": 2},
  "training": {"seq_len": 16, "global_batch": 4, "steps": 3}})";

bool awaitPhase(StudioDriver& studio, RunPhase phase) {
    return QTest::qWaitFor([&] { return studio.window().run().phase() == phase; },
                           kPatienceMilliseconds);
}

bool awaitStep(StudioDriver& studio, std::int64_t step) {
    const RunController& run = studio.window().run();
    const auto isReached = [&] {
        return run.snapshot().lastStep && run.snapshot().lastStep->step >= step;
    };
    return QTest::qWaitFor([&] { return isReached() || !run.isActive(); }, kPatienceMilliseconds) &&
           isReached();
}

int livingRanks(const RunSnapshot& run) {
    return static_cast<int>(std::ranges::count_if(run.memory, [](const RankMemory& memory) {
        return QFile::exists(QString("/proc/%1/exe").arg(memory.rank.processId));
    }));
}

struct Outcome {
    int status = 0;
    QString complaint;
};

Outcome runProgram(const QStringList& arguments) {
    QProcess studio;
    studio.start(QCoreApplication::applicationDirPath() + "/../../bin/weft-studio", arguments);
    WEFT_CHECK(studio.waitForFinished(kPatienceMilliseconds));
    WEFT_CHECK(studio.exitStatus() == QProcess::NormalExit);
    return {studio.exitCode(), studio.readAllStandardError()};
}

/// Stops the run even when its test fails half-way, since nothing else would.
class RunningStudio : public StudioDriver {
public:
    ~RunningStudio() {
        if (window().run().isActive()) {
            press(QKeySequence("Ctrl+."));
            awaitPhase(*this, RunPhase::Ended);
        }
    }
};

} // namespace

class StudioRunTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void initTestCase() { prepareStudioTests(); }

    void editsUndoesRunsAndStops() {
        RunningStudio studio;
        const std::filesystem::path file = studio.write("plan.json", kEndlessPlan);
        studio.open(file);
        studio.write("text.txt", QByteArray::fromStdString(test::seededSentences()));
        studio.document().setField("data.path", {std::string("text.txt")});
        studio.awaitLoaded();
        studio.click("Increase dp");
        studio.click("Increase tp");
        studio.press(QKeySequence::Undo);
        studio.click("Pipeline");
        studio.click("gpipe");

        studio.click("Run");
        QVERIFY(awaitStep(studio, 40));
        const RunController& run = studio.window().run();
        QCOMPARE(studio.window().page(), Page::Run);
        QVERIFY(run.folder().path.parent_path() == file.parent_path() / "runs");
        QCOMPARE(loadDraft(run.folder().plan()).plan.pipeline.schedule, ScheduleKind::GPipe);
        QCOMPARE(livingRanks(run.snapshot()), 4);
        const Series loss = studio.find<LineChart>("loss")->data().curves.front().y;
        QVERIFY(loss.back() < loss[0] - 1);

        // The run stays paired with the plan as it ran.
        studio.press(QKeySequence("Ctrl+2"));
        studio.click("Decrease pp");
        studio.awaitLoaded();
        studio.click("Monitor");
        const auto& sections = studio.visible<TimelineView>()->scene().sections();
        QCOMPARE(sections.front().rows.size(), 2);
        QCOMPARE(sections.back().rows.size(), 4);
        QCOMPARE(sections.back().rows.front()->script().calls.size(),
                 sections.front().rows.front()->script().calls.size());

        studio.click("Stop");
        QVERIFY(awaitPhase(studio, RunPhase::Ended));
        QCOMPARE(studio.find<QLabel>("status")->text(), "Stopped");
        QCOMPARE(livingRanks(run.snapshot()), 0);
        // A resident size for each rank, and planned bytes for each stage.
        const ChartData& memory = studio.find<LineChart>("memory")->data();
        QCOMPARE(memory.curves.size(), 4);
        QCOMPARE(std::ranges::count(memory.guides, GuideKind::Simulated, &Guide::kind), 2);
        const MeshReadings readings = measuredReadings(*run.analysis()->study, run.snapshot());
        QVERIFY2(readings.links, qPrintable(readings.linkNote));
        QVERIFY(readings.shareOf(MeshLens::NodeLinks, 3) > 0);
        QCOMPARE(readings.shareOf(MeshLens::Network, 3), 0);
        QVERIFY(studio.visible<QPlainTextEdit>()->toPlainText().contains("stopped"));
    }

    void aPlanForGpusOnAMachineWithoutThemIsOfferedCpuRanks() {
        qputenv("CUDA_VISIBLE_DEVICES", "-1");
        RunningStudio studio;
        studio.open(studio.write("plan.json", kPlanForGpus));
        studio.inRunDialog({"Cancel"}, [&] { studio.click("Run"); });
        QCOMPARE(studio.window().run().phase(), RunPhase::None);

        const QStringList choices = studio.inRunDialog({"Run"}, [&] { studio.click("Run"); });
        QVERIFY(choices[0].startsWith("[-] This machine cannot train on GPUs"));
        QCOMPARE(choices[1], choices[0]);
        QVERIFY(choices[2].startsWith("[x] 2 ranks on"));
        QVERIFY(awaitPhase(studio, RunPhase::Ended));
        QCOMPARE(studio.window().run().snapshot().status, RunStatus::Finished);
        QCOMPARE(studio.window().run().analysis()->job().cluster.device.id, "cpu");
        QCOMPARE(studio.plan().cluster.device, "h100-sxm");
    }

#ifdef WEFT_EMULATED_MODULE
    void twoRanksShareOneGpuAndShowItsMemory() {
        qputenv("WEFT_CUDA_MODULE", WEFT_EMULATED_MODULE);
        qputenv("CUDA_VISIBLE_DEVICES", "4");
        RunningStudio studio;
        studio.open(studio.write("plan.json", kPlanForGpus));
        const QStringList choices = studio.inRunDialog({"Run"}, [&] { studio.click("Run"); });
        QVERIFY(choices[0].startsWith("[-]") && choices[0].contains("NCCL cannot put two ranks"));
        QVERIFY(choices[1].startsWith("[x] 2 ranks on 1 × Emulated GPU 4"));
        QVERIFY(awaitPhase(studio, RunPhase::Ended));
        const RunSnapshot& run = studio.window().run().snapshot();
        QCOMPARE(run.status, RunStatus::Finished);
        QCOMPARE(run.timeline.venue, Venue::GpuOverMpi);

        const ChartData& memory = studio.find<LineChart>("memory")->data();
        const auto levelOf = [&](GuideKind kind) {
            return std::ranges::find(memory.guides, kind, &Guide::kind)->value;
        };
        QCOMPARE(memory.curves.size(), 1);
        QCOMPARE(memory.guides.size(), 3);
        const double planned = run.memory[0].rank.plannedBytes + run.memory[1].rank.plannedBytes;
        QCOMPARE(levelOf(GuideKind::Simulated), planned);
        QVERIFY(levelOf(GuideKind::Allocated) > planned);
        QVERIFY(memory.curves[0].y.back() > levelOf(GuideKind::Allocated));
        QCOMPARE(levelOf(GuideKind::Capacity), 8192.0 * (1 << 20));

        studio.inRunDialog({"CPU ranks", "Run"},
                           [&] { studio.press(QKeySequence("Ctrl+Shift+R")); });
        QVERIFY(awaitPhase(studio, RunPhase::Ended));
        QCOMPARE(studio.window().run().snapshot().venue(), Venue::Cpu);
    }
#endif

    void aRunOutlivesItsWindowAndStopsFromAnother() {
        RunningStudio first;
        first.open(first.write("plan.json", kEndlessPlan));
        first.click("Run");
        QVERIFY(awaitStep(first, 1));
        first.answering("Leave it running", [&] { first.window().close(); });
        const std::filesystem::path folder = first.window().run().folder().path;

        RunningStudio second;
        second.open(folder);
        QVERIFY(second.document().file().empty());
        QVERIFY(awaitStep(second, first.window().run().snapshot().lastStep->step + 5));
        second.answering("Stop it", [&] { second.window().close(); });
        QVERIFY(awaitPhase(first, RunPhase::Ended));
        QCOMPARE(first.window().run().snapshot().status, RunStatus::Stopped);
        QCOMPARE(livingRanks(first.window().run().snapshot()), 0);

        const QString picture = pathText(folder / "window.png");
        QCOMPARE(runProgram({pathText(folder), "--screenshot", picture}).status, 0);
        QVERIFY(!QImage(picture).isNull());
    }

    void aStopWhileLaunchingIsNotLost() {
        RunningStudio studio;
        studio.open(studio.write("plan.json", kEndlessPlan));
        studio.press(QKeySequence("Ctrl+R"));
        studio.press(QKeySequence("Ctrl+."));
        QVERIFY(awaitPhase(studio, RunPhase::Ended));
        QCOMPARE(studio.window().run().snapshot().status, RunStatus::Stopped);
        QCOMPARE(livingRanks(studio.window().run().snapshot()), 0);
    }

    void showsWarningsAndWhyARunFailed() {
        RunningStudio studio;
        studio.open(studio.write("plan.json", kEndlessPlan));
        studio.type("cluster.threads_per_rank", QString::number(Host::detect().cores));
        studio.click("Run");
        QVERIFY(awaitStep(studio, 1));
        QVERIFY(studio.visible<Banner>()->message().contains("oversubscribe"));

        const RunSnapshot& run = studio.window().run().snapshot();
        QCOMPARE(kill(static_cast<pid_t>(run.memory.back().rank.processId), SIGKILL), 0);
        QVERIFY(awaitPhase(studio, RunPhase::Ended));
        QCOMPARE(studio.find<QLabel>("status")->text(), "Failed");
        QVERIFY2(toQt(run.reason).contains(QString("rank %1 ").arg(run.memory.back().rank.rank)),
                 run.reason.c_str());
        QVERIFY(studio.visible<Banner>()->message().contains(toQt(run.reason).simplified()));
        QCOMPARE(livingRanks(run), 0);
    }

    void aPlanThatCannotRunHereSaysWhere() {
        RunningStudio studio;
        studio.open(studio.write("plan.json", kEndlessPlan));
        studio.click("Training");
        studio.type("data.path", "missing.txt");
        studio.click("Mesh");
        studio.click("Run");
        studio.awaitLoaded();
        QCOMPARE(studio.window().run().phase(), RunPhase::None);
        QCOMPARE(studio.window().workspace().predictor.problems().front().field, "data.path");
        QVERIFY(studio.find("data.path")->hasFocus());
        QVERIFY(studio.visible<Banner>()->message().contains("not started"));
    }

    void theProgramTakesAScreenshotOrSaysWhyNot() {
        const QTemporaryDir folder;
        const QString picture = folder.filePath("window.png");
        const Outcome drawn = runProgram({"--example", "tiny-gpt", "--theme", "dark", "--size",
                                          "1366x768", "--screenshot", picture});
        QCOMPARE(drawn.status, 0);
        QCOMPARE(QImage(picture).size(), QSize(1366, 768));
        QVERIFY(QImage(picture).pixelColor(2, 400).lightness() < 64);

        for (const QString& input : {folder.filePath("missing.json"), folder.path(), picture}) {
            const Outcome refused = runProgram({input, "--screenshot", picture});
            QCOMPARE(refused.status, 2);
            QVERIFY(refused.complaint.contains("weft-studio: "));
        }
    }
};

QTEST_MAIN(StudioRunTest)
#include "studio_run_test.moc"
