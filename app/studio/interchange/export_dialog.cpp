#include "app/studio/interchange/export_dialog.h"

#include "app/studio/document/analysis.h"
#include "app/studio/interchange/remarks_view.h"
#include "app/studio/look/text.h"
#include "app/studio/widgets/controls.h"
#include "app/studio/window/prompts.h"
#include "core/base/files.h"

#include <QBoxLayout>
#include <QButtonGroup>
#include <QClipboard>
#include <QFileDialog>
#include <QGuiApplication>
#include <QPlainTextEdit>
#include <QPushButton>

namespace weft::studio {
namespace {

/// A large schedule's CSV is megabytes in a few lines, which take long to lay out.
constexpr std::size_t kMostPreviewBytes = 32 << 10;

} // namespace

ExportDialog::ExportDialog(QWidget* parent, Workspace& workspace)
    : QDialog(parent),
      m_workspace(workspace),
      m_product(new ElidedLabel(TextStyle::Body, Look::Muted)),
      m_text(new QPlainTextEdit),
      m_report(new RemarksView),
      m_outcome(new ElidedLabel(TextStyle::Body, Look::Muted)),
      m_copy(new QPushButton(tr("Copy"))),
      m_save(new QPushButton(tr("Save…"))) {
    setWindowTitle(tr("Export"));
    resize(1120, 640);
    QBoxLayout* tabs = makeRow(nullptr, {4, 0, 0, 0}, 16);
    m_targets = addChoices(tabs, {"Megatron", "DeepSpeed", "torchtitan", tr("PyTorch schedule")},
                           Look::Tab);
    m_targets
        ->button(workspace.document.plan().stack == Stack::PyTorchFsdp
                     ? static_cast<int>(ExportTarget::TorchTitan)
                     : 0)
        ->setChecked(true);
    tabs->addStretch();

    setLook(m_text, Look::Frameless);
    m_text->setFont(fontOf(TextStyle::Code));
    m_text->setLineWrapMode(QPlainTextEdit::NoWrap);
    m_text->setReadOnly(true);
    m_text->setAccessibleName(tr("Exported text"));
    auto* preview = new Card(tr("Preview"), m_text);
    preview->header()->addWidget(m_product, 1);
    auto* differences = new Card(tr("Differences from the plan"), m_report);
    differences->setFixedWidth(kSidebarWidth);
    QBoxLayout* cards = makeRow(nullptr, {}, kPageGap);
    cards->addWidget(preview, 1);
    cards->addWidget(differences);

    QBoxLayout* column = makeColumn(this, {12, 4, 12, 12}, 10);
    column->addLayout(tabs);
    column->addLayout(cards, 1);
    column->addLayout(makeButtons());
    connect(m_targets, &QButtonGroup::idClicked, this, &ExportDialog::refresh);
    connect(&workspace.predictor, &Predictor::changed, this, &ExportDialog::refresh);
    m_text->setFocus();
    refresh();
}

QLayout* ExportDialog::makeButtons() {
    auto* close = new QPushButton(tr("Close"));
    setLook(m_save, Look::Primary);
    m_save->setDefault(true);
    QBoxLayout* row = makeRow(nullptr, {4, 0, 0, 0}, kPageGap);
    row->addWidget(m_outcome, 1);
    row->addWidget(close);
    row->addWidget(m_copy);
    row->addWidget(m_save);
    connect(close, &QPushButton::clicked, this, &QDialog::reject);
    connect(m_save, &QPushButton::clicked, this, &ExportDialog::save);
    connect(m_copy, &QPushButton::clicked, this, [this] {
        QGuiApplication::clipboard()->setText(toQt(m_exportedText));
        m_outcome->setText(tr("Copied."));
    });
    return row;
}

ExportTarget ExportDialog::target() const {
    return static_cast<ExportTarget>(m_targets->checkedId());
}

void ExportDialog::refresh() {
    m_work.cancel();
    present({});
    m_product->setText(tr("for %1").arg(toQt(describe(target()).product)));
    const Predictor& predictor = m_workspace.predictor;
    if (!predictor.isSettled() || predictor.latest() == nullptr) {
        return;
    }
    m_work.compute(
        [study = predictor.latest()->study, target = target()] {
            return study->program ? exportPlan(*study, target)
                                  : Exported{.refusals = study->diagnostics};
        },
        [this](const Exported& exported) { present(exported); });
}

void ExportDialog::present(const Exported& exported) {
    m_exportedText = exported.text;
    const bool isCut = m_exportedText.size() > kMostPreviewBytes;
    m_text->setPlaceholderText(exported.refusals.hasErrors()
                                   ? tr("It would not start. The reasons are on the right.")
                                   : tr("Working…"));
    m_text->setPlainText(toQt(m_exportedText.substr(0, kMostPreviewBytes)));
    m_outcome->setText(isCut ? tr("This is only the start. Copy and Save take all of it.") : "");
    m_copy->setEnabled(!m_exportedText.empty());
    m_save->setEnabled(!m_exportedText.empty());
    if (target() == ExportTarget::PyTorchCsv && !m_exportedText.empty()) {
        m_report->presentAdvice(
            tr("This is only the order of work, with a row for each pipeline rank."));
        return;
    }
    m_report->present(exported.refusals,
                      {{tr("Cannot be expressed"), theme().warning, exported.unexpressed},
                       {tr("Defaults overridden"), theme().accent, exported.overridden}});
}

void ExportDialog::save() {
    QFileDialog dialog(this, tr("Save the export as"),
                       pathText(m_workspace.document.file().parent_path()));
    dialog.setAcceptMode(QFileDialog::AcceptSave);
    dialog.selectFile(toQt(describe(target()).fileName));
    if (dialog.exec() != QDialog::Accepted) {
        return;
    }
    const QString path = dialog.selectedFiles().constFirst();
    try {
        writeAtomically(toPath(path), m_exportedText);
        m_outcome->setText(tr("Saved %1.").arg(path));
    } catch (const std::system_error& error) {
        showFailure(this, tr("The export was not saved."), explain(error));
    }
}

} // namespace weft::studio
