#include "app/studio/look/text.h"
#include "app/studio/runs/rank_map.h"
#include "app/studio/targets/askpass.h"
#include "app/studio/targets/prompt_dialog.h"
#include "app/studio/widgets/cell_table.h"
#include "app/studio/widgets/controls.h"
#include "core/checkpoint/shelf.h"
#include "core/trace/run_record.h"
#include "runtime/remote/target_store.h"
#include "tests/studio/studio_driver.h"

#include <QAbstractItemModelTester>
#include <QComboBox>
#include <QLineEdit>
#include <QMenu>
#include <QPlainTextEdit>
#include <QProcess>
#include <QPushButton>
#include <QSpinBox>
#include <QTest>
#include <QTextBrowser>
#include <QTimer>
#include <QUndoStack>

#include <csignal>

using namespace weft;
using namespace weft::studio;

namespace {

/// It would train for days: only Stop ends it.
constexpr const char* kEndlessPlan = R"({"weft": 1, "cluster": {"threads_per_rank": 1},
  "model": {"family": "gpt2", "layers": 2, "hidden": 32, "heads": 2},
  "mesh": {"dp": 2},
  "training": {"seq_len": 32, "global_batch": 8, "micro_batch": 2, "steps": 100000000},
  "optimizer": {"lr": 0.01}})";

bool await(const std::function<bool()>& condition) {
    return QTest::qWaitFor(condition, kPatienceMilliseconds);
}

template <class Widget>
Widget* named(const QWidget* parent, const QString& name) {
    for (Widget* widget : parent->findChildren<Widget*>()) {
        const bool fits = widget->objectName() == name || widget->accessibleName() == name;
        if (fits && widget->isVisible()) {
            return widget;
        }
    }
    brokenInvariant("nothing shows that is called " + name.toStdString());
}

void fill(const QWidget* dialog, const QString& key, const QString& text) {
    auto* editor = named<QWidget>(dialog, "target." + key);
    QTest::keySequence(editor, QKeySequence::SelectAll);
    QTest::keyClick(editor, Qt::Key_Delete);
    QTest::keyClicks(editor, text);
}

QString problemOf(const QWidget* dialog, const QString& key) {
    return dialog->findChild<QLabel*>("target." + key + ".problem")->text();
}

QString reportIn(const QWidget* dialog) {
    return named<QTextBrowser>(dialog, "Report")->toPlainText();
}

PromptDialog* openPrompt() {
    return dynamic_cast<PromptDialog*>(QApplication::activeModalWidget());
}

/// Stops the run even when its test fails half-way, since nothing else would.
class ClusterStudio : public StudioDriver {
public:
    ~ClusterStudio() {
        if (run().isActive() && !leavesRun) {
            click("Stop");
            awaitEnd();
        }
    }

    const RunController& run() { return window().run(); }
    const RunSnapshot& snapshot() { return run().snapshot(); }
    std::int64_t step() { return snapshot().lastStep ? snapshot().lastStep->step : 0; }
    const std::vector<RankNote>& notes() { return visible<RankMap>()->notes(); }

    bool awaitStep(std::int64_t wanted) {
        const auto isReached = [&] {
            return run().phase() == RunPhase::Running && step() >= wanted;
        };
        return await([&] { return isReached() || !run().isActive(); }) && isReached();
    }
    bool awaitEnd() {
        return await([this] { return run().phase() == RunPhase::Ended; });
    }

    void setSteps(std::int64_t steps) {
        click("Plan");
        click("Training");
        type("training.steps", QString::number(steps));
        click("Monitor");
    }

    void inTargets(const std::function<void(QWidget*)>& work) {
        withDialog([this] { press(QKeySequence("Ctrl+T")); },
                   [&](QWidget* dialog) {
                       work(dialog);
                       static_cast<QDialog*>(dialog)->done(QDialog::Rejected);
                   });
    }

