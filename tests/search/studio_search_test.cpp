#include "app/studio/document/analysis.h"
#include "app/studio/search/search_session.h"
#include "app/studio/search/trade_off_plot.h"
#include "app/studio/widgets/cell_table.h"
#include "app/studio/widgets/controls.h"
#include "tests/studio/studio_driver.h"

#include <QAbstractItemModelTester>
#include <QHeaderView>
#include <QLineEdit>
#include <QTest>
#include <QUndoStack>

using namespace weft;
using namespace weft::studio;

namespace {

/// A window on the Search page, with Qt's tester on each of its models.
class SearchDriver : public StudioDriver {
public:
    explicit SearchDriver(const QString& example) {
        chooseExample(example);
        click("Search");
        for (const char* name : {"plans", "meshes", "comparison"}) {
            new QAbstractItemModelTester(table(name).model(), &table(name));
        }
    }

    SearchSession& session() { return *window().findChild<SearchSession*>(); }
    CellTable& table(const QString& name) { return *find<CellTable>("search." + name); }
    const std::vector<search::Finding>& plans() { return session().result()->plans; }
    QString text(const QString& name) { return find<QLabel>("search." + name)->text(); }
    QString problem() { return find<Banner>("search.problem")->message(); }

    void pin(const QString& key, const QString& value) {
        QTest::keyClicks(find<QLineEdit>("pin." + key), value);
    }

    void awaitIdle() {
        WEFT_CHECK(QTest::qWaitFor([this] { return !session().isBusy(); }, kPatienceMilliseconds));
    }

    void awaitCurrent() {
        WEFT_CHECK(QTest::qWaitFor([this] { return session().current() != nullptr; },
                                   kPatienceMilliseconds));
    }

    void findPlans() {
        click("Find plans");
        awaitIdle();
    }

    void clickPoint(int place, Qt::KeyboardModifiers modifiers = {}) {
        auto* plot = find<TradeOffPlot>("search.plot");
        plot->repaint();
        QTest::mouseClick(plot, Qt::LeftButton, modifiers, plot->placeOf(plans()[place]).toPoint());
    }
};

} // namespace

class StudioSearchTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void initTestCase() { prepareStudioTests(); }

    void aPlanIsFoundComparedAndApplied() {
        SearchDriver studio("gpt2-124m-a100");
        const Plan before = studio.plan();
        studio.pin("tp", "2, 4");
        studio.pin("pp", "1");
        studio.findPlans();
        studio.awaitCurrent();
        CellTable& table = studio.table("plans");
        QCOMPARE(table.model()->rowCount(), static_cast<int>(studio.plans().size()));
        QVERIFY(studio.table("meshes").model()->rowCount() > 2);
        QVERIFY(studio.text("verdict").contains("slower"));

        // The plot and the table share a selection, whatever the table is sorted by.
        constexpr int kMemoryColumn = 3;
        table.sortByColumn(kMemoryColumn, Qt::DescendingOrder);
        const auto largest = std::ranges::max(studio.plans(), {}, &search::Finding::peakBytes);
        QCOMPARE(table.model()->index(0, kMemoryColumn).data(CellModel::kSortRole).toLongLong(),
                 largest.peakBytes);
        studio.clickPoint(2);
        QCOMPARE(table.selectedRows(), std::vector{2});
        studio.clickPoint(0, Qt::ControlModifier);
        QVERIFY2(studio.text("verdict").startsWith("Plan 3 is"),
                 qPrintable(studio.text("verdict")));

        studio.clickPoint(2);
        studio.click("Apply");
        studio.awaitCurrent();
        QVERIFY(studio.plan() == studio.plans()[2].plan);
        QVERIFY(studio.analysis().prediction().stepSeconds == studio.plans()[2].stepSeconds);
        QCOMPARE(table.selectedRows(), std::vector{2});
        QCOMPARE(studio.document().history()->count(), 1);
        studio.document().history()->undo();
        QVERIFY(studio.plan() == before);
    }

    void resultsLastUntilWhatIsKeptChanges() {
        SearchDriver studio("tiny-gpt");
        studio.pin("pp", "1");
        studio.findPlans();
        studio.document().setField("optimizer.lr", {0.5});
        studio.click("Apply");
        QCOMPARE(studio.plan().optimizer.learningRate, 0.5);
        QVERIFY(studio.session().result() != nullptr);

        studio.document().setField("training.global_batch", {std::int64_t{48}});
        QCOMPARE(studio.table("plans").model()->rowCount(), 0);
        studio.click("Find plans");
        studio.document().setField("model.layers", {std::int64_t{6}});
        QVERIFY(!studio.session().isBusy());
        studio.findPlans();
        QCOMPARE(studio.plans().front().plan.model.layers, 6);
    }

    void cancelKeepsWhatWasFound() {
        SearchDriver studio("llama3-70b-h100");
        studio.click("Find plans");
        studio.click("Cancel");
        studio.awaitIdle();
        QVERIFY(studio.text("status").contains("The search was stopped."));
        QCOMPARE(studio.table("plans").model()->rowCount(), 1);
    }

    void aBadPinIsExplained() {
        SearchDriver studio("tiny-gpt");
        studio.pin("tp", "<b>");
        studio.findPlans();
        QVERIFY(studio.problem().contains("cannot be \"<b>\""));
        studio.click("Clear");
        studio.findPlans();
        QCOMPARE(studio.problem(), QString());
    }

    void whenNothingFitsItOffersMoreNodes() {
        SearchDriver studio("llama3-70b-h100");
        studio.document().setField("cluster.nodes", {std::int64_t{1}});
        studio.document().setField("training.global_batch", {std::int64_t{8}});
        studio.pin("cp", "1");
        studio.findPlans();
        QVERIFY(studio.problem().startsWith("No plan fits. The leanest needs"));
        const Plan larger = studio.session().result()->shortfall->onMoreNodes.value().plan;
        studio.click(QString("Use %1 nodes").arg(larger.cluster.nodes));
        studio.awaitCurrent();
        QVERIFY(studio.analysis().prediction().fits);
    }

    void trialsAddAMeasuredColumn() {
        SearchDriver studio("mlp-pipeline");
        studio.document().setField("mesh.pp", {std::int64_t{1}});
        studio.findPlans();
        studio.click("Run trials");
        studio.awaitIdle();
        const QAbstractItemModel& model = *studio.table("plans").model();
        QCOMPARE(model.headerData(2, Qt::Horizontal).toString(), "On CPU");
        for (int row = 0; row < SearchSession::kFinalists; ++row) {
            QVERIFY2(model.index(row, 2).data().toString().endsWith("s"),
                     qPrintable(studio.problem()));
        }
    }
};

QTEST_MAIN(StudioSearchTest)
#include "studio_search_test.moc"
