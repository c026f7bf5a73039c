#include "app/studio/look/text.h"
#include "app/studio/look/theme.h"
#include "app/studio/session/quiet.h"
#include "app/studio/targets/askpass.h"
#include "app/studio/window/main_window.h"
#include "app/studio/window/prompts.h"

#include <QApplication>
#include <QCommandLineParser>
#include <QRegularExpression>
#include <QTimer>
#include <QUrl>

#include <cstdio>

namespace weft::studio {
namespace {

constexpr int kExitFailed = 1;
constexpr int kExitRefused = 2;
constexpr QSize kScreenshotSize{1440, 900};

struct Options {
    std::vector<std::filesystem::path> paths;
    QString example;
    QString page;
    QString screenshot;
    bool keepsOpen = false;
    std::optional<QSize> size;
    std::optional<ColorScheme> scheme;
};

void complain(const QString& reason) {
    std::fprintf(stderr, "weft-studio: %s\n", qUtf8Printable(reason));
}

QSize parseSize(const QString& text) {
    const auto match = QRegularExpression(R"(^([1-9]\d{2,3})x([1-9]\d{2,3})$)").match(text);
    if (!match.hasMatch()) {
        throw InputError("--size: \"" + text.toStdString() + "\" is not a size in pixels",
                         "Write it as WxH, such as 1366x768.");
    }
    return {match.captured(1).toInt(), match.captured(2).toInt()};
}

ColorScheme parseScheme(const QString& text) {
    if (text != "light" && text != "dark") {
        throw InputError("--theme: there is no theme \"" + text.toStdString() + '"',
                         "Choose light or dark.");
    }
    return text == "dark" ? ColorScheme::Dark : ColorScheme::Light;
}

/// A file manager may give a file by its URL.
std::filesystem::path parseInput(const QString& text) {
    return toPath(text.startsWith("file://") ? QUrl(text).toLocalFile() : text);
}

/// Needs no display, so that help and refusals come out anywhere. Throws InputError.
Options parseOptions(int argc, char** argv) {
    const QCoreApplication application(argc, argv);
    QCommandLineParser parser;
    parser.setApplicationDescription("Design a parallel training plan, run it and watch it.");
    parser.addPositionalArgument("input", "A plan file, a run's folder, or profiler traces.",
                                 "[PLAN, RUN_DIR or TRACE...]");
    parser.addOptions({
        {{"h", "help"}, "Show this help."},
        {"version", "Show the version."},
        {"example", "Open a built-in example, such as tiny-gpt.", "ID"},
        {"keep-open", "If the input cannot be opened, say so in the window instead of exiting."},
        {"page", "Show this page, such as explain, once the input is open.", "PAGE"},
        {"screenshot", "Save the window once it is drawn, and exit.", "FILE.png"},
        {"size", "The window's size in pixels.", "WxH"},
        {"theme", "light or dark; by default, what was last chosen.", "THEME"},
    });
    if (!parser.parse(QCoreApplication::arguments())) {
        throw InputError(parser.errorText().toStdString(), "See weft-studio --help.");
    }
    if (parser.isSet("help")) {
        parser.showHelp();
    }
    if (parser.isSet("version")) {
        std::puts("weft-studio " WEFT_VERSION);
        std::exit(EXIT_SUCCESS);
    }
    const QStringList inputs = parser.positionalArguments();
    if (parser.values("example").size() > (inputs.isEmpty() ? 1 : 0)) {
        throw InputError("more than one thing to open", "Give one plan, run or --example.");
    }
    Options options{{},
                    parser.value("example"),
                    parser.value("page"),
                    parser.value("screenshot"),
                    parser.isSet("keep-open")};
    std::ranges::transform(inputs, std::back_inserter(options.paths), parseInput);
    if (parser.isSet("size")) {
        options.size = parseSize(parser.value("size"));
    }
    if (parser.isSet("theme")) {
        options.scheme = parseScheme(parser.value("theme"));
    }
    return options;
}

/// Without a display Qt would abort. A screenshot needs none.
void choosePlatform(const Options& options) {
    for (const char* variable : {"QT_QPA_PLATFORM", "DISPLAY", "WAYLAND_DISPLAY"}) {
        if (!qEnvironmentVariableIsEmpty(variable)) {
            return;
        }
    }
    if (options.screenshot.isEmpty()) {
        throw InputError(
            "there is no display to open a window on",
            "Use the weft command, connect with ssh -X, or pass --screenshot FILE.png.");
    }
    qputenv("QT_QPA_PLATFORM", "offscreen");
}

void refuse(const QString& reason) {
    complain(reason);
    QApplication::exit(kExitRefused);
}

/// `act` comes once `holds` has held for a moment, in which the layouts settle.
void once(MainWindow& window, const std::function<bool()>& holds,
          const std::function<void()>& act) {
    constexpr int kPollMilliseconds = 25;
    constexpr int kPollsInARow = 4;
    auto* timer = new QTimer(&window);
    QObject::connect(timer, &QTimer::timeout, &window, [holds, act, timer, polls = 0]() mutable {
        polls = holds() ? polls + 1 : 0;
        if (polls == kPollsInARow) {
            timer->stop();
            act();
        }
    });
    timer->start(kPollMilliseconds);
}

void saveAndExit(MainWindow& window, const QString& file) {
    const bool isSaved = window.grab().save(file, "PNG");
    if (!isSaved) {
        complain("cannot write the screenshot to " + file);
    }
    QApplication::exit(isSaved ? 0 : kExitFailed);
}

void openInput(MainWindow& window, const Options& options) {
    // Here a wrong name is refused. Opening then turns to another page, so it is shown again.
    if (!options.page.isEmpty()) {
        window.showPage(options.page);
    }
    if (!options.example.isEmpty()) {
        window.openExample(options.example.toStdString());
    } else if (!options.paths.empty() && options.keepsOpen && options.screenshot.isEmpty()) {
        window.openAsIfDropped(options.paths);
    } else if (!options.paths.empty()) {
        window.open(options.paths);
    }
    const auto isLoaded = [&window] { return window.isLoaded(); };
    once(window, isLoaded, [&window, &options] {
        if (!options.page.isEmpty()) {
            window.showPage(options.page);
        }
        if (!options.screenshot.isEmpty()) {
            once(window, areOtherThreadsWaiting,
                 [&window, &options] { saveAndExit(window, options.screenshot); });
        }
    });
}

int runStudio(int argc, char** argv) {
    const Options options = parseOptions(argc, argv);
    choosePlatform(options);
    const QApplication application(argc, argv);
    QApplication::setApplicationName("weft");
    QApplication::setDesktopFileName("weft-studio");
    QApplication::setApplicationVersion(WEFT_VERSION);
    // A screenshot is the same for every user, and leaves no trace.
    const bool isScreenshot = !options.screenshot.isEmpty();
    const UserFiles files = isScreenshot ? UserFiles() : UserFiles::ofThisUser();
    applyTheme(options.scheme.value_or(
        Preferences(files.settings).scheme().value_or(systemColorScheme())));

    MainWindow window(files);
    QObject::connect(&window, &MainWindow::openFailed, refuse);
    QObject::connect(&window.run(), &RunController::failed, &window, [&](const QString& reason) {
        isScreenshot ? refuse(reason)
                     : showFailure(&window, QObject::tr("The run met a problem."), reason);
    });
    openInput(window, options);
    if (isScreenshot || options.size) {
        window.resize(options.size.value_or(kScreenshotSize));
    }
    window.show();
    return QApplication::exec();
}

} // namespace
} // namespace weft::studio

int main(int argc, char** argv) {
    if (const std::optional<int> status = weft::studio::serveAsAskpass(argc, argv)) {
        return *status;
    }
    try {
        return weft::studio::runStudio(argc, argv);
    } catch (const weft::InputError& error) {
        weft::studio::complain(weft::studio::explain(error));
        return weft::studio::kExitRefused;
    }
}
