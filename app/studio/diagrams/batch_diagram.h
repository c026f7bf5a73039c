#pragma once

#include "app/studio/diagrams/diagram.h"

namespace weft::studio {

/// How a step's batch divides among replicas and microbatches, and what the whole run comes to.
class BatchDiagram : public Diagram {
public:
    explicit BatchDiagram(Workspace& workspace) : Diagram(workspace) {}

private:
    QString summaryOf(const Analysis& analysis) const override;
    void draw(QPainter& painter, QRectF box, const Analysis& analysis) override;
};

} // namespace weft::studio
