#include "app/studio/window/saving.h"

#include "app/studio/document/written_draft.h"
#include "app/studio/look/text.h"
#include "app/studio/window/prompts.h"

#include <QEventLoop>
#include <QFileDialog>
#include <QProgressDialog>
#include <QRegularExpression>
#include <QStandardPaths>
#include <QTimer>

namespace weft::studio {
namespace {

std::filesystem::path ownRunsFolder() {
    return toPath(QStandardPaths::writableLocation(QStandardPaths::AppDataLocation)) / "runs";
}

QString listUnread(const Draft& draft) {
    constexpr qsizetype kMostListed = 8;
    QStringList keys;
    for (const Diagnostic& entry : draft.unread) {
        keys << toQt(entry.field.empty() ? entry.message : entry.field);
    }
    return keys.mid(0, kMostListed).join(", ") + (keys.size() > kMostListed ? ", …" : "");
}

Answer askAboutUnread(QWidget* parent, const PlanDocument& document) {
    return ask(parent,
               {.text = QObject::tr("Saving over %1 would lose the entries that could not be read.")
                            .arg(pathText(document.file().filename())),
                .detail = listUnread(document.draft()),
                .first = QObject::tr("Save as…"),
                .second = QObject::tr("Save without them")});
}

Answer askAboutNewerFile(QWidget* parent, const PlanDocument& document) {
    return ask(parent, {.text = QObject::tr("%1 has changed since these edits were begun.")
                                    .arg(pathText(document.file().filename())),
                        .detail = QObject::tr("Saving over it would lose those changes."),
                        .first = QObject::tr("Save as…"),
                        .second = QObject::tr("Save over them")});
}

/// A disk that does not answer is asked only about a path that a dialog has just chosen.
bool isOwnFile(const std::filesystem::path& file, const PlanDocument& document) {
    std::error_code absent;
    return file == document.file() || equivalent(file, document.file(), absent);
}

/// The window goes on drawing, but takes no input until a dialog lets the user give up.
bool waitUntil(QWidget* parent, const QString& activity, const std::function<bool()>& isDone) {
    constexpr int kPollMilliseconds = 5;
    constexpr int kUnnoticedMilliseconds = 400;
    if (isDone()) {
        return true;
    }
    QProgressDialog dialog(activity, QObject::tr("Stop waiting"), 0, 0, parent);
    dialog.setWindowTitle("Weft");
    // Or else it would show itself after a few seconds.
    dialog.reset();
    QEventLoop briefly;
    QTimer poll;
    QObject::connect(&poll, &QTimer::timeout, [&] {
        if (isDone()) {
            briefly.quit();
            dialog.accept();
        }
    });
    poll.start(kPollMilliseconds);
    QTimer::singleShot(kUnnoticedMilliseconds, &briefly, &QEventLoop::quit);
    briefly.exec(QEventLoop::ExcludeUserInputEvents);
    if (!isDone()) {
        dialog.exec();
    }
    return isDone();
}

bool awaitSaving(QWidget* parent, const PlanDocument& document) {
    return waitUntil(parent, QObject::tr("Saving the plan…"), [&] { return !document.isSaving(); });
}

bool write(QWidget* parent, PlanDocument& document, const std::filesystem::path& file) {
    if (!awaitTyping(parent, document)) {
        return false;
    }
    if (isIllegible(document.draft())) {
        showFailure(parent, QObject::tr("The plan was not saved, since its JSON cannot be read."),
                    QObject::tr("%1\nMend the text, or choose Revert the text on the Plan page.")
                        .arg(listUnread(document.draft())));
        return false;
    }
    if (document.isBehindFile() && isOwnFile(file, document)) {
        if (const Answer answer = askAboutNewerFile(parent, document); answer != Answer::Second) {
            return answer == Answer::First && saveAs(parent, document);
        }
    }
    if (!document.draft().unread.empty() && isOwnFile(file, document)) {
        if (const Answer answer = askAboutUnread(parent, document); answer != Answer::Second) {
            return answer == Answer::First && saveAs(parent, document);
        }
    }
    document.saveAs(file);
    return true;
}

} // namespace

std::string stemOf(const PlanDocument& document) {
    if (!document.file().empty()) {
        return document.file().stem();
    }
    constexpr qsizetype kMostLetters = 40;
    static const QRegularExpression separators("[^a-z0-9]+");
    const QStringList words =
        document.title().left(kMostLetters).toLower().split(separators, Qt::SkipEmptyParts);
    return words.isEmpty() ? "plan" : words.join('-').toStdString();
}

std::filesystem::path runsFolderOf(const PlanDocument& document) {
    const std::filesystem::path beside = document.file().parent_path() / "runs";
    return document.file().empty() ? ownRunsFolder() : writableRunsFolder(beside);
}

std::filesystem::path writableRunsFolder(const std::filesystem::path& wanted) {
    const bool exists = QFileInfo::exists(pathText(wanted));
    const bool isWritable =
        QFileInfo(pathText(exists ? wanted : wanted.parent_path())).isWritable();
    return isWritable ? wanted : ownRunsFolder();
}

bool awaitTyping(QWidget* parent, const PlanDocument& document) {
    return waitUntil(parent, QObject::tr("Reading the JSON…"),
                     [&] { return !document.isReadingText(); });
}

bool save(QWidget* parent, PlanDocument& document) {
    return document.file().empty() ? saveAs(parent, document)
                                   : write(parent, document, document.file());
}

bool saveAs(QWidget* parent, PlanDocument& document) {
    QFileDialog dialog(parent, QObject::tr("Save the plan as"),
                       pathText(document.file().parent_path()),
                       QObject::tr("Plans (*.json *.weft)"));
    dialog.setAcceptMode(QFileDialog::AcceptSave);
    dialog.setDefaultSuffix("json");
    dialog.selectFile(toQt(stemOf(document) + ".json"));
    return dialog.exec() == QDialog::Accepted &&
           write(parent, document, toPath(dialog.selectedFiles().constFirst()));
}

bool offerToSave(QWidget* parent, PlanDocument& document) {
    awaitSaving(parent, document);
    if (!document.isModified()) {
        return true;
    }
    const Answer answer =
        ask(parent, {.text = QObject::tr("Save the changes to “%1”?").arg(document.title()),
                     .detail = QObject::tr("They will be lost otherwise."),
                     .first = QObject::tr("Save"),
                     .second = QObject::tr("Discard")});
    if (answer != Answer::First) {
        return answer == Answer::Second;
    }
    return save(parent, document) && awaitSaving(parent, document) && !document.isModified();
}

} // namespace weft::studio
