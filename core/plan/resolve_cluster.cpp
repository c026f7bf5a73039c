#include "core/base/units.h"
#include "core/base/words.h"
#include "core/plan/job.h"
#include "core/plan/ranges.h"

#include <fmt/core.h>

#include <algorithm>

namespace weft {
namespace {

/// The ranks of one node share the host, whose cores the catalogue describes one at a time.
void shareHost(Cluster& cluster, const Plan& plan, const Host& host, int ranks) {
    cluster.threadsPerRank =
        static_cast<int>(plan.cluster.threadsPerRank.value_or(std::max(1, host.cores / ranks)));
    cluster.device.memoryBytes = host.memoryBytes / std::min(ranks, cluster.devicesPerNode);
    cluster.device.fp32FlopsPerSecond *= cluster.threadsPerRank;
    cluster.device.halfFlopsPerSecond *= cluster.threadsPerRank;
    cluster.device.memoryBytesPerSecond *= cluster.threadsPerRank;
}

} // namespace

std::string_view largestAxisField(const MeshPlan& mesh) {
    if (mesh.dp >= std::max(mesh.pp, mesh.tp)) {
        return "mesh.dp";
    }
    return mesh.pp >= mesh.tp ? "mesh.pp" : "mesh.tp";
}

std::optional<Mesh> resolveMesh(const Plan& plan, Diagnostics& diagnostics) {
    checkRanges(plan, "mesh", diagnostics);
    if (!areSound({"mesh.pp", "mesh.dp", "mesh.tp"}, diagnostics)) {
        return std::nullopt;
    }
    const MeshPlan& mesh = plan.mesh;
    if (const std::int64_t ranks = mesh.pp * mesh.dp * mesh.tp; ranks > kMaxRanks) {
        diagnostics.error(largestAxisField(mesh),
                          fmt::format("pp {} x dp {} x tp {} is {} ranks, and the limit is {}",
                                      mesh.pp, mesh.dp, mesh.tp, formatCount(ranks),
                                      formatCount(kMaxRanks)),
                          "Shrink an axis.");
        return std::nullopt;
    }
    auto sizes = PerAxis::filledWith(1);
    sizes[Axis::Pipeline] = static_cast<int>(mesh.pp);
    sizes[Axis::Data] = static_cast<int>(mesh.dp);
    sizes[Axis::Tensor] = static_cast<int>(mesh.tp);
    std::vector<Axis> order;
    for (const Axis axis : mesh.order) {
        if (std::ranges::count(order, axis) == 0) {
            order.push_back(axis);
        }
    }
    for (const Axis axis : allValues<Axis>()) {
        const auto mentions = std::ranges::count(mesh.order, axis);
        if (mentions > 1 || (mentions == 0 && sizes[axis] > 1)) {
            diagnostics.error("mesh.order",
                              fmt::format("{}, of size {}, is listed {}", nameOf(axis), sizes[axis],
                                          counted(mentions, "time")),
                              R"(List each axis once, fastest first: ["tp", "cp", "dp", "pp"].)");
        }
    }
    return Mesh(sizes, order);
}

std::optional<Cluster> resolveCluster(const Plan& plan, const Host& host,
                                      Diagnostics& diagnostics) {
    checkRanges(plan, "cluster", diagnostics);
    const ClusterPlan& given = plan.cluster;
    const DeviceSpec* device = findDevice(given.device);
    if (device == nullptr) {
        diagnostics.error("cluster.device", "unknown device " + quote(given.device),
                          "Choose one from the catalogue.");
    }
    if (!areSound({"cluster.device", "cluster.nodes", "cluster.devices_per_node"}, diagnostics)) {
        return std::nullopt;
    }
    Diagnostics reportedElsewhere;
    const int ranks = resolveMesh(plan, reportedElsewhere).value_or(Mesh()).rankCount();
    Cluster cluster{.device = *device, .nodes = static_cast<int>(given.nodes)};
    const int asManyAsNeeded = (ranks + cluster.nodes - 1) / cluster.nodes;
    cluster.devicesPerNode = static_cast<int>(given.devicesPerNode.value_or(
        device->isHostProcessor ? asManyAsNeeded : device->devicesPerNode));
    if (given.interNodeGbitPerNode) {
        cluster.device.betweenNodes.bytesPerSecond =
            *given.interNodeGbitPerNode * 1e9 / 8 / cluster.devicesPerNode;
    }
    if (device->isHostProcessor) {
        shareHost(cluster, plan, host, ranks);
    } else if (given.threadsPerRank) {
        diagnostics.warning(
            "cluster.threads_per_rank",
            fmt::format("only CPU ranks have threads, and these are on {}", given.device),
            "Remove the key.");
    }
    return cluster;
}

} // namespace weft
