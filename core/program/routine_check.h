#pragma once

#include "core/program/block_storage.h"

namespace weft {

/// Replays a routine's events on all its streams. Finds an operand outside its region, a wait
/// for an event that is not yet recorded, two streams that touch the same bytes with nothing to
/// order them, and a stream that does not rejoin the routine's own. Empty if there is none.
std::optional<std::string> findFault(const Routine& routine, RegionBytes regionBytes);

} // namespace weft
