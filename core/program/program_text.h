#pragma once

#include "core/program/program.h"

// Stable text for each level of a program, as `weft explain` prints it.

namespace weft {

enum class Level : std::uint8_t { Mesh, Stages, Graphs, Schedule, Routines, Calls, Memory };
WEFT_ENUM_NAMES(Level, "mesh", "stages", "graphs", "schedule", "routines", "calls", "memory");

std::string explain(const Program& program, Level level);

/// "layer backward (stage 1, microbatch 3, layer 5)".
std::string toText(const Program& program, const Call& call);

} // namespace weft
