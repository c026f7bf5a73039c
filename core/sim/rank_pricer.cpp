#include "core/sim/rank_pricer.h"

#include "core/plan/stack_profile.h"

#include <algorithm>
#include <numeric>
#include <set>

namespace weft {
namespace {

/// Where nodes are alike, their number is bounded by the size of a node, not of the mesh.
std::vector<int> distinctlyPlacedRanks(const Cluster& cluster, const Mesh& mesh, int rank) {
    std::vector<int> ranks{rank};
    for (const Axis axis : {Axis::Tensor, Axis::Context, Axis::Data}) {
        // Going on along an axis repeats the places in a node after this many steps at most.
        const int period =
            cluster.nodeDevices.empty()
                ? cluster.devicesPerNode / std::gcd(cluster.devicesPerNode, mesh.stride(axis))
                : mesh.size(axis);
        const std::size_t before = ranks.size();
        for (int position = 1; position < std::min(mesh.size(axis), period); ++position) {
            for (std::size_t index = 0; index < before; ++index) {
                ranks.push_back(mesh.moved(ranks[index], axis, position));
            }
        }
    }
    return ranks;
}

/// How far one stream has come with the traffic issued to it, in seconds of that traffic.
struct Backlog {
    double issued = 0;
    double done = 0;

    /// The part of `seconds` of compute that has traffic beside it.
    double runBeside(double seconds) {
        const double beside = std::min(issued - done, seconds);
        done += beside;
        return beside;
    }
};

} // namespace

bool blocksOnSends(Stack stack, int chunks) {
    const Sends sends = profileOf(stack).sends;
    return sends == Sends::Blocking || (sends == Sends::BlockingUnlessInterleaved && chunks == 1);
}

int partsOf(const Transfer& transfer, const Job& job) {
    const bool isScattered = profileOf(job.plan.stack).scattersSends &&
                             isReplicated(transfer.buffer.layout[Axis::Tensor]);
    return isScattered ? job.mesh.size(Axis::Tensor) : 1;
}

const std::vector<Route>& RankPricer::routesOf(Group group) {
    std::vector<Route>& routes = m_routes[group];
    if (!routes.empty()) {
        return routes;
    }
    // Among like nodes, the groups of a kind differ only in where their first rank lies in its own.
    const Cluster& cluster = m_job.cluster;
    std::set<int> places;
    for (const int rank : m_ranks) {
        const int first = membershipOf(m_program.mesh, group, rank).first;
        if (places.insert(cluster.nodeDevices.empty() ? first % cluster.devicesPerNode : first)
                .second) {
            routes.push_back(routeAmong(cluster, groupMembers(m_program.mesh, group, rank)));
        }
    }
    return routes;
}

RoutedPrice RankPricer::priceOf(Conversion collective, double wholeBytes, Group group) {
    RoutedPrice slowest;
    for (const Route& route : routesOf(group)) {
        const TrafficPrice price = weft::priceOf(m_device, collective, wholeBytes, route);
        slowest = price.seconds() > slowest.price.seconds() ? RoutedPrice{price, route} : slowest;
    }
    return slowest;
}

RoutedPrice RankPricer::priceOf(const Transfer& transfer, int peer) {
    const int parts = partsOf(transfer, m_job);
    const auto bytes = static_cast<double>(transfer.buffer.bytes());
    RoutedPrice slowest;
    for (const int rank : m_ranks) {
        const int other = m_program.mesh.moved(rank, Axis::Pipeline, peer);
        const Route route =
            routeAmong(m_job.cluster, std::array{std::min(rank, other), std::max(rank, other)});
        const TrafficPrice price = priceOfTransfer(m_device, bytes / parts, route);
        slowest = price.seconds() > slowest.price.seconds() ? RoutedPrice{price, route} : slowest;
    }
    if (parts > 1) {
        slowest.price.wireSeconds +=
            priceOf(Conversion::AllGather, bytes, Group::Tensor).price.seconds();
    }
    return slowest;
}

double RankPricer::secondsOf(const Instruction& instruction, int peer) {
    if (const auto* kernel = std::get_if<Kernel>(&instruction.action)) {
        return kernelSeconds(m_device, *kernel);
    }
    if (const auto* collective = std::get_if<Collective>(&instruction.action)) {
        return priceOf(collective->kind, wholeBytesOf(*collective), collective->group)
            .price.seconds();
    }
    return priceOf(std::get<Transfer>(instruction.action), peer).price.seconds();
}

const CallProfile& RankPricer::profileOf(const Call& call) {
    const auto [entry, isNew] = m_profiles.try_emplace({call.routine, call.peer});
    CallProfile& profile = entry->second;
    if (!isNew) {
        return profile;
    }
    const Routine& routine = m_program.routines[call.routine];
    EnumArray<Stream, double> clocks;
    double hostSeconds = 0;
    std::vector<double> events(routine.eventCount);
    for (const Instruction& instruction : routine.instructions) {
        double& clock = clocks[instruction.stream];
        double seconds = 0;
        if (const auto* record = std::get_if<Record>(&instruction.action)) {
            events[record->event] = clock;
        } else if (const auto* wait = std::get_if<Wait>(&instruction.action)) {
            clock = std::max(clock, events[wait->event]);
        } else {
            seconds = secondsOf(instruction, call.peer);
            hostSeconds += m_device.dispatchSeconds;
        }
        if (instruction.stream == Stream::Compute) {
            seconds +=
                m_device.overlapCost * std::clamp(clocks[Stream::Collective] - clock, 0.0, seconds);
        }
        profile.instructions.push_back({clock, clock + seconds});
        clock += seconds;
    }
    // The host issues ahead of the device, and so matters only to a pass that it cannot keep up
    // with.
    profile.seconds =
        std::max(clocks[routine.stream], routine.stream == Stream::Compute ? hostSeconds : 0);
    return profile;
}

std::vector<double> RankPricer::secondsOf(const std::vector<Call>& calls) {
    const bool sendsBlock = blocksOnSends(m_job.plan.stack, m_job.chunks);
    const auto streamOf = [&](int call) { return m_program.routines[calls[call].routine].stream; };
    std::vector<double> seconds(calls.size());
    std::vector<double> issuedBy(calls.size());
    EnumArray<Stream, Backlog> backlogs;
    for (int index = 0; index < std::ssize(calls); ++index) {
        const double own = seconds[index] = profileOf(calls[index]).seconds;
        if (streamOf(index) != Stream::Compute) {
            issuedBy[index] = backlogs[streamOf(index)].issued += own;
            continue;
        }
        if (Backlog& sends = backlogs[Stream::Send]; sendsBlock) {
            seconds[index] += sends.runBeside(sends.issued);
        }
        for (const int awaited : calls[index].awaits) {
            if (awaited >= 0) {
                double& done = backlogs[streamOf(awaited)].done;
                done = std::max(done, issuedBy[awaited]);
            }
        }
        for (Backlog& backlog : backlogs) {
            seconds[index] += m_device.overlapCost * backlog.runBeside(own);
        }
    }
    return seconds;
}

RankPricer pricerOfStage(const Job& job, const Program& program, int rank) {
    const int row = job.mesh.rowOf(job.mesh.coordinate(rank, Axis::Pipeline));
    return {job, job.deviceOfRow(row), program, distinctlyPlacedRanks(job.cluster, job.mesh, rank)};
}

} // namespace weft
