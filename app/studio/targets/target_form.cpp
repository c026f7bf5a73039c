#include "app/studio/targets/target_form.h"

#include "app/studio/look/text.h"
#include "app/studio/targets/target_fields.h"
#include "app/studio/widgets/controls.h"

#include <QBoxLayout>
#include <QButtonGroup>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QPushButton>

namespace weft::studio {
namespace {

constexpr int kLabelWidth = 118;
constexpr int kFormLineHeight = 26;
constexpr int kLinesHeight = 62;

QString textIn(const QWidget* editor) {
    const auto* line = qobject_cast<const QLineEdit*>(editor);
    return line != nullptr ? line->text()
                           : qobject_cast<const QPlainTextEdit*>(editor)->toPlainText();
}

void putText(QWidget* editor, const QString& text) {
    const QSignalBlocker notAnEdit(editor);
    if (auto* line = qobject_cast<QLineEdit*>(editor)) {
        line->setText(text);
        line->setCursorPosition(0);
    } else {
        qobject_cast<QPlainTextEdit*>(editor)->setPlainText(text);
    }
}

QBoxLayout* makeLabelledRow(QWidget* owner, const QString& text) {
    QLabel* label = makeLabel(text);
    label->setFixedSize(kLabelWidth, kFormLineHeight);
    QBoxLayout* row = makeRow(owner, {}, kPageGap);
    row->addWidget(label, 0, Qt::AlignTop);
    return row;
}

} // namespace

TargetForm::TargetForm() {
    auto* form = new QWidget;
    form->setObjectName("form");
    QBoxLayout* column = makeColumn(form, {11, 2, 11, 10}, 5);
    column->addWidget(makeKindRow());
    for (const TargetField& field : targetFields()) {
        column->addWidget(m_rows.emplace_back(makeRowFor(field)).block);
    }
    column->addStretch(1);
    setLook(this, Look::Frameless);
    setWidget(form);
    setWidgetResizable(true);
    setFocusPolicy(Qt::NoFocus);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setTarget({});
}

QWidget* TargetForm::makeKindRow() {
    auto* choices = new QFrame;
    setLook(choices, Look::Segment);
    m_kinds = addChoices(makeRow(choices, {1, 1, 1, 1}, 0),
                         {tr("This machine"), tr("Hosts over ssh"), tr("Slurm")}, Look::Segment);
    connect(m_kinds, &QButtonGroup::idClicked, this, [this] {
        // From a field that is about to be hidden, the focus would jump far down the form.
        m_kinds->checkedButton()->setFocus();
        showRowsOfKind();
        noteEdit();
    });
    auto* block = new QWidget;
    makeLabelledRow(block, tr("Kind"))->addWidget(choices, 1);
    return block;
}

TargetForm::Row TargetForm::makeRowFor(const TargetField& field) {
    const Row row{&field, new QWidget, makeEditor(field),
                  makeParagraph({}, TextStyle::Small, Look::ErrorText)};
    row.editor->setObjectName("target." + toQt(field.key));
    row.editor->setAccessibleName(field.label);
    row.problem->setObjectName(row.editor->objectName() + ".problem");
    QBoxLayout* column = makeColumn(nullptr, {}, 2);
    column->addWidget(row.editor);
    column->addWidget(row.problem);
    makeLabelledRow(row.block, field.label)->addLayout(column, 1);
    row.problem->hide();
    return row;
}

QWidget* TargetForm::makeEditor(const TargetField& field) {
    if (!field.hasLines) {
        auto* line = new QLineEdit;
        line->setPlaceholderText(field.hint);
        connect(line, &QLineEdit::textChanged, this, &TargetForm::noteEdit);
        return line;
    }
    auto* lines = new QPlainTextEdit;
    lines->setPlaceholderText(field.hint);
    lines->setTabChangesFocus(true);
    lines->setFixedHeight(kLinesHeight);
    setLook(lines, Look::Plain);
    connect(lines, &QPlainTextEdit::textChanged, this, &TargetForm::noteEdit);
    return lines;
}

void TargetForm::setTarget(const remote::Target& target) {
    m_kinds->button(static_cast<int>(target.kind))->setChecked(true);
    for (const Row& row : m_rows) {
        putText(row.editor, row.field->get(target));
    }
    m_isEdited = false;
    showRowsOfKind();
    showProblems({});
}

remote::Target TargetForm::target(Diagnostics& diagnostics) const {
    remote::Target target{.kind = kind()};
    for (const Row& row : m_rows) {
        try {
            row.field->set(target, row.block->isHidden() ? QString() : textIn(row.editor));
        } catch (const InputError& error) {
            diagnostics.error(row.field->key, error);
        }
    }
    return target;
}

Diagnostics TargetForm::showProblems(const Diagnostics& problems) {
    std::vector<Diagnostic> errors = problems.all();
    std::erase_if(errors, [](const Diagnostic& each) { return each.severity != Severity::Error; });
    for (const Row& row : m_rows) {
        const auto isOfRow = [&row](const Diagnostic& error) {
            return !row.block->isHidden() && error.field == row.field->key;
        };
        const auto first = std::ranges::find_if(errors, isOfRow);
        const bool isWrong = first != errors.end();
        row.problem->setText(isWrong ? capitalised(toQt(first->message + ". " + first->remedy))
                                     : "");
        row.problem->setVisible(isWrong);
        setLook(row.editor, isWrong ? Look::Invalid : Look::Plain);
        std::erase_if(errors, isOfRow);
    }
    Diagnostics others;
    for (const Diagnostic& error : errors) {
        others.error(error.field, error.message, error.remedy);
    }
    return others;
}

void TargetForm::revealFirstProblem() {
    const auto row =
        std::ranges::find_if(m_rows, [](const Row& each) { return !each.problem->isHidden(); });
    if (row != m_rows.end()) {
        row->editor->setFocus();
        ensureWidgetVisible(row->block);
    }
}

remote::TargetKind TargetForm::kind() const {
    return static_cast<remote::TargetKind>(m_kinds->checkedId());
}

void TargetForm::showRowsOfKind() {
    for (const Row& row : m_rows) {
        row.block->setHidden(row.field->kind.value_or(kind()) != kind());
    }
}

void TargetForm::noteEdit() {
    m_isEdited = true;
    Q_EMIT edited();
}

} // namespace weft::studio
