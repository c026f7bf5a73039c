#include "app/studio/document/plan_document.h"

#include "app/studio/document/edits.h"
#include "app/studio/document/written_draft.h"
#include "app/studio/look/text.h"
#include "core/base/files.h"
#include "core/plan/plan_file.h"

#include <QUndoStack>

namespace weft::studio {
namespace {

/// A plan as people write it is far shorter, and takes less time to read than a key to draw.
constexpr qsizetype kMostLettersReadAtOnce = 8192;

WrittenDraft movedInto(const WrittenDraft& written, const std::filesystem::path& folder) {
    return amended(written, {movedTo(written.draft.plan, folder), written.draft.unread});
}

} // namespace

class PlanDocument::Edit : public QUndoCommand {
public:
    Edit(PlanDocument& document, WrittenDraft after, const QString& description)
        : QUndoCommand(description),
          m_document(document),
          m_before(document.m_written),
          m_after(std::move(after)),
          m_gesture(document.m_gesture) {}

    void undo() override { m_document.show(m_before); }
    void redo() override { m_document.show(m_after); }
    int id() const override { return m_gesture; }

    bool mergeWith(const QUndoCommand* next) override {
        if (next->text() != text()) {
            return false;
        }
        m_after = static_cast<const Edit*>(next)->m_after;
        setObsolete(m_after == m_before);
        return true;
    }

private:
    PlanDocument& m_document;
    WrittenDraft m_before;
    WrittenDraft m_after;
    int m_gesture;
};

Draft loadDraft(const std::filesystem::path& file) {
    Diagnostics diagnostics;
    std::optional<Plan> plan = loadPlan(file, diagnostics);
    if (!plan) {
        const Diagnostic& cause = diagnostics.all().back();
        throw InputError(cause.message, cause.remedy);
    }
    return {std::move(*plan), diagnostics.all()};
}

PlanDocument::PlanDocument() : m_history(new QUndoStack(this)) {}

QString PlanDocument::title() const {
    if (plan().name) {
        return toQt(*plan().name).simplified();
    }
    return m_file.empty() ? tr("Untitled plan") : pathText(m_file.filename());
}

bool PlanDocument::isModified() const {
    return !m_history->isClean() || isReadingText();
}

void PlanDocument::reset(Draft draft, std::filesystem::path file) {
    reset(writtenAfresh(std::move(draft)), std::move(file));
}

void PlanDocument::reset(WrittenDraft written, std::filesystem::path file) {
    m_reading.cancel();
    m_writing.reset();
    m_written = std::move(written);
    m_file = std::move(file);
    m_isBlank = false;
    m_history->clear();
    Q_EMIT replaced();
    Q_EMIT changed();
    Q_EMIT textChanged();
}

void PlanDocument::setField(std::string_view path, const FieldValue& value) {
    Draft edited{withField(plan(), *findField(path), value), draft().unread};
    std::erase_if(edited.unread, [path](const Diagnostic& entry) { return entry.field == path; });
    commit(std::move(edited), toQt(path));
}

void PlanDocument::setPlan(Plan plan, const QString& description) {
    commit(Draft{std::move(plan), draft().unread}, description);
    endGesture();
}

void PlanDocument::dropUnread() {
    commit(Draft{plan(), {}}, tr("dropping unread entries"));
}

void PlanDocument::setText(const QString& text) {
    m_reading.cancel();
    if (text.size() <= kMostLettersReadAtOnce) {
        commit(retyped(m_written, text), tr("typing"));
        return;
    }
    m_typed = text;
    m_reading.compute([before = m_written, text] { return retyped(before, text); },
                      [this](WrittenDraft typed) { commit(std::move(typed), tr("typing")); });
}

void PlanDocument::setWritten(WrittenDraft written, const QString& description) {
    commit(std::move(written), description);
    endGesture();
}

void PlanDocument::saveAs(const std::filesystem::path& file) {
    const std::filesystem::path target = std::filesystem::absolute(file);
    if (std::exchange(m_writtenFile, target) != target || !m_writing) {
        m_writing.emplace(1);
    }
    const auto written = std::make_shared<WrittenDraft>();
    m_writing->start(
        [before = m_written, target, written](const BackgroundTask::Line&) {
            *written = amended(before, {movedTo(before.draft.plan, target.parent_path()), {}});
            writeAtomically(target, written->text.toStdString());
        },
        [this, before = m_written, written](const QString& failure) {
            if (failure.isEmpty()) {
                finishSaving(before, std::move(*written));
            } else {
                Q_EMIT saveFailed(failure);
            }
        });
}

void PlanDocument::finishSaving(const WrittenDraft& before, WrittenDraft written) {
    const QString savedText = written.text;
    m_file = m_writtenFile;
    if (m_written == before && !isReadingText()) {
        dropUnread();
        show(std::move(written));
        m_history->setClean();
    } else {
        m_history->resetClean();
        if (!isReadingText()) {
            show(m_written);
        }
    }
    Q_EMIT saved(savedText);
}

void PlanDocument::commit(Draft edited, const QString& description) {
    if (edited != draft()) {
        commit(amended(m_written, std::move(edited)), description);
    }
}

void PlanDocument::commit(WrittenDraft written, const QString& description) {
    if (written != m_written) {
        m_history->push(new Edit(*this, std::move(written), description));
    }
}

void PlanDocument::show(WrittenDraft written) {
    // The history may date from before the plan was saved to another folder.
    if (!m_file.empty() && written.draft.plan.folder != m_file.parent_path()) {
        written = movedInto(written, m_file.parent_path());
    }
    const QString shownText = latestText();
    m_reading.cancel();
    const WrittenDraft before = std::exchange(m_written, std::move(written));
    if (before.draft != draft()) {
        Q_EMIT changed();
    }
    if (shownText != text()) {
        Q_EMIT textChanged();
    }
}

} // namespace weft::studio
