#pragma once

#include "app/studio/document/plan_document.h"
#include "app/studio/work/background_task.h"

#include <QDateTime>

#include <memory>

class QLockFile;
class QTimer;

namespace weft::studio {

class Notice;

/// Keeps a copy of unsaved edits, never in the plan's own file, and offers the copies that a window
/// left behind when it died. A lock beside each copy tells whether its window lives.
class Recovery : public QObject {
    Q_OBJECT

public:
    /// With an empty `folder` it does nothing.
    Recovery(PlanDocument& document, Notice& notice, std::filesystem::path folder);

    /// The user has saved the edits, or given them up.
    void discardCopy();
    /// Asks about the latest copy that was left behind, if there is one.
    void offer();
    /// Opens that copy in place of the open plan.
    void restore();
    /// Whether it is reading the file of the copy that the user wants back.
    bool isRestoring() const { return m_restoring.isBusy(); }

Q_SIGNALS:
    /// The user wants edits back. Whoever agrees to replace the open plan calls `restore`.
    void wanted();

private:
    struct Orphan {
        QString copy;
        std::shared_ptr<QLockFile> lock;
        QDateTime time;
        QString title;
        std::filesystem::path file;
        WrittenDraft edited;
        // Of its file, once the user has asked for it.
        std::optional<WrittenDraft> saved;
        bool isBehindFile = false;
    };

    static std::optional<Orphan> claim(const QString& copy);
    static void removeCopies(const std::vector<Orphan>& orphans);
    void findOrphans();
    void readOrphansFile();
    void discardOrphan();
    void keepCopy();
    void finishCopy(const QString& failure);

    PlanDocument& m_document;
    Notice& m_notice;
    std::filesystem::path m_folder;
    QString m_copy;
    std::vector<Orphan> m_orphans; ///< The latest last.
    QTimer* m_delay;
    /// Restored ones. Their copies go only once this window has its own, or needs none.
    std::vector<Orphan> m_restored;
    QString m_warning;                 ///< Empty unless the latest copy failed.
    std::shared_ptr<QLockFile> m_lock; ///< The writer's.
    BackgroundTask m_writing{1};
    BackgroundTask m_finding;
    BackgroundTask m_restoring;
};

} // namespace weft::studio
