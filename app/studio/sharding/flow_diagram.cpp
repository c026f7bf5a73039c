#include "app/studio/sharding/flow_diagram.h"

#include "app/studio/diagrams/shape_text.h"
#include "app/studio/document/analysis.h"
#include "app/studio/document/workspace.h"
#include "app/studio/look/icons.h"
#include "core/autoshard/layer_layouts.h"
#include "core/base/units.h"

#include <QMenu>
#include <QPainter>

namespace weft::studio {
namespace {

constexpr double kGap = 8;
constexpr double kMostUnitWidth = 150;
constexpr double kMostPictureHeight = 190;
constexpr double kFlowLineHeight = 15;
constexpr double kPickerHeight = 22;
/// More than a picture has pixels for.
constexpr int kMostHoldersDrawn = 512;

double widthShareOf(const FlowStep& step) {
    return std::holds_alternative<FlowMatmul>(step) ? 1.35 : 1;
}

/// A step's column: a name over its picture, and captions under it.
struct Slots {
    QRectF name;
    QRectF picture;
    QRectF shape;
    QRectF layout;

    explicit Slots(QRectF box) {
        name = takeTop(box, 19);
        layout = takeBottom(box, kPickerHeight);
        shape = takeBottom(box, kFlowLineHeight + 3);
        picture = box;
    }
};

/// Where `block` lies in a picture of the whole tensor.
QRectF placeOf(const ShardBlock& block, const Shape& whole, const QRectF& picture) {
    const auto pointAt = [&](std::int64_t row, std::int64_t column) {
        return QPointF(std::round(picture.left() + picture.width() * column / whole.columns),
                       std::round(picture.top() + picture.height() * row / whole.rows));
    };
    const Shape& origin = block.globalOrigin;
    return {pointAt(origin.rows, origin.columns),
            pointAt(origin.rows + block.extent.rows, origin.columns + block.extent.columns)};
}

/// The ranks that have the other parts of what `rank` has one of.
std::vector<int> holdersOf(const Layout& layout, const Mesh& mesh, int rank) {
    std::vector holders{rank};
    for (const Axis axis : allValues<Axis>()) {
        if (!isSharded(layout[axis]) || mesh.size(axis) == 1) {
            continue;
        }
        for (const int holder : std::exchange(holders, {})) {
            std::ranges::copy(mesh.group(holder, axis), std::back_inserter(holders));
        }
    }
    holders.resize(std::min<std::size_t>(holders.size(), kMostHoldersDrawn));
    return holders;
}

/// An activation as a tensor of one piece, with only the tokens that a tensor group has.
Parameter ofOneReplica(const Value& value, const PerAxis& sizes) {
    TensorType type = value.type;
    const Placement overTensorAxis =
        std::exchange(type.layout[Axis::Tensor], Placement::Replicated);
    type = {type.element, localShape(type, sizes), placed({}, Axis::Tensor, overTensorAxis)};
    return {.name = value.name, .type = type, .pieces = {{value.name, type.shape.rows}}};
}

QString describe(Placement placement, const Mesh& mesh) {
    if (mesh.size(Axis::Tensor) == 1 || isReplicated(placement)) {
        return QObject::tr("whole");
    }
    const EnumArray<Placement, QString> names{{QString(), QString(), QObject::tr("by rows"),
                                               QObject::tr("by columns"), QObject::tr("partial")}};
    return names[placement];
}

QString describe(Conversion conversion) {
    if (conversion == Conversion::Shift) {
        return QObject::tr("ring");
    }
    return conversion == Conversion::Nothing ? QObject::tr("nothing")
                                             : toQt(nameOf(conversion)).replace('_', '-');
}

QString explain(MatmulSplit split) {
    const EnumArray<MatmulSplit, QString> texts{
        {QObject::tr("replicated: every rank does all of it"),
         QObject::tr("tokens: whole weights, a share of the tokens"),
         QObject::tr("outputs: Megatron's column-parallel"),
         QObject::tr("inputs: Megatron's row-parallel")}};
    return texts[split];
}

void drawShape(QPainter& painter, const QRectF& box, QString shape) {
    const bool isTight = textWidth(shape, TextStyle::Small) > box.width();
    drawLine(painter, box.adjusted(-kGap / 2, 0, kGap / 2, 0), isTight ? shape.remove(' ') : shape,
             {isTight ? TextStyle::Tiny : TextStyle::Small, theme().ink, Qt::AlignHCenter});
}

void drawArrow(QPainter& painter, const QPointF& from, const QPointF& to, const QColor& color) {
    const double head = from.x() < to.x() ? -5 : 5;
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(QPen(color, 2, Qt::SolidLine, Qt::RoundCap));
    painter.drawLines(
        {QLineF(from, to), QLineF(to, to + QPointF(head, 4)), QLineF(to, to + QPointF(head, -4))});
    painter.restore();
}

} // namespace

QString FlowDiagram::summaryOf(const Analysis& analysis) const {
    const Mesh& mesh = analysis.job().mesh;
    if (mesh.size(Axis::Tensor) * mesh.size(Axis::Expert) == 1) {
        return tr("Grow tp in Mesh to split these.");
    }
    return tr("Rank %1 holds the bright blocks.").arg(selectedRank(analysis));
}

void FlowDiagram::draw(QPainter& painter, QRectF box, const Analysis& analysis) {
    const std::vector<FlowStep> steps = flowOf(analysis.job(), analysis.program().model, m_part);
    if (steps.empty()) {
        drawPlaceholder(painter, box, tr("An MLP has only feed-forward layers."));
        return;
    }
    double shares = 0;
    for (const FlowStep& step : steps) {
        shares += widthShareOf(step);
    }
    const double gaps = kGap * (std::ssize(steps) - 1.0);
    const double unit = std::floor(std::min((box.width() - gaps) / shares, kMostUnitWidth));
    const double spareHeight = std::max(0.0, Slots(box).picture.height() - kMostPictureHeight);
    box.adjust(std::floor((box.width() - gaps - unit * shares) / 2), std::floor(spareHeight / 2), 0,
               -std::ceil(spareHeight / 2));
    for (const FlowStep& step : steps) {
        const QRectF column = takeLeft(box, std::floor(unit * widthShareOf(step)));
        std::visit([&](const auto& each) { drawStep(painter, column, each, analysis); }, step);
        takeLeft(box, kGap);
    }
}

void FlowDiagram::drawStep(QPainter& painter, QRectF box, const FlowValue& step,
                           const Analysis& analysis) {
    const Mesh& mesh = analysis.job().mesh;
    const Slots slots(box);
    const QString name = toQt(step.value->name);
    const Parameter tensor = ofOneReplica(*step.value, mesh.sizes());
    const Shape local = localShape(tensor.type, mesh.sizes());
    drawLine(painter, slots.name, spaced(step.value->name).section('.', -1),
             {TextStyle::Small, theme().mutedInk, Qt::AlignHCenter});
    const double inset = std::floor(slots.picture.height() * 0.14);
    drawBlocks(painter, slots.picture.adjusted(0, inset, 0, -inset), tensor, analysis);
    drawShape(painter, slots.shape, shapeText(local));
    drawFitting(painter, slots.layout, {describe(tensor.type.layout[Axis::Tensor], mesh)},
                theme().mutedInk);
    annotate(box, tr("%1\n%2\n%3 on each rank, %4")
                      .arg(name, toQt(toText(step.value->type, mesh.sizes())), shapeText(local),
                           toQt(formatBytes(local.elements() * bytesOf(tensor.type.element)))));
}

void FlowDiagram::drawStep(QPainter& painter, QRectF box, const FlowMatmul& step,
                           const Analysis& analysis) {
    const Mesh& mesh = analysis.job().mesh;
    const Slots slots(box);
    const Parameter& weight = *step.weight;
    const QString local = shapeText(localShape(weight.type, mesh.sizes()));
    drawLine(painter, slots.name,
             weight.name == "weight" ? spaced(step.block->name)
                                     : shortNameOf(weight).section('.', -1),
             {TextStyle::SmallStrong, theme().ink, Qt::AlignHCenter});
    drawBlocks(painter, slots.picture, weight, analysis);
    drawShape(painter, slots.shape, local);
    if (step.site && mesh.size(Axis::Tensor) > 1) {
        drawPicker(painter, slots.layout, *step.site, analysis);
    } else {
        const bool isSpread = weight.kind() == WeightKind::Expert;
        drawFitting(
            painter, slots.layout,
            {isSpread ? tr("by experts") : describe(weight.type.layout[Axis::Tensor], mesh)},
            theme().mutedInk);
    }
    annotate(box, tr("%1, as nn.Linear holds it\n%2\n%3 on each rank")
                      .arg(toQt(weight.name), toQt(toText(weight.type, mesh.sizes())), local));
}

void FlowDiagram::drawStep(QPainter& painter, QRectF box, const FlowTraffic& step,
                           const Analysis& /*analysis*/) {
    const Slots slots(box);
    const QString axis = toQt(nameOf(step.axis));
    const double middle = std::round(slots.picture.center().y());
    for (const auto& [conversion, side] : {std::pair{step.forward, -1}, {step.backward, 1}}) {
        const bool moves = isCollective(conversion);
        const QPointF left(box.left() + 4, middle + 7 * side);
        const QPointF right(box.right() - 4, left.y());
        drawArrow(painter, side < 0 ? left : right, side < 0 ? right : left,
                  moves ? colorOf(step.axis) : theme().border);
        QRectF label(box.left() - kGap / 2, 0, box.width() + kGap, kFlowLineHeight);
        label.moveCenter({label.center().x(), middle + 22 * side});
        const QString text = describe(conversion);
        drawFitting(painter, label, {text, QString(text).replace("reduce-", "red.-")},
                    moves ? theme().ink : theme().faintInk,
                    moves ? TextStyle::SmallStrong : TextStyle::Small);
    }
    drawFitting(painter, slots.shape, {tr("over %1").arg(axis), axis}, theme().mutedInk);
    annotate(box, tr("Over %1\nforward: %2\nbackward: %3")
                      .arg(axis, describe(step.forward), describe(step.backward)));
}

void FlowDiagram::drawBlocks(QPainter& painter, const QRectF& box, const Parameter& tensor,
                             const Analysis& analysis) {
    const Mesh& mesh = analysis.job().mesh;
    const int rank = selectedRank(analysis);
    const std::vector<int> holders = holdersOf(tensor.type.layout, mesh, rank);
    const QColor color = colorOf(tensor.kind() == WeightKind::Expert ? Axis::Expert : Axis::Tensor);
    if (tensor.type.layout[Axis::Tensor] == Placement::PendingSum && mesh.size(Axis::Tensor) > 1) {
        painter.fillRect(box.adjusted(6, 0, 0, -6), tint(color, 0.3));
        painter.fillRect(box.adjusted(0, 6, -6, 0), color);
        drawFitting(painter, box.adjusted(0, 6, -6, 0), {"Σ"}, kInkOnData, TextStyle::Figure);
        return;
    }
    if (holders.size() == 1) {
        painter.fillRect(box, tint(theme().faintInk, 0.3));
        return;
    }
    for (std::size_t index = 0; index < holders.size(); ++index) {
        const int holder = holders[index];
        const QColor fill = tint(color, holder == rank ? 1 : 0.22 + 0.12 * (index % 2));
        const auto select = [this, holder, stage = mesh.coordinate(holder, Axis::Pipeline)] {
            workspace().selection.select(holder, stage);
        };
        for (const ShardBlock& block : shardMap(tensor, mesh.sizes(), mesh.coordinates(holder))) {
            const QRectF place = placeOf(block, tensor.type.shape, box);
            const double gap = std::min(place.width(), place.height()) >= 6 ? 1 : 0;
            painter.fillRect(place.adjusted(0, 0, -gap, -gap), fill);
            drawFitting(painter, place, {tr("rank %1").arg(holder), QString::number(holder)},
                        holder == rank ? kInkOnData : theme().ink);
            annotate(
                place,
                tr("%1\n%2 from row %3, column %4\non rank %5")
                    .arg(toQt(tensor.pieces[block.piece].checkpointName), shapeText(block.extent))
                    .arg(block.globalOrigin.rows)
                    .arg(block.globalOrigin.columns)
                    .arg(holder),
                select);
        }
    }
}

void FlowDiagram::drawPicker(QPainter& painter, const QRectF& box, MatmulSite site,
                             const Analysis& analysis) {
    const MatmulSplit split = analysis.job().plan.sharding.splitAt(site);
    QRectF inside = m_pickers[site] = box;
    drawRounded(painter, box, 5, tint(theme().accent, 0.1), tint(theme().accent, 0.5));
    drawGlyph(painter, Glyph::ChevronDown, takeRight(inside, 18).adjusted(0, 0, -6, 0),
              theme().accent);
    drawLine(painter, inside.adjusted(7, 0, 0, 0), toQt(nameOf(split)),
             {TextStyle::SmallStrong, theme().accent});
    annotate(box, tr("What tp cuts in this matmul. Click to change it.\n%1").arg(explain(split)),
             [this, site] { pickSplit(site); });
}

void FlowDiagram::pickSplit(MatmulSite site) {
    PlanDocument& document = workspace().document;
    auto* menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    for (const MatmulSplit split : allValues<MatmulSplit>()) {
        QAction* action = menu->addAction(explain(split), this, [&document, site, split] {
            LayerLayouts layouts = layoutsOf(document.plan().sharding);
            layouts.splits[site] = split;
            document.setPlan(withLayouts(document.plan(), layouts),
                             tr("Lay out %1").arg(toQt(nameOf(site))));
        });
        action->setCheckable(true);
        action->setChecked(split == document.plan().sharding.splitAt(site));
    }
    menu->popup(mapToGlobal(m_pickers[site].bottomLeft().toPoint()));
}

} // namespace weft::studio
