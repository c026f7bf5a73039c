#include "app/studio/document/analysis.h"
#include "app/studio/document/workspace.h"
#include "app/studio/look/provenance.h"
#include "app/studio/look/text.h"
#include "app/studio/verify/shrinking.h"
#include "app/studio/widgets/cell_table.h"
#include "app/studio/widgets/controls.h"
#include "app/studio/window/pages.h"
#include "app/studio/work/background_task.h"
#include "core/base/units.h"
#include "core/plan/plan_file.h"
#include "runtime/launch/launch.h"
#include "runtime/launch/verification.h"

#include <QBoxLayout>
#include <QClipboard>
#include <QGuiApplication>
#include <QPushButton>
#include <QRadioButton>

namespace weft::studio {
namespace {

/// Throws InputError over what keeps the plan from running here.
std::vector<Difference> verifyHere(Plan plan, const Host& host,
                                   const std::stop_token& cancellation) {
    plan.training.steps = kVerifiedSteps;
    Study studied = study(plan, host);
    const Destination destination = findDestination(defaultVenue(plan));
    if (studied.program) {
        preflight(*studied.job, *studied.program, host, destination, studied.diagnostics);
    }
    for (const Diagnostic& problem : studied.diagnostics.all()) {
        if (problem.severity == Severity::Error) {
            throw InputError(problem.message + " (" + problem.field + ')', problem.remedy);
        }
    }
    // Twice, which does not wait for the step to be saved.
    const Supervision supervision{
        .interruptions = [&cancellation] { return cancellation.stop_requested() ? 2 : 0; },
        .destination = destination};
    return verifyAgainstOneRank(*studied.job, *studied.program, host, supervision, destination);
}

QString errorText(double relativeError) {
    return relativeError == 0 ? QObject::tr("identical") : QString::number(relativeError, 'e', 1);
}

std::vector<TableRow> rowsOfDifferences(const std::vector<Difference>& differences) {
    std::vector<TableRow> rows;
    for (const Difference& each : differences) {
        if (each.comparisons > 0) {
            rows.push_back({{capitalised(toQt(each.what))},
                            each.holds() ? TableCell{QObject::tr("matches"), {}, Emphasis::Strong}
                                         : TableCell{QObject::tr("WRONG"), {}, Emphasis::Alarming},
                            {toQt(formatCount(each.comparisons))},
                            {errorText(each.worst)},
                            {errorText(each.tolerance), {}, Emphasis::Muted},
                            {each.worst == 0 ? QString() : toQt(each.where), {}, Emphasis::Muted}});
        }
    }
    return rows;
}

QString summaryOfSubject(const Plan& plan) {
    QString mesh = toQt(describe(plan.mesh));
    if (!plan.model.layers || !plan.model.hidden) {
        return mesh;
    }
    return QObject::tr("%1; %2 of width %3; %4 a sequence")
        .arg(mesh, toQt(counted(*plan.model.layers, "layer")),
             toQt(formatCount(*plan.model.hidden)),
             toQt(counted(plan.training.sequenceLength, "token")));
}

class VerifyPage : public QWidget {
public:
    explicit VerifyPage(Workspace& workspace) : m_workspace(workspace) {
        QBoxLayout* columns = makeRow(nullptr, {}, kPageGap);
        columns->addWidget(makeSetupCard());
        columns->addWidget(makeResultCard(), 1);
        makePage(this)->addLayout(columns, 1);

        connect(m_start, &QPushButton::clicked, this,
                [this] { m_task.isBusy() ? forget() : start(); });
        connect(m_copy, &QPushButton::clicked, this,
                [this] { QGuiApplication::clipboard()->setText(toQt(toJson(subject()))); });
        connect(m_small, &QRadioButton::toggled, this, &VerifyPage::forget);
        // A verdict is always of the plan as it stands.
        connect(&workspace.document, &PlanDocument::changed, this, &VerifyPage::forget);
        connect(&workspace.predictor, &Predictor::changed, this, &VerifyPage::refresh);
        forget();
    }

private:
    QWidget* makeSetupCard() {
        describeControl(m_small, m_small->text(),
                        tr("The same kinds of parallelism, sharding, schedule and precision, on a "
                           "small model of the same family. It takes seconds on CPU ranks."));
        describeControl(m_whole, m_whole->text(),
                        tr("The model must also fit on one device of this machine."));
        describeControl(m_start, tr("Compare with one device"),
                        tr("Start the ranks on this machine. Nothing is kept of either run."));
        describeControl(m_copy, m_copy->text(), tr("As JSON, for `weft verify` in a script."));
        m_small->setChecked(true);
        auto* body = new QWidget;
        QBoxLayout* column = makeColumn(body, {11, 0, 11, 6}, kPageGap);
        column->addWidget(makeParagraph(
            tr("Trains %1 steps with the plan's layout, and again on one rank. It compares the "
               "losses, the gradient norms, each rank's shard of every gradient, and all copies "
               "of each weight.")
                .arg(kVerifiedSteps),
            TextStyle::Body, Look::Muted));
        column->addSpacing(kPageGap);
        for (QWidget* each : QList<QWidget*>{m_small, m_whole, m_subject, m_start, m_copy}) {
            column->addWidget(each);
        }
        column->addStretch();
        auto* card = new Card(tr("Does the layout keep the maths?"), body);
        card->setFixedWidth(kSidebarWidth);
        return card;
    }

