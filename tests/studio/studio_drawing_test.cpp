#include "app/studio/document/analysis.h"
#include "app/studio/mesh/mesh_canvas.h"
#include "app/studio/timeline/timeline_view.h"
#include "tests/studio/studio_driver.h"

#include <QTest>

using namespace weft;
using namespace weft::studio;

namespace {

constexpr const char* kHugePlan = R"({"weft": 1,
  "model": {"family": "llama", "layers": 126, "hidden": 16384, "heads": 128, "kv_heads": 8,
            "ffn_hidden": 53248, "vocab": 128256},
  "cluster": {"device": "h100-sxm", "nodes": 2048},
  "mesh": {"pp": 16, "dp": 128, "tp": 8},
  "training": {"seq_len": 8192, "global_batch": 16384, "precision": "bf16"}})";

} // namespace

class StudioDrawingTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void initTestCase() { prepareStudioTests(); }

    void everyClusterFitsItsCanvas() {
        const QRectF area(0, 0, 700, 200);
        for (const int nodes : {1, 2, 3, 32, 100, 2048, 1 << 20}) {
            for (const int devicesPerNode : {1, 8, 72, 1024}) {
                const MeshGeometry geometry(area, nodes, devicesPerNode);
                const int last = nodes * devicesPerNode - 1;
                QVERIFY(area.adjusted(-1, -1, 1, 1).contains(geometry.device(last)));
                const std::optional<int> found = geometry.deviceAt(geometry.device(last).center());
                QCOMPARE(geometry.device(found.value()), geometry.device(last));
            }
        }
    }

    void zoomingAtTheCursorRevealsBlocksThenKernels() {
        StudioDriver studio;
        studio.open(studio.write("huge.json", kHugePlan));
        QVERIFY(studio.visible<MeshCanvas>()->meshGeometry().isFolded());
        auto* view = studio.visible<TimelineView>();
        const TimelineScene& scene = view->scene();
        const QPointF cursor(scene.scale().left() + 300, scene.rowArea().top() + 4);
        const double seconds = scene.scale().secondsAt(cursor.x());

        std::vector details{scene.detail()};
        for (int notch = 0; notch < 30; ++notch) {
            turnWheel(*view, cursor, 1);
            view->repaint();
            if (scene.detail() != details.back()) {
                details.push_back(scene.detail());
            }
        }
        QVERIFY(details == std::vector({Detail::Cells, Detail::Blocks, Detail::Kernels}));
        QCOMPARE(scene.scale().secondsAt(cursor.x()), seconds);

        StudioDriver::drag(view, cursor.toPoint(), cursor.toPoint() + QPoint(160, 0));
        QCOMPARE(scene.scale().secondsAt(cursor.x() + 160), seconds);
        QTest::keyClick(view, Qt::Key_F);
        QVERIFY(scene.scale().showsAll());
    }

    void aCellNamesItselfAndItsRowSelectsItsStage() {
        StudioDriver studio;
        studio.chooseExample("tiny-gpt");
        auto* view = studio.visible<TimelineView>();
        const TimelineScene& scene = view->scene();
        const auto cells = studio.analysis().timeline.rows[1]->cells().front().bars();
        const Bar cell = *std::ranges::find_if(cells, [&](const Bar& each) {
            const Span& span = studio.analysis().prediction().ranks[1].timeline.spans[each.call];
            return span.purpose.activity == Activity::Backward;
        });
        const QPointF point(scene.scale().xOf((cell.startSeconds + cell.endSeconds) / 2),
                            scene.shownRows()[1].box.top() + 8);
        QVERIFY(scene.toolTipAt(point).startsWith("backward · stage 1 · microbatch 0\n"));

        QTest::mouseClick(view, Qt::LeftButton, {}, point.toPoint());
        QCOMPARE(studio.window().workspace().selection.stage(), 1);
    }

    void theWindowFitsASmallScreen() {
        StudioDriver studio;
        studio.chooseExample("llama3-70b-h100");
        QVERIFY(studio.window().minimumSizeHint().width() <= 1280);
        QVERIFY(studio.window().minimumSizeHint().height() <= 680);
    }
};

QTEST_MAIN(StudioDrawingTest)
#include "studio_drawing_test.moc"
