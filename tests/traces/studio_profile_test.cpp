#include "app/studio/timeline/timeline_view.h"
#include "app/studio/traces/name_table.h"
#include "app/studio/traces/profile_page.h"
#include "app/studio/traces/split_views.h"
#include "app/studio/widgets/controls.h"
#include "core/base/files.h"
#include "core/profile/profile_reader.h"
#include "tests/studio/studio_driver.h"
#include "tests/traces/sample_trace.h"

#include <QAbstractItemModelTester>
#include <QAction>
#include <QComboBox>
#include <QProgressDialog>
#include <QTest>

using namespace weft;
using namespace weft::studio;

namespace {

constexpr const char* kTwoStages =
    R"({"weft": 1, "name": "<b>two</b>", "mesh": {"pp": 2}, )"
    R"("model": {"family": "gpt2", "layers": 2, "hidden": 32, "heads": 2}})";

/// Two steps, in which a rank computes for 60 and 80 µs, and for 10 µs more for each rank before
/// it.
std::filesystem::path writeRank(StudioDriver& studio, int rank) {
    test::SampleTrace trace{rank, 2};
    for (const int step : {0, 1}) {
        const double start = 100.0 * step;
        const double computed = start + 60 + 20 * step + 10 * rank;
        trace.step(7 + step, start, start + 100);
        trace.kernel("<i>gemm</i>", 7, start, computed);
        trace.allReduce("DATA", computed - 5, start + 95);
    }
    return studio.write(QString("rank%1.json").arg(rank), QByteArray::fromStdString(trace.text()));
}

ProfilePage* openTraces(StudioDriver& studio, const std::vector<std::filesystem::path>& files) {
    auto* page = studio.window().findChild<ProfilePage*>();
    page->open(files);
    WEFT_CHECK(QTest::qWaitFor([page] { return !page->isLoading(); }, kPatienceMilliseconds));
    return page;
}

QStringList columnOf(const QAbstractItemView* table, int column) {
    QStringList texts;
    for (int row = 0; row < table->model()->rowCount(); ++row) {
        texts << table->model()->index(row, column).data().toString();
    }
    return texts;
}

QAction* actionNamed(StudioDriver& studio, const QString& text) {
    for (QAction* action : studio.window().findChildren<QAction*>()) {
        if (action->text().remove('&') == text) {
            return action;
        }
    }
    brokenInvariant("the window has no such action");
}

void exportTo(StudioDriver& studio, const QString& action, const std::filesystem::path& path) {
    studio.choosing(path, [&] { actionNamed(studio, action)->trigger(); });
    WEFT_CHECK(QTest::qWaitFor([&] { return !studio.window().findChild<QProgressDialog*>(); },
                               kPatienceMilliseconds));
}

} // namespace

class StudioProfileTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void initTestCase() { prepareStudioTests(); }

    void breaksTracesDownWithoutAPlan() {
        StudioDriver studio;
        auto* ranks = studio.find<SplitTable>("profile.ranks");
        auto* names = studio.find<NameTable>("profile.names");
        const QAbstractItemModelTester ranksTester(ranks->model());
        const QAbstractItemModelTester namesTester(names->model());
        const ProfilePage* page = openTraces(studio, {writeRank(studio, 1), writeRank(studio, 0)});
        QVERIFY(page->isVisible());
        QCOMPARE(page->findChild<QLabel*>("source")->text(), "MEASURED ON GPU");
        QCOMPARE(page->findChild<QLabel*>("Compute")->text(), "75.0 µs");
        QCOMPARE(columnOf(ranks, 0), (QStringList{"rank 0", "rank 1"}));
        QCOMPARE(columnOf(ranks, 4), (QStringList{"25.0 µs", "15.0 µs"}));
        QCOMPARE(columnOf(names, 0), QStringList{"<i>gemm</i>"});

        names->selectGivenRow(0, false);
        const SpanFinder& finder = studio.find<TimelineView>("profile.timeline")->finder();
        QTRY_COMPARE_WITH_TIMEOUT(finder.matches().count, 4, kPatienceMilliseconds);

        QTest::keyClick(studio.find<QComboBox>("profile.step"), Qt::Key_End);
        QTRY_VERIFY_WITH_TIMEOUT(!page->isLoading(), kPatienceMilliseconds);
        QCOMPARE(columnOf(ranks, 3), (QStringList{"80.0 µs", "90.0 µs"}));
        studio.click("Collectives");
        QCOMPARE(columnOf(names, 3), QStringList{"10.0 µs"});
    }

    void followsTheOpenPlan() {
        StudioDriver studio;
        studio.open(studio.write("plan.json", kTwoStages));
        const ProfilePage* page = openTraces(studio, {writeRank(studio, 0), writeRank(studio, 1)});
        const auto* ranks = studio.find<SplitTable>("profile.ranks");
        QCOMPARE(columnOf(ranks, 0),
                 (QStringList{"stage 0, simulated", "rank 0", "stage 1, simulated", "rank 1"}));

        Plan larger = studio.plan();
        larger.mesh.dp = 2;
        studio.document().setPlan(larger, "dp");
        QTRY_COMPARE_WITH_TIMEOUT(columnOf(ranks, 0),
                                  (QStringList{"mean, simulated", "rank 0", "rank 1"}),
                                  kPatienceMilliseconds);
        QVERIFY(studio.visible<Banner>()->message().contains("4 ranks and the profiled job 2"));

        studio.click("Beside the open plan");
        QTRY_VERIFY_WITH_TIMEOUT(!page->isLoading(), kPatienceMilliseconds);
        QCOMPARE(columnOf(ranks, 0), (QStringList{"rank 0", "rank 1"}));
    }

    void keepsItsTracesWhenOthersFailOrAreCancelled() {
        StudioDriver studio;
        ProfilePage* page = openTraces(studio, {writeRank(studio, 0)});
        const Profile* first = page->profile();
        openTraces(studio, {studio.write("cut.json", R"({"traceEvents": [{"ph": "X", )")});
        QVERIFY(studio.visible<Banner>()->message().contains("cut.json is cut off"));
        QCOMPARE(page->profile(), first);

        page->open({writeRank(studio, 1)});
        studio.click("Cancel");
        QVERIFY(!page->isLoading());
        // Long enough for the cancelled reading to have ended, and to be dropped.
        QTest::qWait(200);
        QCOMPARE(page->profile(), first);
    }

    void exportsThePlanAndTheRun() {
        StudioDriver studio;
        QVERIFY(!actionNamed(studio, "Of the plan…")->isEnabled());
        const std::filesystem::path plan = studio.write("plan.json", kTwoStages);
        const std::filesystem::path folder = plan.parent_path();
        studio.open(plan);
        QVERIFY(!actionNamed(studio, "Of the run…")->isEnabled());
        exportTo(studio, "Of the plan…", folder / "plan.html");
        QVERIFY(readText(folder / "plan.html", 1 << 20).find("<h1>&#60;b&#62;two") !=
                std::string::npos);
        exportTo(studio, "Plan, for Perfetto…", folder / "simulated.json");
        const ProfilePage* page = openTraces(studio, {folder / "simulated.json"});
        QCOMPARE(page->findChild<QLabel*>("source")->text(), "SIMULATED");

        std::filesystem::copy(WEFT_FIXTURES "/run-v1", folder / "run");
        studio.open(folder / "run");
        exportTo(studio, "Of the run…", folder / "run.html");
        QVERIFY(readText(folder / "run.html", 1 << 20).find("Plan against run") !=
                std::string::npos);
        create_directory(folder / "ranks");
        exportTo(studio, "Run, for HolisticTraceAnalysis…", folder / "ranks");
        QCOMPARE(nameOf(readProfile({folder / "ranks"}).origin), "measured on CPU");
    }
};

QTEST_MAIN(StudioProfileTest)
#include "studio_profile_test.moc"