    /// Does `action`, which must raise the Run dialog; then `prepare`; then Run, once that may be.
    void launch(
        const std::function<void()>& action,
        const std::function<void(QWidget*)>& prepare = [](QWidget*) {}) {
        withDialog(action, [&](QWidget* dialog) {
            prepare(dialog);
            const QList<QPushButton*> buttons = dialog->findChildren<QPushButton*>();
            const QPushButton* start =
                *std::ranges::find(buttons, QString("Run"), &QPushButton::text);
            const auto* verdict = dialog->findChild<QLabel*>("preflight");
            const auto isRefused = [&] {
                return !verdict->text().isEmpty() && !verdict->text().startsWith("Ready");
            };
            await([&] { return start->isEnabled() || isRefused(); });
            clickButton(dialog, "Run");
            if (!await([&] { return dialog->isHidden() || isRefused(); }) || isRefused()) {
                qWarning().noquote() << dialog->findChild<QTextBrowser*>()->toPlainText();
                dialog->close();
            }
        });
    }

    void runOn(const std::function<void(QWidget*)>& prepare) {
        launch([this] { press(QKeySequence("Ctrl+Shift+R")); }, prepare);
    }

    /// Shows the Runs page, until its newest run is in that state. Returns that row.
    QStringList awaitListed(const QString& state) {
        click("Runs");
        const QAbstractItemModel* model = find<CellTable>("runs")->model();
        QStringList row;
        await([&] {
            row.clear();
            for (int column = 0; column < model->columnCount(); ++column) {
                row << model->index(0, column).data().toString();
            }
            return row.contains(state);
        });
        find<CellTable>("runs")->selectGivenRow(0, false);
        return row;
    }

    bool leavesRun = false;
};

struct Reply {
    int status = -1;
    QByteArray answer;
};

/// Asks as ssh does.
Reply askAsSsh(const QString& question, const std::function<void(QWidget*)>& reply) {
    QProcess askpass;
    askpass.start(pathText(Askpass().caller({}).askpass), {question});
    WEFT_CHECK(await([] { return openPrompt() != nullptr; }));
    reply(openPrompt());
    WEFT_CHECK(await([&] { return askpass.state() == QProcess::NotRunning; }));
    return {askpass.exitCode(), askpass.readAllStandardOutput()};
}

std::vector<double> lossesOf(const RunFolder& folder, std::size_t count) {
    std::vector<double> losses;
    for (const StepFinished& step : readRun(folder).steps) {
        losses.push_back(step.loss);
    }
    WEFT_CHECK(losses.size() >= count);
    losses.resize(count);
    return losses;
}

constexpr int kSkipped = 77;

/// Whether this is inside the namespaces of tests/remote/hosts.py, which names the hosts and keys.
bool isOnTestDesktop() {
    return qEnvironmentVariableIsSet("WEFT_TEST_DESKTOP");
}

void setUplink(const QString& state) {
    WEFT_CHECK(isOnTestDesktop() && QProcess::execute("ip", {"link", "set", "uplink", state}) == 0);
}

} // namespace

class StudioClusterRunsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void initTestCase() { prepareStudioTests(); }
    void cleanup() { remove(remote::targetsFile()); }

    void addsRenamesDuplicatesAndRemovesTargets() {
        ClusterStudio studio;
        studio.inTargets([&](QWidget* dialog) {
            const QAbstractItemModelTester tester(named<QTableView>(dialog, "targets")->model());
            clickButton(dialog, "Add");
            fill(dialog, "hosts", "-oProxyCommand=x");
            fill(dialog, "environment", "NCCL_DEBUG");
            clickButton(dialog, "Save");
            QVERIFY(problemOf(dialog, "name").contains("no name"));
            QVERIFY(problemOf(dialog, "hosts").contains("-oProxyCommand=x"));
            QVERIFY(problemOf(dialog, "environment").contains("NAME=value"));
            QVERIFY(remote::savedTargets().empty());

            fill(dialog, "name", " <b>lab</b> ");
            fill(dialog, "hosts", "a.invalid:2, b.invalid");
            fill(dialog, "environment", "NOTE=it's $HOME");
            QCOMPARE(problemOf(dialog, "hosts"), "");
            clickButton(dialog, "Save");
            const remote::Target lab{.name = "<b>lab</b>",
                                     .hosts = {{"a.invalid", 2}, {"b.invalid"}},
                                     .environment = {"NOTE=it's $HOME"}};
            QVERIFY(remote::savedTargets() == std::vector{lab});

            clickButton(dialog, "Duplicate");
            clickButton(dialog, "Slurm");
            fill(dialog, "name", "<B>LAB</B>");
            fill(dialog, "time_limit", "soon");
            fill(dialog, "gpus_per_node", "many");
            clickButton(dialog, "Save");
            QVERIFY(problemOf(dialog, "name").contains("already"));
            QVERIFY(problemOf(dialog, "time_limit").contains("soon"));
            QVERIFY(problemOf(dialog, "gpus_per_node").contains("whole number"));
            fill(dialog, "name", "queue");
            fill(dialog, "time_limit", "1-12");
            fill(dialog, "gpus_per_node", "4");
            clickButton(dialog, "Save");
            fill(dialog, "name", "big");
            clickButton(dialog, "Save");
            const remote::Target big{.name = "big",
                                     .kind = remote::TargetKind::Slurm,
                                     .environment = lab.environment,
                                     .slurm = {.timeLimit = "1-12", .gpusPerNode = 4}};
            QVERIFY(remote::savedTargets() == (std::vector{lab, big}));

            QTimer::singleShot(0,
                               [] { clickButton(QApplication::activeModalWidget(), "Remove it"); });
            clickButton(dialog, "Remove");
            QVERIFY(remote::savedTargets() == std::vector{lab});
        });
    }

    void sshsQuestionsAreTextAndItsSecretsHidden() {
        const ClusterStudio studio;
        const QString challenge = "(me@host) <b>Code</b> (yes/no): ";
        const Reply secret = askAsSsh(challenge, [&](QWidget* prompt) {
            QCOMPARE(named<QLabel>(prompt, "question")->text(), challenge.trimmed());
            QCOMPARE(named<QLabel>(prompt, "question")->textFormat(), Qt::PlainText);
            auto* answer = named<QLineEdit>(prompt, "Answer");
            QTest::keyClicks(answer, " it's $ecret");
            QVERIFY(!answer->displayText().contains("ecret"));
            QTest::keyClick(answer, Qt::Key_Return);
        });
        QCOMPARE(secret.status, 0);
        QCOMPARE(secret.answer, " it's $ecret\n");

        const QString newKey =
            "Are you sure you want to continue connecting (yes/no/[fingerprint])? ";
        const Reply trust = askAsSsh(newKey, [](QWidget* prompt) { clickButton(prompt, "Yes"); });
        QCOMPARE(trust.answer, "yes\n");
        const Reply slip =
            askAsSsh(newKey, [](QWidget* prompt) { QTest::keyClick(prompt, Qt::Key_Return); });
        QCOMPARE(slip.status, 1);
        QCOMPARE(slip.answer, "");
    }

    void showsARestartAfterADeathAndThenWhoWaitsForWhom() {
        ClusterStudio studio;
        studio.open(studio.write("plan.json", kEndlessPlan));
        studio.runOn([](QWidget* dialog) {
            named<QSpinBox>(dialog, "Restarts")->setValue(1);
            named<QSpinBox>(dialog, "Hang timeout")->setValue(5);
        });
        const auto processOfLast = [&] {
            return static_cast<pid_t>(studio.snapshot().memory.back().rank.processId);
        };
        QVERIFY(studio.awaitStep(2));
        const pid_t first = processOfLast();
        QCOMPARE(kill(first, SIGKILL), 0);
        QVERIFY(await([&] { return processOfLast() != first || !studio.run().isActive(); }));
        QVERIFY(studio.awaitStep(2));
        QVERIFY(studio.visible<Banner>()->message().startsWith("Restart 1"));

        QCOMPARE(kill(processOfLast(), SIGSTOP), 0);
        QVERIFY(studio.awaitEnd());
        QCOMPARE(studio.notes().size(), 2);
        QCOMPARE(studio.notes()[0].rank, 1);
        QCOMPARE(studio.notes()[0].mark, RankMark::Laggard);
        QCOMPARE(studio.notes()[1].waitsFor, std::vector{1});
        QVERIFY(studio.find<QTextBrowser>("run.trouble")
                    ->toPlainText()
                    .contains("waits for rank 1 in"));
    }

    void namesADeadRankAndFlagsStragglers() {
        ClusterStudio studio;
        std::string log;
        for (const RunEvent& event : std::vector<RunEvent>{
                 RunStarted{.device = "cpu", .ranks = 2, .steps = 9}, RankReady{.host = "<i>a"},
                 StragglerFlagged{.rank = 0, .step = 2, .slowdown = 1.5},
                 StragglerFlagged{.rank = 7, .step = 2, .slowdown = 9},
                 RankDied{
                     .rank = 1, .host = "b", .signal = SIGSEGV, .step = 3, .instruction = "gelu"},
                 RunEnded{RunStatus::Failed, "rank 1 died"}}) {
            log += toJsonLine(event);
        }
        studio.write("run/plan.json", kEndlessPlan);
        studio.open(studio.write("run/events.jsonl", log.c_str()).parent_path());
        const QStringList lines =
            studio.find<QTextBrowser>("run.trouble")->toPlainText().split('\n');
        QCOMPARE(lines,
                 QStringList({"Rank 1 on b was killed by signal 11 (SIGSEGV)", "Step 3, at gelu",
                              "Rank 0 on <i>a is a straggler",
                              "At step 2 its kernels took 1.50 times as long as on other ranks"}));
    }

    void aRunOverSshOutlivesTheStudioAndItsConnection() {
        if (!isOnTestDesktop()) {
            QProcess inside;
            inside.setProcessChannelMode(QProcess::MergedChannels);
            inside.start(WEFT_PYTHON,
                         {"-B", WEFT_HOSTS_SCRIPT, QCoreApplication::applicationFilePath(),
                          QTest::currentTestFunction()});
            QVERIFY(inside.waitForFinished(3 * kPatienceMilliseconds));
            const QByteArray output = inside.readAll();
            if (inside.exitCode() == kSkipped) {
                QSKIP(output.trimmed());
            }
            // A failure's own message has no room for it.
            std::fputs(output.constData(), stderr);
            QCOMPARE(inside.exitStatus(), QProcess::NormalExit);
            QCOMPARE(inside.exitCode(), 0);
            return;
        }
        int prompts = 0;
        QTimer typist;
        connect(&typist, &QTimer::timeout, [&] {
            if (PromptDialog* prompt = openPrompt()) {
                ++prompts;
                QTest::keyClicks(named<QLineEdit>(prompt, "Answer"), "open sesame");
                clickButton(prompt, "Continue");
            }
        });
        typist.start(20);

        const QTemporaryDir kept;
        auto first = std::make_unique<ClusterStudio>();
        QVERIFY(QFile::copy(pathText(first->write("plan.json", kEndlessPlan)),
                            kept.filePath("plan.json")));
        first->open(toPath(kept.filePath("plan.json")));
        first->inTargets([&](QWidget* dialog) {
            clickButton(dialog, "Add");
            fill(dialog, "name", "lab");
            fill(dialog, "login", "locked");
            fill(dialog, "hosts", "node1:1, node2:1");
            fill(dialog, "folder", "it's my $HOME");
            fill(dialog, "weft",
                 QFileInfo(QCoreApplication::applicationDirPath() + "/weft").canonicalFilePath());
            fill(dialog, "environment",
                 "OMPI_MCA_btl_tcp_if_include=eth1\rOMPI_MCA_oob_tcp_if_include=eth1");
            clickButton(dialog, "Save");
            clickButton(dialog, "Test connection");
            QVERIFY(await([&] { return !reportIn(dialog).isEmpty(); }));
            QVERIFY2(reportIn(dialog).contains("Hosts that answered · 2"),
                     qPrintable(reportIn(dialog)));
        });
        QCOMPARE(first->plan().cluster.nodes, 2);
        QCOMPARE(first->document().history()->count(), 1);

        first->runOn([](QWidget* dialog) {
            QTest::keyClick(named<QComboBox>(dialog, "Target"), Qt::Key_Down);
            clickButton(dialog, "Script");
            const auto* script = named<QPlainTextEdit>(dialog, "Script");
            QVERIFY(await([&] { return script->toPlainText().contains("supervise"); }));
        });
        QVERIFY2(first->awaitStep(3), first->snapshot().reason.c_str());
        // The far rank's first event may come after rank 0's first steps.
        const std::vector<std::string> hosts{"node1", "node2"};
        QVERIFY(await([&] { return first->snapshot().hosts == hosts; }));
        const RunFolder mirror = first->run().folder();
        const std::int64_t stepAtClosing = first->step();
        first->leavesRun = true;
        first->press(QKeySequence::Save);
        first->answering("Leave it running", [&] { first->window().close(); });
        first.reset();

        ClusterStudio studio;
        const QAbstractItemModelTester tester(studio.find<CellTable>("runs")->model());
        QVERIFY(studio.awaitListed("running").contains("lab"));
        studio.click("Open");
        QVERIFY(studio.awaitStep(stepAtClosing + 3));
        // That much may have come from the list's own catching up.
        QVERIFY(await([&] { return studio.find<QLabel>("status")->text() == "Running"; }));
        for (int news = 0; news < 3; ++news) {
            QVERIFY(studio.awaitStep(studio.step() + 1));
        }

        setUplink("down");
        const Banner* loss = studio.find<Banner>("run.link");
        QVERIFY(await([&] { return loss->isVisible(); }));
        QCOMPARE(studio.find<QLabel>("status")->text(), "Out of touch");
        QCOMPARE(studio.snapshot().status, RunStatus::Running);
        const std::int64_t stepAtCut = studio.step();
        setUplink("up");
        QVERIFY(await([&] { return !loss->isVisible(); }));
        QVERIFY(studio.awaitStep(stepAtCut + 3));

        studio.click("Stop");
        QVERIFY(studio.awaitEnd());
        QCOMPARE(studio.snapshot().status, RunStatus::Stopped);
        const std::int64_t stopped = studio.step();
        QCOMPARE(readRun(mirror).steps.size(), stopped);
        QVERIFY(checkpointSteps(mirror).empty());

        const std::int64_t last = stopped + 4;
        studio.setSteps(last);
        studio.launch([&] { studio.click("Resume"); });
        QVERIFY(studio.awaitEnd());
        QCOMPARE(studio.snapshot().status, RunStatus::Finished);
        QCOMPARE(studio.snapshot().resumed->step, stopped);
        const RunFolder resumed = studio.run().folder();
        QVERIFY(studio.run().link() && resumed.path != mirror.path);
        studio.click("Fetch…");
        auto* menu = qobject_cast<QMenu*>(QApplication::activePopupWidget());
        QTest::mouseClick(menu, Qt::LeftButton, {},
                          menu->actionGeometry(menu->actions().at(1)).center());
        QCOMPARE(studio.snapshot().checkpointSteps, std::vector{last});

        // This machine gives the same losses, from the stopped run's checkpoint and from the start.
        studio.open(mirror.path);
        studio.setSteps(last);
        studio.launch([&] { studio.click("Resume"); },
                      [](QWidget* dialog) {
                          QTest::keyClick(named<QComboBox>(dialog, "Target"), Qt::Key_Up);
                      });
        QVERIFY(studio.awaitEnd());
        QVERIFY(!studio.run().link());
        QCOMPARE(studio.snapshot().resumed->step, stopped);
        QCOMPARE(lossesOf(resumed, last), lossesOf(studio.run().folder(), last));
        const std::int64_t early = std::min<std::int64_t>(stopped, 50);
        studio.setSteps(early);
        studio.click("Run");
        QVERIFY(studio.awaitEnd());
        QCOMPARE(lossesOf(mirror, early), lossesOf(studio.run().folder(), early));
        QCOMPARE(prompts, 1);
    }

    void aRunHereIsStoppedAndResumedFromTheList() {
        ClusterStudio studio;
        studio.open(studio.write("plan.json", kEndlessPlan));
        studio.click("Run");
        QVERIFY(studio.awaitStep(2));
        QVERIFY(studio.awaitListed("running").contains("this machine"));
        studio.click("Stop run");
        QVERIFY(studio.awaitEnd());
        const std::int64_t stopped = studio.step();
        QVERIFY(studio.awaitListed("stopped").contains(
            pathText(studio.run().folder().path.filename())));

        studio.launch([&] { studio.click("Resume…"); });
        QVERIFY(studio.awaitStep(stopped + 1));
        QCOMPARE(studio.snapshot().resumed->step, stopped);
    }
};

QTEST_MAIN(StudioClusterRunsTest)
#include "studio_cluster_runs_test.moc"
