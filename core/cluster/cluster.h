#pragma once

#include "core/cluster/catalogue.h"
#include "core/cluster/mesh.h"

#include <span>

namespace weft {

struct Cluster {
    /// What one rank has: for CPU ranks, its threads' rates and its share of the host's memory.
    DeviceSpec device;
    int nodes = 1;
    int devicesPerNode = 1;
    int threadsPerRank = 1;

    int deviceCount() const { return nodes * devicesPerNode; }
    int nodeOf(int rank) const { return rank / devicesPerNode; }
};

/// The slowest link that traffic among some ranks crosses.
struct Route {
    int ranks = 1;
    int nodes = 1;
    double bytesPerSecond = 0; ///< Achievable, one direction, for each rank of a ring.
    double latencySeconds = 0;

    bool crossesNodes() const { return nodes > 1; }
    auto operator<=>(const Route&) const = default;
};

/// The route among `ranks`, which must ascend.
Route routeAmong(const Cluster& cluster, std::span<const int> ranks);

} // namespace weft
