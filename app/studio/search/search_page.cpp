#include "app/studio/document/workspace.h"
#include "app/studio/look/text.h"
#include "app/studio/search/pin_form.h"
#include "app/studio/search/result_tables.h"
#include "app/studio/search/trade_off_plot.h"
#include "app/studio/widgets/controls.h"
#include "app/studio/window/pages.h"
#include "core/base/units.h"
#include "core/search/comparison.h"
#include "core/search/reasons.h"

#include <QBoxLayout>
#include <QButtonGroup>
#include <QProgressBar>
#include <QPushButton>
#include <QScrollArea>
#include <QStackedWidget>

namespace weft::studio {
namespace {

constexpr int kPinsWidth = 272;

QPushButton* makeHeaderButton(const QString& text, const QString& toolTip) {
    auto* button = new QPushButton(text);
    button->setFixedHeight(26);
    button->setToolTip(toolTip);
    return button;
}

class SearchPage : public QWidget {
public:
    explicit SearchPage(Workspace& workspace)
        : m_session(new SearchSession(workspace)),
          m_pins(new PinForm(workspace.document)),
          m_plot(new TradeOffPlot(*m_session, *m_plans)) {
        m_session->setParent(this);
        auto* lower = new QWidget;
        QBoxLayout* lowerRow = makeRow(lower, {}, kPageGap);
        lowerRow->addWidget(new Card(tr("Time against memory"), m_plot), 1);
        lowerRow->addWidget(makeComparisonCard(), 1);
        QBoxLayout* results = makeColumn(nullptr, {}, kPageGap);
        results->addWidget(makeStatusStrip());
        results->addWidget(makeBanner());
        results->addWidget(makeSplit(makeTablesCard(), 48, lower, 52), 1);
        QBoxLayout* columns = makeRow(nullptr, {}, kPageGap);
        columns->addWidget(makePinsCard());
        columns->addLayout(results, 1);
        makePage(this)->addLayout(columns, 1);

        connect(m_session, &SearchSession::progressed, this, &SearchPage::showStatus);
        connect(m_session, &SearchSession::resultChanged, this, &SearchPage::showResult);
        connect(m_session, &SearchSession::currentChanged, this,
                &SearchPage::showPlansAndSelection);
        connect(m_plans->selectionModel(), &QItemSelectionModel::selectionChanged, this,
                &SearchPage::showSelection);
        connect(&workspace.document, &PlanDocument::replaced, m_pins, &PinForm::clear);
        connect(&workspace.predictor, &Predictor::changed, this, [this] {
            if (isVisible()) {
                m_session->followPlan();
            }
        });
        showResult();
    }

private:
    void showEvent(QShowEvent*) override { m_session->followPlan(); }

    QWidget* makePinsCard() {
        auto* scroller = new QScrollArea;
        setLook(scroller, Look::Frameless);
        scroller->setWidgetResizable(true);
        scroller->setFocusPolicy(Qt::NoFocus);
        scroller->setWidget(m_pins);
        auto* body = new QWidget;
        QBoxLayout* column = makeColumn(body, {}, 6);
        QLabel* hint = makeParagraph(tr("“any” is searched, and + keeps the plan's value. A number "
                                        "may be several, such as 4, 8."),
                                     TextStyle::Small, Look::Muted);
        hint->setContentsMargins(11, 0, 11, 2);
        column->addWidget(hint);
        column->addWidget(scroller, 1);
        auto* card = new Card(tr("Pins"), body);
        card->setFixedWidth(kPinsWidth);
        QPushButton* clear = makeHeaderButton(tr("Clear"), tr("Leave every setting to the search"));
        card->header()->addStretch();
        card->header()->addWidget(clear);
        connect(clear, &QPushButton::clicked, m_pins, &PinForm::clear);
        connect(m_pins, &PinForm::submitted, this, &SearchPage::startSearch);
        return card;
    }

    QWidget* makeStatusStrip() {
        m_status->setObjectName("search.status");
        m_start->setMinimumWidth(110);
        m_start->setToolTip(tr("Try every legal mesh, ZeRO stage, schedule, microbatch and "
                               "recomputation that the pins allow."));
        m_grow->setToolTip(tr("Give the plan the fewest nodes on which it fits."));
        m_progress->setRange(0, kProgressSteps);
        m_progress->setTextVisible(false);
        m_progress->setFixedWidth(220);
        auto* strip = new QFrame;
        setLook(strip, Look::Card);
        QBoxLayout* row = makeRow(strip, {7, 7, 12, 7}, 12);
        row->addWidget(m_start);
        row->addWidget(m_status, 1);
        row->addWidget(m_progress);
        connect(m_start, &QPushButton::clicked, this,
                [this] { m_session->isBusy() ? m_session->stop() : startSearch(); });
        return strip;
    }

