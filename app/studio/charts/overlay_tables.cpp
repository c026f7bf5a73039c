#include "app/studio/charts/overlay_tables.h"

#include "app/studio/document/analysis.h"
#include "app/studio/look/text.h"
#include "app/studio/widgets/cell_table.h"
#include "core/base/units.h"
#include "core/plan/fields.h"
#include "core/search/comparison.h"

#include <map>

namespace weft::studio {
namespace {

TableRow overlayRowOf(const OverlaidRun& run) {
    TableRow row{{run.letter(), {}, Emphasis::Strong}, {pathText(run.folder.path.filename())}};
    row.resize(6);
    if (!run.isRead() || !run.failure.isEmpty()) {
        row[2] = run.failure.isEmpty()
                     ? TableCell{QObject::tr("reading…"), {}, Emphasis::Muted}
                     : TableCell{QObject::tr("unreadable"), {}, Emphasis::Alarming};
        return row;
    }
    const RunSnapshot& snapshot = *run.charted.snapshot;
    row[2] = {QObject::tr("%1, on %2")
                  .arg(toQt(nameOf(snapshot.status)), toQt(processorOf(snapshot.venue())))};
    if (snapshot.lastStep) {
        row[3] = {toQt(formatCount(snapshot.lastStep->step))};
        row[4] = {QString::number(snapshot.lastStep->loss, 'f', 4)};
    }
    if (snapshot.hasStepped()) {
        row[5] = {toQt(formatSeconds(snapshot.medianStepSeconds))};
    }
    return row;
}

Plan comparablePlanOf(const OverlaidRun& run) {
    Plan plan = run.charted.analysis->resolved;
    // Each run without data has its own copy of the same text.
    if (plan.data.path == run.folder.manual().filename()) {
        plan.data.path.reset();
    }
    return plan;
}

} // namespace

void showOverlaidRuns(CellTable& table, const std::vector<OverlaidRun>& runs) {
    std::vector<TableRow> rows;
    std::ranges::transform(runs, std::back_inserter(rows), overlayRowOf);
    table.setTable({{},
                    {QObject::tr("Run"), false, true},
                    {QObject::tr("State")},
                    {QObject::tr("Step"), true},
                    {QObject::tr("Loss"), true},
                    {QObject::tr("Step time"), true}},
                   std::move(rows));
}

void showPlanDifferences(CellTable& table, const std::vector<OverlaidRun>& runs) {
    std::vector<TableColumn> columns{{QObject::tr("Key")}};
    std::vector<Plan> plans;
    for (const OverlaidRun& run : runs) {
        if (run.isRead()) {
            columns.push_back({run.letter(), false, true});
            plans.push_back(comparablePlanOf(run));
        }
    }
    // The fields lie in the order of a plan file.
    std::map<const Field*, TableRow> byField;
    for (std::size_t index = 1; index < plans.size(); ++index) {
        for (const search::ComparedLine& line : search::compareKeys(plans[0], plans[index])) {
            TableRow& row = byField
                                .try_emplace(findField(line.label), columns.size(),
                                             TableCell{toQt(line.values[0]), {}, Emphasis::Muted})
                                .first->second;
            row[0] = {toQt(line.label)};
            row[1].emphasis = Emphasis::None;
            row[index + 1] = {toQt(line.values[1]), {}, Emphasis::Strong};
        }
    }
    std::vector<TableRow> rows;
    rows.reserve(byField.size());
    for (auto& [field, row] : byField) {
        rows.push_back(std::move(row));
    }
    table.setTable(columns, std::move(rows));
    table.setPlaceholder(plans.size() < 2
                             ? QObject::tr("Add a run to see the keys in which the plans differ.")
                             : QObject::tr("The plans are the same."));
}

} // namespace weft::studio
