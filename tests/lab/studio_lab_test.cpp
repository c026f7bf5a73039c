#include "app/studio/lab/block_picture.h"
#include "app/studio/widgets/controls.h"
#include "tests/studio/studio_driver.h"

#include <QApplication>
#include <QClipboard>
#include <QComboBox>
#include <QTest>

#include <sys/wait.h>

using namespace weft;
using namespace weft::studio;

namespace {

/// A window without a plan, on the Lab page.
class LabDriver : public StudioDriver {
public:
    LabDriver() {
        click("Lab");
        settle();
    }

    const LabBench& bench() { return window().labBench(); }
    QString text(const QString& name) { return find<QLabel>(name)->text(); }

    void settle() {
        WEFT_CHECK(QTest::qWaitFor([this] { return bench().isSettled(); }, kPatienceMilliseconds));
    }

    void enter(const QString& field, const QString& value) {
        type("lab." + field, value);
        settle();
    }

    void pick(const QString& field, const QString& item) {
        QTest::keyClicks(find<QComboBox>("lab." + field), item);
        settle();
    }

    void awaitRunEnd() {
        WEFT_CHECK(QTest::qWaitFor([this] { return !bench().isRunning(); }, kPatienceMilliseconds));
    }
};

bool hasChildProcess() {
    siginfo_t child{};
    return ::waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0;
}

} // namespace

class StudioLabTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void initTestCase() { prepareStudioTests(); }

    void theViewMenuOpensItWithoutAPlan() {
        StudioDriver driver;
        driver.press(QKeySequence("Ctrl+L"));
        QCOMPARE(driver.window().page(), Page::Lab);
    }

    void aPolicyShowsItsCountersAndSteps() {
        LabDriver lab;
        lab.enter("m", "4096");
        lab.enter("k", "2048");
        lab.enter("n", "4096");
        lab.pick("policy", "Outer");
        QCOMPARE(lab.text("FLOPs"), "275 G");
        QCOMPARE(lab.text("Host to device"), "160 MiB");
        QCOMPARE(lab.text("Messages"), "40");
        QCOMPARE(lab.text("Between devices"), "480 MiB");
        QVERIFY(lab.text("lab.step_heading").endsWith("forward: all-gather over y"));
        lab.click("Next");
        QVERIFY(lab.text("lab.step_heading").endsWith("forward: all-gather over x"));
        const auto& items = lab.find<BlockPicture>("lab.step")->items();
        QCOMPARE(toText(lab.bench().setup(), items.front().spread), "B[k:x, n]");
        QCOMPARE(toText(lab.bench().setup(), items.back().spread), "B[k, n]");
    }

    void blocksTakeTheirDevicesColours() {
        LabDriver lab;
        lab.enter("y", "2");
        const QImage image = lab.find("lab.tensors")->grab().toImage();
        QHash<QRgb, int> areas;
        for (int pixel = 0; pixel < image.width() * image.height(); ++pixel) {
            ++areas[image.pixel(pixel % image.width(), pixel / image.width())];
        }
        for (int device = 0; device < 8; ++device) {
            QCOMPARE(areas[seriesColor(device).rgb()] > 1000, device < 4);
        }
    }

    void aProductFollowsItsTensorsUntilItIsSet() {
        LabDriver lab;
        lab.pick("policy", "Unsharded");
        lab.pick("C.y", "n");
        QCOMPARE(lab.find<QComboBox>("lab.policy")->placeholderText(), "Custom");
        QCOMPARE(lab.find<QComboBox>("lab.product.y")->currentText(), "n");
        lab.pick("product.y", "k");
        lab.pick("A.x", "m");
        QCOMPARE(lab.find<QComboBox>("lab.product.y")->currentText(), "k");
        lab.click("Copy command");
        QVERIFY(QApplication::clipboard()->text().contains("--shard A.m=x,B=-,"));
    }

    void aProblemBlanksTheFiguresUntilItIsMended() {
        LabDriver lab;
        lab.enter("m", "1001");
        QVERIFY(lab.find<Banner>("lab.problem")->message().contains("such as 1002"));
        QCOMPARE(lab.text("FLOPs"), "–");
        lab.click("Run");
        QVERIFY(!lab.bench().isRunning());
        lab.enter("m", "1002");
        QVERIFY(!lab.find("lab.problem")->isVisible());
        QCOMPARE(lab.text("FLOPs"), "1.05 G");
    }

    void automaticLayoutsKeepToTheLimitAndRun() {
        LabDriver lab;
        lab.click("Feed-forward");
        for (const auto& [field, value] :
             {std::pair{"y", "2"}, {"batch", "64"}, {"model", "32"}, {"hidden", "128"}}) {
            lab.enter(field, value);
        }
        lab.click("Automatic");
        lab.settle();
        QVERIFY(lab.bench().result()->account.memoryBytes > 120 << 10);
        lab.enter("memory_limit", "120 KiB");
        QVERIFY(lab.bench().result()->account.memoryBytes <= 120 << 10);
        lab.click("Run");
        QVERIFY(lab.bench().isRunning());
        lab.awaitRunEnd();
        QVERIFY2(lab.text("lab.verdict").startsWith("On 4 CPU ranks, out, in.grad"),
                 qPrintable(lab.text("lab.verdict")));
        QCOMPARE(lab.bench().runState(), LabRunState::Matched);
        lab.enter("batch", "32");
        QCOMPARE(lab.bench().runState(), LabRunState::Idle);
    }

    void aRunThatIsTooLargeSaysSo() {
        LabDriver lab;
        lab.enter("x", "32");
        lab.click("Run");
        lab.awaitRunEnd();
        QCOMPARE(lab.bench().runState(), LabRunState::Refused);
        QVERIFY(lab.text("lab.verdict").startsWith("The mesh has 128 devices"));
    }

    void stoppingOrClosingEndsTheRanks() {
        {
            LabDriver lab;
            lab.enter("y", "1");
            lab.enter("m", "32768");
            lab.click("Run");
            lab.click("Stop");
            lab.awaitRunEnd();
            QCOMPARE(lab.text("lab.verdict"), "Stopped before anything was compared.");
            lab.click("Run");
            QTRY_VERIFY_WITH_TIMEOUT(hasChildProcess(), kPatienceMilliseconds);
        }
        // The window does not wait for them.
        QTRY_VERIFY_WITH_TIMEOUT(!hasChildProcess(), kPatienceMilliseconds);
    }
};

QTEST_MAIN(StudioLabTest)
#include "studio_lab_test.moc"
