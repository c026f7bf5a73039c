#include "app/studio/mesh/mesh_editor.h"

#include "app/studio/document/analysis.h"
#include "app/studio/document/workspace.h"
#include "app/studio/look/text.h"
#include "app/studio/mesh/axis_bar.h"
#include "app/studio/mesh/lens_switch.h"
#include "app/studio/mesh/mesh_canvas.h"
#include "app/studio/mesh/stepper.h"
#include "app/studio/widgets/controls.h"
#include "app/studio/work/background_task.h"
#include "core/base/units.h"
#include "core/plan/job.h"

#include <QBoxLayout>
#include <QPushButton>

namespace weft::studio {
namespace {

constexpr std::string_view kNodesPath = "cluster.nodes";

std::optional<PlacedMesh> placeMesh(const Plan& plan, const Host& host) {
    Diagnostics reportedElsewhere;
    std::optional<Mesh> mesh = resolveMesh(plan, reportedElsewhere);
    std::optional<Cluster> cluster = resolveCluster(plan, host, reportedElsewhere);
    if (!mesh || !cluster) {
        return std::nullopt;
    }
    return PlacedMesh{std::move(*mesh), std::move(*cluster)};
}

class MeshEditor : public Card {
public:
    MeshEditor(Workspace& workspace, MeshCanvas* canvas)
        : Card(tr("Mesh"), canvas),
          m_workspace(workspace),
          m_canvas(canvas),
          m_usage(new ElidedLabel(TextStyle::Small, Look::Muted)),
          m_addMissing(new QPushButton),
          m_nodes(new Stepper(tr("nodes"))),
          m_lens(new LensSwitch(true, [this] { refreshHeat(); })) {
        canvas->setAccountHeader(m_lens);
        m_usage->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
        m_addMissing->setObjectName("addMissingNodes");
        m_addMissing->setFixedHeight(28);
        m_addMissing->setToolTip(tr("Grow the cluster until every rank has a device"));
        setLook(m_addMissing, Look::Primary);

        header()->setContentsMargins(11, 5, 10, 2);
        header()->addSpacing(6);
        header()->addWidget(makeLabel(tr("fastest"), TextStyle::Small, Look::Muted));
        header()->addWidget(new AxisBar(workspace));
        header()->addWidget(makeLabel(tr("slowest"), TextStyle::Small, Look::Muted));
        header()->addWidget(m_usage, 1);
        header()->addWidget(m_addMissing);
        header()->addWidget(m_nodes);

        PlanDocument& document = workspace.document;
        connect(m_nodes, &Stepper::stepped, this,
                [this](Direction direction) { addNodes(static_cast<int>(direction)); });
        connect(m_nodes, &Stepper::finished, &document, &PlanDocument::endGesture);
        connect(m_addMissing, &QPushButton::clicked, this, [this] {
            addNodes(m_missingNodes);
            m_workspace.document.endGesture();
        });
        connect(&document, &PlanDocument::changed, this, &MeshEditor::refresh);
        connect(&workspace.predictor, &Predictor::changed, this, &MeshEditor::refreshHeat);
        refresh();
    }

private:
    void addNodes(int count) {
        const double nodes = m_workspace.document.plan().cluster.nodes;
        const double limited = std::clamp(nodes + count, 1.0, findField(kNodesPath)->maximum);
        m_workspace.document.setField(kNodesPath, {static_cast<std::int64_t>(limited)});
    }

    void refresh() {
        const Plan& plan = m_workspace.document.plan();
        const std::optional<PlacedMesh> placed = placeMesh(plan, m_workspace.predictor.host());
        m_canvas->setMesh(placed);
        refreshHeat();
        m_nodes->setCount(plan.cluster.nodes);

        m_missingNodes = placed ? placed->missingNodes() : 0;
        m_addMissing->setText(tr("Add %1").arg(toQt(counted(m_missingNodes, "node"))));
        m_addMissing->setVisible(m_missingNodes > 0);
        setLook(m_usage, m_missingNodes > 0 ? Look::ErrorText : Look::Muted);
        m_usage->clear();
        if (placed) {
            const QString ranks = toQt(counted(placed->mesh.rankCount(), "rank"));
            const int devices = placed->cluster.deviceCount();
            m_usage->setText(devices == placed->mesh.rankCount()
                                 ? ranks
                                 : ranks + ", " + toQt(counted(devices, "device")));
        }
    }

    /// Figures show only while they are of the plan as it stands.
    void refreshHeat() {
        m_readings.cancel();
        const std::optional<MeshLens> lens = m_lens->lens();
        if (!lens) {
            m_canvas->setHeat({});
            return;
        }
        const Predictor& predictor = m_workspace.predictor;
        const Analysis* analysis = predictor.isSettled() ? predictor.latest() : nullptr;
        const bool hasErrors = analysis != nullptr && !analysis->isSound();
        m_canvas->setHeat(MeshHeat{.lens = *lens,
                                   .absence = hasErrors ? tr("The plan has errors: see Problems.")
                                                        : tr("Simulating…")});
        if (analysis == nullptr || hasErrors) {
            return;
        }
        m_readings.compute(
            [study = analysis->study] {
                return std::make_shared<const MeshReadings>(simulatedReadings(*study));
            },
            [this, lens = *lens](const std::shared_ptr<const MeshReadings>& readings) {
                m_canvas->setMesh(readings->placed);
                m_canvas->setHeat(MeshHeat{lens, readings, readings->scaleOf(lens)});
            });
    }

    Workspace& m_workspace;
    MeshCanvas* m_canvas;
    QLabel* m_usage;
    QPushButton* m_addMissing;
    Stepper* m_nodes;
    LensSwitch* m_lens;
    int m_missingNodes = 0;
    BackgroundTask m_readings{1};
};

} // namespace

QWidget* makeMeshEditor(Workspace& workspace) {
    return new MeshEditor(workspace, new MeshCanvas(workspace.selection));
}

} // namespace weft::studio
