#include "core/schedule/table.h"

#include "core/schedule/generators.h"

#include <fmt/core.h>

#include <algorithm>

namespace weft {

std::string toText(const Cell& cell) {
    return fmt::format("{}{}{}", cell.stage, nameOf(cell.kind), cell.microbatch);
}

ScheduleTable buildSchedule(ScheduleKind kind, int pipelineRanks, int microbatches) {
    constexpr EnumArray<ScheduleKind, decltype(&gpipeRow)> kGenerators{
        {gpipeRow, oneForwardOneBackwardRow}};
    ScheduleTable table{.stages = pipelineRanks, .microbatches = microbatches};
    for (int rank = 0; rank < pipelineRanks; ++rank) {
        table.rows.push_back(kGenerators[kind](rank, pipelineRanks, microbatches));
    }
    return table;
}

ScheduleTable withSplitBackward(ScheduleTable table) {
    for (std::vector<Cell>& row : table.rows) {
        std::vector<Cell> split;
        for (const Cell& cell : row) {
            if (cell.kind == CellKind::Backward) {
                split.push_back({cell.stage, CellKind::InputGradient, cell.microbatch});
                split.push_back({cell.stage, CellKind::WeightGradient, cell.microbatch});
            } else {
                split.push_back(cell);
            }
        }
        row = std::move(split);
    }
    return table;
}

bool splitsBackward(const ScheduleTable& table) {
    return std::ranges::any_of(table.rows, [](const std::vector<Cell>& row) {
        return std::ranges::count(row, CellKind::InputGradient, &Cell::kind) > 0;
    });
}

std::string toText(const ScheduleTable& table) {
    std::string text;
    for (std::size_t rank = 0; rank < table.rows.size(); ++rank) {
        text += fmt::format("pipeline rank {}:", rank);
        for (const Cell& cell : table.rows[rank]) {
            text += " " + toText(cell);
        }
        text += "\n";
    }
    return text;
}

} // namespace weft
