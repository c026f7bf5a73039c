#pragma once

#include "app/studio/diagrams/diagram.h"

namespace weft::studio {

/// The chain of blocks from tokens to loss, with each one's parameters.
class ModelDiagram : public Diagram {
public:
    explicit ModelDiagram(Workspace& workspace) : Diagram(workspace) {}

private:
    struct Part;

    QString summaryOf(const Analysis& analysis) const override;
    void draw(QPainter& painter, QRectF box, const Analysis& analysis) override;
    void drawPart(QPainter& painter, const QRectF& card, const Part& part, std::int64_t total);
};

} // namespace weft::studio
