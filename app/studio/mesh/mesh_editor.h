#pragma once

class QWidget;

namespace weft::studio {

struct Workspace;

/// The mesh canvas in a card, under the controls for its axes and nodes. It follows the document
/// itself, not the analysis, so it answers at once and draws a plan that has errors elsewhere.
QWidget* makeMeshEditor(Workspace& workspace);

} // namespace weft::studio
