#pragma once

#include "app/studio/window/main_window.h"
#include "core/base/check.h"

#include <QTemporaryDir>

#include <functional>

namespace weft::studio {

/// Long enough for a busy machine. No test passes or fails by being quick.
inline constexpr int kPatienceMilliseconds = 120'000;

/// A real window, worked with mouse and key events as a user would.
class StudioDriver {
public:
    explicit StudioDriver(const UserFiles& files = {});

    MainWindow& window() { return m_window; }
    PlanDocument& document() { return m_window.workspace().document; }
    const Plan& plan() { return document().plan(); }
    const Analysis& analysis() { return *m_window.workspace().predictor.latest(); }

    /// Writes a file into the test's own folder.
    std::filesystem::path write(const QString& name, const QByteArray& contents);
    /// Opens by the start page's card.
    void chooseExample(const QString& id);
    void open(const std::filesystem::path& path);
    /// Drags the files onto the window.
    void drop(const std::vector<std::filesystem::path>& paths);
    void awaitLoaded();
    /// Also until the views have computed what they show.
    void awaitViews();

    /// The one widget of that type and object name.
    template <class Widget = QWidget>
    Widget* find(const QString& name) {
        return findAmong<Widget>(
            [&](const QWidget* widget) { return widget->objectName() == name; });
    }
    /// The widget of that type on the current page.
    template <class Widget>
    Widget* visible() {
        return findAmong<Widget>([](const QWidget* widget) { return widget->isVisible(); });
    }

    /// Clicks the visible button with that text or accessible name.
    void click(const QString& label);
    void type(const QString& key, const QString& text);
    void press(const QKeySequence& shortcut);
    /// Chooses the item with that text in a menu, or in a visible widget's context menu.
    void trigger(const QString& text);
    static void drag(QWidget* widget, QPoint from, QPoint to);

    /// Does `action`, which must raise a message box, and clicks the box's button.
    /// Returns what the box said.
    QString answering(const QString& button, const std::function<void()>& action);
    /// Does `action`, which must raise a file dialog, and enters `path` in it.
    void choosing(const std::filesystem::path& path, const std::function<void()>& action);

    /// Does `action`, which must raise the Run dialog. Once that has looked at the machine, clicks
    /// each of `buttons`. Returns a line for each choice: "[x]", "[ ]" or "[-]", and what it says.
    QStringList inRunDialog(const QStringList& buttons, const std::function<void()>& action);

    /// Does `action`, which must raise a modal dialog, and works that with `reply`.
    void withDialog(const std::function<void()>& action,
                    const std::function<void(QWidget*)>& reply);

private:
    /// Until what a click or a key has begun to open has arrived, or to save is written.
    void awaitOpened();

    template <class Widget, class Predicate>
    Widget* findAmong(Predicate matches) {
        for (QWidget* widget : m_window.findChildren<QWidget*>()) {
            if (auto* found = dynamic_cast<Widget*>(widget); found && matches(widget)) {
                return found;
            }
        }
        brokenInvariant("the window has no such widget");
    }

    QTemporaryDir m_folder;
    MainWindow m_window;
};

/// Clicks the visible button under `parent` with that text or accessible name.
void clickButton(const QWidget* parent, const QString& label);

void turnWheel(QWidget& widget, QPointF position, int notches);

/// Runs the event loop until `condition` holds, or patience is at its end.
bool eventually(const std::function<bool()>& condition);

/// Call once, before the first driver.
void prepareStudioTests();

} // namespace weft::studio