    QWidget* makeBanner() {
        m_banner->setObjectName("search.problem");
        m_banner->addButton(m_grow);
        connect(m_grow, &QPushButton::clicked, this,
                [this] { m_session->apply(*m_session->result()->shortfall->onMoreNodes); });
        return m_banner;
    }

    QWidget* makeTablesCard() {
        m_plans->setSelectionMode(QAbstractItemView::ExtendedSelection);
        auto* tables = new QStackedWidget;
        auto* plans = new QWidget;
        QBoxLayout* column = makeColumn(plans, {}, 2);
        QBoxLayout* footer = makeRow(nullptr, {10, 0, 10, 0}, 0);
        footer->addWidget(m_reason);
        column->addWidget(m_plans, 1);
        column->addLayout(footer);
        tables->addWidget(plans);
        tables->addWidget(m_meshes);
        auto* card = new Card(tr("Results"), tables);
        QButtonGroup* tabs =
            addChoices(card->header(), {tr("Best plans"), tr("Every mesh")}, Look::Segment);
        describeChoices(tabs, {tr("The fastest plans that fit, best first."),
                               tr("The best plan on each mesh, or why it has none.")});
        tabs->button(0)->setChecked(true);
        for (QAbstractButton* tab : tabs->buttons()) {
            tab->setFixedHeight(26);
        }
        card->header()->addStretch();
        card->header()->addWidget(
            makeLabel(tr("SIMULATED"), TextStyle::SmallStrong, Look::SimulatedTag), 0,
            Qt::AlignVCenter);
        card->header()->addWidget(m_trial);
        card->header()->addWidget(m_apply);
        connect(tabs, &QButtonGroup::idClicked, tables, &QStackedWidget::setCurrentIndex);
        connect(m_trial, &QPushButton::clicked, m_session, &SearchSession::startTrials);
        connect(m_apply, &QPushButton::clicked, this, &SearchPage::applySelected);
        connect(m_plans, &QAbstractItemView::doubleClicked, this, &SearchPage::applySelected);
        return card;
    }

    QWidget* makeComparisonCard() {
        m_verdict->setObjectName("search.verdict");
        m_verdict->setContentsMargins(10, 0, 10, 0);
        m_verdict->setTextInteractionFlags(Qt::TextSelectableByMouse);
        m_comparison->setPlaceholder(
            tr("Select a plan to compare it with the open one, or two with Ctrl."));
        auto* body = new QWidget;
        QBoxLayout* column = makeColumn(body, {3, 0, 3, 0}, 2);
        column->addWidget(m_verdict);
        column->addWidget(m_comparison, 1);
        return new Card(tr("Side by side"), body);
    }

    void startSearch() { m_session->start(m_pins->pins(), search::kUsualPlaces); }

    /// Null unless exactly one is.
    const search::Finding* selectedPlan() const {
        const std::vector<int> rows = m_plans->selectedRows();
        return rows.size() == 1 ? &m_session->result()->plans[rows.front()] : nullptr;
    }

    void applySelected() {
        if (const search::Finding* plan = selectedPlan()) {
            m_session->apply(*plan);
        }
    }

    void showStatus() {
        const bool isBusy = m_session->isBusy();
        m_start->setText(isBusy ? tr("Cancel") : tr("Find plans"));
        setLook(m_start, isBusy ? Look::Plain : Look::Primary);
        m_progress->setVisible(isBusy);
        m_progress->setValue(static_cast<int>(m_session->share() * kProgressSteps));
        if (isBusy) {
            m_status->setText(m_session->activity());
        } else if (const search::Result* result = m_session->result()) {
            m_status->setText(toQt(summaryOf(*result)));
        } else {
            m_status->setText(tr("Keeps the model, the cluster and the global batch, and finds the "
                                 "fastest plans that fit and that the stack can run."));
        }
    }

