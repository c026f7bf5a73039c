#include "app/studio/session/file_watch.h"

#include "app/studio/document/written_draft.h"
#include "app/studio/look/text.h"
#include "app/studio/widgets/notice.h"

#include <QFileInfo>
#include <QFileSystemWatcher>
#include <QTimer>
#include <QUndoStack>

namespace weft::studio {
namespace {

/// An editor may empty, rename and write a file in several steps.
constexpr int kFileSettlingMilliseconds = 150;

} // namespace

FileWatch::FileWatch(PlanDocument& document, Notice& notice)
    : m_document(document),
      m_notice(notice),
      m_watcher(new QFileSystemWatcher(this)),
      m_settling(new QTimer(this)) {
    m_settling->setSingleShot(true);
    m_settling->setInterval(kFileSettlingMilliseconds);
    connect(m_settling, &QTimer::timeout, this, &FileWatch::read);
    connect(m_watcher, &QFileSystemWatcher::fileChanged, m_settling, qOverload<>(&QTimer::start));
    // A file that was replaced or deleted is no longer watched, but its folder sees it return.
    connect(m_watcher, &QFileSystemWatcher::directoryChanged, this, [this] {
        if (m_watcher->files().isEmpty() && !m_settling->isActive()) {
            m_settling->start();
        }
    });
    connect(&document, &PlanDocument::replaced, this, [this] { startAfresh(m_document.text()); });
    connect(&document, &PlanDocument::saved, this, &FileWatch::startAfresh);
}

void FileWatch::startAfresh(const QString& text) {
    m_reading.cancel();
    m_settling->stop();
    m_notice.hide();
    m_document.setBehindFile(false);
    m_knownText = text;
    m_knownFailure.clear();
    watch();
}

void FileWatch::watch() {
    if (const QStringList watched = m_watcher->files() + m_watcher->directories();
        !watched.isEmpty()) {
        m_watcher->removePaths(watched);
    }
    if (!m_document.file().empty()) {
        const QFileInfo file(pathText(m_document.file()));
        m_watcher->addPath(file.absolutePath());
        if (file.exists()) {
            m_watcher->addPath(file.filePath());
        }
    }
}

void FileWatch::read() {
    // What is being saved is no other program's.
    if (m_document.isSaving()) {
        m_settling->start();
        return;
    }
    watch();
    m_reading.start(
        [this, file = m_document.file()](const BackgroundTask::Line& line) {
            line.post([this, found = loadWritten(file)] { consider(found); });
        },
        [this](const QString& failure) {
            if (std::exchange(m_knownFailure, failure) != failure && !failure.isEmpty()) {
                report(failure);
            }
        });
}

void FileWatch::consider(const WrittenDraft& found) {
    if (found.text == m_knownText && m_knownFailure.isEmpty()) {
        return;
    }
    // The edits are now against this text, even if the last one was lost.
    const bool hasEdits =
        m_knownFailure.isEmpty() ? m_document.isModified() : m_document.text() != m_knownText;
    const bool isNews = std::exchange(m_knownText, found.text) != found.text;
    m_notice.hide();
    if (!hasEdits || found.text == m_document.text()) {
        reload(found);
        return;
    }
    m_document.history()->resetClean();
    if (isNews) {
        m_document.setBehindFile(true);
        m_notice.post(
            Severity::Warning,
            tr("Another program has changed %1, and you have edits that are not saved.")
                .arg(pathText(m_document.file().filename())),
            {{tr("Reload"), tr("Take the file as it is now. Undo brings your edits back."),
              [this, found] { reload(found); }},
             {tr("Keep mine"), tr("Keep your edits. Save will then write over the file."),
              [this] { m_document.setBehindFile(false); }}});
    }
}

void FileWatch::reload(const WrittenDraft& found) {
    m_document.setWritten(found, tr("reloading"));
    m_document.setBehindFile(false);
    m_document.history()->setClean();
}

void FileWatch::report(const QString& failure) {
    // The window may now hold the only copy, so closing must ask.
    m_document.history()->resetClean();
    m_notice.post(Severity::Error,
                  tr("The plan's file has changed and cannot be read, so the plan stays as it "
                     "was.\n%1")
                      .arg(failure),
                  {{tr("Dismiss"), tr("Save will write the plan over the file.")}});
}

} // namespace weft::studio
