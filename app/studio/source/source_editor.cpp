#include "app/studio/source/source_editor.h"

#include "app/studio/document/json_outline.h"
#include "app/studio/document/workspace.h"
#include "app/studio/look/text.h"
#include "app/studio/source/code_view.h"

#include <QBoxLayout>
#include <QRegularExpression>
#include <QScopedValueRollback>
#include <QTimer>
#include <QUndoStack>

#include <ranges>

namespace weft::studio {
namespace {

/// A pause this long ends an undo step.
constexpr int kTypingPauseMilliseconds = 1000;
constexpr int kHintHeight = 56;
/// Each takes a pass over the text. The list of problems has the rest.
constexpr std::size_t kMostMarkedProblems = 100;

int lineOfProblem(const Diagnostic& problem, const QString& text, const JsonOutline& outline) {
    static const QRegularExpression numbered("^line (\\d+):");
    if (const auto match = numbered.match(toQt(problem.message)); problem.field.empty()) {
        return match.hasMatch() ? match.captured(1).toInt() : 1;
    }
    const JsonMember* member = outline.nearest(problem.field);
    return member == nullptr ? 1 : 1 + static_cast<int>(text.first(member->start).count('\n'));
}

QString sentenceOf(const Diagnostic& problem) {
    const QString field = problem.field.empty() ? QString() : toQt(problem.field) + ": ";
    return field + toQt(problem.message) + ".\n" + toQt(problem.remedy);
}

} // namespace

SourceEditor::SourceEditor(Workspace& workspace) : SourceEditor(workspace, new QWidget) {}

SourceEditor::SourceEditor(Workspace& workspace, QWidget* body)
    : Card(tr("JSON"), body),
      m_workspace(workspace),
      m_code(new CodeView),
      m_hint(makeParagraph({}, TextStyle::Small, Look::Muted)),
      m_pause(new QTimer(this)) {
    header()->addWidget(makeLabel(tr("as Save writes it"), TextStyle::Small, Look::Muted), 1);
    m_code->setObjectName("source.code");
    m_code->setAccessibleName(tr("The plan's JSON"));
    m_hint->setObjectName("source.hint");
    m_hint->setMinimumHeight(kHintHeight);
    m_hint->setAlignment(Qt::AlignTop);
    QBoxLayout* column = makeColumn(body, {}, 0);
    column->addWidget(m_code, 1);
    QBoxLayout* footer = makeRow(nullptr, {11, kPageGap, 11, 0}, 0);
    footer->addWidget(m_hint);
    column->addLayout(footer);
    setFocusProxy(m_code);

    m_pause->setSingleShot(true);
    m_pause->setInterval(kTypingPauseMilliseconds);
    connect(m_pause, &QTimer::timeout, &workspace.document, &PlanDocument::endGesture);
    connect(m_code, &QPlainTextEdit::textChanged, this, &SourceEditor::commitTyping);
    connect(m_code, &CodeView::pasteRefused, this, [this](const QString& reason) {
        m_hint->setText(reason);
        setLook(m_hint, Look::ErrorText);
    });
    connect(m_code, &QPlainTextEdit::cursorPositionChanged, this, &SourceEditor::showHint);
    connect(&workspace.document, &PlanDocument::textChanged, this, &SourceEditor::showText);
    connect(&workspace.predictor, &Predictor::changed, this, &SourceEditor::markProblems);
}

void SourceEditor::reveal(const std::string& path) {
    const std::vector<Diagnostic> problems = m_workspace.predictor.problems();
    const auto problem = std::ranges::find(problems, path, &Diagnostic::field);
    if (problem != problems.end()) {
        const QString& text = m_workspace.document.text();
        m_code->goToLine(lineOfProblem(*problem, text, JsonOutline(text)));
    }
    m_code->setFocus();
}

void SourceEditor::showEvent(QShowEvent*) {
    m_isInStep = true;
    showText();
}

void SourceEditor::hideEvent(QHideEvent*) {
    m_isInStep = false;
}

void SourceEditor::commitTyping() {
    // Colouring also counts as a change, and a hidden view's text is out of date.
    if (!m_isInStep || m_code->isReadOnly() ||
        m_code->code() == m_workspace.document.latestText()) {
        return;
    }
    m_workspace.document.setText(m_code->code());
    m_pause->start();
}

void SourceEditor::showText() {
    if (!m_isInStep) {
        return;
    }
    const QScopedValueRollback catchingUp(m_isInStep, false);
    const bool wasEmpty = m_code->document()->isEmpty();
    const QString& text = m_workspace.document.latestText();
    const bool differs = m_code->isReadOnly() || m_code->code() != text;
    if (differs) {
        const QString excess = CodeView::excessOf(text);
        const QString refusal =
            tr("This plan has %1, which is too much to show here. Use the forms, or another "
               "editor: its changes come in as you save them.");
        m_code->setReadOnly(!excess.isEmpty());
        m_code->setPlaceholderText(excess.isEmpty() ? QString() : refusal.arg(excess));
        m_code->setCode(excess.isEmpty() ? text : QString());
    }
    if (differs && (wasEmpty || m_workspace.document.history()->count() == 0)) {
        m_code->goToLine(1);
    }
    markProblems();
}

void SourceEditor::markProblems() {
    if (!isVisible() || m_code->isReadOnly()) {
        m_code->setMarks({});
        return;
    }
    const QString& text = m_workspace.document.text();
    const JsonOutline outline(text);
    CodeView::Marks marks;
    // The gravest come first.
    const std::vector<Diagnostic> problems = m_workspace.predictor.problems();
    for (const Diagnostic& problem : problems | std::views::take(kMostMarkedProblems)) {
        if (problem.severity != Severity::Note) {
            marks.try_emplace(lineOfProblem(problem, text, outline),
                              CodeView::Mark{problem.severity, sentenceOf(problem)});
        }
    }
    m_code->setMarks(std::move(marks));
    showHint();
}

void SourceEditor::showHint() {
    const auto mark = m_code->marks().find(m_code->currentLine());
    if (mark != m_code->marks().end()) {
        m_hint->setText(mark->second.text);
        setLook(m_hint, mark->second.severity == Severity::Error ? Look::ErrorText : Look::Plain);
        return;
    }
    const JsonOutline outline(m_code->code());
    const JsonMember* member = outline.at(m_code->textCursor().position());
    const Field* field = member != nullptr ? findField(member->path) : nullptr;
    m_hint->setText(field != nullptr ? toQt(field->path) + '\n' + toQt(field->help)
                                     : tr("Type here or in the forms: each follows the other. Put "
                                          "the cursor on a key to read what it means."));
    setLook(m_hint, Look::Muted);
}

} // namespace weft::studio
