#pragma once

#include "app/studio/mesh/mesh_geometry.h"
#include "app/studio/mesh/placed_mesh.h"
#include "app/studio/widgets/picture.h"

namespace weft::studio {

class Selection;

/// The cluster with the mesh on it, beside an account of the selected rank's groups.
class MeshCanvas : public Picture {
public:
    explicit MeshCanvas(Selection& selection);

    /// Empty while the mesh's or the cluster's own fields have errors.
    void setMesh(std::optional<PlacedMesh> placed);

    // These two need a mesh.
    MeshGeometry meshGeometry() const;
    /// Who is in the selected rank's group along `axis`, and then which link they cross.
    QStringList describeGroup(Axis axis) const;

private:
    void paint(QPainter& painter) override;
    QString toolTipAt(const QPointF& position) const override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

    int selectedRank() const;
    void select(int rank);
    QString describePlace(int rank) const;
    void paintAccount(QPainter& painter, QRectF box) const;

    Selection& m_selection;
    std::optional<PlacedMesh> m_placed;
};

} // namespace weft::studio
