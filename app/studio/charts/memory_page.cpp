#include "app/studio/charts/line_chart.h"
#include "app/studio/charts/live_tensor_card.h"
#include "app/studio/charts/step_memory_card.h"
#include "app/studio/document/analysis.h"
#include "app/studio/document/workspace.h"
#include "app/studio/mesh/lens_switch.h"
#include "app/studio/mesh/mesh_canvas.h"
#include "app/studio/run/memory_chart.h"
#include "app/studio/run/run_controller.h"
#include "app/studio/widgets/controls.h"
#include "app/studio/window/pages.h"
#include "app/studio/work/background_task.h"

#include <QBoxLayout>

namespace weft::studio {
namespace {

/// Something simulated, and its measured counterpart.
template <class Value>
struct SideBySide {
    Value simulated{};
    Value measured{};
};

using SharedReadings = std::shared_ptr<const MeshReadings>;

class MemoryPage : public QWidget {
public:
    MemoryPage(const RunController& run, Workspace& workspace)
        : m_run(run),
          m_workspace(workspace),
          m_history(new LineChart(tr("Memory over the run"))),
          m_lens(new LensSwitch(false, [this] { showReadings(); })),
          m_meshes{new MeshCanvas(workspace.selection), new MeshCanvas(workspace.selection)} {
        makePage(this)->addWidget(makeSplit(makeMemoryRow(), 52, makeMeshRow(), 48));
        connect(&run, &RunController::changed, this, &MemoryPage::refresh);
        connect(&workspace.predictor, &Predictor::changed, this, &MemoryPage::refresh);
        connect(&workspace.selection, &Selection::changed, this, &MemoryPage::refresh);
    }

private:
    QWidget* makeMemoryRow() {
        auto* history = new Card(tr("Over the run"), m_history);
        auto* key = new Legend([this] {
            return hasRun() ? memoryLineKeyOf(m_run.snapshot()) : std::vector<LegendEntry>();
        });
        history->header()->addWidget(key, 1);
        connect(&m_run, &RunController::changed, key, qOverload<>(&QWidget::update));
        auto* tensors = new LiveTensorCard(*history);
        m_step = new StepMemoryCard(*tensors);

        auto* row = new QWidget;
        QBoxLayout* layout = makeRow(row, {}, kPageGap);
        layout->addWidget(m_step, 70);
        layout->addWidget(history, 30);
        layout->addWidget(tensors, 30);
        return row;
    }

    QWidget* makeMeshRow() {
        m_meshes.simulated->setAccessibleName(tr("Simulated mesh"));
        m_meshes.measured->setAccessibleName(tr("Measured mesh"));
        auto* simulated = new Card(tr("Simulated mesh"), m_meshes.simulated);
        simulated->header()->addStretch();
        simulated->header()->addWidget(m_lens, 0, Qt::AlignVCenter);
        auto* measured = new Card(tr("Measured mesh"), m_meshes.measured);
        measured->header()->addStretch();
        measured->header()->addWidget(makeLabel(tr("Click a device to see its memory above."),
                                                TextStyle::Small, Look::Muted));

        auto* row = new QWidget;
        QBoxLayout* layout = makeRow(row, {}, kPageGap);
        layout->addWidget(simulated, 1);
        layout->addWidget(measured, 1);
        return row;
    }

    void showEvent(QShowEvent*) override { refresh(); }

    bool hasRun() const { return m_run.analysis() != nullptr; }

    /// The plan as it ran; or with no run, the one that is open. Null with neither.
    const Analysis* subject() const {
        return hasRun() ? m_run.analysis() : m_workspace.predictor.latest();
    }

    QString whyNothingIsSimulated() const {
        if (subject() == nullptr) {
            return tr("Open a plan or a run to see its memory and links.");
        }
        return subject()->isSound() ? tr("Working it out…")
                                    : tr("The plan has errors: see Problems, on the Plan page.");
    }

    QString whyNothingIsMeasured() const {
        return hasRun() ? whyNothingIsSimulated() : tr("Run the plan, or open a run, to compare.");
    }

    void refresh() {
        if (!isVisible()) {
            return;
        }
        const Analysis* analysis = subject();
        const bool isSound = analysis != nullptr && analysis->isSound();
        const std::shared_ptr<const Study> study = isSound ? analysis->study : nullptr;
        if (std::exchange(m_study, study) != study || !isSound) {
            forget();
        }
        const int selected = m_workspace.selection.rank();
        const int rank = !isSound || selected < study->job->mesh.rankCount() ? selected : 0;
        m_history->setData(hasRun() ? memoryChartOfRank(m_run.snapshot(), *analysis, rank)
                                    : ChartData{.placeholder = whyNothingIsMeasured()});
        if (isSound) {
            m_step->present(study, hasRun() ? &m_run.snapshot() : nullptr, rank);
            refreshReadings();
        }
    }

    void forget() {
        m_step->clear(whyNothingIsSimulated(), whyNothingIsMeasured());
        m_history->link().reset();
        m_readingWork.cancel();
        m_readings = {};
        showReadings();
    }

    /// One piece of work at a time: news that overtook each would leave nothing to show.
    void refreshReadings() {
        m_hasNews = m_readingWork.isBusy();
        if (m_hasNews) {
            return;
        }
        m_readingWork.compute(
            [study = m_study, run = m_run.snapshot(), isRun = hasRun(), known = m_readings] {
                return SideBySide<SharedReadings>{
                    known.simulated
                        ? known.simulated
                        : std::make_shared<const MeshReadings>(simulatedReadings(*study)),
                    isRun ? std::make_shared<const MeshReadings>(
                                measuredReadings(*study, run, known.measured.get()))
                          : nullptr};
            },
            [this](const SideBySide<SharedReadings>& readings) {
                m_readings = readings;
                showReadings();
                if (m_hasNews) {
                    refreshReadings();
                }
            });
    }

    void showReadings() {
        const MeshLens lens = *m_lens->lens();
        const SideBySide<SharedReadings> readings = m_readings;
        double fullShare = 0;
        for (const SharedReadings& side : {readings.simulated, readings.measured}) {
            fullShare = std::max(fullShare, side && side->has(lens) ? side->scaleOf(lens) : 0);
        }
        const auto show = [&](MeshCanvas* canvas, const SharedReadings& side, const QString& why) {
            canvas->setHeat(MeshHeat{lens, side, fullShare, why});
            canvas->setMesh(side ? std::optional(side->placed) : std::nullopt);
        };
        show(m_meshes.simulated, readings.simulated, whyNothingIsSimulated());
        show(m_meshes.measured, readings.measured, whyNothingIsMeasured());
    }

    const RunController& m_run;
    Workspace& m_workspace;
    StepMemoryCard* m_step = nullptr;
    LineChart* m_history;
    LensSwitch* m_lens;
    SideBySide<MeshCanvas*> m_meshes;

    std::shared_ptr<const Study> m_study;
    SideBySide<SharedReadings> m_readings;
    bool m_hasNews = false;
    BackgroundTask m_readingWork{1};
};

} // namespace

PageEntry memoryPage() {
    return {
        .stage = WorkStage::Analyse,
        .title = QObject::tr("Memory"),
        .purpose = QObject::tr(
            "See how full each rank is and how busy each link, planned beside measured."),
        .shortcut = "Ctrl+8",
        .manual = "studio.md#memory",
        .need = PageNeed::Plan,
        .make = [](const PageContext& with) { return new MemoryPage(with.run, with.workspace); }};
}

} // namespace weft::studio
