#include "app/studio/run/expert_load.h"

#include "app/studio/charts/picture_export.h"
#include "app/studio/look/text.h"
#include "core/base/units.h"

#include <QPainter>

#include <numeric>

namespace weft::studio {
namespace {

constexpr double kLeastLabelPitch = 14;

/// Warm above an even share and cool below, in full at twice it and at none.
QColor colorOfShare(double share) {
    return tint(share >= 1 ? colorOf(Activity::Backward) : colorOf(Activity::Forward),
                std::min(1.0, std::abs(share - 1)), theme().inset);
}

} // namespace

ExpertLoadView::ExpertLoadView() {
    setAccessibleName(tr("Expert load"));
    offerExport(this, "expert-load");
}

void ExpertLoadView::setLoad(std::shared_ptr<const ExpertLoadMeasured> load, int places,
                             Venue venue) {
    m_load = std::move(load);
    m_places = places;
    m_venue = venue;
    m_evenTokens.clear();
    for (std::size_t layer = 0; m_load && layer < m_load->tokens.size(); ++layer) {
        const std::vector<std::int64_t>& tokens = m_load->tokens[layer];
        m_evenTokens.push_back(std::reduce(tokens.begin(), tokens.end(), 0.0) / tokens.size());
    }
    update();
}

double ExpertLoadView::shareOf(std::size_t layer, std::size_t expert) const {
    return m_evenTokens[layer] > 0 ? m_load->tokens[layer][expert] / m_evenTokens[layer] : 1;
}

QString ExpertLoadView::summary() const {
    if (!m_load) {
        return {};
    }
    double busiest = 0;
    double all = 0;
    for (std::size_t layer = 0; layer < m_load->tokens.size(); ++layer) {
        const std::vector<std::int64_t>& tokens = m_load->tokens[layer];
        busiest =
            std::max(busiest, shareOf(layer, std::ranges::max_element(tokens) - tokens.begin()));
        all += m_evenTokens[layer] * tokens.size();
    }
    const double dropped = std::reduce(m_load->dropped.begin(), m_load->dropped.end(), 0.0);
    return tr("step %1 · busiest %2× even%3")
        .arg(m_load->step)
        .arg(busiest, 0, 'f', 1)
        .arg(dropped > 0 ? tr(" · %1 dropped").arg(toQt(formatPercent(dropped / all))) : QString());
}

QRectF ExpertLoadView::gridBox() const {
    return QRectF(rect()).adjusted(54, 2, -11, -34);
}

void ExpertLoadView::paint(QPainter& painter) {
    if (!m_load) {
        drawPlaceholder(painter, rect(), tr("No step has been measured"));
        return;
    }
    const QRectF grid = gridBox();
    const auto layers = static_cast<int>(m_load->tokens.size());
    const auto experts = static_cast<int>(m_load->tokens.front().size());
    const QSizeF pitch(grid.width() / experts, grid.height() / layers);
    const double gap = std::min(pitch.width(), pitch.height()) >= 8 ? 1 : 0;
    const int labelEvery = static_cast<int>(std::ceil(kLeastLabelPitch / pitch.height()));
    for (int layer = 0; layer < layers; ++layer) {
        const double top = std::round(grid.top() + layer * pitch.height());
        const double bottom = std::round(grid.top() + (layer + 1) * pitch.height());
        if (layer % labelEvery == 0) {
            drawLine(
                painter, QRectF(4, top, grid.left() - 9, std::max(bottom - top, kLeastLabelPitch)),
                tr("layer %1").arg(layer), {TextStyle::Tiny, theme().mutedInk, Qt::AlignRight});
        }
        for (int expert = 0; expert < experts; ++expert) {
            const QRectF cell(QPointF(std::round(grid.left() + expert * pitch.width()), top),
                              QPointF(std::round(grid.left() + (expert + 1) * pitch.width()) - gap,
                                      bottom - gap));
            const double share = shareOf(layer, expert);
            painter.fillRect(cell, colorOfShare(share));
            drawFitting(painter, cell, {QString::number(share, 'f', 1)},
                        std::abs(share - 1) > 0.6 ? kInkOnData : theme().ink, TextStyle::Tiny);
        }
    }
    const QRectF numbers(grid.left(), grid.bottom(), grid.width(), 14);
    for (int expert = 0; pitch.width() >= 20 && expert < experts; ++expert) {
        drawFitting(painter, columnOf(numbers, expert, experts, 0), {QString::number(expert)},
                    theme().mutedInk, TextStyle::Tiny);
    }
    for (int place = 0; place < m_places; ++place) {
        QRectF span = columnOf(numbers.translated(0, 15), place, m_places, m_places > 16 ? 1 : 3);
        painter.fillRect(takeTop(span, 1), colorOf(Axis::Expert));
        drawFitting(painter, span, {m_places > 1 ? tr("ep %1").arg(place) : tr("experts")},
                    theme().mutedInk, TextStyle::Tiny);
    }
}

QString ExpertLoadView::toolTipAt(const QPointF& position) const {
    const QRectF grid = gridBox();
    if (!m_load || !grid.contains(position)) {
        return {};
    }
    const auto indexAt = [](double share, std::size_t count) {
        return std::min(static_cast<std::size_t>(share * count), count - 1);
    };
    const std::size_t layer =
        indexAt((position.y() - grid.top()) / grid.height(), m_load->tokens.size());
    const std::size_t expert =
        indexAt((position.x() - grid.left()) / grid.width(), m_load->tokens[layer].size());
    return tr("Layer %1, expert %2\n%3 chose it, %4 times an even share\nThe layer dropped %5")
        .arg(layer)
        .arg(expert)
        .arg(toQt(counted(m_load->tokens[layer][expert], "token")))
        .arg(shareOf(layer, expert), 0, 'f', 2)
        .arg(toQt(counted(m_load->dropped[layer], "choice")));
}

} // namespace weft::studio
