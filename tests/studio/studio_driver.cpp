#include "tests/studio/studio_driver.h"

#include "app/studio/look/text.h"
#include "app/studio/look/theme.h"
#include "app/studio/session/quiet.h"

#include <QAbstractButton>
#include <QAction>
#include <QFileDialog>
#include <QLabel>
#include <QLineEdit>
#include <QMessageBox>
#include <QMimeData>
#include <QRadioButton>
#include <QStandardPaths>
#include <QTest>
#include <QTimer>

namespace weft::studio {
namespace {

void activate(QWidget* window) {
    window->activateWindow();
    WEFT_CHECK(QTest::qWaitForWindowActive(window, kPatienceMilliseconds));
}

QAction* actionOf(const QWidget* widget, const QString& text) {
    for (QAction* action : widget->actions()) {
        if (action->text().remove('&') == text) {
            return action;
        }
    }
    return nullptr;
}

} // namespace

void clickButton(const QWidget* parent, const QString& label) {
    for (QAbstractButton* button : parent->findChildren<QAbstractButton*>()) {
        if (button->isVisible() && (button->text() == label || button->accessibleName() == label)) {
            // A radio button takes clicks on its text alone, which starts at its left.
            QTest::mouseClick(button, Qt::LeftButton, {}, {8, button->height() / 2});
            return;
        }
    }
    brokenInvariant("no button says " + label.toStdString());
}

void turnWheel(QWidget& widget, QPointF position, int notches) {
    QWheelEvent event(position, widget.mapToGlobal(position), {}, {0, 120 * notches}, {}, {},
                      Qt::NoScrollPhase, false);
    QCoreApplication::sendEvent(&widget, &event);
}

bool eventually(const std::function<bool()>& condition) {
    return QTest::qWaitFor(condition, kPatienceMilliseconds);
}

void prepareStudioTests() {
    // The user's own targets and list of runs stay out of it.
    static const QTemporaryDir userFolders;
    qputenv("XDG_CONFIG_HOME", userFolders.filePath("config").toLocal8Bit());
    qputenv("XDG_STATE_HOME", userFolders.filePath("state").toLocal8Bit());
    QStandardPaths::setTestModeEnabled(true);
    QCoreApplication::setAttribute(Qt::AA_DontUseNativeDialogs);
    applyTheme(ColorScheme::Light);
}

StudioDriver::StudioDriver(const UserFiles& files) : m_window(files) {
    m_window.resize(1366, 768);
    m_window.show();
    activate(&m_window);
}

std::filesystem::path StudioDriver::write(const QString& name, const QByteArray& contents) {
    QFile file(m_folder.filePath(name));
    WEFT_CHECK(m_folder.isValid() && QDir().mkpath(QFileInfo(file).path()));
    WEFT_CHECK(file.open(QIODevice::WriteOnly) && file.write(contents) == contents.size());
    return toPath(file.fileName());
}

void StudioDriver::chooseExample(const QString& id) {
    QTest::mouseClick(find(id), Qt::LeftButton);
    awaitLoaded();
}

void StudioDriver::open(const std::filesystem::path& path) {
    const QMetaObject::Connection refusal =
        QObject::connect(&m_window, &MainWindow::openFailed,
                         [](const QString& reason) { brokenInvariant(reason.toStdString()); });
    m_window.open({path});
    awaitLoaded();
    QObject::disconnect(refusal);
}

void StudioDriver::drop(const std::vector<std::filesystem::path>& paths) {
    QList<QUrl> urls;
    for (const std::filesystem::path& path : paths) {
        urls << QUrl::fromLocalFile(pathText(path));
    }
    QMimeData dragged;
    dragged.setUrls(urls);
    const QPoint middle = m_window.rect().center();
    QDragEnterEvent enter(middle, Qt::CopyAction, &dragged, Qt::LeftButton, {});
    QDropEvent release(middle, Qt::CopyAction, &dragged, Qt::LeftButton, {});
    QCoreApplication::sendEvent(m_window.windowHandle(), &enter);
    QCoreApplication::sendEvent(m_window.windowHandle(), &release);
    awaitLoaded();
}

void StudioDriver::awaitOpened() {
    WEFT_CHECK(eventually([this] { return !m_window.isOpening() && !document().isSaving(); }));
}

void StudioDriver::awaitLoaded() {
    WEFT_CHECK(QTest::qWaitFor([this] { return m_window.isLoaded() && !document().isSaving(); },
                               kPatienceMilliseconds));
    // Layouts and paints are posted events.
    QCoreApplication::processEvents();
}

void StudioDriver::awaitViews() {
    constexpr int kPollsInARow = 4;
    int polls = 0;
    WEFT_CHECK(eventually([&] {
        polls = m_window.isLoaded() && areOtherThreadsWaiting() ? polls + 1 : 0;
        return polls >= kPollsInARow;
    }));
}

void StudioDriver::click(const QString& label) {
    clickButton(&m_window, label);
    awaitOpened();
    QCoreApplication::processEvents();
}

void StudioDriver::type(const QString& key, const QString& text) {
    auto* editor = find<QLineEdit>(key);
    WEFT_CHECK(editor->isVisible());
    editor->setFocus();
    editor->selectAll();
    if (text.isEmpty()) {
        QTest::keyClick(editor, Qt::Key_Delete);
    }
    QTest::keyClicks(editor, text);
    QTest::keyClick(editor, Qt::Key_Return);
}

void StudioDriver::press(const QKeySequence& shortcut) {
    QTest::keySequence(m_window.windowHandle(), shortcut);
    awaitOpened();
}

void StudioDriver::trigger(const QString& text) {
    const QWidget* owner = findAmong<QWidget>([&text](const QWidget* widget) {
        return (widget->isVisible() || widget->inherits("QMenu")) &&
               actionOf(widget, text) != nullptr;
    });
    actionOf(owner, text)->trigger();
    awaitOpened();
}

void StudioDriver::drag(QWidget* widget, QPoint from, QPoint to) {
    // Through the window, which finds the receiver and keeps the grab as it does for a real mouse.
    QWindow* window = widget->window()->windowHandle();
    const auto inWindow = [widget](QPoint point) { return widget->mapTo(widget->window(), point); };
    constexpr int kMoves = 8;
    QTest::mousePress(window, Qt::LeftButton, {}, inWindow(from));
    for (int move = 1; move <= kMoves; ++move) {
        QTest::mouseMove(window, inWindow(from + (to - from) * move / kMoves));
    }
    QTest::mouseRelease(window, Qt::LeftButton, {}, inWindow(to));
}

QString StudioDriver::answering(const QString& button, const std::function<void()>& action) {
    QString said;
    withDialog(action, [&](QWidget* dialog) {
        said = qobject_cast<QMessageBox*>(dialog)->text();
        clickButton(dialog, button);
    });
    return said;
}

void StudioDriver::choosing(const std::filesystem::path& path,
                            const std::function<void()>& action) {
    withDialog(action, [&](QWidget* dialog) {
        auto* name = dialog->findChild<QLineEdit*>("fileNameEdit");
        qobject_cast<QFileDialog*>(dialog)->setDirectory(pathText(path.parent_path()));
        name->setText(pathText(path.filename()));
        QTest::keyClick(name, Qt::Key_Return);
    });
}

QStringList StudioDriver::inRunDialog(const QStringList& buttons,
                                      const std::function<void()>& action) {
    QStringList choices;
    withDialog(action, [&](QWidget* dialog) {
        const QList<QRadioButton*> radios = dialog->findChildren<QRadioButton*>();
        const auto detailOf = [](const QWidget* radio) {
            return radio->parentWidget()->findChild<QLabel*>()->text();
        };
        WEFT_CHECK(QTest::qWaitFor([&] { return detailOf(radios.front()) != "Checking…"; },
                                   kPatienceMilliseconds));
        for (const QRadioButton* radio : radios) {
            const char* box = radio->isChecked() ? "[x] " : (radio->isEnabled() ? "[ ] " : "[-] ");
            choices << box + detailOf(radio);
        }
        for (const QString& button : buttons) {
            clickButton(dialog, button);
        }
    });
    return choices;
}

void StudioDriver::withDialog(const std::function<void()>& action,
                              const std::function<void(QWidget*)>& reply) {
    QTimer watcher;
    QObject::connect(&watcher, &QTimer::timeout, [&] {
        if (QWidget* dialog = QApplication::activeModalWidget()) {
            watcher.stop();
            activate(dialog);
            reply(dialog);
        }
    });
    watcher.start(10);
    action();
    WEFT_CHECK(!watcher.isActive());
    if (m_window.isVisible()) {
        activate(&m_window);
    }
}

} // namespace weft::studio
