#include "core/graph/reshard.h"

#include "core/base/check.h"

#include <algorithm>

namespace weft {
namespace {

using enum Placement;

struct ReshardRule {
    Placement from;
    Placement to;
    Conversion conversion;
};

// The gradient of a conversion is the conversion back between the gradients' layouts, so rows
// come in pairs.
constexpr ReshardRule kReshardTable[] = {
    {Replicated, ReplicatedGradientPending, Conversion::Nothing},
    {PendingSum, Replicated, Conversion::AllReduce},

    {PendingSum, ReplicatedGradientPending, Conversion::AllReduce}, // Its own gradient.

    {ShardedRows, Replicated, Conversion::AllGather},
    {Replicated, ShardedRows, Conversion::Slice},

    {ShardedColumns, Replicated, Conversion::AllGather},
    {Replicated, ShardedColumns, Conversion::Slice},

    {ShardedRows, ReplicatedGradientPending, Conversion::AllGather},
    {PendingSum, ShardedRows, Conversion::ReduceScatter},

    {ShardedColumns, ReplicatedGradientPending, Conversion::AllGather},
    {PendingSum, ShardedColumns, Conversion::ReduceScatter},

    {ShardedRows, ShardedColumns, Conversion::AllToAll},
    {ShardedColumns, ShardedRows, Conversion::AllToAll},
};

/// Whether an earlier axis cuts further the blocks that `axis` makes.
bool isCutFurther(const Layout& layout, Axis axis, const PerAxis& sizes) {
    return isSharded(layout[axis]) && std::ranges::any_of(allValues<Axis>(), [&](Axis inner) {
               return inner < axis && sizes[inner] > 1 && layout[inner] == layout[axis];
           });
}

std::optional<Conversion> lookUp(const Layout& from, const Layout& to, Axis axis,
                                 const PerAxis& sizes) {
    const ReshardRule* rule = std::ranges::find_if(kReshardTable, [&](const ReshardRule& each) {
        return each.from == from[axis] && each.to == to[axis];
    });
    if (rule == std::end(kReshardTable) || placed(from, axis, to[axis]) != to) {
        return std::nullopt;
    }
    if (sizes[axis] == 1) {
        return Conversion::Nothing;
    }
    const bool isInnermost = !isCutFurther(from, axis, sizes) && !isCutFurther(to, axis, sizes);
    return isInnermost ? std::optional(rule->conversion) : std::nullopt;
}

} // namespace

std::optional<Resharding> findResharding(const Layout& from, const Layout& to,
                                         const PerAxis& sizes) {
    for (const Axis axis : allValues<Axis>()) {
        if (from[axis] != to[axis]) {
            const std::optional<Conversion> conversion = lookUp(from, to, axis, sizes);
            return conversion ? std::optional(Resharding{axis, *conversion}) : std::nullopt;
        }
    }
    return Resharding{};
}

Resharding resharding(const Layout& from, const Layout& to, const PerAxis& sizes) {
    const std::optional<Resharding> found = findResharding(from, to, sizes);
    if (!found) {
        brokenInvariant("the reshard table has no conversion between two layouts");
    }
    return *found;
}

} // namespace weft
