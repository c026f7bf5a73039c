#include "app/studio/targets/targets_dialog.h"

#include "app/studio/document/plan_document.h"
#include "app/studio/interchange/remarks_view.h"
#include "app/studio/look/text.h"
#include "app/studio/targets/remote_task.h"
#include "app/studio/targets/target_form.h"
#include "app/studio/widgets/cell_table.h"
#include "app/studio/widgets/controls.h"
#include "app/studio/window/prompts.h"
#include "core/base/words.h"
#include "runtime/remote/target_store.h"

#include <QBoxLayout>
#include <QPushButton>
#include <QStackedWidget>

namespace weft::studio {
namespace {

constexpr int kListWidth = 250;

/// Return in a field saves, and presses nothing else.
QPushButton* makeQuietButton(const QString& text) {
    auto* button = new QPushButton(text);
    button->setAutoDefault(false);
    return button;
}

} // namespace

TargetsDialog::TargetsDialog(QWidget* parent, PlanDocument* document, const std::string& name)
    : QDialog(parent),
      m_document(document),
      m_list(new CellTable("targets", false)),
      m_form(new TargetForm),
      m_settings(new QStackedWidget),
      m_report(new RemarksView),
      m_test(new RemoteTask),
      m_outcome(new ElidedLabel(TextStyle::Small, Look::Muted)),
      m_duplicate(makeQuietButton(tr("Duplicate"))),
      m_remove(makeQuietButton(tr("Remove"))),
      m_testButton(makeQuietButton({})),
      m_save(new QPushButton(tr("Save"))) {
    setWindowTitle(tr("Targets"));
    resize(1160, 660);
    QBoxLayout* cards = makeRow(nullptr, {}, kPageGap);
    cards->addWidget(makeListCard());
    cards->addWidget(makeSettingsCard(), 1);
    cards->addWidget(makeTestCard());
    QBoxLayout* column = makeColumn(this, {12, 12, 12, 12}, 10);
    column->addLayout(cards, 1);
    column->addLayout(makeButtons());
    reload(name);
}

std::string TargetsDialog::shownName() const {
    return m_targets[m_shownRow.value_or(0)].name;
}

QWidget* TargetsDialog::makeListCard() {
    m_list->setAccessibleName(tr("Targets"));
    m_list->setSelectionMode(QAbstractItemView::SingleSelection);
    // Queued, so that a question about unsaved changes does not come up in the midst of a click.
    const auto followChoice = [this] {
        const std::vector<int> rows = m_list->selectedRows();
        if (rows.empty() || rows.front() == m_shownRow) {
            return;
        }
        const std::string wanted = m_targets[rows.front()].name;
        if (offerToSave()) {
            reload(wanted);
        } else if (m_shownRow) {
            m_list->selectGivenRow(*m_shownRow, false);
        } else {
            m_list->clearSelection();
        }
    };
    connect(m_list->selectionModel(), &QItemSelectionModel::selectionChanged, this, followChoice,
            Qt::QueuedConnection);

    QPushButton* add = makeQuietButton(tr("Add"));
    connect(add, &QPushButton::clicked, this, [this] {
        if (offerToSave()) {
            showUnsaved({});
        }
    });
    connect(m_duplicate, &QPushButton::clicked, this, [this] {
        if (offerToSave()) {
            remote::Target copy = m_targets[m_shownRow.value_or(0)];
            copy.name += "-copy";
            showUnsaved(copy);
        }
    });
    connect(m_remove, &QPushButton::clicked, this, &TargetsDialog::remove);

    auto* card = new Card(tr("Targets"), m_list);
    card->setFixedWidth(kListWidth);
    QBoxLayout* buttons = makeRow(nullptr, {6, 4, 6, 2}, 4);
    for (QPushButton* button : {add, m_duplicate, m_remove}) {
        buttons->addWidget(button);
    }
    qobject_cast<QBoxLayout*>(card->layout())->addLayout(buttons);
    return card;
}

QWidget* TargetsDialog::makeSettingsCard() {
    QLabel* nothingToSet = makeParagraph(
        tr("This machine needs no settings.\n\nAdd a target for hosts that you reach with ssh, or "
           "for a Slurm cluster. Weft uses your own ssh, with its config, agent and host keys, and "
           "stores no secret."),
        TextStyle::Body, Look::Muted);
    nothingToSet->setAlignment(Qt::AlignTop);
    nothingToSet->setContentsMargins(10, 2, 10, 0);
    m_settings->addWidget(nothingToSet);
    m_settings->addWidget(m_form);
    connect(m_form, &TargetForm::edited, this, [this] {
        if (m_marksProblems) {
            checked();
        }
        refresh();
    });
    return new Card(tr("Settings"), m_settings);
}

QWidget* TargetsDialog::makeTestCard() {
    auto* card = new Card(tr("Connection"), m_report);
    card->setFixedWidth(kSidebarWidth);
    m_testButton->setFixedHeight(24);
    card->header()->addStretch();
    card->header()->addWidget(m_testButton);
    m_test->layout()->setContentsMargins(11, 6, 11, 0);
    qobject_cast<QBoxLayout*>(card->layout())->insertWidget(1, m_test);
    connect(m_testButton, &QPushButton::clicked, this, [this] {
        m_test->isBusy() ? m_test->cancel() : test();
        refresh();
    });
    return card;
}

QLayout* TargetsDialog::makeButtons() {
    QPushButton* close = makeQuietButton(tr("Close"));
    setLook(m_save, Look::Primary);
    m_save->setDefault(true);
    QBoxLayout* row = makeRow(nullptr, {4, 0, 0, 0}, kPageGap);
    row->addWidget(m_outcome, 1);
    row->addWidget(close);
    row->addWidget(m_save);
    connect(close, &QPushButton::clicked, this, &TargetsDialog::reject);
    connect(m_save, &QPushButton::clicked, this, &TargetsDialog::save);
    return row;
}

void TargetsDialog::reload(const std::string& name) {
    m_targets = {remote::thisMachine()};
    Diagnostics problems;
    try {
        std::ranges::move(remote::savedTargets(), std::back_inserter(m_targets));
    } catch (const InputError& error) {
        problems.error({}, error);
    }
    const EnumArray<remote::TargetKind, QString> kinds{{tr("this machine"), "ssh", "Slurm"}};
    std::vector<TableRow> rows;
    rows.reserve(m_targets.size());
    for (const remote::Target& target : m_targets) {
        rows.push_back({{toQt(target.name)}, {kinds[target.kind], {}, Emphasis::Muted}});
    }
    m_list->setTable({{tr("Name"), false, true}, {tr("Kind")}}, std::move(rows));
    const auto found = std::ranges::find(m_targets, name, &remote::Target::name);
    m_shownRow = found != m_targets.end() ? static_cast<int>(found - m_targets.begin()) : 0;
    m_list->selectGivenRow(*m_shownRow, false);
    present(m_targets[*m_shownRow]);
    if (problems.hasErrors()) {
        m_report->present(problems, {});
    }
}

void TargetsDialog::showUnsaved(const remote::Target& target) {
    m_shownRow.reset();
    m_list->clearSelection();
    present(target);
    m_form->findChild<QWidget*>("target.name")->setFocus();
}

void TargetsDialog::present(const remote::Target& target) {
    m_test->cancel();
    m_form->setTarget(target);
    m_marksProblems = m_shownRow.has_value();
    m_settings->setCurrentIndex(isThisMachine() ? 0 : 1);
    m_report->presentAdvice(
        tr("A test finds each host's cores, memory, GPUs and links, and changes nothing there.") +
        (m_document != nullptr
             ? tr("\n\nIt fills in the cluster of the open plan, which Undo takes back.")
             : QString()));
    refresh();
}

bool TargetsDialog::isUnsaved() const {
    return !m_shownRow || m_form->isEdited();
}

void TargetsDialog::refresh() {
    m_duplicate->setEnabled(m_shownRow && !isThisMachine());
    m_remove->setEnabled(!isThisMachine());
    m_save->setEnabled(isUnsaved());
    m_testButton->setText(m_test->isBusy() ? tr("Cancel test") : tr("Test connection"));
    m_outcome->setText(isUnsaved() ? tr("Not saved yet")
                                   : tr("Targets are kept in %1, and never in a plan.")
                                         .arg(pathText(remote::targetsFile())));
}

std::optional<remote::Target> TargetsDialog::checked() {
    if (isThisMachine()) {
        return remote::thisMachine();
    }
    m_marksProblems = true;
    Diagnostics problems;
    const remote::Target target = m_form->target(problems);
    for (int row = 1; row < std::ssize(m_targets); ++row) {
        if (row != m_shownRow && normalised(m_targets[row].name) == normalised(target.name)) {
            problems.error("name", "there is already a target " + quote(m_targets[row].name),
                           "Choose another name.");
        }
    }
    remote::checkTarget(target, problems);
    if (const Diagnostics others = m_form->showProblems(problems); others.hasErrors()) {
        m_report->present(others, {});
    }
    return problems.hasErrors() ? std::nullopt : std::optional(target);
}

bool TargetsDialog::save() {
    const std::optional<remote::Target> target = checked();
    if (!target) {
        m_form->revealFirstProblem();
        return false;
    }
    try {
        remote::saveTarget(*target);
        if (m_shownRow && normalised(shownName()) != normalised(target->name)) {
            remote::removeTarget(shownName());
        }
    } catch (const std::runtime_error& error) {
        showFailure(this, tr("The target was not saved."), explain(error));
        return false;
    }
    reload(target->name);
    return true;
}

bool TargetsDialog::offerToSave() {
    if (!m_form->isEdited()) {
        return true;
    }
    const Answer answer = ask(this, {.text = tr("This target has changes that are not saved."),
                                     .detail = tr("Runs use it as it was last saved."),
                                     .first = tr("Save"),
                                     .second = tr("Discard")});
    return answer == Answer::Second || (answer == Answer::First && save());
}

void TargetsDialog::remove() {
    if (m_shownRow) {
        const Answer answer =
            ask(this, {.text = tr("Remove the target %1?").arg(toQt(shownName())),
                       .detail = tr("Nothing changes on its hosts. To follow, stop or fetch a run "
                                    "there, you will need a target of this name again."),
                       .first = tr("Keep it"),
                       .second = tr("Remove it")});
        if (answer != Answer::Second) {
            return;
        }
        try {
            remote::removeTarget(shownName());
        } catch (const std::runtime_error& error) {
            showFailure(this, tr("The target was not removed."), explain(error));
        }
    }
    reload({});
}

void TargetsDialog::test() {
    const std::optional<remote::Target> target = checked();
    if (!target) {
        m_form->revealFirstProblem();
        return;
    }
    m_report->clear();
    const auto survey = std::make_shared<remote::Survey>();
    m_test->start(
        tr("Connecting…"),
        [target, survey](const remote::Caller& caller) {
            *survey = remote::survey(*target, caller);
        },
        [this, survey](const QString& failure) {
            if (!failure.isEmpty()) {
                survey->diagnostics.error({}, failure.toStdString(), {});
            }
            presentSurvey(*survey);
            refresh();
        });
}

void TargetsDialog::presentSurvey(const remote::Survey& survey) {
    RemarksView::Section hosts{tr("Hosts that answered"), theme().measured};
    for (const remote::SurveyedHost& host : survey.hosts) {
        hosts.remarks.push_back({host.name, describe(host)});
    }
    Diagnostics problems = survey.diagnostics;
    RemarksView::Section changes{tr("In the open plan"), theme().accent};
    if (m_document != nullptr && !problems.hasErrors()) {
        Diagnostics notes;
        m_document->setPlan(remote::withSurvey(m_document->plan(), survey, notes),
                            tr("filling in the cluster"));
        for (const Diagnostic& note : notes.all()) {
            if (note.severity == Severity::Note) {
                changes.remarks.push_back(
                    {note.field, note.message + (note.remedy.empty() ? "" : ". " + note.remedy)});
            } else {
                problems.warning(note.field, note.message, note.remedy);
            }
        }
    }
    m_report->present(problems, {hosts, changes});
}

void TargetsDialog::reject() {
    if (offerToSave()) {
        m_test->cancel();
        QDialog::reject();
    }
}

} // namespace weft::studio
