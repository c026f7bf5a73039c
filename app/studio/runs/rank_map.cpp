#include "app/studio/runs/rank_map.h"

#include "app/studio/charts/picture_export.h"
#include "app/studio/document/selection.h"
#include "app/studio/look/text.h"

#include <QMouseEvent>
#include <QPainter>
#include <QPainterPath>

#include <map>
#include <ranges>

namespace weft::studio {
namespace {

/// Arrows bend out of the row of ranks, into this much room.
constexpr double kArrowRoom = 18;
/// More would hide the ranks. The list beside the picture has every wait.
constexpr int kMostWaitArrows = 64;
constexpr double kLeastSideWithMark = 44;

/// Bends to its left, so that two ranks which wait for each other get an arrow each.
void drawWaitArrow(QPainter& painter, const QRectF& from, const QRectF& to, const QColor& color) {
    const QLineF straight(from.center(), to.center());
    const QLineF normal = straight.normalVector().unitVector();
    const QPointF aside(normal.dx(), normal.dy());
    const QPointF along = (to.center() - from.center()) / straight.length();
    const double side = from.width();
    const QPointF start = from.center() + 0.46 * side * aside + 0.18 * side * along;
    const QPointF end = to.center() + 0.5 * side * aside - 0.18 * side * along;
    const QPointF bend =
        straight.center() + aside * (0.7 * side + std::min(0.3 * straight.length(), 48.0));
    QPainterPath path(start);
    path.quadTo(bend, end);

    const double headLength = std::clamp(side / 6, 5.0, 10.0);
    const double backwards = QLineF(end, bend).angle();
    const QPolygonF head{end, end + QLineF::fromPolar(headLength, backwards + 24).p2(),
                         end + QLineF::fromPolar(headLength, backwards - 24).p2()};
    painter.strokePath(path, QPen(color, 1.6));
    painter.setPen(QPen(color, 1));
    painter.setBrush(color);
    painter.drawPolygon(head);
}

} // namespace

RankMap::RankMap(Selection& selection) : m_selection(selection) {
    setAccessibleName(tr("Ranks"));
    setMinimumHeight(110);
    offerExport(this, "ranks");
    connect(&selection, &Selection::changed, this, qOverload<>(&QWidget::update));
}

void RankMap::setRanks(const Mesh& mesh, const std::vector<std::string>& hosts,
                       std::vector<RankNote> notes) {
    m_mesh = mesh;
    m_notes = std::move(notes);
    m_hosts.clear();
    std::map<std::string, std::vector<int>> ranksByHost;
    for (int rank = 0; rank < std::ssize(hosts); ++rank) {
        std::vector<int>& ranks = ranksByHost[hosts[rank]];
        if (ranks.empty()) {
            m_hosts << toQt(hosts[rank]);
        }
        ranks.push_back(rank);
    }
    m_mostRanksPerHost = 1;
    for (const auto& [host, ranks] : ranksByHost) {
        m_mostRanksPerHost = std::max(m_mostRanksPerHost, static_cast<int>(ranks.size()));
    }
    m_devices.assign(hosts.size(), 0);
    for (int node = 0; node < m_hosts.size(); ++node) {
        int device = node * m_mostRanksPerHost;
        for (const int rank : ranksByHost[m_hosts[node].toStdString()]) {
            m_devices[rank] = device++;
        }
    }
    update();
}

MeshGeometry RankMap::meshGeometry() const {
    return {QRectF(rect()).adjusted(11, kArrowRoom, -11, -4), static_cast<int>(m_hosts.size()),
            m_mostRanksPerHost};
}

void RankMap::paint(QPainter& painter) {
    if (m_devices.empty()) {
        return;
    }
    const MeshGeometry geometry = meshGeometry();
    for (int node = 0; node < geometry.boxCount(); ++node) {
        const QRectF box = geometry.box(node);
        if (geometry.isFolded()) {
            painter.fillRect(box, tint(theme().faintInk, 0.24));
            continue;
        }
        drawRounded(painter, box, std::min(box.height() / 8, 8.0), theme().inset, theme().border);
        if (geometry.title(node).height() >= 14) {
            drawLine(painter, geometry.title(node), m_hosts[node]);
        }
    }
    for (int rank = 0; !geometry.isFolded() && rank < std::ssize(m_devices); ++rank) {
        paintRank(painter, geometry.device(m_devices[rank]), rank, nullptr);
    }
    // The gravest come first in the list, and must lie on top in a tile of many ranks.
    for (const auto& note : m_notes | std::views::reverse) {
        paintRank(painter, geometry.device(m_devices[note.rank]), note.rank, &note);
    }
    paintWaits(painter, geometry);
}

void RankMap::paintRank(QPainter& painter, QRectF box, int rank, const RankNote* note) const {
    const bool isCulprit = note != nullptr && note->mark != RankMark::Waiting;
    const QColor fill = note != nullptr ? colorOf(note->mark) : tint(theme().faintInk, 0.24);
    const QColor ink = isCulprit ? theme().surface : theme().ink;
    drawRounded(painter, box, box.width() / 8, fill,
                rank == m_selection.rank() ? QPen(theme().ink, 1.5) : QPen(Qt::NoPen));
    const QString number = QString::number(rank);
    if (box.width() < kLeastSideWithMark) {
        drawFitting(painter, box, {number}, ink);
        return;
    }
    takeTop(box, (box.height() - 31) / 2);
    drawFitting(painter, takeTop(box, 17), {tr("rank %1").arg(rank), number}, ink,
                TextStyle::Strong);
    if (note != nullptr) {
        drawFitting(painter, takeTop(box, 14), {titleOf(note->mark)}, ink);
    }
}

void RankMap::paintWaits(QPainter& painter, const MeshGeometry& geometry) const {
    painter.setRenderHint(QPainter::Antialiasing);
    int arrows = 0;
    for (const RankNote& note : m_notes) {
        const QRectF from = geometry.device(m_devices[note.rank]);
        for (const int awaited : note.waitsFor) {
            const QRectF to = geometry.device(m_devices[awaited]);
            const bool isWanted = arrows < kMostWaitArrows || note.rank == m_selection.rank();
            if (isWanted && from != to) {
                drawWaitArrow(painter, from, to, theme().ink);
                ++arrows;
            }
        }
    }
}

QString RankMap::placeOf(int rank) const {
    QStringList coordinates;
    for (const Axis axis : m_mesh.order()) {
        if (m_mesh.size(axis) > 1) {
            coordinates
                << QString("%1 %2").arg(toQt(nameOf(axis))).arg(m_mesh.coordinate(rank, axis));
        }
    }
    return coordinates.join(" · ");
}

std::optional<int> RankMap::rankAt(const QPointF& position) const {
    const std::optional<int> device =
        m_devices.empty() ? std::nullopt : meshGeometry().deviceAt(position);
    const auto found = device ? std::ranges::find(m_devices, *device) : m_devices.end();
    if (found == m_devices.end()) {
        return std::nullopt;
    }
    return static_cast<int>(found - m_devices.begin());
}

QString RankMap::toolTipAt(const QPointF& position) const {
    const std::optional<int> rank = rankAt(position);
    if (!rank) {
        return {};
    }
    QStringList lines{tr("rank %1 %2").arg(*rank).arg(placeOf(*rank))};
    const auto note = std::ranges::find(m_notes, *rank, &RankNote::rank);
    if (note != m_notes.end()) {
        lines << note->heading << note->detail;
    }
    return lines.join('\n').trimmed();
}

void RankMap::mousePressEvent(QMouseEvent* event) {
    if (const std::optional<int> rank = rankAt(event->position())) {
        m_selection.select(*rank, m_mesh.coordinate(*rank, Axis::Pipeline));
    }
}

} // namespace weft::studio
