#include "core/calibration/cluster_files.h"

#include "core/base/files.h"
#include "core/base/units.h"
#include "core/calibration/gpu_names.h"
#include "core/calibration/nccl_tests.h"
#include "core/calibration/topology.h"

#include <fmt/core.h>

#include <algorithm>

namespace weft {
namespace {

/// With NCCL_DEBUG=INFO, a large job logs megabytes around its table.
constexpr std::int64_t kMostClusterFileBytes = 32 << 20;

struct ClusterFile {
    std::filesystem::path path;
    std::optional<Topology> topology;
    std::vector<NcclTable> tables;
};

/// Runs `work`, and reports its refusal as the file's.
void blamingFile(const std::filesystem::path& path, Diagnostics& diagnostics, const auto& work) {
    try {
        work();
    } catch (const InputError& error) {
        const std::string message = error.what();
        const bool namesFile = message.find(path.string()) != std::string::npos;
        diagnostics.error({}, namesFile ? message : path.string() + ": " + message, error.remedy());
    }
}

ClusterFile readClusterFile(const std::filesystem::path& path) {
    const std::string output = readText(path, kMostClusterFileBytes);
    ClusterFile file{path, readTopology(output), findNcclTables(output)};
    if (!file.topology && file.tables.empty()) {
        throw InputError(
            "it has neither the matrix of nvidia-smi topo -m nor a table of nccl-tests",
            "Save what one of those prints, with the header above its rows.");
    }
    return file;
}

/// In one direction. The matrix does not say, but links have doubled only once since Volta.
double gbPerSecondOfNvLink(const DeviceSpec& device) {
    constexpr double kHopperBytesPerSecond = 450e9;
    return device.withinNode.bytesPerSecond > kHopperBytesPerSecond ? 50 : 25;
}

void setNodeLink(const Topology& topology, const DeviceSpec& device, ClusterPlan& cluster,
                 Diagnostics& diagnostics) {
    cluster.intraNodeLink = topology.link;
    cluster.intraNodeGbPerSecond.reset();
    if (topology.link == NodeLink::Pcie) {
        diagnostics.note("cluster.intra_node_link",
                         topology.nvLinksPerGpu > 0
                             ? "set to pcie, since NVLink joins only some of the GPUs"
                             : "set to pcie, whose generation the matrix does not show",
                         "Add the output of nccl-tests to give its speed.");
    } else if (topology.link) {
        const double each = gbPerSecondOfNvLink(device);
        cluster.intraNodeGbPerSecond = topology.nvLinksPerGpu * each;
        diagnostics.note("cluster.intra_node_link",
                         fmt::format("set to {} at {} GB/s each way: {} of {} GB/s a GPU",
                                     nameOf(*topology.link), *cluster.intraNodeGbPerSecond,
                                     counted(topology.nvLinksPerGpu, "link"), each),
                         {});
    }
}

void applyTopology(const Topology& topology, const DeviceSpec& device, int ranks,
                   ClusterPlan& cluster, Diagnostics& diagnostics) {
    cluster.devicesPerNode = topology.gpus;
    diagnostics.note("cluster.devices_per_node", fmt::format("set to {}", topology.gpus), {});
    if (const int needed = (ranks + topology.gpus - 1) / topology.gpus; needed > cluster.nodes) {
        diagnostics.warning("cluster.nodes",
                            fmt::format("raised from {} to {}, to hold the mesh's {}",
                                        cluster.nodes, needed, counted(ranks, "rank")),
                            "If the cluster has fewer, shrink the mesh.");
        cluster.nodes = needed;
    }
    setNodeLink(topology, device, cluster, diagnostics);
    if (topology.listedCards > 0) {
        cluster.networkCards = topology.networkCards;
        diagnostics.note(
            "cluster.network_cards",
            fmt::format("set to {}, of {} listed", topology.networkCards, topology.listedCards),
            "Their speed is not shown; it is cluster.inter_node_gbit_per_node.");
    } else if (cluster.nodes > 1) {
        diagnostics.note("cluster.network_cards", "left as it is, since the matrix lists none", {});
    }
}

void addCurves(const ClusterFile& file, const Cluster& cluster, Plan& plan,
               Diagnostics& diagnostics) {
    const int devicesPerNode =
        static_cast<int>(plan.cluster.devicesPerNode.value_or(cluster.devicesPerNode));
    for (const NcclTable& table : file.tables) {
        if (!table.gpuName.empty()) {
            checkGpuName(table.gpuName, cluster.device, diagnostics);
        }
        const LinkSet links = linksOf(table, file.path.filename(), devicesPerNode, diagnostics);
        plan.calibration = merged(plan.calibration, {cluster.device.id, {}, {links}});
        if (const auto excess = excessOf(plan.calibration.measurements->links)) {
            throw InputError("with it the calibration would have " + *excess,
                             "Keep the tables of the groups that your plans use.");
        }
    }
}

} // namespace

std::optional<Plan> withClusterFiles(Plan plan, const std::vector<std::filesystem::path>& files,
                                     const Host& host, Diagnostics& diagnostics) {
    std::vector<ClusterFile> read;
    for (const std::filesystem::path& path : files) {
        blamingFile(path, diagnostics, [&] { read.push_back(readClusterFile(path)); });
    }
    // Without these, the device is the catalogue's own.
    Plan plain = plan;
    plain.calibration = {};
    plain.cluster.intraNodeLink.reset();
    plain.cluster.intraNodeGbPerSecond.reset();
    const std::optional<Mesh> mesh = resolveMesh(plain, diagnostics);
    const std::optional<Cluster> cluster = resolveCluster(plain, host, diagnostics);
    if (cluster && cluster->device.isHostProcessor) {
        diagnostics.error("cluster.device",
                          "the files describe GPUs, and the plan is for CPU ranks",
                          "Set cluster.device to the cluster's GPU, such as h100-sxm.");
    }
    if (diagnostics.hasErrors()) {
        return std::nullopt;
    }
    const auto hasTopology = [](const ClusterFile& file) { return file.topology.has_value(); };
    if (std::ranges::count_if(read, hasTopology) > 1) {
        diagnostics.error({},
                          "several of the files have a topology, and a plan has one for all nodes",
                          "Name one of them.");
    } else if (const auto file = std::ranges::find_if(read, hasTopology); file != read.end()) {
        applyTopology(*file->topology, cluster->device, mesh->rankCount(), plan.cluster,
                      diagnostics);
    }
    for (const ClusterFile& file : read) {
        blamingFile(file.path, diagnostics, [&] { addCurves(file, *cluster, plan, diagnostics); });
    }
    return diagnostics.hasErrors() ? std::nullopt : std::optional(plan);
}

} // namespace weft
