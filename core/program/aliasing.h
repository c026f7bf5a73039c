#pragma once

#include "core/program/block_order.h"

namespace weft {

/// A value as a range of columns in the storage of `root`, which may be the value itself.
struct View {
    ValueId root = kNoValue;
    std::int64_t firstColumn = 0;
};

/// The positions from a value's birth to its last use, both included.
struct Lifetime {
    int first = 0;
    int last = 0;
};

std::vector<Lifetime> valueLifetimes(const Graph& graph, const std::vector<Position>& order);

/// Decides which values share storage: the ranges of a Split or a Join, the two sides of an
/// all-reduce or of a change of layout that moves nothing, and results written over a dead input.
std::vector<View> findViews(const Graph& graph, const std::vector<Position>& order);

} // namespace weft
