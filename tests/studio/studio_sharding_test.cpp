#include "app/studio/document/analysis.h"
#include "app/studio/mesh/placed_mesh.h"
#include "app/studio/sharding/flow_diagram.h"
#include "app/studio/sharding/policy_table.h"
#include "app/studio/timeline/indexed_timeline.h"
#include "core/plan/plan_file.h"
#include "tests/studio/studio_driver.h"
#include "tests/support/plans.h"

#include <QApplication>
#include <QLabel>
#include <QMenu>
#include <QTest>

using namespace weft;
using namespace weft::studio;

namespace {

const char* const kSmallLlama =
    "{\"weft\": 1, \"model\": {\"family\": \"llama\", \"layers\": 2, \"hidden\": 32, \"heads\": 4},"
    "\"mesh\": {\"tp\": 2}, \"training\": {\"seq_len\": 16, \"global_batch\": 4, \"steps\": 12}}";

const char* const kSmallMixtral =
    "{\"weft\": 1, \"model\": {\"family\": \"mixtral\", \"layers\": 2, \"hidden\": 32, \"heads\": "
    "4},"
    "\"mesh\": {\"dp\": 2, \"ep\": 2},"
    "\"training\": {\"seq_len\": 16, \"global_batch\": 4, \"steps\": 3, \"capacity_factor\": 0.5}}";

void clickAt(QWidget* widget, const QPointF& position) {
    QTest::mouseClick(widget, Qt::LeftButton, {}, position.toPoint());
}

void pickSplit(StudioDriver& studio, MatmulSite site, MatmulSplit split) {
    auto* diagram = studio.visible<FlowDiagram>();
    diagram->repaint();
    clickAt(diagram, diagram->pickerOf(site));
    auto* menu = qobject_cast<QMenu*>(QApplication::activePopupWidget());
    clickAt(menu, menu->actionGeometry(menu->actions().at(static_cast<int>(split))).center());
    studio.window().activateWindow();
    studio.awaitLoaded();
}

/// Each collective of a part, as "forward/backward".
QStringList trafficOf(const Analysis& analysis, BlockPart part) {
    QStringList names;
    for (const FlowStep& step : flowOf(analysis.job(), analysis.program().model, part)) {
        if (const auto* traffic = std::get_if<FlowTraffic>(&step)) {
            names << QString::fromStdString(std::string(nameOf(traffic->forward)) + "/" +
                                            std::string(nameOf(traffic->backward)));
        }
    }
    return names;
}

} // namespace

class StudioShardingTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void initTestCase() { prepareStudioTests(); }

    void aPickedSplitIsSavedUndoneAndTrained() {
        StudioDriver studio;
        const std::filesystem::path file = studio.write("plan.json", kSmallLlama);
        studio.open(file);
        studio.write("text.txt", QByteArray::fromStdString(test::seededSentences()));
        studio.document().setField("data.path", {std::string("text.txt")});
        studio.awaitLoaded();
        studio.click("Sharding");
        studio.click("Feed-forward");
        QCOMPARE(trafficOf(studio.analysis(), BlockPart::FeedForward),
                 QStringList({"nothing/all_reduce", "all_reduce/nothing"}));

        pickSplit(studio, MatmulSite::FeedForwardIn, MatmulSplit::Tokens);
        QCOMPARE(trafficOf(studio.analysis(), BlockPart::FeedForward),
                 QStringList({"slice/all_gather", "all_to_all/all_to_all", "all_reduce/nothing"}));
        studio.press(QKeySequence::Undo);
        QCOMPARE(studio.plan().sharding, ShardingPlan());
        studio.press(QKeySequence("Ctrl+Y"));
        studio.press(QKeySequence::Save);
        Diagnostics diagnostics;
        QCOMPARE(loadPlan(file, diagnostics)->sharding,
                 (ShardingPlan{.feedForwardIn = MatmulSplit::Tokens}));

        studio.click("Run");
        QTRY_COMPARE_WITH_TIMEOUT(studio.find<QLabel>("status")->text(), "Finished",
                                  kPatienceMilliseconds);
        const RunSnapshot& run = studio.window().run().snapshot();
        QVERIFY(run.lastStep->loss < run.firstStep->loss - 0.2);
        const std::vector<std::string>& ran = run.timeline.rows.front()->script().names;
        QVERIFY(std::ranges::count(ran, "all_to_all over tp: feed_forward.down.input") == 1);
    }

    void theAutomaticResultIsOneUndoStep() {
        StudioDriver studio;
        studio.chooseExample("llama3-70b-h100");
        studio.click("Sharding");
        studio.document().setField("sharding.layouts.attention", {std::string("replicated")});
        studio.awaitLoaded();
        const Plan before = studio.plan();
        const double slowSeconds = studio.analysis().prediction().stepSeconds;

        studio.click("Automatic");
        QTRY_VERIFY_WITH_TIMEOUT(studio.plan() != before, kPatienceMilliseconds);
        studio.awaitLoaded();
        QCOMPARE(studio.plan().sharding.attention, ShardingPolicy::Megatron);
        QVERIFY(studio.analysis().prediction().stepSeconds < slowSeconds / 2);
        studio.press(QKeySequence::Undo);
        QCOMPARE(studio.plan(), before);
    }

    void aPolicyOfTheTableIsApplied() {
        StudioDriver studio;
        studio.chooseExample("tiny-llama");
        const std::int64_t before = studio.analysis().prediction().peakBytes;
        studio.click("Sharding");
        studio.click("Policies");
        auto* table = studio.visible<PolicyTable>();
        QTRY_VERIFY_WITH_TIMEOUT(table->isDone(), kPatienceMilliseconds);
        table->repaint();
        clickAt(table, table->rowOf("ZeRO-1: optimiser"));
        studio.awaitLoaded();
        QCOMPARE(studio.plan().sharding.zero, 1);
        QVERIFY(studio.analysis().prediction().peakBytes < before);
    }

    void aRunShowsItsExpertsLoad() {
        StudioDriver studio;
        studio.open(studio.write("plan.json", kSmallMixtral));
        studio.click("Run");
        QTRY_COMPARE_WITH_TIMEOUT(studio.find<QLabel>("status")->text(), "Finished",
                                  kPatienceMilliseconds);
        const QLabel* summary = studio.find<QLabel>("expertSummary");
        QVERIFY(summary->isVisible());
        QVERIFY2(summary->text().startsWith("step 3") && summary->text().endsWith("dropped"),
                 qPrintable(summary->text()));
    }

    void anUnevenMeshShowsStagesAndTheirReplicas() {
        auto sizes = PerAxis::filledWith(1);
        sizes[Axis::Pipeline] = 7;
        const PlacedMesh placed{Mesh(sizes, {}, {1, 3, 3}), {}};
        QCOMPARE(placed.groupAlong(2, Axis::Pipeline), (std::vector{0, 2, 5}));
        QCOMPARE(placed.groupAlong(2, Axis::Data), (std::vector{1, 2, 3}));
        QCOMPARE(placed.groupAlong(0, Axis::Pipeline).size(), 7);
    }
};

QTEST_MAIN(StudioShardingTest)
#include "studio_sharding_test.moc"
