#pragma once

class QPainter;

namespace weft::studio {

class MeshGeometry;
struct PlacedMesh;

/// Nodes, devices and links, with the groups of `selectedRank` and the links that they cross in
/// the colours of their axes. Nodes that the cluster lacks are drawn as missing.
void drawMesh(QPainter& painter, const PlacedMesh& placed, const MeshGeometry& geometry,
              int selectedRank);

} // namespace weft::studio
