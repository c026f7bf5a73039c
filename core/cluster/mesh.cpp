#include "core/cluster/mesh.h"

#include <algorithm>

namespace weft {

Mesh::Mesh(PerAxis sizes, std::vector<Axis> order) : m_sizes(sizes), m_order(std::move(order)) {
    for (const Axis axis : allValues<Axis>()) {
        if (std::ranges::find(m_order, axis) == m_order.end()) {
            m_order.push_back(axis);
        }
    }
    for (const Axis axis : m_order) {
        m_strides[axis] = m_rankCount;
        m_rankCount *= m_sizes[axis];
    }
}

PerAxis Mesh::coordinates(int rank) const {
    PerAxis result;
    for (const Axis axis : allValues<Axis>()) {
        result[axis] = coordinate(rank, axis);
    }
    return result;
}

int Mesh::moved(int rank, Axis axis, int position) const {
    return rank + (position - coordinate(rank, axis)) * m_strides[axis];
}

std::vector<int> Mesh::group(int rank, Axis axis) const {
    std::vector<int> members(m_sizes[axis]);
    const int first = moved(rank, axis, 0);
    for (int position = 0; position < m_sizes[axis]; ++position) {
        members[position] = first + position * m_strides[axis];
    }
    return members;
}

std::vector<std::vector<int>> Mesh::groups(Axis axis) const {
    std::vector<std::vector<int>> result;
    for (int rank = 0; rank < m_rankCount; ++rank) {
        if (coordinate(rank, axis) == 0) {
            result.push_back(group(rank, axis));
        }
    }
    return result;
}

} // namespace weft
