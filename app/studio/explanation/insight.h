#pragma once

#include "app/studio/explanation/inspected_steps.h"
#include "app/studio/widgets/cell_table.h"

namespace weft::studio {

struct InsightTable {
    std::vector<TableColumn> columns;
    std::vector<TableRow> rows;
    std::vector<std::optional<SpanRef>> targets; ///< By row, where a click leads; or empty.
};

/// What there is to say of a pick.
struct Insight {
    QString summary;
    InsightTable table;
    InsightTable microbatches; ///< Only of memory.
    std::vector<SpanRef> highlights;
};

/// `steps` has traced the pick. Throws InputError if the pick is not of those steps.
Insight insightInto(const TimelinePick& pick, const InspectedSteps& steps);

/// The spans of some legs, in the step that `step` is in.
std::vector<SpanRef> spansOf(std::span<const analysis::Leg> legs, SpanRef step);

} // namespace weft::studio
