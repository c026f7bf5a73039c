#pragma once

#include "core/base/enum_array.h"

#include <cstdint>
#include <vector>

namespace weft {

/// In the default order, fastest first.
enum class Axis : std::uint8_t { Tensor, Context, Data, Pipeline };
WEFT_ENUM_NAMES(Axis, "tp", "cp", "dp", "pp");

inline constexpr int kMaxRanks = 1 << 20;

/// A size, or a position, along each axis.
using PerAxis = EnumArray<Axis, int>;

/// Numbers the points of a grid. Rank r sits on device r.
class Mesh {
public:
    /// `order` lists axes fastest first; any that it leaves out follow in the default order.
    explicit Mesh(PerAxis sizes = PerAxis::filledWith(1), std::vector<Axis> order = {});

    int rankCount() const { return m_rankCount; }
    const PerAxis& sizes() const { return m_sizes; }
    int size(Axis axis) const { return m_sizes[axis]; }
    /// The distance in ranks between neighbours along `axis`.
    int stride(Axis axis) const { return m_strides[axis]; }
    const std::vector<Axis>& order() const { return m_order; }

    int coordinate(int rank, Axis axis) const { return rank / m_strides[axis] % m_sizes[axis]; }
    PerAxis coordinates(int rank) const;
    /// The rank that differs from `rank` only in standing at `position` along `axis`.
    int moved(int rank, Axis axis, int position) const;

    /// The ranks that differ from `rank` only along `axis`, by coordinate.
    std::vector<int> group(int rank, Axis axis) const;
    /// Every group along `axis`, by first rank.
    std::vector<std::vector<int>> groups(Axis axis) const;

private:
    PerAxis m_sizes;
    PerAxis m_strides;
    std::vector<Axis> m_order;
    int m_rankCount = 1;
};

} // namespace weft
