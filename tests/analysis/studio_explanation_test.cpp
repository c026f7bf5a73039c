#include "app/studio/document/workspace.h"
#include "app/studio/explanation/explanation_page.h"
#include "app/studio/look/text.h"
#include "app/studio/run/run_controller.h"
#include "app/studio/timeline/timeline_view.h"
#include "app/studio/widgets/cell_table.h"
#include "core/base/units.h"
#include "tests/analysis/staged_run.h"
#include "tests/studio/studio_driver.h"

#include <QAbstractItemModelTester>
#include <QComboBox>
#include <QLabel>

using namespace weft;
using namespace weft::studio;
using namespace weft::test;

#define AWAIT_TEXT(label, part)                                                                    \
    QTRY_VERIFY2_WITH_TIMEOUT(page.text(label).contains(part), qPrintable(page.text(label)),       \
                              kPatienceMilliseconds)

namespace {

constexpr int kMeasuredSection = 1;

/// The page by itself, on a staged run.
struct OpenPage {
    Workspace workspace;
    RunController run{kHost};
    std::unique_ptr<QWidget> widget{makeExplanationPage(run, workspace)};

    explicit OpenPage(const StagedRun& staged) {
        for (const CellTable* table :
             {tableNamed("explanation.offenders"), tableNamed("explanation.path"),
              tableNamed("inspector.table")}) {
            new QAbstractItemModelTester(table->model(), widget.get());
        }
        widget->resize(1366, 724);
        widget->show();
        open(staged);
    }

    void open(const StagedRun& staged) {
        const RunFolder folder = staged.folder();
        workspace.document.reset(loadDraft(folder.plan()));
        run.open(workspace.document.draft(), folder);
    }

    QString text(const char* label) const { return widget->findChild<QLabel*>(label)->text(); }
    TimelineView& timeline() const { return *widget->findChild<TimelineView*>(); }
    CellTable* tableNamed(const char* name) const {
        return static_cast<CellTable*>(widget->findChild<QTableView*>(name));
    }

    /// The cells of a row, with bars between them.
    QString row(const char* table, int index) const {
        const QAbstractItemModel& model = *tableNamed(table)->model();
        QStringList cells;
        for (int column = 0; column < model.columnCount(); ++column) {
            cells << model.index(index, column).data().toString();
        }
        return cells.join('|');
    }

    void clickRow(const char* name, int index) const {
        const CellTable* table = tableNamed(name);
        QTest::mouseClick(table->viewport(), Qt::LeftButton, {},
                          table->visualRect(table->model()->index(index, 0)).center());
    }

    void choose(const QString& box, const QString& item) const {
        auto* menu = widget->findChild<QComboBox*>(box);
        menu->setCurrentText(item);
        Q_EMIT menu->activated(menu->currentIndex());
    }

    void clickCompute(RowId row, double seconds) const {
        const TimelineScene& scene = timeline().scene();
        const QRectF band = scene.bandsOf(scene.placed(*scene.layout().find(row))).front().box;
        clickAt(seconds, band.center().y());
    }

    void clickAt(double seconds, double y) const {
        QTest::mouseClick(&timeline(), Qt::LeftButton, {},
                          QPointF(timeline().scene().scale().xOf(seconds), y).toPoint());
    }
};

/// Simulated, it takes about as long as the textbook's costs make it.
Plan fourStages(ScheduleKind schedule) {
    Plan plan = stagedPlan(4, 1, schedule);
    plan.model.hidden = 160;
    return plan;
}

/// Under GPipe on four stages, this makes a step of 57 ms out of one of 33.
double slowSecondStage(int rank, const Instruction& instruction, double seconds) {
    return textbookCost(rank, instruction, seconds) * (rank == 1 ? 2 : 1);
}

} // namespace

class StudioExplanationTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void initTestCase() { prepareStudioTests(); }

    void aSlowRankIsOneClickAway() {
        StagedRun staged(fourStages(ScheduleKind::GPipe));
        staged.addSteps(slowSecondStage);
        const OpenPage page(staged);
        AWAIT_TEXT("explanation.verdict", "+24.0 ms, is stragglers: on rank 1");
        QCOMPARE(page.row("explanation.offenders", 0), "rank 1|2.0x other ranks|+24.0 ms");
        page.clickRow("explanation.offenders", 0);
        const RowId outlined = page.timeline().marks().pick.value().row;
        QCOMPARE(outlined, (RowId{kMeasuredSection, 1}));

        clickButton(page.widget.get(), "Critical path");
        QCOMPARE(page.row("explanation.path", 1), "forward of microbatch 0|1|1.00 ms|2.00 ms");
        page.clickRow("explanation.path", 0);
        QCOMPARE(page.timeline().marks().pick.value().row, (RowId{kMeasuredSection, 0}));
    }

    void aWhatIfFollowsItsControlsAndTheOpenPlan() {
        StagedRun staged(fourStages(ScheduleKind::GPipe));
        staged.addSteps(slowSecondStage);
        OpenPage page(staged);
        AWAIT_TEXT("explanation.whatIf", "57.0 ms");
        clickButton(page.widget.get(), "No stragglers");
        AWAIT_TEXT("explanation.whatIf", "33.0 ms (-24.0 ms)");
        page.choose("Op", "linear_input_gradient");
        page.choose("Speed of the op", "free");
        AWAIT_TEXT("explanation.whatIf", "11.0 ms");

        AWAIT_TEXT("explanation.openPlan", "ms (from ");
        const auto* answer = page.widget->findChild<QLabel*>("explanation.openPlan");
        const auto numberAt = [answer](int word) {
            return answer->text().section(' ', word, word).toDouble();
        };
        const double unedited = numberAt(0);
        QCOMPARE(numberAt(3), unedited);
        page.workspace.document.setField("training.global_batch", {std::int64_t{16}});
        AWAIT_TEXT("explanation.openPlan", "ms (from ");
        QVERIFY(numberAt(0) > unedited);
        QCOMPARE(numberAt(3), unedited);
        page.workspace.document.setField("cluster.threads_per_rank", {std::int64_t{2}});
        AWAIT_TEXT("explanation.openPlan", "not known");
        QVERIFY(page.widget->findChild<QLabel*>("explanation.openPlan")
                    ->toolTip()
                    .contains("Set cluster.threads_per_rank to 1"));
    }

    void oneStepCanBeExplainedByItself() {
        StagedRun staged(fourStages(ScheduleKind::GPipe));
        staged.addSteps(textbookCost);
        staged.addStep(staged.play(slowSecondStage));
        OpenPage page(staged);
        AWAIT_TEXT("explanation.whatIf", "33.0 ms");
        QVERIFY(!page.text("explanation.verdict").contains("rank 1"));
        page.choose("explanation.step", "Step 5");
        AWAIT_TEXT("explanation.verdict", "on rank 1");

        // Another run replaces all of it, the choice of a step included.
        StagedRun untimed(stagedPlan(1, 1));
        untimed.addStep(7, {});
        page.open(untimed);
        AWAIT_TEXT("explanation.verdict", " s longer");
        QCOMPARE(page.tableNamed("explanation.offenders")->model()->rowCount(), 0);
        QCOMPARE(page.text("explanation.whatIf"), "–");
    }

    void theInspectorExplainsWhatIsClicked() {
        StagedRun staged(fourStages(ScheduleKind::OneForwardOneBackward));
        staged.addSteps(textbookCost);
        const OpenPage page(staged);
        AWAIT_TEXT("explanation.whatIf", "33.0 ms");
        const QWidget* inspector = page.widget->findChild<QWidget*>("inspector");
        QVERIFY(!inspector->isVisible());

        page.clickCompute({kMeasuredSection, 0}, 6e-3);
        AWAIT_TEXT("inspector.summary", "Rank 0 runs no kernel for 6.00 ms");
        AWAIT_TEXT("inspector.summary", "back to the backward of microbatch 0 on rank 3");
        QCOMPARE(page.row("inspector.table", 0), "backward of microbatch 0|rank 1|2.00 ms");
        page.clickRow("inspector.table", 2);
        QCOMPARE(page.timeline().marks().pick.value().row, (RowId{kMeasuredSection, 3}));

        page.clickCompute({kMeasuredSection, 0}, 0.5e-3);
        AWAIT_TEXT("inspector.summary", "is on the critical path");
        page.clickCompute({kMeasuredSection, 1}, 9e-3);
        AWAIT_TEXT("inspector.summary", "Backward of microbatch 0 on rank 1 (layer 1)");
        const RankTimeline& simulated = staged.study()->prediction->ranks[1].timeline;
        const Span& span = *std::ranges::find(simulated.spans, Purpose{Activity::Backward, 1, 0, 1},
                                              &Span::purpose);
        QCOMPARE(page.row("inspector.table", 0),
                 "From start to end|" + toQt(formatSeconds(span.endSeconds - span.startSeconds)) +
                     "|2.00 ms");
        QVERIFY(page.row("inspector.table", 1).startsWith("linear_input_gradient attention.heads"));

        page.clickAt(9.5e-3, page.timeline().scene().memoryLanes().back().box.center().y());
        AWAIT_TEXT("inspector.summary", "3 microbatches in flight");
        clickButton(inspector, "Microbatches");
        QVERIFY(page.row("inspector.table", 0).startsWith("0, in stage 1|10.0 ms|"));

        clickButton(inspector, "Close the inspector");
        QVERIFY(!inspector->isVisible());
    }
};

QTEST_MAIN(StudioExplanationTest)
#include "studio_explanation_test.moc"
