#pragma once

#include "core/graph/layout.h"

namespace weft {

/// What it takes to change a value's placement on one axis.
enum class Conversion : std::uint8_t { Nothing, Slice, AllReduce, AllGather };
WEFT_ENUM_NAMES(Conversion, "nothing", "slice", "all_reduce", "all_gather");

struct Resharding {
    Axis axis = Axis::Tensor;
    Conversion conversion = Conversion::Nothing;
};

/// The reshard table. The layouts may differ on one axis; on an axis of size 1 nothing is needed.
Resharding resharding(const Layout& from, const Layout& to, const PerAxis& sizes);

} // namespace weft
