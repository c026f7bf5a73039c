#include "core/cluster/cluster.h"

#include <algorithm>

namespace weft {

Route routeAmong(const Cluster& cluster, std::span<const int> ranks) {
    Route route{.ranks = static_cast<int>(ranks.size()), .nodes = 0};
    int fewestOnNode = route.ranks;
    for (auto first = ranks.begin(); first != ranks.end(); ++route.nodes) {
        const int nextNodeStart = (cluster.nodeOf(*first) + 1) * cluster.devicesPerNode;
        const auto last = std::lower_bound(first, ranks.end(), nextNodeStart);
        fewestOnNode = std::min(fewestOnNode, static_cast<int>(last - first));
        first = last;
    }
    const LinkSpec& within = cluster.device.withinNode;
    route.bytesPerSecond = within.bytesPerSecond * within.efficiency;
    route.latencySeconds = within.latencySeconds;
    if (route.crossesNodes()) {
        // A ring leaves each node once, and may use the network share of all its members there.
        const LinkSpec& between = cluster.device.betweenNodes;
        const double network = between.bytesPerSecond * between.efficiency * fewestOnNode;
        route.bytesPerSecond =
            route.nodes == route.ranks ? network : std::min(route.bytesPerSecond, network);
        route.latencySeconds = between.latencySeconds;
    }
    return route;
}

} // namespace weft
