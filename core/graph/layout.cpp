#include "core/graph/layout.h"

#include <fmt/core.h>

namespace weft {

Layout gradientLayout(Layout layout) {
    for (Placement& placement : layout) {
        if (placement == Placement::PendingSum) {
            placement = Placement::ReplicatedGradientPending;
        } else if (placement == Placement::ReplicatedGradientPending) {
            placement = Placement::PendingSum;
        }
    }
    return layout;
}

Layout placed(Layout layout, Axis axis, Placement placement) {
    layout[axis] = placement;
    return layout;
}

Shape localShape(const TensorType& type, const PerAxis& sizes) {
    Shape local = type.shape;
    for (const Axis axis : allValues<Axis>()) {
        if (type.layout[axis] == Placement::ShardedRows) {
            local.rows = (local.rows + sizes[axis] - 1) / sizes[axis];
        } else if (type.layout[axis] == Placement::ShardedColumns) {
            local.columns = (local.columns + sizes[axis] - 1) / sizes[axis];
        }
    }
    return local;
}

Shape shardOrigin(const Layout& layout, Shape local, const PerAxis& sizes,
                  const PerAxis& coordinates) {
    Shape origin;
    for (const Axis axis : allValues<Axis>()) {
        if (layout[axis] == Placement::ShardedRows) {
            origin.rows += coordinates[axis] * local.rows;
            local.rows *= sizes[axis];
        } else if (layout[axis] == Placement::ShardedColumns) {
            origin.columns += coordinates[axis] * local.columns;
            local.columns *= sizes[axis];
        }
    }
    return origin;
}

std::string toText(const TensorType& type, const PerAxis& sizes) {
    std::string text =
        fmt::format("{}[{}, {}]", nameOf(type.element), type.shape.rows, type.shape.columns);
    for (const Axis axis : allValues<Axis>()) {
        if (sizes[axis] > 1 && type.layout[axis] != Placement::Replicated) {
            text += fmt::format(" {}:{}", nameOf(axis), nameOf(type.layout[axis]));
        }
    }
    return text;
}

} // namespace weft
