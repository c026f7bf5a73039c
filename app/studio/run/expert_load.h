#pragma once

#include "app/studio/look/provenance.h"
#include "app/studio/widgets/picture.h"
#include "core/trace/run_event.h"

#include <memory>

namespace weft::studio {

/// How many tokens chose each expert of each layer, against an even share.
class ExpertLoadView : public Picture {
public:
    ExpertLoadView();

    /// `places` is how many ranks a layer's experts are spread over.
    void setLoad(std::shared_ptr<const ExpertLoadMeasured> load, int places, Venue venue);
    QString source() const override { return measuredOn(m_venue); }
    /// The step, the busiest expert, and what was dropped.
    QString summary() const;

private:
    void paint(QPainter& painter) override;
    QString toolTipAt(const QPointF& position) const override;
    QRectF gridBox() const;
    /// Its tokens, over an even share.
    double shareOf(std::size_t layer, std::size_t expert) const;

    std::shared_ptr<const ExpertLoadMeasured> m_load;
    std::vector<double> m_evenTokens; ///< By layer.
    int m_places = 1;
    Venue m_venue = Venue::Cpu;
};

} // namespace weft::studio
