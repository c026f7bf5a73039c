#pragma once

#include "app/studio/document/plan_document.h"
#include "app/studio/work/background_task.h"

class QFileSystemWatcher;
class QTimer;

namespace weft::studio {

class Notice;

/// Follows the open plan's file. What another program writes there comes in as an undo step: at
/// once if the plan has no edits, and otherwise if the user agrees.
class FileWatch : public QObject {
public:
    FileWatch(PlanDocument& document, Notice& notice);

private:
    /// `text` is what the file holds.
    void startAfresh(const QString& text);
    void watch();
    void read();
    void consider(const WrittenDraft& found);
    void reload(const WrittenDraft& found);
    void report(const QString& failure);

    PlanDocument& m_document;
    Notice& m_notice;
    QString m_knownText;
    QString m_knownFailure;
    QFileSystemWatcher* m_watcher;
    QTimer* m_settling;
    BackgroundTask m_reading;
};

} // namespace weft::studio
