#include "app/studio/help/manual_pages.h"
#include "app/studio/help/manual_view.h"
#include "app/studio/look/painting.h"
#include "app/studio/widgets/picture.h"
#include "tests/studio/colour_vision.h"
#include "tests/studio/inspection.h"
#include "tests/studio/studio_driver.h"

#include <QComboBox>
#include <QLineEdit>
#include <QListWidget>
#include <QMenuBar>
#include <QPushButton>
#include <QTest>

using namespace weft;
using namespace weft::studio;

namespace {

class CrowdedPicture : public Picture {
    void paint(QPainter& painter) override {
        drawLine(painter, {0, 0, 100, 20}, "first");
        drawLine(painter, {8, 2, 100, 20}, "second");
        drawLine(painter, {0, 30, 40, 20}, "far too long a line");
        drawLine(painter, {90, 60, 100, 20}, "over the edge");
    }
};

} // namespace

class StudioFinishTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void initTestCase() { prepareStudioTests(); }
    void cleanup() { applyTheme(ColorScheme::Light); }

    void theColoursOfAPictureStayApartForDichromats() {
        // Matplotlib's red and green, which the measure must take for one colour.
        constexpr double kLeastDistance = 0.08;
        QCOMPARE_LT(vision::leastDistance(QColor(0xd62728), QColor(0x2ca02c)), kLeastDistance);
        std::array<QList<QColor>, 4> pictures;
        for (const Axis axis : allValues<Axis>()) {
            pictures[0] << colorOf(axis);
        }
        for (const MemoryCategory category : allValues<MemoryCategory>()) {
            pictures[1] << colorOf(category);
        }
        for (int series = 0; series < 8; ++series) {
            pictures[2] << seriesColor(series);
        }
        pictures[3] = {colorOf(Activity::Forward), colorOf(Activity::Backward),
                       colorOf(Activity::WeightGradient), colorOf(Activity::Update)};
        for (const QList<QColor>& colors : pictures) {
            for (int first = 0; first < colors.size(); ++first) {
                QCOMPARE_GE(vision::contrastOf(kInkOnData, colors[first]), 4.5);
                for (int second = 0; second < first; ++second) {
                    QCOMPARE_GE(vision::leastDistance(colors[first], colors[second]),
                                kLeastDistance);
                }
            }
        }
    }

    void textHasTheContrastOfWcagAaInBothThemes() {
        QCOMPARE(qRound(vision::contrastOf(Qt::black, Qt::white)), 21);
        for (const ColorScheme scheme : {ColorScheme::Light, ColorScheme::Dark}) {
            applyTheme(scheme);
            const Theme& colors = theme();
            for (const QColor& ink : {colors.ink, colors.mutedInk, colors.faintInk, colors.accent,
                                      colors.measured, colors.error, colors.warning}) {
                for (const QColor& ground : {colors.window, colors.surface, colors.inset}) {
                    QCOMPARE_GE(vision::contrastOf(ink, ground), 4.5);
                }
            }
            QCOMPARE_GE(vision::contrastOf(colors.onAccent, colors.accent), 4.5);
            QCOMPARE_GE(vision::contrastOf(colors.onAccent, colors.error), 4.5);
        }
    }

    void theInspectionFindsPlantedFaults() {
        QWidget window;
        const auto plant = [&window](QWidget* widget, const QRect& box) {
            widget->setParent(&window);
            widget->setGeometry(box);
        };
        auto* choice = new QComboBox;
        choice->addItem("nvswitch (default)");
        auto* mute = new QPushButton("mute");
        mute->setFocusPolicy(Qt::NoFocus);
        plant(new CrowdedPicture, {0, 0, 120, 90});
        plant(choice, {0, 100, 100, 24});
        plant(mute, {150, 100, 80, 24});
        window.resize(200, 200);
        window.show();
        const QString faults = (layoutFaults(window) + accessFaults(window)).join('\n');
        for (const char* fault :
             {R"("second" overlaps "first")", "…\" is shortened", R"("over the edge" is cut off)",
              "(default)\" is cut off", R"("mute" is cut off by)", R"("mute" has no tooltip)",
              R"("mute" cannot be reached)", "has no accessible name"}) {
            QVERIFY2(faults.contains(fault), qPrintable(fault + (" in\n" + faults)));
        }
    }

    void theKeyboardsFocusIsRinged() {
        StudioDriver studio;
        studio.chooseExample("tiny-gpt");
        for (int stop = 0; stop < 20; ++stop) {
            studio.press(Qt::Key_Tab);
            QWidget* focused = QApplication::focusWidget();
            const QImage image = focused->grab().toImage();
            QCOMPARE(image.pixelColor(image.width() / 2, 1), theme().accent);
        }
    }

    void everyLinkOfTheManualLeadsSomewhere() {
        QSet<QUrl> places;
        for (const ManualSection& section : manualSections()) {
            places << section.url;
        }
        QStringList broken;
        const auto follow = [&](const QUrl& from, const QUrl& link) {
            const bool isOwn = link.path().endsWith(".md") || link.path().endsWith(".png");
            if (link.scheme() == "qrc" && isOwn && !places.contains(link) &&
                (link.hasFragment() || !QFile::exists(':' + link.path()))) {
                broken << from.fileName() + " to " + link.toString();
            }
        };
        for (const ManualSection& section : manualSections()) {
            QFile page(':' + section.url.path());
            QVERIFY(page.open(QIODevice::ReadOnly));
            const QString markdown = section.startsPage ? page.readAll() : QString();
            for (const auto& link : QRegularExpression("\\]\\(([^) ]+)\\)").globalMatch(markdown)) {
                follow(section.url, section.url.resolved(link.captured(1)));
            }
        }
        for (const PageEntry& entry : pageTable()) {
            follow(entry.title, manualUrl(entry.manual));
        }
        QVERIFY2(broken.isEmpty(), qPrintable(broken.join('\n')));
    }

    void helpOpensAtThePageInHandAndIsSearched() {
        StudioDriver studio;
        studio.click("Lab");
        studio.press(Qt::Key_F1);
        auto* view = studio.visible<ManualView>();
        QCOMPARE(view->source(), manualUrl("sharding.md#the-operator-lab"));
        auto* query = view->window()->findChild<QLineEdit*>();
        QTest::keyClicks(query, "SHORTCUTS");
        QTest::keyClick(query, Qt::Key_Return);
        QCOMPARE(view->source(), manualUrl("studio.md#shortcuts"));
        QVERIFY(view->cursorForPosition({0, 0}).position() > 0);

        Q_EMIT view->anchorClicked(QUrl("search.md"));
        QVERIFY(view->toPlainText().startsWith("Search"));
        clickButton(view->window(), "Back (Alt+Left)");
        QCOMPARE(view->source(), manualUrl("studio.md#shortcuts"));
    }

    void theManualListsEveryShortcutOfTheMenusAndNoneIsTakenTwice() {
        StudioDriver studio;
        const auto section = std::ranges::find(manualSections(), manualUrl("studio.md#shortcuts"),
                                               &ManualSection::url);
        QStringList taken;
        for (const QMenu* menu : studio.visible<QMenuBar>()->findChildren<QMenu*>()) {
            for (const QAction* action : menu->actions()) {
                const QString keys = action->shortcut().toString();
                QVERIFY2(section->text.contains(keys), qPrintable(keys));
                QVERIFY2(keys.isEmpty() || !taken.contains(keys), qPrintable(keys));
                taken << keys;
            }
        }
        QVERIFY(taken.contains("Ctrl+S") && !taken.contains("Ctrl+F"));
    }
};

QTEST_MAIN(StudioFinishTest)
#include "studio_finish_test.moc"
