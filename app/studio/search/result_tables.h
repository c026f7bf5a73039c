#pragma once

#include "app/studio/search/search_session.h"
#include "app/studio/widgets/cell_table.h"

// What the page's three tables hold.

namespace weft::studio {

/// A row for each of the result's plans, in its order.
void showPlans(CellTable& table, const SearchSession& session);
void showMeshes(CellTable& table, const search::Result* result);

struct NamedFinding {
    QString name;
    const search::Finding* finding = nullptr;
};

void showComparison(CellTable& table, const NamedFinding& first, const NamedFinding& second);

} // namespace weft::studio