    void showProblems() {
        const search::Result* result = m_session->result();
        const search::Shortfall* shortfall =
            result != nullptr && result->shortfall ? &*result->shortfall : nullptr;
        QStringList lines;
        if (shortfall != nullptr) {
            lines << tr("No plan fits. %1").arg(toQt(describe(*shortfall)));
        }
        for (const auto& [severity, field, message, remedy] : m_session->problems().all()) {
            const QString text =
                field.empty() ? capitalised(toQt(message)) : toQt(field) + ": " + toQt(message);
            lines << text + ". " + toQt(remedy);
        }
        const bool isError = shortfall != nullptr || m_session->problems().hasErrors();
        m_banner->setMessage(isError ? Severity::Error : Severity::Warning, lines.join('\n'));
        m_grow->setVisible(shortfall != nullptr && shortfall->onMoreNodes);
        if (shortfall != nullptr && shortfall->onMoreNodes) {
            m_grow->setText(tr("Use %1").arg(
                toQt(counted(shortfall->onMoreNodes->plan.cluster.nodes, "node"))));
        }
    }

    QString placeholder() const {
        if (m_session->isBusy()) {
            return tr("Searching. Cancel keeps what has been found.");
        }
        if (m_session->result() != nullptr) {
            return tr("No plan that fits was found. “Every mesh” says how far each falls short.");
        }
        return m_session->wasOutdated()
                   ? tr("The model, the cluster or the training has changed, so the last results "
                        "no longer hold. Find plans again.")
                   : tr("Pin what must stay, and press Find plans.");
    }

    void showResult() {
        // The tables go first, since the rest reads the result by their rows.
        showMeshes(*m_meshes, m_session->result());
        showPlansAndSelection();
        m_plans->setPlaceholder(placeholder());
        m_meshes->setPlaceholder(placeholder());
        showStatus();
        showProblems();
    }

    void showPlansAndSelection() {
        showPlans(*m_plans, *m_session);
        const bool hasPlans = m_plans->model()->rowCount() > 0;
        if (hasPlans && m_plans->selectedRows().empty()) {
            m_plans->selectGivenRow(0, false);
        }
        m_trial->setEnabled(hasPlans && !m_session->isBusy());
        showSelection();
    }

    void showSelection() {
        const auto listed = [this](int row) {
            return NamedFinding{tr("Plan %1").arg(row + 1), &m_session->result()->plans[row]};
        };
        const std::vector<int> rows =
            m_session->result() != nullptr ? m_plans->selectedRows() : std::vector<int>();
        NamedFinding first{tr("Open plan"), m_session->current()};
        const NamedFinding second = rows.empty() ? NamedFinding() : listed(rows.back());
        if (rows.size() > 1 || (!rows.empty() && first.finding == nullptr && rows.front() > 0)) {
            first = listed(rows.size() > 1 ? rows.front() : 0);
        }
        showComparison(*m_comparison, first, second);
        const bool hasBoth = first.finding != nullptr && second.finding != nullptr;
        m_verdict->setText(
            hasBoth ? toQt(search::verdictOn(*first.finding, *second.finding,
                                             {first.name.toStdString(), second.name.toStdString()}))
                    : QString());
        const bool isLoser = !rows.empty() && rows.back() > 0;
        m_reason->setText(isLoser ? toQt(search::verdictOn(
                                        *listed(0).finding, *second.finding,
                                        {tr("Plan 1").toStdString(), second.name.toStdString()}))
                                  : QString());
        m_apply->setEnabled(rows.size() == 1 && !m_session->isCurrent(*second.finding));
        m_plot->update();
    }

    SearchSession* m_session;
    PinForm* m_pins;
    CellTable* m_plans = new CellTable("search.plans", true);
    CellTable* m_meshes = new CellTable("search.meshes", true);
    CellTable* m_comparison = new CellTable("search.comparison", false);
    TradeOffPlot* m_plot;
    Banner* m_banner = new Banner;
    QLabel* m_status = makeParagraph({}, TextStyle::Body, Look::Muted);
    QLabel* m_verdict = makeParagraph({}, TextStyle::Small);
    QLabel* m_reason = new ElidedLabel(TextStyle::Small, Look::Plain);
    QProgressBar* m_progress = new QProgressBar;
    QPushButton* m_start = new QPushButton;
    QPushButton* m_grow = new QPushButton;
    QPushButton* m_trial = makeHeaderButton(
        tr("Run trials"),
        tr("Run the first %1 for a few steps on this machine, and show their times")
            .arg(SearchSession::kFinalists));
    QPushButton* m_apply = makeHeaderButton(tr("Apply"), tr("Make the selected plan the open one"));
};

} // namespace

PageEntry searchPage() {
    return {.stage = WorkStage::Design,
            .title = QObject::tr("Search"),
            .purpose =
                QObject::tr("Rank the layouts that fit by step time, and see why the others lose."),
            .shortcut = "Ctrl+Shift+F",
            .manual = "search.md",
            .need = PageNeed::Plan,
            .make = [](const PageContext& with) { return new SearchPage(with.workspace); }};
}

} // namespace weft::studio
