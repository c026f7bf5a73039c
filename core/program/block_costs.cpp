#include "core/program/block_costs.h"

#include "core/plan/resolve_sharding.h"
#include "core/program/parameter_packing.h"
#include "core/program/token_slices.h"
#include "core/schedule/slicing.h"
#include "core/sim/cost_model.h"

#include <algorithm>
#include <map>

namespace weft {
namespace {

class BlockPricer {
public:
    BlockPricer(const Job& job, const Cluster& cluster, const DeviceSpec& device)
        : m_mesh(job.mesh), m_cluster(cluster), m_device(device) {}

    EnumArray<CellKind, double> timesOf(const BlockRoutines& block) {
        const auto of = [&](Duty duty) { return secondsOf(block.routines[duty]); };
        const double input = of(Duty::Recompute) + of(Duty::InputGradient) + of(Duty::Backward);
        return stageCosts(of(Duty::Forward), input, of(Duty::WeightGradient)).time;
    }

    double secondsOf(const Routine& routine) {
        double seconds = 0;
        for (const Instruction& instruction : routine.instructions) {
            if (const auto* kernel = std::get_if<Kernel>(&instruction.action)) {
                seconds += kernelSeconds(m_device, *kernel);
            } else if (const auto* collective = std::get_if<Collective>(&instruction.action)) {
                seconds += collectiveSeconds(m_device, *collective, routeOf(collective->group));
            }
        }
        return seconds;
    }

private:
    const Route& routeOf(Group group) {
        if (!m_routes[group]) {
            m_routes[group] = routeAmong(m_cluster, groupMembers(m_mesh, group, 0));
        }
        return *m_routes[group];
    }

