#include "app/studio/run/checkpoint_bar.h"

#include "app/studio/document/analysis.h"
#include "app/studio/inference/generate_dialog.h"
#include "app/studio/look/text.h"
#include "app/studio/run/run_controller.h"
#include "app/studio/runs/run_errands.h"
#include "app/studio/widgets/controls.h"
#include "app/studio/widgets/menu_box.h"
#include "app/studio/window/prompts.h"
#include "core/base/units.h"

#include <QAction>
#include <QBoxLayout>
#include <QButtonGroup>
#include <QFileDialog>
#include <QMenu>
#include <QPushButton>

namespace weft::studio {
namespace {

constexpr int kBarControlHeight = 26;
constexpr int kRestartChoice = 1;

QPushButton* makeBarButton(const QString& text) {
    auto* button = new QPushButton(text);
    button->setFixedHeight(kBarControlHeight);
    return button;
}

/// The page shows the plan as it ran, and Resume takes the one that is open.
QLabel* makeResumeHint(const PlanDocument& document, const QAction* resume) {
    QLabel* hint = new ElidedLabel(TextStyle::Small, Look::Muted);
    const auto refresh = [hint, &document, resume] {
        const Plan& plan = document.plan();
        hint->setText(QObject::tr("with the open plan: %1, to step %2")
                          .arg(toQt(describe(plan.mesh)), toQt(formatCount(plan.training.steps))));
        hint->setVisible(resume->isEnabled());
    };
    hint->hide();
    QObject::connect(&document, &PlanDocument::changed, hint, refresh);
    QObject::connect(resume, &QAction::enabledChanged, hint, refresh);
    return hint;
}

} // namespace

CheckpointBar::CheckpointBar(RunController& run, const PlanDocument& document, QAction* resume)
    : m_run(run),
      m_steps(new MenuBox(tr("Checkpoint"))),
      m_status(new ElidedLabel(TextStyle::Small, Look::Muted)),
      m_fetch(makeBarButton(tr("Fetch…"))),
      m_generate(makeBarButton(tr("Generate…"))),
      m_export(makeExportButton()),
      m_cancel(makeBarButton(tr("Cancel export"))) {
    setLook(this, Look::Card);
    m_status->setObjectName("exportStatus");
    m_status->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    m_steps->setFixedHeight(kBarControlHeight);
    m_steps->setMinimumWidth(190);

    auto* dataStart = new QFrame;
    setLook(dataStart, Look::Segment);
    dataStart->setFixedHeight(kBarControlHeight);
    dataStart->setToolTip(tr("Where the resumed run takes up the plan's data"));
    m_dataStart = addChoices(makeRow(dataStart, {1, 1, 1, 1}, 0),
                             {tr("Continue the data"), tr("Restart the data")}, Look::Segment);
    m_dataStart->button(0)->setChecked(true);

    QPushButton* resumeButton = makeBarButton(resume->iconText());
    resumeButton->setToolTip(resume->toolTip());
    resumeButton->setEnabled(resume->isEnabled());
    connect(resumeButton, &QPushButton::clicked, resume, &QAction::trigger);
    connect(resume, &QAction::enabledChanged, resumeButton, &QWidget::setEnabled);

    QBoxLayout* row = makeRow(this, {12, 5, 6, 5}, kPageGap);
    row->addWidget(makeLabel(tr("Checkpoint"), TextStyle::Strong));
    m_steps->setToolTip(tr("The saved step to resume from, export or generate with."));
    m_generate->setToolTip(tr("Give this checkpoint a prompt, and read how it goes on."));
    m_export->setToolTip(tr("Save this checkpoint's weights as a Hugging Face model, with any "
                            "adapter merged, or the adapter alone."));
    row->addWidget(m_steps);
    row->addWidget(dataStart);
    row->addWidget(resumeButton);
    row->addWidget(makeResumeHint(document, resume));
    row->addWidget(m_status, 1);
    row->addWidget(m_cancel);
    row->addWidget(m_fetch);
    row->addWidget(m_generate);
    row->addWidget(m_export);

    offerFetching(m_fetch, [this](remote::Checkpoints which) {
        fetchVisibly(this, m_run.folder(), which);
        m_run.relistCheckpoints();
    });
    connect(m_steps, &QComboBox::activated, this, &CheckpointBar::refresh);
    connect(m_generate, &QPushButton::clicked, this,
            [this] { GenerateDialog(window(), chosenFolder(), m_run.snapshot().venue()).exec(); });
    connect(m_cancel, &QPushButton::clicked, &m_exporter, &RunExporter::cancel);
    connect(&m_exporter, &RunExporter::changed, this, &CheckpointBar::refresh);
    connect(&m_exporter, &RunExporter::failed, this, [this](const QString& reason) {
        showFailure(this, tr("Nothing was exported."), reason);
    });
    connect(&run, &RunController::changed, this, &CheckpointBar::refresh);
    connect(&run, &RunController::attached, this, [this] {
        m_dataStart->button(0)->setChecked(true);
        m_exporter.clearStatus();
    });
    refresh();
}

ResumeRequest CheckpointBar::resumeRequest() const {
    return {chosenFolder(), m_dataStart->checkedId() == kRestartChoice};
}

QPushButton* CheckpointBar::makeExportButton() {
    QPushButton* button = makeBarButton(tr("Export…"));
    auto* menu = new QMenu(button);
    for (const Precision precision : allValues<Precision>()) {
        m_modelActions << menu->addAction(
            tr("Model for Hugging Face, in %1…").arg(toQt(nameOf(precision))), this,
            [this, precision] { exportModel(precision); });
    }
    m_adapterAction = menu->addAction(tr("Adapter for PEFT…"), this, [this] { exportAdapter(); });
    m_modelActions << m_adapterAction;
    menu->addSeparator();
    menu->addAction(tr("Metrics as CSV…"), this, [this] {
        const auto file =
            askForNewPath(tr("Export the metrics"), "metrics.csv", tr("CSV files (*.csv)"));
        if (!file.empty()) {
            m_exporter.exportCsv(m_run.folder(), file);
        }
    });
    menu->addAction(tr("Metrics for TensorBoard…"), this, [this] {
        const QString folder = QFileDialog::getExistingDirectory(
            this, tr("Choose a folder for TensorBoard"), pathText(m_run.folder().path));
        if (!folder.isEmpty()) {
            m_exporter.exportTensorBoard(m_run.folder(), toPath(folder));
        }
    });
    connect(button, &QPushButton::clicked, menu, [button, menu] {
        const QPoint corner(button->width() - menu->sizeHint().width(), button->height() + 2);
        menu->popup(button->mapToGlobal(corner));
    });
    return button;
}

void CheckpointBar::exportModel(Precision precision) {
    const std::filesystem::path folder =
        askForNewPath(tr("Name a new folder for the model"),
                      QString("model-step-%1").arg(m_steps->currentData().toLongLong()), {});
    if (!folder.empty()) {
        m_exporter.exportModel(chosenFolder(), folder, precision);
    }
}

void CheckpointBar::exportAdapter() {
    const std::filesystem::path folder =
        askForNewPath(tr("Name a new folder for the adapter"),
                      QString("adapter-step-%1").arg(m_steps->currentData().toLongLong()), {});
    if (!folder.empty()) {
        m_exporter.exportModel(chosenFolder(), folder, Precision::Float32, true);
    }
}

std::filesystem::path CheckpointBar::askForNewPath(const QString& title, const QString& name,
                                                   const QString& filter) {
    return toPath(QFileDialog::getSaveFileName(
        this, title, pathText(m_run.folder().path / toPath(name)), filter));
}

bool CheckpointBar::isChoiceHere() const {
    return std::ranges::binary_search(m_run.snapshot().checkpointSteps,
                                      m_steps->currentData().toLongLong());
}

std::filesystem::path CheckpointBar::chosenFolder() const {
    const RunFolder& run = m_run.folder();
    return isChoiceHere() ? run.checkpoint(m_steps->currentData().toLongLong()) : run.path;
}

void CheckpointBar::refresh() {
    refreshSteps();
    for (QAction* action : std::as_const(m_modelActions)) {
        action->setEnabled(isChoiceHere());
    }
    const Analysis* analysis = m_run.analysis();
    m_adapterAction->setVisible(analysis != nullptr && analysis->resolved.adapter.isUsed());
    m_fetch->setVisible(m_run.link().has_value());
    m_export->setEnabled(!m_exporter.isBusy() && m_run.snapshot().lastStep);
    m_generate->setVisible(m_run.analysis() != nullptr && !isRegression(*m_run.analysis()));
    m_generate->setEnabled(isChoiceHere());
    m_cancel->setVisible(m_exporter.isBusy());
    m_status->setText(m_exporter.status());
    m_status->setToolTip(m_exporter.status().isEmpty() ? QString()
                                                       : plainToolTip(m_exporter.status()));
}

/// The choice follows the latest, unless the user has made another.
void CheckpointBar::refreshSteps() {
    const RunSnapshot& run = m_run.snapshot();
    std::vector<std::int64_t> steps = run.checkpointSteps;
    const bool isLatestAway = m_run.link() && run.savedStep > (steps.empty() ? 0 : steps.back());
    if (isLatestAway) {
        steps.push_back(run.savedStep);
    }
    const QString latest = isLatestAway ? tr("step %1 (not fetched)") : tr("step %1 (latest)");
    QStringList labels;
    for (const std::int64_t step : steps) {
        labels << (step == steps.back() ? latest : tr("step %1")).arg(toQt(formatCount(step)));
    }
    if (std::exchange(m_listedLabels, labels) == labels && m_steps->count() > 0) {
        return;
    }
    const QVariant chosen = m_steps->currentIndex() > 0 ? m_steps->currentData() : QVariant();
    m_steps->clear();
    for (qsizetype index = 0; index < labels.size(); ++index) {
        m_steps->insertItem(0, labels[index], qint64{steps[index]});
    }
    if (steps.empty()) {
        m_steps->addItem(tr("none"));
    }
    m_steps->setCurrentIndex(std::max(0, m_steps->findData(chosen)));
    m_steps->setEnabled(!steps.empty());
}

} // namespace weft::studio
