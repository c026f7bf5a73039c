#include "app/studio/session/recovery.h"

#include "app/studio/document/written_draft.h"
#include "app/studio/look/text.h"
#include "app/studio/widgets/notice.h"
#include "core/base/files.h"
#include "core/plan/plan_file.h"

#include <QDir>
#include <QJsonDocument>
#include <QJsonObject>
#include <QLockFile>
#include <QTimer>
#include <QUndoStack>
#include <QUuid>

namespace weft::studio {
namespace {

constexpr int kCopyDelayMilliseconds = 1000;
constexpr int kCopyVersion = 1;
constexpr std::int64_t kMostCopyBytes = 64 << 20;

/// It is stale only once its process has gone, however old it is.
std::unique_ptr<QLockFile> makeLockFor(const QString& copy) {
    auto lock = std::make_unique<QLockFile>(copy + ".lock");
    lock->setStaleLockTime(0);
    return lock;
}

/// The plan goes beside the text, which may be half typed.
QByteArray copyOf(const PlanDocument& document) {
    return QJsonDocument(QJsonObject{{"version", kCopyVersion},
                                     {"title", document.title()},
                                     {"file", pathText(document.file())},
                                     {"folder", pathText(document.plan().locate("."))},
                                     {"plan", toQt(toJson(document.plan()))},
                                     {"text", document.text()}})
        .toJson();
}

std::optional<WrittenDraft> loadIfReadable(const std::filesystem::path& file) {
    try {
        return loadWritten(file);
    } catch (const InputError&) {
        return std::nullopt;
    }
}

QJsonObject readCopy(const QString& copy) {
    try {
        const std::string bytes = readText(toPath(copy), kMostCopyBytes);
        return QJsonDocument::fromJson(QByteArray::fromStdString(bytes)).object();
    } catch (const InputError&) {
        return {};
    }
}

} // namespace

Recovery::Recovery(PlanDocument& document, Notice& notice, std::filesystem::path folder)
    : m_document(document),
      m_notice(notice),
      m_folder(std::move(folder)),
      m_delay(new QTimer(this)) {
    if (m_folder.empty()) {
        return;
    }
    m_copy = pathText(m_folder) + '/' + QUuid::createUuid().toString(QUuid::Id128) + ".json";
    m_lock = makeLockFor(m_copy);
    m_delay->setSingleShot(true);
    m_delay->setInterval(kCopyDelayMilliseconds);
    // Steady typing must not put the copy off for ever.
    const auto schedule = [this] {
        if (!m_delay->isActive()) {
            m_delay->start();
        }
    };
    connect(m_delay, &QTimer::timeout, this, &Recovery::keepCopy);
    connect(&document, &PlanDocument::textChanged, this, schedule);
    connect(document.history(), &QUndoStack::cleanChanged, this,
            [this, schedule](bool isClean) { isClean ? discardCopy() : schedule(); });
    findOrphans();
}

void Recovery::discardCopy() {
    m_delay->stop();
    if (m_folder.empty()) {
        return;
    }
    m_writing.start(
        [copy = m_copy, lock = m_lock, restored = m_restored](const BackgroundTask::Line&) {
            QFile::remove(copy);
            removeCopies(restored);
        },
        BackgroundTask::abortOver);
}

void Recovery::offer() {
    if (m_orphans.empty() || isRestoring()) {
        return;
    }
    const Orphan& orphan = m_orphans.back();
    m_notice.post(
        Severity::Warning,
        tr("Weft ended before your edits to “%1” were saved. It has them as of %2.")
            .arg(orphan.title, orphan.time.toString("yyyy-MM-dd hh:mm")),
        {{tr("Restore"), tr("Open the plan with those edits. Its file stays as it is."),
          [this] { readOrphansFile(); }},
         {tr("Discard"), tr("Delete the copy of those edits."), [this] { discardOrphan(); }}});
}

void Recovery::readOrphansFile() {
    m_restoring.compute(
        [orphan = m_orphans.back()] {
            Orphan read = orphan;
            read.saved = loadIfReadable(read.file);
            read.isBehindFile = QFileInfo(read.file).lastModified() > read.time;
            return read;
        },
        [this](Orphan read) {
            m_orphans.back() = std::move(read);
            Q_EMIT wanted();
        });
}

void Recovery::restore() {
    Orphan orphan = std::move(m_orphans.back());
    m_orphans.pop_back();
    if (orphan.saved) {
        m_document.reset(*orphan.saved, orphan.file);
        m_document.setWritten(orphan.edited, tr("restoring the edits"));
        m_document.setBehindFile(orphan.isBehindFile);
    } else {
        m_document.reset(orphan.edited, orphan.file);
        m_document.history()->resetClean();
    }
    m_restored.push_back(std::move(orphan));
    m_document.isModified() ? keepCopy() : discardCopy();
    offer();
}

std::optional<Recovery::Orphan> Recovery::claim(const QString& copy) {
    const std::shared_ptr<QLockFile> lock = makeLockFor(copy);
    const QJsonObject fields = lock->tryLock() ? readCopy(copy) : QJsonObject();
    if (fields["version"] != kCopyVersion) {
        return std::nullopt;
    }
    WrittenDraft blank;
    blank.draft.plan.folder = toPath(QDir::cleanPath(fields["folder"].toString()));
    const WrittenDraft legible = retyped(blank, fields["plan"].toString());
    return Orphan{.copy = copy,
                  .lock = lock,
                  .time = QFileInfo(copy).lastModified(),
                  .title = fields["title"].toString(),
                  .file = toPath(fields["file"].toString()),
                  .edited = retyped(legible, fields["text"].toString())};
}

void Recovery::removeCopies(const std::vector<Orphan>& orphans) {
    for (const Orphan& orphan : orphans) {
        QFile::remove(orphan.copy);
    }
}

void Recovery::findOrphans() {
    const auto find = [folder = pathText(m_folder)] {
        std::vector<Orphan> orphans;
        for (const QFileInfo& copy :
             QDir(folder).entryInfoList({"*.json"}, QDir::Files, QDir::Time | QDir::Reversed)) {
            if (std::optional<Orphan> orphan = claim(copy.filePath())) {
                orphans.push_back(std::move(*orphan));
            }
        }
        return orphans;
    };
    m_finding.compute(find, [this](std::vector<Orphan> orphans) {
        m_orphans = std::move(orphans);
        offer();
    });
}

void Recovery::discardOrphan() {
    BackgroundTask().start(
        [orphan = m_orphans.back()](const BackgroundTask::Line&) { removeCopies({orphan}); },
        BackgroundTask::abortOver);
    m_orphans.pop_back();
    offer();
}

void Recovery::keepCopy() {
    if (!m_document.isModified()) {
        return;
    }
    const auto write = [folder = m_folder, copy = toPath(m_copy), lock = m_lock,
                        restored = m_restored,
                        contents = copyOf(m_document).toStdString()](const BackgroundTask::Line&) {
        create_directories(folder);
        if (!lock->isLocked()) {
            lock->tryLock();
        }
        writeAtomically(copy, contents);
        removeCopies(restored);
    };
    m_writing.start(write, [this](const QString& failure) { finishCopy(failure); });
}

/// A disk that is full now may have room soon, so it keeps trying, but warns only once.
void Recovery::finishCopy(const QString& failure) {
    if (failure.isEmpty()) {
        const QString warning = std::exchange(m_warning, {});
        if (!warning.isEmpty() && m_notice.message() == warning) {
            m_notice.hide();
            offer();
        }
        return;
    }
    m_delay->start();
    if (m_warning.isEmpty()) {
        m_warning = tr("For now, edits will not survive a crash, so save often. %1").arg(failure);
        m_notice.post(Severity::Warning, m_warning,
                      {{tr("Dismiss"), tr("Hide this message."), [this] { offer(); }}});
    }
}

} // namespace weft::studio
