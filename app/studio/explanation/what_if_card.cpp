#include "app/studio/explanation/what_if_card.h"

#include "app/studio/document/workspace.h"
#include "app/studio/look/text.h"
#include "app/studio/run/run_controller.h"
#include "app/studio/widgets/controls.h"
#include "app/studio/widgets/menu_box.h"
#include "core/analysis/other_plan.h"
#include "core/analysis/wording.h"
#include "core/base/units.h"
#include "core/calibration/from_run.h"
#include "core/sim/study.h"

#include <QAbstractItemView>
#include <QCheckBox>
#include <QGridLayout>

namespace weft::studio {
namespace {

QComboBox* makeSpeedBox(const QString& name, const QString& tip) {
    auto* box = new MenuBox(name);
    describeControl(box, name, tip);
    box->addItem(QObject::tr("as measured"), 1.0);
    for (const double speed : {1.1, 1.25, 1.5, 2.0, 4.0, 10.0}) {
        box->addItem(QObject::tr("%1x as fast").arg(speed), speed);
    }
    box->addItem(QObject::tr("free"), std::numeric_limits<double>::infinity());
    box->addItem(QObject::tr("half as fast"), 0.5);
    return box;
}

QCheckBox* makeSupposition(const QString& text, const QString& tip) {
    auto* box = new QCheckBox(text);
    describeControl(box, text, tip);
    return box;
}

QString answerOf(double seconds, double baseSeconds) {
    const QString step = toQt(formatSeconds(seconds));
    const QString change = step == toQt(formatSeconds(baseSeconds))
                               ? QObject::tr("as it ran")
                               : toQt(analysis::formatChange(seconds - baseSeconds));
    return QString("%1 (%2)").arg(step, change);
}

/// There is room for a few words, and the reason goes in the tooltip.
std::function<void(const QString&)> failureShownIn(QLabel* answer) {
    return [answer](const QString& failure) {
        answer->setToolTip(failure.isEmpty() ? QString() : plainToolTip(failure));
        answer->setAccessibleDescription(failure);
        if (!failure.isEmpty()) {
            answer->setText(QObject::tr("not known; hover for why"));
        }
    };
}

} // namespace

WhatIfCard::WhatIfCard(const RunController& run, Workspace& workspace)
    : m_run(run),
      m_workspace(workspace),
      m_withoutStragglers(makeSupposition(
          tr("No stragglers"), tr("Slow ranks run their kernels at the pace of the others"))),
      m_withoutHost(makeSupposition(
          tr("No host time"), tr("All work starts the moment that it can, as in a CUDA graph"))),
      m_kernelSpeed(makeSpeedBox(tr("Speed of kernels"), tr("As on a faster or slower device"))),
      m_linkSpeed(makeSpeedBox(tr("Speed of links"),
                               tr("Of every collective and transfer, latency included"))),
      m_op(new MenuBox(tr("Op"))),
      m_opSpeed(makeSpeedBox(tr("Speed of the op"), tr("Of the op that is chosen beside this"))),
      m_replayed(makeLabel({}, TextStyle::Strong)),
      m_openPlan(makeLabel({}, TextStyle::Strong)),
      m_form(makeForm()) {
    setLook(this, Look::Card);
    QBoxLayout* header = makeRow(nullptr, {}, 8);
    header->addWidget(makeLabel(tr("What if"), TextStyle::Strong));
    header->addWidget(makeLabel(tr("SIMULATED"), TextStyle::SmallStrong, Look::SimulatedTag));
    header->addWidget(makeLabel(tr("from measured costs"), TextStyle::Small, Look::Muted), 1);
    QBoxLayout* column = makeColumn(this, {12, 7, 12, 8}, 6);
    column->addLayout(header);
    column->addWidget(m_form);
    column->addStretch();
    column->addWidget(makeAnswers());

    for (const QCheckBox* box : {m_withoutStragglers, m_withoutHost}) {
        connect(box, &QCheckBox::toggled, this, &WhatIfCard::replay);
    }
    for (const QComboBox* box : {m_kernelSpeed, m_linkSpeed, m_op, m_opSpeed}) {
        connect(box, &QComboBox::currentIndexChanged, this, &WhatIfCard::replay);
    }
    connect(&workspace.document, &PlanDocument::changed, this, &WhatIfCard::priceOpenPlan);
    present(nullptr);
}

QWidget* WhatIfCard::makeForm() {
    describeControl(m_op, tr("Op"), tr("The kernels or collectives whose names start so"));
    m_op->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    auto* form = new QWidget;
    auto* grid = new QGridLayout(form);
    grid->setContentsMargins({});
    grid->setVerticalSpacing(4);
    grid->setColumnStretch(0, 1);
    grid->addWidget(m_withoutStragglers, 0, 0);
    grid->addWidget(m_withoutHost, 0, 1);
    grid->addWidget(makeLabel(tr("Kernels")), 1, 0);
    grid->addWidget(m_kernelSpeed, 1, 1);
    grid->addWidget(makeLabel(tr("Links")), 2, 0);
    grid->addWidget(m_linkSpeed, 2, 1);
    grid->addWidget(m_op, 3, 0);
    grid->addWidget(m_opSpeed, 3, 1);
    return form;
}

QWidget* WhatIfCard::makeAnswers() {
    auto* answers = new QWidget;
    auto* grid = new QGridLayout(answers);
    grid->setContentsMargins({});
    grid->setVerticalSpacing(3);
    const auto addAnswer = [grid](int row, const QString& caption, const QString& tip,
                                  QLabel* answer) {
        QLabel* label = makeLabel(caption, TextStyle::Body, Look::Muted);
        label->setToolTip(plainToolTip(tip));
        grid->addWidget(label, row, 0);
        grid->addWidget(answer, row, 1, Qt::AlignRight);
    };
    m_replayed->setObjectName("explanation.whatIf");
    m_openPlan->setObjectName("explanation.openPlan");
    addAnswer(0, tr("This run"), tr("The timed steps, replayed with the changes above"),
              m_replayed);
    addAnswer(1, tr("Open plan"),
              tr("The plan as you have edited it, simulated with the kernel and link times of "
                 "this run. In brackets is the run's own plan, simulated likewise. The "
                 "controls above do not apply to it"),
              m_openPlan);
    return answers;
}

void WhatIfCard::present(std::shared_ptr<const ExplainedRun> explained) {
    m_explained = std::move(explained);
    if (!m_explained) {
        m_costs = nullptr;
    }
    m_form->setEnabled(m_explained && m_explained->run.gap().isSplit());
    listOps();
    replay();
    priceOpenPlan();
}

/// The kinds of op, and then each by its whole name.
void WhatIfCard::listOps() {
    QStringList kinds;
    QStringList names;
    for (const std::string& name :
         m_explained ? m_explained->opNames : std::vector<std::string>()) {
        names << toQt(name);
        kinds << names.back().section(' ', 0, 0);
    }
    kinds.removeDuplicates();
    const QSignalBlocker quiet(m_op);
    const QString chosen = m_op->count() > 0 ? m_op->currentText() : "attention";
    m_op->clear();
    m_op->addItems(names.isEmpty() ? QStringList{chosen} : kinds + names);
    m_op->setCurrentText(chosen);
    m_op->view()->setMinimumWidth(m_op->view()->sizeHintForColumn(0) + 24);
}

void WhatIfCard::replay() {
    m_replaying.cancel();
    if (!m_form->isEnabled()) {
        m_replayed->setText("–");
        return;
    }
    const analysis::WhatIf change{
        m_withoutStragglers->isChecked(),
        m_withoutHost->isChecked(),
        m_kernelSpeed->currentData().toDouble(),
        m_linkSpeed->currentData().toDouble(),
        {{m_op->currentText().toStdString(), m_opSpeed->currentData().toDouble()}}};
    m_replayed->setText("…");
    m_replaying.start(
        [this, explained = m_explained, change](const BackgroundTask::Line& line) {
            const QString answer =
                answerOf(explained->run.secondsIf(change), explained->run.gap().measuredSeconds);
            line.post([this, answer] { m_replayed->setText(answer); });
        },
        failureShownIn(m_replayed));
}

void WhatIfCard::priceOpenPlan() {
    m_pricing.cancel();
    m_openPlan->setToolTip({});
    if (!m_form->isEnabled() || !isVisible() || m_run.isActive()) {
        m_openPlan->setText(m_run.isActive() ? tr("once the run ends") : "–");
        return;
    }
    m_openPlan->setText("…");
    m_pricing.start(
        [this, explained = m_explained, known = m_costs, folder = m_run.folder(),
         plan = m_workspace.document.plan(),
         host = m_workspace.predictor.host()](const BackgroundTask::Line& line) {
            const auto costs = known ? known
                                     : std::make_shared<const Measurement>(
                                           measurementOfRun(folder, plan.calibration, host));
            line.post([this, costs] { m_costs = costs; });
            const Plan& asItRan = explained->run.study()->job->plan;
            const double seconds = analysis::secondsAtMeasuredCosts(plan, *costs, host);
            const double baseSeconds = analysis::secondsAtMeasuredCosts(asItRan, *costs, host);
            const QString answer =
                tr("%1 (from %2)")
                    .arg(toQt(formatSeconds(seconds)), toQt(formatSeconds(baseSeconds)));
            line.post([this, answer] { m_openPlan->setText(answer); });
        },
        failureShownIn(m_openPlan));
}

void WhatIfCard::showEvent(QShowEvent*) {
    priceOpenPlan();
}

} // namespace weft::studio
