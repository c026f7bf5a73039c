#include "app/studio/charts/overlay_panel.h"

#include "app/studio/charts/overlay_tables.h"
#include "app/studio/look/text.h"
#include "app/studio/widgets/cell_table.h"
#include "app/studio/widgets/controls.h"
#include "app/studio/window/prompts.h"
#include "runtime/remote/run_list.h"

#include <QBoxLayout>
#include <QFileDialog>
#include <QMenu>
#include <QToolButton>

namespace weft::studio {
namespace {

constexpr std::size_t kMostOfferedRuns = 20;

class OverlayPanel : public QWidget {
public:
    explicit OverlayPanel(OverlaidRuns& runs)
        : m_runs(runs),
          m_list(new CellTable("overlaidRuns", false)),
          m_differences(new CellTable("planDifferences", false)),
          m_failure(new ElidedLabel(TextStyle::Small, Look::ErrorText)),
          m_offers(new QMenu(this)),
          m_remove(makeCommand(Glyph::Close, tr("Remove"),
                               tr("Take the selected run off the charts. Nothing is deleted."))) {
        m_list->setAccessibleName(tr("Overlaid runs"));
        m_list->setSelectionMode(QAbstractItemView::SingleSelection);
        m_list->setPlaceholder(tr("Run a plan, or add runs to chart."));
        m_differences->setAccessibleName(tr("Differences between the plans"));
        m_failure->setObjectName("overlayFailure");

        QToolButton* add = makeCommand(
            Glyph::Plus, tr("Add run"),
            tr("Lay another run over the charts: one of your latest, or any run's folder."));
        add->setMenu(m_offers);
        add->setPopupMode(QToolButton::InstantPopup);
        auto* listCard = new Card(tr("Runs"), m_list);
        listCard->header()->addWidget(m_failure, 1);
        listCard->header()->addWidget(add);
        listCard->header()->addWidget(m_remove);
        auto* differenceCard = new Card(tr("Where the plans differ"), m_differences);
        differenceCard->header()->addStretch();
        QBoxLayout* row = makeRow(this, {}, kPageGap);
        row->addWidget(listCard, 1);
        row->addWidget(differenceCard, 1);

        connect(m_offers, &QMenu::aboutToShow, this, &OverlayPanel::offerRuns);
        connect(m_remove, &QToolButton::clicked, this, [this] { m_runs.remove(*removable()); });
        connect(m_list->selectionModel(), &QItemSelectionModel::selectionChanged, this,
                [this] { m_remove->setEnabled(removable().has_value()); });
        connect(&runs, &OverlaidRuns::changed, this, &OverlayPanel::refresh);
    }

private:
    static QToolButton* makeCommand(Glyph glyph, const QString& text, const QString& tip) {
        QToolButton* button = makeIconButton(glyph, text);
        button->setText(text);
        button->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
        describeControl(button, text, tip);
        return button;
    }

    void showEvent(QShowEvent*) override { refresh(); }

    void refresh() {
        if (!isVisible()) {
            return;
        }
        const std::vector<OverlaidRun> runs = m_runs.all();
        showOverlaidRuns(*m_list, runs);
        showPlanDifferences(*m_differences, runs);
        m_remove->setEnabled(removable().has_value());
        QStringList failures;
        for (const OverlaidRun& run : runs) {
            if (!run.failure.isEmpty()) {
                failures << run.letter() + ": " + run.failure;
            }
        }
        m_failure->setText(failures.join(' ').simplified());
        m_failure->setToolTip(failures.isEmpty() ? QString() : plainToolTip(failures.join('\n')));
    }

    /// The selected run, or with none selected the last; but never the window's own.
    std::optional<RunFolder> removable() const {
        const std::vector<OverlaidRun> runs = m_runs.all();
        const std::vector<int> selected = m_list->selectedRows();
        const std::size_t row = selected.empty() ? runs.size() - 1 : selected.front();
        return row < runs.size() && !runs[row].isWatched ? std::optional(runs[row].folder)
                                                         : std::nullopt;
    }

    void offerRuns() {
        m_offers->clear();
        m_offers->addAction(tr("From a folder…"), this, &OverlayPanel::chooseFolder);
        m_offers->addSeparator();
        m_listing.compute(
            [] { return remote::listRuns(); },
            [this](std::vector<remote::ListedRun> listed) { offer(std::move(listed)); },
            [this](const QString& failure) {
                m_offers->addAction(failure.simplified().replace('&', "&&"))->setEnabled(false);
            });
    }

    void offer(std::vector<remote::ListedRun> listed) {
        std::erase_if(listed,
                      [this](const remote::ListedRun& run) { return m_runs.contains(run.folder); });
        listed.resize(std::min(listed.size(), kMostOfferedRuns));
        for (const remote::ListedRun& run : listed) {
            QString text = tr("%1 · %2 at step %3")
                               .arg(pathText(run.folder.path.filename()), toQt(run.state()),
                                    QString::number(run.step));
            m_offers->addAction(text.replace('&', "&&"), this,
                                [this, folder = run.folder] { add(folder); });
        }
    }

    void chooseFolder() {
        const std::vector<OverlaidRun> runs = m_runs.all();
        const QString folder = QFileDialog::getExistingDirectory(
            this, tr("Add a run"),
            runs.empty() ? QString() : pathText(runs.back().folder.path.parent_path()));
        if (!folder.isEmpty()) {
            add({toPath(folder)});
        }
    }

    void add(const RunFolder& folder) {
        try {
            m_runs.add(folder);
        } catch (const InputError& error) {
            showFailure(this, tr("The run was not added."), capitalised(explain(error)));
        }
    }

    OverlaidRuns& m_runs;
    CellTable* m_list;
    CellTable* m_differences;
    QLabel* m_failure;
    QMenu* m_offers;
    QToolButton* m_remove;
    BackgroundTask m_listing;
};

} // namespace

QWidget* makeOverlayPanel(OverlaidRuns& runs) {
    return new OverlayPanel(runs);
}

} // namespace weft::studio
