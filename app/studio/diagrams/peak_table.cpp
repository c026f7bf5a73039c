#include "app/studio/diagrams/peak_table.h"

#include "app/studio/document/analysis.h"
#include "app/studio/document/workspace.h"
#include "app/studio/look/text.h"
#include "app/studio/widgets/cell_table.h"
#include "app/studio/widgets/controls.h"
#include "app/studio/work/background_task.h"
#include "core/base/units.h"

#include <QBoxLayout>

namespace weft::studio {
namespace {

TableCell signedBytesCell(std::int64_t bytes, Emphasis emphasis = Emphasis::None) {
    const QString sign = bytes < 0 ? "−" : "";
    return {sign + toQt(formatBytes(std::abs(bytes))), static_cast<double>(bytes),
            bytes == 0 ? Emphasis::Muted : emphasis};
}

/// The compute call that had last begun by then.
QString workAt(const RankTimeline& timeline, double seconds) {
    const Span* latest = nullptr;
    for (const Span& span : timeline.spans) {
        const bool isLater = latest == nullptr || span.startSeconds >= latest->startSeconds;
        if (span.stream == Stream::Compute && span.startSeconds <= seconds && isLater) {
            latest = &span;
        }
    }
    if (latest == nullptr) {
        return {};
    }
    const QString activity = spaced(nameOf(latest->purpose.activity));
    const int microbatch = latest->purpose.microbatch;
    return microbatch < 0 ? activity : QString("%1 %2").arg(activity).arg(microbatch);
}

std::vector<TableColumn> peakColumns() {
    std::vector<TableColumn> columns{{QObject::tr("Ranks of")}};
    for (const MemoryCategory category : allValues<MemoryCategory>()) {
        columns.push_back({capitalised(toQt(nameOf(category))), true});
    }
    columns.push_back({QObject::tr("Live peak"), true});
    columns.push_back({QObject::tr("When"), false, true});
    columns.push_back({QObject::tr("Reserved"), true});
    columns.push_back({QObject::tr("Free"), true});
    return columns;
}

TableRow peakRow(const Study& study, int index) {
    const RankPrediction& rank = study.prediction->ranks[index];
    const MemoryPoint peak = std::ranges::max(
        rank.timeline.memory, {}, [](const MemoryPoint& point) { return totalOf(point.bytes); });
    const Emphasis own = index == study.prediction->fullestRank ? Emphasis::Strong : Emphasis::None;
    TableRow row{{toQt(study.program->nameOfRank(rank.timeline.pipelineRank)), index, own}};
    for (const MemoryCategory category : allValues<MemoryCategory>()) {
        row.push_back(signedBytesCell(peak.bytes[category]));
    }
    const QString work = workAt(rank.timeline, peak.seconds);
    const std::int64_t reserved = totalOf(rank.plannedBytes);
    const std::int64_t free = rank.capacityBytes - reserved;
    row.push_back(signedBytesCell(totalOf(peak.bytes), own));
    row.push_back(
        {toQt(formatSeconds(peak.seconds)) + (work.isEmpty() ? "" : ", ") + work, peak.seconds});
    row.push_back(signedBytesCell(reserved, own));
    row.push_back(signedBytesCell(free, free < 0 ? Emphasis::Alarming : own));
    return row;
}

std::vector<TableRow> peakRows(const Study& study) {
    std::vector<TableRow> rows;
    rows.reserve(study.prediction->ranks.size());
    for (int index = 0; index < std::ssize(study.prediction->ranks); ++index) {
        rows.push_back(peakRow(study, index));
    }
    return rows;
}

QString verdictOnFit(const Study& study) {
    const Prediction& prediction = *study.prediction;
    const RankPrediction& fullest = prediction.ranks[prediction.fullestRank];
    return (prediction.fits ? QObject::tr("It fits. The fullest is %1 (%2), with %3 of %4.")
                            : QObject::tr("It does not fit: %1 (%2) needs %3 of %4."))
        .arg(toQt(study.program->nameOfRank(fullest.timeline.pipelineRank)),
             toQt(counted(fullest.equivalentRanks, "rank")),
             toQt(formatBytes(prediction.peakBytes)), toQt(formatBytes(prediction.capacityBytes)));
}

class PeakTable : public Card {
public:
    PeakTable(Workspace& workspace, CellTable* table)
        : Card(tr("Memory by rank"), table), m_workspace(workspace), m_table(table) {
        m_verdict->setObjectName("peaks.verdict");
        header()->addWidget(m_verdict, 1);
        header()->addWidget(makeLabel(tr("SIMULATED"), TextStyle::SmallStrong, Look::SimulatedTag),
                            0, Qt::AlignVCenter);
        describeControl(table, tr("Memory by rank"),
                        tr("The categories are what is live at the peak. Reserved adds the gaps "
                           "that packing leaves, and must fit the device."));
        table->setSelectionMode(QAbstractItemView::SingleSelection);
        connect(table->selectionModel(), &QItemSelectionModel::selectionChanged, this,
                &PeakTable::selectRank);
        connect(&workspace.predictor, &Predictor::changed, this, &PeakTable::refresh);
    }

private:
    void showEvent(QShowEvent*) override { refresh(); }

    void refresh() {
        if (!isVisible()) {
            return;
        }
        if (const QString staleReason = m_workspace.predictor.staleReason();
            !staleReason.isEmpty()) {
            m_work.cancel();
            m_verdict->clear();
            m_table->setTable({}, {});
            m_table->setPlaceholder(staleReason);
            return;
        }
        const std::shared_ptr<const Study> study = m_workspace.predictor.lastSound()->study;
        m_work.compute([study] { return peakRows(*study); },
                       [this, study](const std::vector<TableRow>& rows) {
                           m_shown = study;
                           m_table->setTable(peakColumns(), rows);
                           m_verdict->setText(verdictOnFit(*study));
                           setLook(m_verdict,
                                   study->prediction->fits ? Look::Muted : Look::ErrorText);
                       });
    }

    void selectRank() {
        for (const int row : m_table->selectedRows()) {
            const RankTimeline& timeline = m_shown->prediction->ranks[row].timeline;
            m_workspace.selection.select(timeline.rank, timeline.pipelineRank);
        }
    }

    Workspace& m_workspace;
    CellTable* m_table;
    QLabel* m_verdict = new ElidedLabel(TextStyle::Body, Look::Muted);
    std::shared_ptr<const Study> m_shown;
    BackgroundTask m_work{1};
};

} // namespace

QWidget* makePeakTable(Workspace& workspace) {
    return new PeakTable(workspace, new CellTable("peaks", true));
}

} // namespace weft::studio
