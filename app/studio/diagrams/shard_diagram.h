#pragma once

#include "app/studio/diagrams/diagram.h"

namespace weft {
struct Parameter;
}

namespace weft::studio {

/// How the weight matrices of attention, the feed-forward and the vocabulary lie over the tensor
/// axis, and which collectives that takes. It reads the compiled graphs, not the policies' names.
class ShardDiagram : public Diagram {
public:
    explicit ShardDiagram(Workspace& workspace) : Diagram(workspace) {}

private:
    QString summaryOf(const Analysis& analysis) const override;
    void draw(QPainter& painter, QRectF box, const Analysis& analysis) override;
    void drawMatrix(QPainter& painter, QRectF box, const Parameter& parameter,
                    const Analysis& analysis);
};

} // namespace weft::studio