    QWidget* makeResultCard() {
        m_verdict->setObjectName("verify.verdict");
        m_failure->setObjectName("verify.failure");
        auto* body = new QWidget;
        QBoxLayout* column = makeColumn(body, {6, 0, 6, 0}, kPageGap);
        column->addWidget(m_failure);
        column->addWidget(m_table, 1);
        auto* card = new Card(tr("Against one device"), body);
        card->header()->addWidget(m_verdict, 1);
        card->header()->addWidget(m_tag, 0, Qt::AlignVCenter);
        return card;
    }

    bool hasSubject() const {
        const Predictor& predictor = m_workspace.predictor;
        return predictor.isSettled() && predictor.staleReason().isEmpty();
    }

    Plan subject() const {
        const Job& job = m_workspace.predictor.lastSound()->job();
        return m_small->isChecked() ? shrunken(job) : job.plan;
    }

    void start() {
        forget();
        if (!hasSubject()) {
            return;
        }
        m_task.start(
            [this, plan = subject(),
             host = m_workspace.predictor.host()](const BackgroundTask::Line& line) {
                line.post([this, plan, differences = verifyHere(plan, host, line.cancellation())] {
                    present(plan, differences);
                });
            },
            [this](const QString& failure) {
                m_failure->setMessage(Severity::Error, failure);
                refresh();
            });
        refresh();
    }

    void present(const Plan& plan, const std::vector<Difference>& differences) {
        const bool matches = std::ranges::all_of(differences, &Difference::holds);
        QString verdict = matches ? tr("The plan trains as one device does.")
                                  : tr("The plan does NOT train as one device does.");
        if (!matches && plan.training.precision != Precision::Float32) {
            verdict += tr(" In 16 bits rounding alone can do that: try fp32.");
        }
        m_verdict->setText(verdict);
        setLook(m_verdict, matches ? Look::Plain : Look::ErrorText);
        m_tag->setText(measuredOn(defaultVenue(plan)).toUpper());
        m_tag->show();
        m_table->setTable({{tr("Compared")},
                           {tr("Result")},
                           {tr("Count"), true},
                           {tr("Worst relative error"), true},
                           {tr("Limit"), true},
                           {tr("Worst at"), false, true}},
                          rowsOfDifferences(differences));
    }

    void forget() {
        m_task.cancel();
        m_table->setTable({}, {});
        m_verdict->clear();
        m_tag->hide();
        m_failure->setMessage(Severity::Error, {});
        refresh();
    }

    void refresh() {
        const bool isBusy = m_task.isBusy();
        m_start->setText(isBusy ? tr("Cancel") : tr("Compare with one device"));
        m_start->setAccessibleName(m_start->text());
        setLook(m_start, isBusy ? Look::Plain : Look::Primary);
        m_start->setEnabled(isBusy || hasSubject());
        m_copy->setEnabled(hasSubject());
        m_subject->setText(hasSubject() ? summaryOfSubject(subject()) : QString());
        if (isBusy) {
            m_table->setPlaceholder(tr("Training as planned, and then on one rank…"));
        } else if (hasSubject()) {
            m_table->setPlaceholder(tr("Press Compare with one device."));
        } else {
            m_table->setPlaceholder(m_workspace.predictor.staleReason());
        }
    }

    Workspace& m_workspace;
    QRadioButton* m_small = new QRadioButton(tr("On a shrunken model"));
    QRadioButton* m_whole = new QRadioButton(tr("On the plan as it is"));
    QLabel* m_subject = makeParagraph({}, TextStyle::Small, Look::Muted);
    QPushButton* m_start = new QPushButton;
    QPushButton* m_copy = new QPushButton(tr("Copy the plan that is compared"));
    QLabel* m_verdict = new ElidedLabel(TextStyle::Body, Look::Plain);
    QLabel* m_tag = makeLabel({}, TextStyle::SmallStrong, Look::MeasuredTag);
    Banner* m_failure = new Banner;
    CellTable* m_table = new CellTable("verify.checks", false);
    BackgroundTask m_task;
};

} // namespace

PageEntry verifyPage() {
    return {.stage = WorkStage::Run,
            .title = QObject::tr("Verify"),
            .purpose =
                QObject::tr("Check that the layout gives the loss and gradients of one device."),
            .shortcut = "Ctrl+Shift+V",
            .manual = "studio.md#verify",
            .need = PageNeed::Plan,
            .make = [](const PageContext& with) { return new VerifyPage(with.workspace); }};
}

} // namespace weft::studio
