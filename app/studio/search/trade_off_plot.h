#pragma once

#include "app/studio/widgets/picture.h"
#include "core/search/finding.h"

namespace weft::studio {

class CellTable;
class SearchSession;

/// Step time against peak memory, for every plan that was simulated. It shares the selection of the
/// table of plans.
class TradeOffPlot : public Picture {
public:
    TradeOffPlot(const SearchSession& session, CellTable& plans);

    QString source() const override { return tr("simulated"); }
    /// Where it was last drawn.
    QPointF placeOf(const search::Finding& finding) const;

private:
    void paint(QPainter& painter) override;
    QString toolTipAt(const QPointF& position) const override;
    void mousePressEvent(QMouseEvent* event) override;

    void fitRanges();
    void drawGrid(QPainter& painter) const;
    void drawCapacity(QPainter& painter, double capacityBytes) const;
    void drawPoints(QPainter& painter) const;
    double xOf(double bytes) const;
    double yOf(double seconds) const;
    /// The nearest of them within reach of the cursor.
    const search::Finding* findAt(std::span<const search::Finding> findings,
                                  const QPointF& position) const;

    const SearchSession& m_session;
    CellTable& m_plans;
    QRectF m_box;
    Interval m_bytes;
    Interval m_seconds;
};

} // namespace weft::studio
