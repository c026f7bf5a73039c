#pragma once

#include "core/plan/plan.h"

namespace weft {

enum class CellKind : std::uint8_t { Forward, InputGradient, WeightGradient, Backward };
WEFT_ENUM_NAMES(CellKind, "F", "I", "W", "B");

/// One stage's work on one microbatch. Backward is both gradients at once.
struct Cell {
    int stage = 0;
    CellKind kind = CellKind::Forward;
    int microbatch = 0;

    bool operator==(const Cell&) const = default;
};

/// As in PyTorch's schedule CSV: "3I0".
std::string toText(const Cell& cell);

/// The order of work on each rank of a pipeline. A stage lives where its cells are.
struct ScheduleTable {
    int stages = 0;
    int microbatches = 0;
    std::vector<std::vector<Cell>> rows; ///< By pipeline rank.
};

ScheduleTable buildSchedule(ScheduleKind kind, int pipelineRanks, int microbatches);

/// Turns each backward into its input gradient and then its weight gradient.
ScheduleTable withSplitBackward(ScheduleTable table);

bool splitsBackward(const ScheduleTable& table);

std::string toText(const ScheduleTable& table);

} // namespace weft
