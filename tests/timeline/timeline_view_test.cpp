#include "app/studio/charts/picture_export.h"
#include "app/studio/timeline/profile_section.h"
#include "app/studio/timeline/transfer_arrows.h"
#include "core/base/files.h"
#include "core/profile/profile.h"
#include "tests/studio/inspection.h"
#include "tests/timeline/timeline_rig.h"

#include <QAbstractItemModelTester>
#include <QLabel>
#include <QLineEdit>
#include <QTemporaryDir>
#include <QTreeView>

#include <random>

using namespace weft;
using namespace weft::studio;

namespace {

constexpr int kPatience = 120'000;
constexpr RowId kSimulatedFirst{0, 0};
constexpr RowId kMeasuredFirst{1, 0};
constexpr RowId kMeasuredSecond{1, 1};

QStringList totalsLine(const TimelineRig& rig, const QString& name) {
    const QAbstractItemModel* model = rig.card->findChild<QTreeView*>()->model();
    QStringList cells;
    for (const QModelIndex& line :
         model->match(model->index(0, 0), Qt::DisplayRole, name, -1, Qt::MatchRecursive)) {
        for (int column = 1; column < model->columnCount(); ++column) {
            cells << line.siblingAtColumn(column).data().toString();
        }
    }
    return cells;
}

std::vector<int> ranksShown(const TimelineRig& rig) {
    std::vector<int> ranks;
    for (const LaidRow& row : rig.scene().layout().rows()) {
        if (row.id.section == 1) {
            ranks.push_back(rig.scene().content().timelineOf(row.id).rank());
        }
    }
    return ranks;
}

} // namespace

class TimelineViewTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void initTestCase() { applyTheme(ColorScheme::Light); }

    void partlyOverlappingSpansAreBothDrawnAndCountedOnce_data() {
        QTest::addColumn<bool>("isProfile");
        QTest::newRow("a step") << false;
        QTest::newRow("a profile") << true;
    }

    // https://github.com/google/perfetto/issues/4280
    void partlyOverlappingSpansAreBothDrawnAndCountedOnce() {
        QFETCH(bool, isProfile);
        const RankTimeline step{.names = {"first", "second"},
                                .spans = {{0, 10, {Activity::Forward}},
                                          {5, 15, {Activity::Backward}, Stream::Compute, 1}}};
        const ProfileTrack track{
            "stream 7",
            true,
            2,
            {{0, 10, 0, 0, WorkKind::Compute}, {5, 15, 1, 1, WorkKind::Communication}}};
        const Profile profile{.endSeconds = 15,
                              .ranks = {{.names = step.names, .tracks = {track}}}};
        TimelineRig rig;
        rig.view->setSections({isProfile
                                   ? sectionOfProfile(profile)
                                   : TimelineSection{Provenance::Measured,
                                                     {std::make_shared<IndexedTimeline>(step)}}});
        const QColor second =
            colorOf(isProfile ? toneOf(WorkKind::Communication) : toneOf(Activity::Backward));
        for (int openOrClosed = 0; openOrClosed < 2; ++openOrClosed) {
            const QImage image = rig.view->grab().toImage();
            const auto isAt = [&](const QColor& color, double seconds) {
                bool isFound = false;
                for (auto y = static_cast<int>(rig.scene().rowArea().top()); y < image.height();
                     ++y) {
                    isFound = isFound || image.pixelColor(qRound(rig.scene().scale().xOf(seconds)),
                                                          y) == color;
                }
                return isFound;
            };
            const QColor first = colorOf(Activity::Forward);
            QVERIFY(isAt(first, 1) && isAt(first, 7) && !isAt(first, 14));
            QVERIFY(!isAt(second, 1) && isAt(second, 7) && isAt(second, 14));
            rig.press(Qt::Key_Return);
        }
        rig.press(Qt::Key_M);
        QTRY_COMPARE_WITH_TIMEOUT(totalsLine(rig, "Busy on any stream"), QStringList("15.0 s"),
                                  kPatience);
        QCOMPARE(totalsLine(rig, "second"), QStringList("10.0 s"));
    }

    void theWheelGoesFromAWholeRunToOneKernel() {
        TimelineRig rig;
        rig.runTo(5000);
        rig.press(Qt::Key_Home);
        QCOMPARE(rig.scene().visibleRange(), TimeRange(0, 50'000));
        // Within the second kernel of step 2,000.
        const double seconds = 19'990.6;
        const QPointF cursor(rig.scene().scale().xOf(seconds), rig.pointAt(kMeasuredFirst, 0).y());
        for (int notch = 0; notch < 25; ++notch) {
            rig.turnWheel(cursor, 1);
            rig.view->repaint();
        }
        QVERIFY(std::abs(rig.scene().scale().xOf(seconds) - cursor.x()) < 0.01);
        const QString tip = rig.scene().toolTipAt(cursor);
        QVERIFY2(tip.startsWith("matmul\n") && tip.endsWith("rank 0 · step 2000"), qPrintable(tip));
        // The prediction has come along.
        QCOMPARE(rig.scene().content().recordingInView(0)->startSeconds, 19'990);

        rig.view->showRange(19'900, 20'100);
        const QPointF bar(rig.scene().scale().xOf(20'015), rig.scene().stepArea().center().y());
        QCOMPARE(rig.scene().toolTipAt(bar).section('\n', 0, 0), "step 2,002");
        QVERIFY(rig.scene().toolTipAt(bar).endsWith("No timeline was kept of it."));
    }

    void followingYieldsAndIsTakenUpAgain() {
        TimelineRig rig;
        rig.runTo(10);
        QCOMPARE(rig.scene().visibleRange(), TimeRange(90, 100));
        rig.runTo(25);
        QCOMPARE(rig.scene().visibleRange(), TimeRange(190, 200));

        QAbstractButton* follow = rig.button("Follow");
        QVERIFY(follow->isVisible() && follow->isChecked());
        rig.drag({600, 200}, {700, 200});
        const TimeRange chosen = rig.scene().visibleRange();
        QVERIFY(chosen.startSeconds < 190 && !follow->isChecked());
        rig.runTo(40);
        QCOMPARE(rig.scene().visibleRange(), chosen);

        follow->click();
        rig.runTo(50);
        QCOMPARE(rig.scene().visibleRange(), TimeRange(490, 500));
    }

    void theMinimapAndPageKeysGoToOtherSteps() {
        TimelineRig rig;
        rig.runTo(300);
        rig.click(
            {rig.scene().minimapScale().xOf(1000) + 2, rig.scene().minimapArea().center().y()});
        QCOMPARE(rig.scene().visibleRange(), TimeRange(990, 1000));
        rig.press(Qt::Key_PageDown);
        QCOMPARE(rig.scene().visibleRange(), TimeRange(1090, 1100));
    }

    void clicksPickSpansBubblesAndMemory() {
        TimelineRig rig;
        rig.runTo(10);
        rig.click(rig.pointAt(kMeasuredSecond, 94));
        rig.click(rig.pointAt(kMeasuredSecond, 95));
        rig.click(rig.pointAt(kSimulatedFirst, 92.5));
        const QRectF memory = rig.scene().memoryLanes().back().box;
        rig.click({rig.scene().scale().xOf(95), memory.center().y()});
        const std::vector<TimelinePick> expected{
            {PickKind::Span, {Provenance::Measured, 10, 1, 3}, 1, 3.5, 4.5},
            {PickKind::Idle, {Provenance::Measured, 10, 1, 5}, 1, 4.5, 5.5},
            {PickKind::Span, {Provenance::Simulated, 0, 0, 2}, 0, 2, 3},
            {PickKind::Memory, {Provenance::Measured, 10, 0, -1}, 0, 4.5, 4.5}};
        QCOMPARE(rig.picks, expected);
    }

    void aDoubleClickZoomsToWhatItsFirstClickPicked() {
        TimelineRig rig;
        rig.runTo(10);
        const QPoint point = rig.pointAt(kMeasuredSecond, 94);
        rig.click(point);
        // As when the pick opens a panel.
        rig.card->resize(700, 600);
        QTRY_VERIFY(rig.view->width() < 700);
        QTest::mouseDClick(rig.view, Qt::LeftButton, {}, point);
        QCOMPARE(rig.scene().visibleRange(), TimeRange(93.25, 94.75));
    }

    void keysWalkSpansAcrossBandsRowsAndSteps() {
        TimelineRig rig;
        rig.runTo(10);
        const auto after = [&rig](Qt::Key key) {
            rig.press(key);
            const TimelinePick& pick = rig.picks.back();
            return QString("%1 %2 %3-%4")
                .arg(pick.span.step)
                .arg(pick.span.rank)
                .arg(pick.startSeconds)
                .arg(pick.endSeconds);
        };
        QCOMPARE(after(Qt::Key_Period), "10 0 0-1");
        QCOMPARE(after(Qt::Key_Left), "1 0 6-7");
        QCOMPARE(rig.scene().content().stepInView()->firstStep, 1);
        QCOMPARE(after(Qt::Key_Down), "1 1 5.5-6.5");
        QCOMPARE(rig.selection.rank(), 1);
        rig.press(Qt::Key_Return);
        QCOMPARE(after(Qt::Key_Down), "1 1 5.5-6.5");
        QCOMPARE(after(Qt::Key_Down), "1 1 5.75-6.5");
        QCOMPARE(after(Qt::Key_Right), "1 1 7.5-7.75");
        QCOMPARE(after(Qt::Key_Down), "1 1 6.5-7.5");
        QCOMPARE(after(Qt::Key_B), "1 1 8.5-10");
        QCOMPARE(after(Qt::Key_K), "1 1 8-8");
        rig.press(Qt::Key_Escape);
        QVERIFY(!rig.view->marks().pick);
    }

    void aRowOpensIntoItsStreams() {
        TimelineRig rig;
        rig.runTo(1);
        rig.click(rig.scene().gutterOf(rig.row(kMeasuredFirst)).chevron.center());
        QStringList labels;
        for (const PlacedBand& band : rig.scene().bandsOf(rig.row(kMeasuredFirst))) {
            labels << band.label;
        }
        QCOMPARE(labels, QStringList({"", "compute", "kernels", "send"}));
    }

    void anOverlapInAnEarlierStepKeepsItsLine() {
        TimelineRig rig;
        RankTimeline overlapping = rigTimeline(0, 0);
        overlapping.spans[2].startSeconds = 0.5;
        rig.collector.add(TimelineMeasured{1, overlapping});
        rig.collector.add(TimelineMeasured{1, rigTimeline(1, 1)});
        rig.addStep(++rig.steps, false);
        rig.runTo(10);
        rig.view->showStep(1);
        const QRectF second = rig.scene().bandsOf(rig.row(kMeasuredFirst)).at(1).box;
        const QString tip =
            rig.scene().toolTipAt({rig.scene().scale().xOf(0.75), second.center().y()});
        QVERIFY2(tip.startsWith("forward · stage 0 · microbatch 1"), qPrintable(tip));
    }

    void equivalentRanksFoldAndPinnedOnesStay() {
        TimelineRig rig(1000);
        rig.runTo(1);
        QCOMPARE(ranksShown(rig), std::vector({0, 1000}));
        rig.selection.select(1500, 1);
        rig.press(Qt::Key_P);
        QCOMPARE(ranksShown(rig), std::vector({0, 1000, 1500}));

        rig.click(rig.scene().gutterOf(rig.row(kMeasuredFirst)).fold.center());
        QCOMPARE(ranksShown(rig).size(), 1002);
        rig.selection.select(500, 0);
        const std::vector<ShownRow> shown = rig.scene().shownRows();
        QVERIFY(shown.size() < 30);
        QVERIFY(shown.front().isPinnedCopy);
        QCOMPARE(shown.front().row->id, RowId(1, 1500));
        QVERIFY(rig.scene().rowArea().contains(rig.row({1, 500}).box.center()));

        rig.runTo(10);
        QCOMPARE(rig.scene().layout().pinnedRows().size(), 1);
        rig.view->setAllFolded(true);
        QCOMPARE(ranksShown(rig), std::vector({0, 500, 1000}));
    }

    void arrowsJoinTheRanksOfOnePipeline() {
        TimelineRig rig(2);
        rig.runTo(1);
        const std::vector<QLineF> arrows = transferArrowsOf(rig.scene());
        QCOMPARE(arrows.size(), 3 * kRigMicrobatches);
        for (const QLineF& arrow : arrows) {
            const RowId from = rig.scene().rowAt(arrow.p1())->row->id;
            QCOMPARE(rig.scene().rowAt(arrow.p2())->row->id,
                     RowId(from.section, from.row + 1 + from.section));
            const double start = rig.scene().scale().secondsAt(arrow.x1());
            QVERIFY(std::abs(std::remainder(start - 1, 2)) < 1e-9);
            QCOMPARE(rig.scene().scale().secondsAt(arrow.x2()), start + 0.5);
        }
    }

    void findCountsAndGoesFromMatchToMatch() {
        TimelineRig rig;
        rig.runTo(10);
        rig.card->activateWindow();
        QVERIFY(QTest::qWaitForWindowActive(rig.card.get()));
        QTest::keySequence(rig.view, QKeySequence::Find);
        auto* query = rig.card->findChild<QLineEdit*>();
        QVERIFY(query->hasFocus());
        QTest::keyClicks(query, "norm, f2");
        const auto* status = rig.card->findChild<QLabel*>("matchCount");
        QTRY_COMPARE_WITH_TIMEOUT(status->text(), "5 of 6", kPatience);
        QCOMPARE(rig.scene().content().rangeOf(*rig.view->marks().pick), TimeRange(94, 94.25));

        QTest::keyClick(query, Qt::Key_Return, Qt::ShiftModifier);
        QTest::keyClick(query, Qt::Key_Return, Qt::ShiftModifier);
        QTRY_COMPARE_WITH_TIMEOUT(status->text(), "3 of 6", kPatience);
        QCOMPARE(rig.scene().content().stepInView()->firstStep, 1);
        rig.runTo(20);
        QTRY_COMPARE_WITH_TIMEOUT(status->text(), "3 of 8", kPatience);

        QTest::keyClick(query, Qt::Key_Escape);
        QVERIFY(!query->isVisible() && rig.view->marks().matches.byScript.empty());
    }

    void aDragOnTheRulerTotalsBothSections() {
        TimelineRig rig;
        const QAbstractItemModelTester tester(rig.card->findChild<QTreeView*>()->model());
        rig.runTo(10);
        const auto onRuler = [&rig](double seconds) {
            return QPointF(rig.scene().scale().xOf(seconds), rig.scene().rulerArea().center().y())
                .toPoint();
        };
        rig.drag(onRuler(95.75), onRuler(91.75));
        QTRY_COMPARE_WITH_TIMEOUT(totalsLine(rig, "matmul"), QStringList({"1.50 s", "1.50 s"}),
                                  kPatience);
        QCOMPARE(totalsLine(rig, "Busy on any stream"), QStringList({"3.00 s", "3.00 s"}));
        rig.press(Qt::Key_Escape);
        QVERIFY(!rig.card->findChild<QTreeView*>()->isVisible());
    }

    void aRangesLengthCoversNoLabelOfTheRuler() {
        TimelineRig rig;
        rig.runTo(10);
        // Here the labels are too long for it to hide one whole.
        rig.view->showRange(90.0001, 90.0006);
        const int y = qRound(rig.scene().rulerArea().center().y());
        for (int left = 300; left < 500; left += 10) {
            rig.drag({left, y}, {left + 100, y});
            QVERIFY(rig.view->marks().range);
            QCOMPARE(layoutFaults(*rig.card).filter(" overlaps "), QStringList());
        }
    }

    void highlightsFadeTheRestAndComeOutOfFolds() {
        TimelineRig rig(8);
        rig.runTo(10);
        const SpanRef span{Provenance::Measured, 1, 11, 3};
        rig.view->highlight({span});
        QCOMPARE(ranksShown(rig), std::vector({0, 8, 11}));
        rig.view->reveal(span);
        rig.view->showStepInView();
        rig.view->setArrowsShown(false);
        QVERIFY(rig.picks.empty());
        const QColor lit = colorOf(Activity::Forward);
        QCOMPARE(rig.colorAt(rig.pointAt({1, 11}, 3.7)), lit);
        QVERIFY(rig.colorAt(rig.pointAt({1, 11}, 1.7)) != lit);
        rig.view->highlight({});
        QCOMPARE(rig.colorAt(rig.pointAt({1, 11}, 1.7)), lit);
    }

    void theSameSpanLooksOtherwiseWhenSimulated() {
        TimelineRig rig;
        rig.runTo(1);
        const QImage image = rig.view->grab().toImage();
        const auto colorsIn = [&](RowId row) {
            std::set<QRgb> colors;
            for (int offset = 0; offset < 12; ++offset) {
                colors.insert(image.pixel(rig.pointAt(row, 0.1) + QPoint(offset, 0)));
            }
            return colors.size();
        };
        QCOMPARE(colorsIn(kMeasuredFirst), 1);
        QCOMPARE(colorsIn(kSimulatedFirst), 2);
    }

    void anExportedSvgIsShapesAndWords() {
        TimelineRig rig;
        rig.runTo(10);
        const QTemporaryDir folder;
        const std::filesystem::path file = folder.filePath("timeline.svg").toStdString();
        exportPicture(*rig.view, file);
        const QString svg = QString::fromStdString(readText(file, 1 << 24));
        QVERIFY(svg.contains(">F3<") && svg.contains("Measured on CPU"));
        QVERIFY(!svg.contains("<image"));
    }

    void anyInputLeavesTheViewSound() {
        constexpr std::array kKeys{Qt::Key_W,      Qt::Key_S,     Qt::Key_Left,   Qt::Key_Right,
                                   Qt::Key_Up,     Qt::Key_Down,  Qt::Key_Return, Qt::Key_P,
                                   Qt::Key_G,      Qt::Key_F,     Qt::Key_Home,   Qt::Key_End,
                                   Qt::Key_PageUp, Qt::Key_Comma, Qt::Key_Period, Qt::Key_B,
                                   Qt::Key_K,      Qt::Key_M,     Qt::Key_Escape};
        TimelineRig rig(5, {.bytes = 100'000});
        rig.runTo(1);
        std::mt19937 random(5);
        const auto anyPoint = [&] {
            return QPointF(1 + random() % 850, 1 + random() % 550).toPoint();
        };
        const std::vector<std::function<void()>> deeds{
            [&] { rig.press(kKeys[random() % kKeys.size()]); },
            [&] { rig.press(kKeys[random() % kKeys.size()]); },
            [&] { rig.click(anyPoint()); },
            [&] { QTest::mouseDClick(rig.view, Qt::LeftButton, {}, anyPoint()); },
            [&] { rig.drag(anyPoint(), anyPoint()); },
            [&] { rig.turnWheel(anyPoint(), static_cast<int>(random() % 21) - 10); },
            [&] { rig.runTo(rig.steps + static_cast<int>(random() % 9)); },
            [&] { rig.view->search(random() % 2 == 0 ? "norm" : ""); },
            [&] {
                random() % 4 == 0 ? rig.view->setSections(
                                        {random() % 2 == 0 ? rig.prediction : TimelineSection()})
                                  : void();
            },
        };
        for (int round = 0; round < 600; ++round) {
            deeds[random() % deeds.size()]();
            QCoreApplication::processEvents();
            const TimeRange view = rig.scene().visibleRange();
            QVERIFY(view.startSeconds >= 0 && view.seconds() > 0);
            QVERIFY(view.endSeconds <= rig.scene().content().endSeconds() + 2e-6);
            const std::optional<Spot>& pick = rig.view->marks().pick;
            QVERIFY(!pick || rig.scene().content().rangeOf(*pick));
        }
    }

    void rowsScrollRatherThanCrowdTheirLabels() {
        TimelineRig rig(2);
        RankTimeline busy = rigTimeline(0, 0);
        for (const Stream stream : {Stream::Collective, Stream::Reduce, Stream::Receive}) {
            busy.spans.push_back({0, 1, {Activity::Reduce}, stream, 1});
        }
        rig.prediction.rows[0] = std::make_shared<IndexedTimeline>(busy);
        rig.runTo(1);
        const int letterHeight = QFontMetrics(fontOf(TextStyle::Tiny)).height();
        for (int height = 250; height < 600; height += 10) {
            rig.card->resize(1200, height);
            QCoreApplication::processEvents();
            QCOMPARE_GE(rig.scene().bandsOf(rig.row({0, 0})).front().box.height(), letterHeight);
        }
    }
};

QTEST_MAIN(TimelineViewTest)
#include "timeline_view_test.moc"
