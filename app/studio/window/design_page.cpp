#include "app/studio/window/design_page.h"

#include "app/studio/diagrams/model_diagram.h"
#include "app/studio/diagrams/peak_table.h"
#include "app/studio/diagrams/training_views.h"
#include "app/studio/document/analysis.h"
#include "app/studio/document/workspace.h"
#include "app/studio/document/written_draft.h"
#include "app/studio/explanation/inspector.h"
#include "app/studio/forms/field_text.h"
#include "app/studio/forms/plan_form.h"
#include "app/studio/look/text.h"
#include "app/studio/mesh/mesh_editor.h"
#include "app/studio/pipeline/pipeline_editor.h"
#include "app/studio/problems/problem_list.h"
#include "app/studio/sharding/sharding_editor.h"
#include "app/studio/source/source_editor.h"
#include "app/studio/timeline/timeline_view.h"
#include "app/studio/widgets/controls.h"
#include "app/studio/window/derivation_dialog.h"
#include "app/studio/window/downloading.h"
#include "app/studio/window/pages.h"
#include "app/studio/window/plan_figures.h"
#include "core/base/units.h"

#include <QBoxLayout>
#include <QButtonGroup>
#include <QPushButton>
#include <QSplitter>
#include <QStackedWidget>

namespace weft::studio {
namespace {

struct Editor {
    QString title;
    QString tip;
    std::vector<std::string_view> sections;
    QWidget* picture;
};

/// The mesh, which is what a newcomer changes first.
constexpr int kFirstShown = 1;

std::vector<Editor> makeEditors(Workspace& workspace) {
    return {
        {QObject::tr("Model"),
         QObject::tr(
             "The model's shape or Hugging Face config, and any adapter, quantisation or pruning."),
         {"model", "adapter", "quantization", "pruning", "name", "description"},
         (new ModelDiagram(workspace))->inCard(QObject::tr("Model"))},
        {QObject::tr("Mesh"),
         QObject::tr("How many ranks each kind of parallelism has, and the cluster under them."),
         {"mesh", "cluster"},
         makeMeshEditor(workspace)},
        {QObject::tr("Sharding"),
         QObject::tr("ZeRO, sequence parallelism, and how each matmul is cut."),
         {"sharding"},
         makeShardingEditor(workspace)},
        {QObject::tr("Pipeline"),
         QObject::tr("The schedule, and the layers of each stage."),
         {"pipeline"},
         makePipelineEditor(workspace)},
        {QObject::tr("Training"),
         QObject::tr("Batch, precision, recomputation, optimiser and data."),
         {"stack", "training", "optimizer", "data", "objective"},
         makeTrainingViews(workspace)},
    };
}

/// Each editor's fields. The last editor also takes any that none asks for.
std::vector<std::vector<const Field*>> dealFields(const std::vector<Editor>& editors) {
    std::vector<const Field*> rest;
    for (const Field& field : planFields()) {
        rest.push_back(&field);
    }
    std::vector<std::vector<const Field*>> hands;
    for (const Editor& editor : editors) {
        std::vector<const Field*>& hand = hands.emplace_back();
        for (const std::string_view section : editor.sections) {
            const auto isInSection = [section](const Field* field) {
                return field->path.substr(0, field->path.find('.')) == section;
            };
            std::ranges::copy_if(rest, std::back_inserter(hand), isInSection);
            std::erase_if(rest, isInSection);
        }
    }
    std::ranges::copy(rest, std::back_inserter(hands.back()));
    return hands;
}

} // namespace

DesignPage::DesignPage(Workspace& workspace)
    : m_workspace(workspace),
      m_forms(new QStackedWidget),
      m_pictures(new QStackedWidget),
      m_source(new SourceEditor(workspace)),
      m_banner(new Banner),
      m_dropUnread(new QPushButton),
      m_download(new QPushButton(tr("Download"))),
      m_figures(new FigureStrip),
      m_timeline(new TimelineView(workspace.selection)) {
    auto* problems = new ProblemList(workspace.predictor);
    QWidget* forms = makeFormsCard();
    forms->setFixedWidth(kSidebarWidth);
    QWidget* sidebar = makeSplit(forms, 75, problems->inCard(), 25);

    QBoxLayout* results = makeColumn(nullptr, {}, kPageGap);
    results->addWidget(m_figures);
    results->addWidget(makeResults(), 1);
    QBoxLayout* columns = makeRow(nullptr, {}, kPageGap);
    columns->addWidget(sidebar);
    columns->addLayout(results, 1);

    m_dropUnread->setToolTip(tr("Take what cannot be read out of the JSON. Undo brings it back."));
    m_download->setToolTip(tr("Fetch the model's config from the Hugging Face hub."));
    m_banner->addButton(m_dropUnread);
    m_banner->addButton(m_download);
    QBoxLayout* page = makePage(this);
    page->addLayout(columns, 1);
    // Below, so that nothing moves under the cursor when a keystroke brings it up.
    page->addWidget(m_banner);

    connect(m_dropUnread, &QPushButton::clicked, &workspace.document, &PlanDocument::dropUnread);
    connect(m_download, &QPushButton::clicked, this, [this] {
        if (downloadMissingParts(this, m_workspace.document.plan(), hub::Use::Predicting)) {
            m_workspace.predictor.start();
        }
    });
    connect(problems, &ProblemList::fieldChosen, this, &DesignPage::reveal);
    connect(&workspace.predictor, &Predictor::changed, this, &DesignPage::refresh);
    connect(&workspace.document, &PlanDocument::changed, this, &DesignPage::refreshBanner);
    connect(&workspace.document, &PlanDocument::replaced, m_timeline, &TimelineView::fit);
    showEditor(kFirstShown);
    showBeside(Beside::Picture);
    refresh();
}

void DesignPage::reveal(const std::string& path) {
    if (isIllegible(m_workspace.document.draft()) || beside() == Beside::Json) {
        showBeside(Beside::Json);
        m_source->reveal(path);
        return;
    }
    const Field* field = fieldNearest(path);
    for (int index = 0; field != nullptr && index < m_forms->count(); ++index) {
        auto* form = static_cast<PlanForm*>(m_forms->widget(index));
        if (form->holds(*field)) {
            showEditor(index);
            form->reveal(*field);
        }
    }
}

QWidget* DesignPage::makeFormsCard() {
    const std::vector<Editor> editors = makeEditors(m_workspace);
    const auto fields = dealFields(editors);
    QStringList titles;
    QStringList tips;
    for (std::size_t index = 0; index < editors.size(); ++index) {
        titles << editors[index].title;
        tips << tr("%1 (Ctrl+%2)").arg(editors[index].tip).arg(index + 1);
        m_forms->addWidget(new PlanForm(m_workspace, fields[index]));
        m_pictures->addWidget(editors[index].picture);
    }
    m_pictures->addWidget(makePeakTable(m_workspace));

    QBoxLayout* tabRow = makeRow(nullptr, {6, 2, 6, 0}, 0);
    m_tabs = addChoices(tabRow, titles, Look::Tab);
    describeChoices(m_tabs, tips);
    connect(m_tabs, &QButtonGroup::idClicked, this, &DesignPage::showEditor);

    auto* card = new QFrame;
    setLook(card, Look::Card);
    QBoxLayout* column = makeColumn(card, {1, 0, 1, 7}, 0);
    column->addLayout(tabRow);
    column->addWidget(m_forms, 1);
    column->addLayout(makeBesideSwitch());
    return card;
}

QLayout* DesignPage::makeBesideSwitch() {
    auto* frame = new QFrame;
    setLook(frame, Look::Segment);
    m_besides = addChoices(makeRow(frame, {1, 1, 1, 1}, 0),
                           {tr("Picture"), tr("Memory by rank"), tr("JSON")}, Look::Segment);
    describeChoices(m_besides,
                    {tr("Show this tab's picture beside the form."),
                     tr("Show each rank's peak by category, and when it comes. (Ctrl+Shift+P)"),
                     tr("Edit the plan as text, beside the form. (Ctrl+U)")});
    connect(m_besides, &QButtonGroup::idClicked, this,
            [this](int index) { showBeside(static_cast<Beside>(index)); });
    QBoxLayout* row = makeRow(nullptr, {11, 7, 7, 0}, 6);
    row->addWidget(makeLabel(tr("Show"), TextStyle::Body, Look::Muted));
    row->addWidget(frame, 1);
    return row;
}

QWidget* DesignPage::makeResults() {
    const Predictor& predictor = m_workspace.predictor;
    auto* step = new QWidget;
    QBoxLayout* row = makeRow(step, {}, kPageGap);
    row->addWidget(m_timeline->inCard(tr("Simulated step")), 1);
    row->addWidget(makeInspector(*m_timeline, [&predictor] {
        return predictor.lastSound() != nullptr ? predictor.lastSound()->study : nullptr;
    }));

    auto* split = new QSplitter;
    split->setHandleWidth(kPageGap);
    split->setChildrenCollapsible(false);
    split->addWidget(m_source);
    split->addWidget(makeSplit(m_pictures, 44, step, 56));
    split->setSizes({4000, 6000});
    return split;
}

QStringList DesignPage::editorTitles() const {
    QStringList titles;
    for (const QAbstractButton* tab : m_tabs->buttons()) {
        titles << tab->text();
    }
    return titles;
}

int DesignPage::shownEditor() const {
    return m_forms->currentIndex();
}

void DesignPage::showEditor(int index) {
    m_tabs->button(index)->setChecked(true);
    m_forms->setCurrentIndex(index);
    if (beside() != Beside::Memory) {
        m_pictures->setCurrentIndex(index);
    }
}

DesignPage::Beside DesignPage::beside() const {
    return static_cast<Beside>(std::max(m_besides->checkedId(), 0));
}

void DesignPage::showBeside(Beside wanted) {
    m_besides->button(static_cast<int>(wanted))->setChecked(true);
    m_pictures->setCurrentIndex(wanted == Beside::Memory ? m_forms->count() : shownEditor());
    m_pictures->setVisible(wanted != Beside::Json);
    m_source->setVisible(wanted == Beside::Json);
}

void DesignPage::toggle(Beside wanted) {
    showBeside(beside() == wanted ? Beside::Picture : wanted);
    if (beside() == Beside::Json) {
        m_source->setFocus();
    }
}

void DesignPage::refresh() {
    const Analysis* analysis = m_workspace.predictor.lastSound();
    const QString staleReason = m_workspace.predictor.staleReason();
    if (staleReason.isEmpty()) {
        m_figures->setSource(tr("SIMULATED"), Look::SimulatedTag, hardwareOf(*analysis));
    } else {
        m_figures->setSource(tr("NO PREDICTION"), Look::StaleTag, {});
    }
    std::vector<Figure> figures = simulatedFigures(staleReason.isEmpty() ? analysis : nullptr);
    for (std::size_t index = 0; index < figures.size() && staleReason.isEmpty(); ++index) {
        figures[index].open = [this, index] {
            const std::shared_ptr<const Study> study = m_workspace.predictor.lastSound()->study;
            (new DerivationDialog(this, study, static_cast<Quantity>(index)))->open();
        };
    }
    m_figures->setFigures(figures);
    m_timeline->setSections({analysis != nullptr ? analysis->timeline : TimelineSection{}},
                            staleReason);
    refreshBanner();
}

void DesignPage::refreshBanner() {
    const auto unread = std::ssize(m_workspace.document.draft().unread);
    const ScheduleKind schedule = m_workspace.document.plan().pipeline.schedule;
    const auto missing = hub::missingParts(m_workspace.document.plan(), hub::Use::Predicting);
    QString message;
    Severity severity = Severity::Error;
    const bool isTyping = isIllegible(m_workspace.document.draft());
    if (isTyping) {
        message = tr("The JSON cannot be read, so the forms show the last plan that could. See "
                     "Problems.");
    } else if (unread > 0) {
        message = tr("This plan leaves out %1 of its file that could not be read, and will not run "
                     "until you set those fields or drop them. See Problems.")
                      .arg(toQt(counted(unread, "entry", "entries")));
    } else if (!missing.empty()) {
        message = tr("%1 is not on this machine yet. A prediction needs its config from the hub; "
                     "its weights come with the first run.")
                      .arg(toQt(missing.front().model.id));
        severity = Severity::Note;
    } else if (m_workspace.predictor.isRefused()) {
        message = tr("The run was not started. Problems lists why.");
    } else if (const UpdateRule rule = traitsOf(schedule).rule; rule != UpdateRule::Synchronous) {
        message = tr("%1 changes the maths. %2").arg(toQt(nameOf(schedule)), toQt(describe(rule)));
        severity = Severity::Warning;
    }
    m_dropUnread->setText(isTyping ? tr("Revert the text") : tr("Drop them"));
    m_dropUnread->setVisible(unread > 0);
    m_download->setVisible(unread == 0 && !missing.empty());
    m_banner->setMessage(severity, message);
}

PageEntry planPage() {
    return {.stage = WorkStage::Design,
            .title = QObject::tr("Plan"),
            .purpose = QObject::tr(
                "Edit the model, mesh, sharding and schedule, and see the simulated step follow."),
            .shortcut = "Ctrl+0",
            .manual = "studio.md#the-plan-page",
            .need = PageNeed::Plan,
            .make = [](const PageContext& with) { return new DesignPage(with.workspace); },
            .role = Page::Design};
}

} // namespace weft::studio
