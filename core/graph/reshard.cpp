#include "core/graph/reshard.h"

#include "core/base/check.h"

#include <fmt/core.h>

namespace weft {
namespace {

struct Row {
    Placement from;
    Placement to;
    Conversion conversion;
};

// The gradient of a conversion is the conversion back between the gradients' layouts, so rows
// come in pairs.
constexpr Row kReshardTable[] = {
    {Placement::Replicated, Placement::ReplicatedGradientPending, Conversion::Nothing},
    {Placement::PendingSum, Placement::Replicated, Conversion::AllReduce},

    {Placement::ShardedRows, Placement::Replicated, Conversion::AllGather},
    {Placement::Replicated, Placement::ShardedRows, Conversion::Slice},
};

Conversion lookUp(Placement from, Placement to) {
    for (const Row& row : kReshardTable) {
        if (row.from == from && row.to == to) {
            return row.conversion;
        }
    }
    brokenInvariant(fmt::format("no conversion from {} to {}", nameOf(from), nameOf(to)));
}

} // namespace

Resharding resharding(const Layout& from, const Layout& to, const PerAxis& sizes) {
    for (const Axis axis : allValues<Axis>()) {
        if (from[axis] != to[axis]) {
            WEFT_CHECK(placed(from, axis, to[axis]) == to);
            const Conversion conversion = lookUp(from[axis], to[axis]);
            return {axis, sizes[axis] > 1 ? conversion : Conversion::Nothing};
        }
    }
    return {};
}

} // namespace weft
