#pragma once

#include <algorithm>
#include <vector>

namespace weft {

/// Follows `next` from `node` until a node comes round again, and returns that loop.
template <class NodeId, class Next>
std::vector<NodeId> cycleFrom(NodeId node, Next next) {
    std::vector<NodeId> path;
    while (std::ranges::find(path, node) == path.end()) {
        path.push_back(node);
        node = next(node);
    }
    path.erase(path.begin(), std::ranges::find(path, node));
    return path;
}

} // namespace weft
