#pragma once

#include "core/model/shape.h"

#include <span>

namespace weft {

/// Writes the table that OpKind::Rotary reads, for as many positions as `table` has rows.
void fillRotaryTable(const ModelShape& model, std::span<float> table);

} // namespace weft
