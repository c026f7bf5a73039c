// The plan as text and as a file: typing, saving, outside changes and crashes.

#include "app/studio/document/json_outline.h"
#include "app/studio/document/written_draft.h"
#include "app/studio/look/text.h"
#include "app/studio/source/code_view.h"
#include "app/studio/widgets/notice.h"
#include "app/studio/window/saving.h"
#include "core/base/files.h"
#include "tests/studio/studio_driver.h"

#include <QClipboard>
#include <QLineEdit>
#include <QSemaphore>
#include <QSplitter>
#include <QTest>
#include <QUndoStack>

#include <random>

using namespace weft;
using namespace weft::studio;

namespace {

const QString kHandWritten = R"({"weft": 1,
  "model": {"family": "gpt2",  "layers": 4, "hidden": 64, "heads": 4},
  "mesh": {
      "pp": 2
  }
}
)";

QString textOf(const std::filesystem::path& file) {
    return toQt(readText(file, 1 << 20));
}

QByteArray withLayers(int layers) {
    return QString(kHandWritten)
        .replace("s\": 4, \"hid", QString("s\": %1, \"hid").arg(layers))
        .toUtf8();
}

/// A user's own files, for several windows in turn.
struct Home {
    QTemporaryDir folder;
    UserFiles files{toPath(folder.filePath("studio.ini")), toPath(folder.filePath("recovery"))};
    std::filesystem::path plan = toPath(folder.filePath("plan.json"));

    Home() { writeAtomically(plan, kHandWritten.toStdString()); }

    QString copies() const {
        QString all;
        for (const QFileInfo& copy :
             QDir(pathText(files.recoveryFolder)).entryInfoList({"*.json"})) {
            all += textOf(toPath(copy.filePath()));
        }
        return all;
    }
};

CodeView* showJson(StudioDriver& studio) {
    studio.press(QKeySequence("Ctrl+U"));
    return studio.visible<CodeView>();
}

void typeOver(CodeView* code, const QString& old, const QString& typed) {
    code->moveCursor(QTextCursor::Start);
    WEFT_CHECK(code->find(old));
    QTest::keyClicks(code, typed);
}

QString noticeOn(StudioDriver& studio, const QString& topic) {
    return studio.find<Notice>("notice." + topic)->message();
}

} // namespace

class StudioFilesTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void initTestCase() { prepareStudioTests(); }
    void cleanup() { applyTheme(ColorScheme::Light); }

    void anEditOfTheJsonKeepsTheRestAsItIsWritten_data() {
        QTest::addColumn<QString>("before");
        QTest::addColumn<QString>("value");
        QTest::addColumn<QString>("after");
        const auto row = [](const char* name, QString before, const char* value, QString after) {
            QTest::newRow(name) << before.replace('`', '"') << value << after.replace('`', '"');
        };
        row("replaces", "{`a`:{ ` B`:[1, [2]] }}", "3", "{`a`:{ ` B`:3 }}");
        row("adds", "{`a`: {`c`: `}`}}", "3", "{`a`: {`c`: `}`, `b`: 3}}");
        row("nests", "{\n\t`c`: 1\n}", "3", "{\n\t`c`: 1,\n\t`a`: {`b`: 3}\n}");
        row("fills null", "{`a`: null}", "3", "{`a`: {`b`: 3}}");
        row("drops first", "{`a`: {`b`: 1, `c`: 2}}", "", "{`a`: {`c`: 2}}");
        row("drops last", "{`a`: {`c`: 2, `b`: 1}}", "", "{`a`: {`c`: 2}}");
        row("half typed", "{`a`: {`b`: [1, `c`: tr", "3", "{`a`: {`b`: 3, `c`: tr");
    }

    void anEditOfTheJsonKeepsTheRestAsItIsWritten() {
        QFETCH(QString, before);
        QFETCH(QString, value);
        const auto given = value.isEmpty() ? std::nullopt : std::optional(value);
        QTEST(withJsonMember(before, "a.b", given), "after");
    }

    void theOutlineOfAnyTextLiesWithinIt() {
        std::mt19937 random(5);
        const QString keys = "{}[]:,\"\\ \n1e.";
        QString text;
        for (int edit = 0; edit < 20'000; ++edit) {
            text = edit % 50 == 0 ? kHandWritten : text;
            const auto at = static_cast<qsizetype>(random() % (text.size() + 1));
            const QChar key = keys[static_cast<qsizetype>(random() % keys.size())];
            random() % 2 == 0 ? text.insert(at, key) : text.remove(at, 1 + edit % 7);
            const JsonOutline outline(text);
            for (const JsonMember* member : {outline.at(at), outline.nearest("mesh.pp")}) {
                QVERIFY2(member == nullptr ||
                             (member->start <= member->valueStart &&
                              member->valueStart <= member->end && member->end <= text.size()),
                         qPrintable(text));
            }
            QCOMPARE_LE(withJsonMember(text, "model.layers", {}).size(), text.size());
            QCOMPARE(withJsonMember(text, "mesh.tp", "777").contains("777"),
                     outline.find("") != nullptr);
        }
    }

    void theJsonAndTheFormsFollowEachOtherOnOneHistory() {
        StudioDriver studio;
        studio.open(studio.write("plan.json", kHandWritten.toUtf8()));
        CodeView* code = showJson(studio);
        typeOver(code, "\"pp\": 2", "\"pp\": 4");
        QCOMPARE(studio.find<QLineEdit>("mesh.pp")->text(), "4");
        studio.type("mesh.dp", "2");
        const QString edited = QString(kHandWritten).replace("p\": 2", "p\": 4,\n      \"dp\": 2");
        QCOMPARE(code->code(), edited);
        studio.press(QKeySequence::Save);
        QCOMPARE(textOf(studio.document().file()), edited);

        code->setFocus();
        studio.press(QKeySequence::Undo);
        QCOMPARE(studio.plan().mesh.dp, 1);
        studio.document().history()->setIndex(0);
        QCOMPARE(code->code(), kHandWritten);
    }

    void brokenJsonIsMarkedOnItsLineAndNeverLost() {
        StudioDriver studio;
        studio.open(studio.write("plan.json", kHandWritten.toUtf8()));
        CodeView* code = showJson(studio);
        typeOver(code, "\"pp\": 2", R"("pp": 2, "tpp": two)");
        studio.awaitLoaded();
        QCOMPARE(code->marks().size(), 1);
        QVERIFY(code->marks().at(4).text.contains("not valid JSON"));
        studio.answering("Close", [&] { studio.press(QKeySequence::Save); });
        QCOMPARE(textOf(studio.document().file()), kHandWritten);

        studio.type("mesh.pp", "4");
        studio.click("Picture");
        QVERIFY(showJson(studio)->code().contains(R"("pp": 4, "tpp": two)"));
        typeOver(code, "two", "2");
        studio.awaitLoaded();
        QVERIFY(studio.find<QLabel>("source.hint")->text().contains("mesh.tpp: unknown key"));
        typeOver(code, "tpp", "tp");
        studio.awaitLoaded();
        QVERIFY(code->marks().empty());
        QCOMPARE(studio.plan().mesh.pp * studio.plan().mesh.tp, 8);
    }

    void openingReturnsAtOnceAndKeepsOnlyTheLastAskedFor() {
        StudioDriver studio;
        const std::filesystem::path first = studio.write("first.json", withLayers(6));
        studio.window().open({first});
        QVERIFY(studio.window().isOpening() && !studio.document().isOpen());
        studio.open(studio.write("second.json", withLayers(8)));
        QCOMPARE(studio.plan().model.layers, 8);

        studio.window().open({first});
        studio.window().openExample("tiny-gpt");
        QTest::qWait(100);
        QVERIFY(studio.document().file().empty());
    }

    void anOutsideChangeComesInAsAnUndoStep() {
        StudioDriver studio;
        const std::filesystem::path file = studio.write("plan.json", kHandWritten.toUtf8());
        studio.open(file);
        const auto hasLayers = [&](int layers) {
            return eventually([&] { return studio.plan().model.layers == layers; });
        };
        for (const int layers : {6, 8}) {
            writeAtomically(file, withLayers(layers).toStdString());
            QVERIFY(hasLayers(layers));
        }
        studio.write("plan.json", "\xEF\xBB\xBF" + withLayers(10).replace("\n", "\r\n"));
        QVERIFY(hasLayers(10));
        QVERIFY(!studio.document().isModified());

        remove(file);
        QVERIFY(eventually([&] { return noticeOn(studio, "file").contains("cannot be read"); }));
        QVERIFY(studio.document().isModified());
        studio.write("plan.json", withLayers(12));
        QVERIFY(hasLayers(12));
        QCOMPARE(noticeOn(studio, "file"), "");
        studio.press(QKeySequence::Undo);
        QCOMPARE(studio.plan().model.layers, 10);
    }

    void anOutsideChangeAsksBeforeItReplacesEdits() {
        StudioDriver studio;
        const std::filesystem::path file = studio.write("plan.json", kHandWritten.toUtf8());
        studio.open(file);
        studio.type("mesh.dp", "2");
        for (const auto& [layers, answer] : {std::pair{6, "Keep mine"}, {8, "Reload"}}) {
            writeAtomically(file, withLayers(layers).toStdString());
            QVERIFY(eventually([&] { return noticeOn(studio, "file").contains("have edits"); }));
            QCOMPARE(studio.plan().model.layers, 4);
            studio.answering("Cancel", [&] { studio.press(QKeySequence::Save); });
            QCOMPARE(textOf(file), withLayers(layers));
            studio.click(answer);
        }
        QVERIFY(studio.document().draft() == loadDraft(file));
        studio.press(QKeySequence::Undo);
        QCOMPARE(studio.plan().mesh.dp, 2);
    }

    void editsSurviveACrashAndOnlyACrash() {
        const Home home;
        auto crashing = std::make_unique<StudioDriver>(home.files);
        crashing->open(home.plan);
        crashing->type("mesh.dp", "2");
        typeOver(showJson(*crashing), "gpt2\"", "half typed");
        const WrittenDraft edited{crashing->document().draft(), crashing->document().text()};
        QVERIFY(eventually([&] { return home.copies().contains("half typed"); }));
        {
            StudioDriver neighbour(home.files);
            QTest::qWait(100);
            QCOMPARE(noticeOn(neighbour, "recovery"), "");
        }
        crashing.reset();

        {
            StudioDriver studio(home.files);
            QVERIFY(eventually([&] { return noticeOn(studio, "recovery").contains("plan.json"); }));
            studio.click("Restore");
            QCOMPARE(studio.document().text(), edited.text);
            QVERIFY(studio.document().draft() == edited.draft);
            QCOMPARE(textOf(home.plan), kHandWritten);
            studio.answering("Discard", [&] { studio.window().close(); });
        }
        QVERIFY(eventually([&] { return QDir(pathText(home.files.recoveryFolder)).isEmpty(); }));
    }

    void restoredEditsDoNotSilentlyReplaceANewerFile() {
        const Home home;
        auto crashing = std::make_unique<StudioDriver>(home.files);
        crashing->open(home.plan);
        crashing->type("mesh.dp", "2");
        QVERIFY(eventually([&] { return home.copies().contains("dp"); }));
        crashing.reset();

        StudioDriver studio(home.files);
        QVERIFY(eventually([&] { return noticeOn(studio, "recovery").contains("plan.json"); }));
        writeAtomically(home.plan, withLayers(6).toStdString());
        studio.click("Restore");
        QVERIFY(studio.answering("Cancel", [&] { studio.press(QKeySequence::Save); })
                    .contains("has changed"));
        QCOMPARE(textOf(home.plan), withLayers(6));
        studio.press(QKeySequence::Undo);
        QCOMPARE(studio.plan().model.layers, 6);
    }

    void theThemeTheLayoutAndRecentFilesAreRemembered() {
        const Home home;
        const auto splitOf = [](StudioDriver& studio) {
            return static_cast<QSplitter*>(
                studio.visible<CodeView>()->parent()->parent()->parent());
        };
        QList<int> sizes;
        {
            StudioDriver studio(home.files);
            studio.open(home.plan);
            studio.trigger("Dark");
            QCOMPARE(theme().scheme, ColorScheme::Dark);
            studio.click("Training");
            showJson(studio);
            studio.awaitLoaded();
            StudioDriver::drag(splitOf(studio)->handle(1), {4, 50}, {60, 50});
            sizes = splitOf(studio)->sizes();
            studio.window().close();
        }
        QCOMPARE(Preferences(home.files.settings).scheme(), ColorScheme::Dark);
        StudioDriver studio(home.files);
        studio.click("plan.json");
        studio.awaitLoaded();
        QVERIFY(studio.find("training.steps")->isVisible());
        QCOMPARE_LE(std::abs(splitOf(studio)->sizes().front() - sizes.front()), 1);

        remove(home.plan);
        studio.click("Start");
        studio.answering("Close", [&] { studio.click("plan.json"); });
        QCOMPARE(Preferences(home.files.settings).recentPaths(), QStringList());
    }

    void aDroppedPlanOrRunOpensAndAnythingElseIsExplained() {
        StudioDriver studio;
        const std::filesystem::path plan = studio.write("plan.json", withLayers(6));
        studio.drop({plan});
        QVERIFY(studio.document().file() == plan);
        const auto refusalOf = [&](const std::vector<std::filesystem::path>& paths) {
            return studio.answering("Close", [&] { studio.drop(paths); });
        };
        QVERIFY(refusalOf({plan.parent_path()}).contains("holds no run"));
        QVERIFY(refusalOf({plan, plan}).contains("More than one"));
        QVERIFY(refusalOf({studio.write("slip.json", "{\"weft\": 1,\n}")}).contains("line 2"));
        QVERIFY(studio.document().file() == plan);

        studio.drop({WEFT_FIXTURES "/run-v1"});
        QCOMPARE(studio.window().page(), Page::Run);
    }

    void aLongTextIsReadOffTheUiThreadAndSavedAsTyped() {
        StudioDriver studio;
        const QString padded = kHandWritten + QString(20'000, '\n');
        studio.open(studio.write("plan.json", padded.toUtf8()));
        CodeView* code = showJson(studio);
        code->moveCursor(QTextCursor::Start);
        QVERIFY(code->find("\"pp\": 2"));
        code->insertPlainText("\"pp\": 4");
        QCOMPARE(studio.plan().mesh.pp, 2);
        QVERIFY(studio.document().isModified());

        studio.trigger("Save");
        QCOMPARE(studio.plan().mesh.pp, 4);
        QCOMPARE(textOf(studio.document().file()), code->code());
        studio.press(QKeySequence::Undo);
        QCOMPARE(code->code(), padded);
    }

    void aTextTooLongToLayOutIsNeitherPastedNorShown() {
        StudioDriver studio;
        studio.open(studio.write("plan.json", kHandWritten.toUtf8()));
        CodeView* code = showJson(studio);
        QApplication::clipboard()->setText(QString(2 << 20, 'x'));
        code->paste();
        QCOMPARE(code->code(), kHandWritten);
        QVERIFY(studio.find<QLabel>("source.hint")->text().contains("1,000,000 characters"));

        const QString wide = QString(60'000, ' ') + kHandWritten;
        studio.open(studio.write("wide.json", wide.toUtf8()));
        QVERIFY(code->isReadOnly() && code->placeholderText().contains("50,000 characters"));
        studio.type("mesh.pp", "4");
        QCOMPARE(studio.document().text(), QString(wide).replace("pp\": 2", "pp\": 4"));
    }

    void anEditDuringASaveIsKeptAndStaysUnsaved() {
        StudioDriver studio;
        studio.chooseExample("tiny-gpt");
        const std::filesystem::path file = studio.write("plan.json", {});
        studio.document().saveAs(file);
        studio.document().setField("mesh.dp", {std::int64_t{2}});
        studio.awaitLoaded();
        QCOMPARE(loadDraft(file).plan.mesh.dp, 1);
        QCOMPARE(studio.plan().mesh.dp, 2);
        QVERIFY(studio.document().isModified() && studio.document().file() == file);

        studio.answering("Save", [&] { studio.window().close(); });
        QVERIFY(!studio.window().isVisible());
        QCOMPARE(loadDraft(file).plan.mesh.dp, 2);
    }

    void aSaveThatFailsSaysSoAndLosesNothing() {
        StudioDriver studio;
        const std::filesystem::path file = studio.write("gone/plan.json", kHandWritten.toUtf8());
        studio.open(file);
        studio.type("mesh.dp", "2");
        remove_all(file.parent_path());
        QVERIFY(studio.answering("Close", [&] { studio.press(QKeySequence::Save); })
                    .contains("was not saved"));
        QVERIFY(studio.document().isModified());
        // Nor can its runs go beside it, as with a plan that is installed.
        QVERIFY(runsFolderOf(studio.document()) == runsFolderOf(PlanDocument()));
        create_directory(file.parent_path());
        QVERIFY(runsFolderOf(studio.document()) == file.parent_path() / "runs");
    }

    void copiesGoOnAfterOneHasFailed() {
        const Home home;
        writeAtomically(home.files.recoveryFolder, "in the folder's way");
        StudioDriver studio(home.files);
        studio.open(home.plan);
        studio.type("mesh.dp", "2");
        QVERIFY(eventually([&] { return noticeOn(studio, "recovery").contains("save often"); }));

        remove(home.files.recoveryFolder);
        QVERIFY(eventually([&] { return home.copies().contains("dp"); }));
        QVERIFY(eventually([&] { return noticeOn(studio, "recovery").isEmpty(); }));
    }

    void workThatIsStuckHoldsUpNeitherTheWindowNorTheLatestWork() {
        const auto gate = std::make_shared<QSemaphore>();
        const auto done = std::make_shared<std::vector<int>>();
        const auto hasEnded = std::make_shared<std::atomic<bool>>(false);
        bool isHeard = false;
        {
            BackgroundTask task(1);
            for (const int piece : {1, 2, 3}) {
                task.start(
                    [=](const BackgroundTask::Line&) {
                        gate->acquire();
                        done->push_back(piece);
                        *hasEnded = piece == 3;
                    },
                    [&isHeard](const QString&) { isHeard = true; });
            }
        }
        gate->release(3);
        QVERIFY(eventually([&] { return hasEnded->load(); }));
        QCOMPARE(*done, (std::vector{1, 3}));

        BackgroundTask task;
        QString failure;
        task.compute([]() -> int { throw InputError("no", "Say yes."); },
                     [&](int) { isHeard = true; },
                     [&](const QString& thrown) { failure = thrown; });
        QVERIFY(eventually([&] { return !task.isBusy(); }));
        QCOMPARE(failure, "No\nSay yes.");
        QVERIFY(!isHeard);
    }
};

QTEST_MAIN(StudioFilesTest)
#include "studio_files_test.moc"
