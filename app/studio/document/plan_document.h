#pragma once

#include "app/studio/work/background_task.h"
#include "core/base/diagnostic.h"
#include "core/plan/fields.h"

#include <QObject>

class QUndoStack;

namespace weft::studio {

/// A plan under edit.
struct Draft {
    Plan plan;
    /// Entries of its file that the plan does not hold: unknown keys, values of the wrong type.
    std::vector<Diagnostic> unread;

    bool operator==(const Draft&) const = default;
};

/// A draft, and the JSON that says it as its author laid it out.
struct WrittenDraft {
    Draft draft;
    QString text;

    bool operator==(const WrittenDraft&) const = default;
};

/// Throws InputError if the file is no plan at all.
Draft loadDraft(const std::filesystem::path& file);

/// The open plan and its history. Every change to it is an undo command.
class PlanDocument : public QObject {
    Q_OBJECT

public:
    PlanDocument();

    const Draft& draft() const { return m_written.draft; }
    const Plan& plan() const { return draft().plan; }
    const QString& text() const { return m_written.text; }
    /// False until the first `reset`.
    bool isOpen() const { return !m_isBlank; }
    /// Empty until the plan has been saved.
    const std::filesystem::path& file() const { return m_file; }
    QString title() const;
    bool isModified() const;
    QUndoStack* history() const { return m_history; }

    /// Starts on another plan, with no history.
    void reset(Draft draft, std::filesystem::path file = {});
    void reset(WrittenDraft written, std::filesystem::path file);

    /// Changes of one field are one undo step until `endGesture`.
    void setField(std::string_view path, const FieldValue& value);
    void endGesture() { ++m_gesture; }
    /// Changes several fields, as one undo step.
    void setPlan(Plan plan, const QString& description);
    void dropUnread();
    /// Takes any text. Changes of it are one undo step until `endGesture`. A long one is read off
    /// the UI thread, and comes in then, unless another change has come first.
    void setText(const QString& text);
    /// The one that is being read, or else `text`.
    const QString& latestText() const { return m_reading.isBusy() ? m_typed : text(); }
    /// Replaces plan and text, as one undo step.
    void setWritten(WrittenDraft written, const QString& description);

    /// Whether its file holds changes that a save would lose, and the user has yet to say so.
    bool isBehindFile() const { return m_isBehindFile; }
    void setBehindFile(bool isBehind) { m_isBehindFile = isBehind; }

    /// Returns at once, and ends in `saved` or `saveFailed`. Loses the unread entries.
    void saveAs(const std::filesystem::path& file);
    bool isSaving() const { return m_writing && m_writing->isBusy(); }
    bool isReadingText() const { return m_reading.isBusy(); }

Q_SIGNALS:
    /// Comes before the `changed` of a reset.
    void replaced();
    void changed();
    /// Also comes alone, if the text says the same as before.
    void textChanged();
    /// `text` is what the file holds. The plan may have been edited since.
    void saved(const QString& text);
    void saveFailed(const QString& reason);

private:
    class Edit;

    void commit(Draft edited, const QString& description);
    void commit(WrittenDraft written, const QString& description);
    void show(WrittenDraft written);
    void finishSaving(const WrittenDraft& before, WrittenDraft written);

    WrittenDraft m_written;
    bool m_isBlank = true;
    bool m_isBehindFile = false;
    std::filesystem::path m_file;
    QUndoStack* m_history;
    int m_gesture = 0;

    QString m_typed;
    BackgroundTask m_reading{1};
    /// One for each file in turn: saves to it keep their order, and a stuck one holds up no other.
    std::optional<BackgroundTask> m_writing;
    std::filesystem::path m_writtenFile;
};

} // namespace weft::studio