    const Mesh& m_mesh;
    const Cluster& m_cluster;
    const DeviceSpec& m_device;
    EnumArray<Group, std::optional<Route>> m_routes;
};

void addMemory(BlockCosts& costs, const BlockRoutines& block, double share) {
    const RegionSet forward = regionsUsedBy(block, {Duty::Forward});
    const RegionSet weights = regionsUsedBy(block, {Duty::WeightGradient});
    const RegionSet later = regionsUsedBy(
        block, {Duty::Recompute, Duty::InputGradient, Duty::WeightGradient, Duty::Backward});
    double passing = 0;
    for (const Region region : allValues<Region>()) {
        const double bytes = share * static_cast<double>(block.regionBytes[region]);
        if (region == Region::GatheredWeights || region == Region::UnreducedGradients) {
            // One in use, and one on its way.
            passing += forward[region] || later[region] ? 2 * bytes : 0;
        } else if (!isParameterState(region) && !isCommon(region)) {
            (forward[region] && later[region] ? costs.pass.heldAfterForward : passing) += bytes;
            costs.pass.heldAfterInputGradient += weights[region] ? bytes : 0;
        }
    }
    for (const Routine& routine : block.routines) {
        costs.scratchBytes =
            std::max(costs.scratchBytes, passing + static_cast<double>(routine.scratchBytes));
    }
}

} // namespace

std::vector<BlockCosts> priceBlocks(const Job& job, const DeviceSpec& device, const Model& model,
                                    const RoutineLibrary& library) {
    BlockPricer pricer(job, job.cluster, device);
    const double share = 1.0 / library.sliceCount();
    std::vector<BlockCosts> costs(model.graphs.size());
    for (int graph = 0; graph < std::ssize(costs); ++graph) {
        for (int slice = 0; slice < library.sliceCount(); ++slice) {
            const BlockRoutines& block = library.block(graph, slice);
            const EnumArray<CellKind, double> times = pricer.timesOf(block);
            for (const CellKind cell : allValues<CellKind>()) {
                costs[graph].pass.time[cell] += share * times[cell];
            }
            addMemory(costs[graph], block, share);
        }
    }
    return costs;
}

double stateBytesOf(const Job& job, const Graph& graph, int row) {
    const ParameterPacking packing(graph, sharingOf(job.mesh, row, graph.zero.stage > 0, false));
    std::int64_t bytes = 0;
    for (const Region region : allValues<Region>()) {
        const bool exists = region != Region::MasterWeights || region == packing.fullWeights();
        bytes += isParameterState(region) && exists ? packing.bytesIn(region) : 0;
    }
    return static_cast<double>(bytes);
}

double priceState(const Job& job, const Graph& graph) {
    Cluster prompt = job.cluster;
    prompt.nodeDevices.clear();
    DeviceSpec& device = prompt.device;
    device.dispatchSeconds = device.launchSeconds = device.withinNode.latencySeconds =
        device.betweenNodes.latencySeconds = 0;
    BlockPricer pricer(job, prompt, device);
    const BlockRoutines state =
        lowerState(graph, sharingOf(job.mesh, 0, graph.zero.stage > 0, false), job.plan);
    const auto of = [&](Duty duty) { return pricer.secondsOf(state.routines[duty]); };
    const double gathers = graph.zero.stage == 3 ? 2.0 * job.microbatches : 1;
    return gathers * of(Duty::GatherWeights) +
           job.microbatches * (of(Duty::OpenGradients) + of(Duty::ScatterGradients)) +
           of(Duty::ClearGradients) + of(Duty::ReduceGradients) + of(Duty::MaskGradients) +
           of(Duty::MeasureGradients) + of(Duty::Update);
}

double priceTransfer(const Job& job, const Model& model, const RoutineLibrary& library) {
    const int graph = std::ranges::find(model.blocks, BlockKind::Layer, &Block::kind)->graph;
    const std::vector<int> ranks = job.mesh.group(0, Axis::Pipeline);
    double slowest = 0;
    for (const Instruction& send :
         library.block(graph, 0).routines[Duty::SendActivation].instructions) {
        for (std::size_t first = 0; first + 1 < ranks.size(); ++first) {
            const Route route = routeAmong(job.cluster, std::span(ranks).subspan(first, 2));
            slowest = std::max(slowest, transferSeconds(job.cluster.device,
                                                        std::get<Transfer>(send.action), route));
        }
    }
    return slowest;
}

std::vector<std::int64_t> chooseTokenSlices(const Job& job, bool splitBackward) {
    constexpr std::int64_t kMostCuts = 32;
    const std::int64_t length = job.plan.training.sequenceLength;
    const std::int64_t unit = cutsTokens(job.plan.sharding) ? job.mesh.size(Axis::Tensor) : 1;
    const std::int64_t cuts = std::min({kMostCuts, length / unit, job.mostTokenSlices()});
    const auto tokenAt = [&](std::int64_t cut) { return cut * (length / unit) / cuts * unit; };
    BlockPricer pricer(job, job.cluster, job.cluster.device);
    std::map<std::int64_t, BlockRoutines> layerByTokens;
    SliceTimes times(cuts + 1);
    for (std::int64_t end = 1; end <= cuts; ++end) {
        for (std::int64_t first = 0; first < end; ++first) {
            const TokenRange range{tokenAt(first), tokenAt(end) - tokenAt(first)};
            if (!layerByTokens.contains(range.count)) {
                const Model model =
                    buildTrainableModel(job.withSequenceLength(range.count), splitBackward);
                layerByTokens[range.count] =
                    lowerBlock(model.graphOf(BlockKind::Layer), {splitBackward});
            }
            BlockRoutines layer = layerByTokens[range.count];
            moveToRange(layer, range, length);
            const EnumArray<CellKind, double> time = pricer.timesOf(layer);
            times[end].push_back(time[CellKind::Forward] + time[CellKind::Backward]);
        }
    }
    std::vector<std::int64_t> slices;
    std::int64_t covered = 0;
    for (const int cut : chooseSlices(times, job.mesh.rowCount(), job.microbatches)) {
        slices.push_back(tokenAt(cut) - covered);
        covered = tokenAt(cut);
    }
    return slices;
}

} // namespace weft
