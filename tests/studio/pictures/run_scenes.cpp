#include "app/studio/charts/overlaid_runs.h"
#include "app/studio/timeline/timeline_view.h"
#include "core/profile/chrome_trace.h"
#include "runtime/remote/target_store.h"
#include "tests/studio/pictures/scenes.h"

#include <QComboBox>
#include <QDialog>
#include <QLabel>
#include <QSpinBox>
#include <QTest>

#include <csignal>

namespace weft::studio {
namespace {

/// Saved, so that its runs go into the scene's own folder.
void openCopy(Photographer& studio, const QString& example, std::int64_t steps) {
    studio.chooseExample(example);
    studio.document().setField("training.steps", {steps});
    studio.document().saveAs(studio.write(example + ".json", {}));
    studio.awaitLoaded();
}

void awaitRunEnd(Photographer& studio) {
    WEFT_CHECK(eventually([&] { return !studio.window().run().isActive(); }));
}

RunFolder runToItsEnd(Photographer& studio, const QString& button = "Run") {
    studio.click(button);
    awaitRunEnd(studio);
    WEFT_CHECK(studio.window().run().snapshot().status == RunStatus::Finished);
    return studio.window().run().folder();
}

void finishedRuns(Photographer& studio) {
    openCopy(studio, "tiny-gpt", 100);
    const RunFolder first = runToItsEnd(studio);
    studio.take("run");
    auto* timeline = studio.visible<TimelineView>();
    QTest::keyClick(timeline, Qt::Key_Return);
    QTest::keyClick(timeline, Qt::Key_M);
    studio.take("timeline");
    QTest::keyClick(timeline, Qt::Key_Return);
    QTest::keyClick(timeline, Qt::Key_Escape);
    studio.click("Memory");
    studio.click("Colour by node links");
    studio.take("memory");

    studio.document().setField("optimizer.lr", {0.0003});
    studio.document().setField("pipeline.schedule", {"gpipe"});
    runToItsEnd(studio);
    studio.click("Metrics");
    studio.window().findChild<OverlaidRuns*>()->add(first);
    studio.take("metrics");

    studio.document().setField("training.steps", {std::int64_t{150}});
    studio.document().setField("mesh.pp", {std::int64_t{1}});
    studio.document().setField("mesh.dp", {std::int64_t{2}});
    studio.click("Monitor");
    runToItsEnd(studio, "Resume");
    studio.take("resume");
}

void slowedRun(Photographer& studio) {
    openCopy(studio, "tiny-gpt", 20);
    qputenv("LD_PRELOAD", WEFT_FAULT_PROBE);
    qputenv("PROBE_FAULT", "slow:1");
    qputenv("PROBE_DELAY", "100");
    runToItsEnd(studio);
    for (const char* variable : {"LD_PRELOAD", "PROBE_FAULT", "PROBE_DELAY"}) {
        qunsetenv(variable);
    }
    studio.click("Explain");
    studio.take("explain");
}

void profileScene(Photographer& studio) {
    openCopy(studio, "tiny-gpt", 20);
    const RunFolder run = runToItsEnd(studio);
    const std::filesystem::path traces = run.path.parent_path() / "traces";
    writeRankTraces(readTracedSteps(run), traces, [] {});
    studio.open(traces);
    studio.awaitViews();
    QTest::keyClick(studio.visible<TimelineView>(), Qt::Key_F);
    studio.take("profile");
}

void hungRun(Photographer& studio) {
    constexpr int kHangSeconds = 5;
    openCopy(studio, "tiny-gpt", 5000);
    studio.type("mesh.dp", "2");
    studio.withDialog([&] { studio.press(QKeySequence("Ctrl+Shift+R")); },
                      [&](QWidget* dialog) {
                          for (QSpinBox* box : dialog->findChildren<QSpinBox*>()) {
                              box->setValue(box->accessibleName() == "Hang timeout" ? kHangSeconds
                                                                                    : box->value());
                          }
                          WEFT_CHECK(eventually([dialog] {
                              clickButton(dialog, "Run");
                              return dialog->isHidden();
                          }));
                      });
    const RunSnapshot& run = studio.window().run().snapshot();
    WEFT_CHECK(eventually([&] { return run.lastStep && run.lastStep->step >= 20; }));
    WEFT_CHECK(kill(static_cast<pid_t>(run.memory[2].rank.processId), SIGSTOP) == 0);
    awaitRunEnd(studio);
    studio.take("hang");
}

/// Only the target that is this machine is asked anything.
void launchDialog(Photographer& studio) {
    remote::saveTarget({.name = "workstation",
                        .kind = remote::TargetKind::Local,
                        .folder = studio.write("runs/.keep", {}).parent_path(),
                        .environment = {"OMP_PROC_BIND=close"}});
    openCopy(studio, "tiny-gpt", 300);
    studio.withDialog([&] { studio.press(QKeySequence("Ctrl+Shift+R")); },
                      [&](QWidget* dialog) {
                          QTest::keyClick(studio.find<QComboBox>("Target"), Qt::Key_Down);
                          studio.awaitLabel("preflight");

                          studio.take("launch", dialog);
                          dialog->close();
                      });
}

} // namespace

std::vector<Scene> runScenes() {
    return {{"runs", finishedRuns},
            {"explain", slowedRun},
            {"profile", profileScene},
            {"hang", hungRun},
            {"launch", launchDialog}};
}

} // namespace weft::studio
