#include "app/studio/diagrams/batch_diagram.h"

#include "app/studio/document/analysis.h"
#include "app/studio/look/text.h"
#include "core/base/units.h"

#include <QPainter>

namespace weft::studio {
namespace {

constexpr double kWordPadding = 12;
constexpr double kReplicaLabelWidth = 76;
constexpr double kLeastReplicaHeight = 18;
constexpr double kMostReplicaHeight = 56;
constexpr double kLeastColumnWidth = 26;

/// Which of `count` things to show in at most `room` places: all, or the first few and the last.
/// An empty place stands for those left out.
std::vector<std::optional<int>> abridged(int count, double room) {
    const int places = std::min(count, std::max(static_cast<int>(room), 3));
    std::vector<std::optional<int>> shown;
    for (int place = 0; place + 1 < places; ++place) {
        shown.emplace_back(place);
    }
    if (places < count) {
        shown.back().reset();
    }
    shown.emplace_back(count - 1);
    return shown;
}

/// Writes `factors` with the signs between them: a = b × c × d.
void drawProduct(QPainter& painter, QRectF box,
                 const std::vector<std::pair<std::int64_t, QString>>& factors) {
    for (std::size_t index = 0; index < factors.size(); ++index) {
        const auto& [count, caption] = factors[index];
        if (index > 0) {
            QRectF sign = takeLeft(box, 40);
            drawLine(painter, takeTop(sign, 26), index == 1 ? "=" : "×",
                     {TextStyle::Figure, theme().faintInk, Qt::AlignHCenter});
        }
        const QString number = toQt(formatCount(count));
        QRectF term = takeLeft(box, std::max(textWidth(number, TextStyle::Figure),
                                             textWidth(caption, TextStyle::Small)));
        drawLine(painter, takeTop(term, 26), number,
                 {TextStyle::Figure, theme().ink, Qt::AlignHCenter});
        drawLine(painter, takeTop(term, 14), caption,
                 {TextStyle::Small, theme().mutedInk, Qt::AlignHCenter});
    }
}

} // namespace

QString BatchDiagram::summaryOf(const Analysis& analysis) const {
    const std::int64_t steps = analysis.job().plan.training.steps;
    return tr("%1 come to %2 %3, in a simulated %4.")
        .arg(toQt(counted(steps, "step")),
             toQt(formatRoughCount(1.0 * steps * analysis.job().tokensPerStep())),
             isRegression(analysis) ? tr("rows") : tr("tokens"),
             toQt(formatSeconds(steps * analysis.prediction().stepSeconds)));
}

void BatchDiagram::draw(QPainter& painter, QRectF box, const Analysis& analysis) {
    const Job& job = analysis.job();
    const TrainingPlan& training = job.plan.training;
    const int replicas = job.mesh.size(Axis::Data);
    const int microbatches = job.microbatches * job.mesh.roundSize();
    const bool hasRows = isRegression(analysis);
    std::vector<std::pair<std::int64_t, QString>> factors{
        {job.tokensPerStep(), hasRows ? tr("rows per step") : tr("tokens per step")},
        {replicas, tr("replicas (dp)")},
        {microbatches, tr("microbatches")},
        {training.microBatch, hasRows ? tr("rows (micro_batch)") : tr("sequences (micro_batch)")}};
    if (!hasRows) {
        factors.emplace_back(training.sequenceLength, tr("tokens (seq_len)"));
    }
    drawProduct(painter, takeTop(box, 54), factors);

    const auto rows = abridged(replicas, box.height() / kLeastReplicaHeight);
    const auto columns =
        abridged(microbatches, (box.width() - kReplicaLabelWidth) / kLeastColumnWidth);
    const double rowHeight =
        std::min(std::floor(box.height() / std::ssize(rows)), kMostReplicaHeight);
    const int selectedReplica = job.mesh.coordinate(selectedRank(analysis), Axis::Data);
    for (const std::optional<int>& replica : rows) {
        QRectF row = takeTop(box, rowHeight).adjusted(0, 0, 0, -2);
        drawLine(painter, takeLeft(row, kReplicaLabelWidth),
                 replica ? tr("replica %1").arg(*replica) : "…");
        const bool isSelected = replica == selectedReplica;
        for (int column = 0; replica && column < std::ssize(columns); ++column) {
            const QRectF cell = columnOf(row, column, static_cast<int>(columns.size()), 2);
            if (!columns[column]) {
                drawFitting(painter, cell, {"…"}, theme().mutedInk);
                continue;
            }
            const QString number = QString::number(*columns[column]);
            drawRounded(painter, cell, 3, tint(colorOf(Axis::Data), isSelected ? 1 : 0.3));
            // The longest label decides, so that all cells are labelled alike.
            const bool hasRoomForWord =
                textWidth(tr("microbatch %1").arg(*columns.back()), TextStyle::Small) +
                    kWordPadding <=
                cell.width();
            drawFitting(painter, cell, {hasRoomForWord ? tr("microbatch %1").arg(number) : number},
                        isSelected ? kInkOnData : theme().ink);
        }
    }
}

} // namespace weft::studio
