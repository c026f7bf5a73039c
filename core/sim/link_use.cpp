#include "core/sim/link_use.h"

#include "core/base/interval.h"
#include "core/sim/rank_pricer.h"

#include <algorithm>
#include <map>

namespace weft {
namespace {

/// Operations that take the same links, and that pair up with their peers' by order.
struct FlowKind {
    Group group = Group::World;
    Conversion collective = Conversion::AllReduce;
    Stream stream = Stream::Compute;
    int peer = -1; ///< The pipeline rank at the other end of a transfer, which has no group.
    bool isSend = false;

    bool isTransfer() const { return peer >= 0; }
    auto operator<=>(const FlowKind&) const = default;
};

struct Flow {
    double sentBytes = 0;
    std::vector<Interval> times;
};

using Flows = std::map<FlowKind, Flow>;

void addTransfer(Flows& flows, const Job& job, const Transfer& transfer, int peer, Interval time) {
    const int parts = partsOf(transfer, job);
    const double partBytes = static_cast<double>(transfer.buffer.bytes()) / parts;
    Flow& flow = flows[{.peer = peer, .isSend = transfer.isSend}];
    flow.sentBytes += transfer.isSend ? partBytes : 0;
    flow.times.push_back(time);
    if (parts > 1 && !transfer.isSend) {
        Flow& gather = flows[{Group::Tensor, Conversion::AllGather, Stream::Receive}];
        gather.sentBytes += partBytes * (parts - 1);
        gather.times.push_back(time);
    }
}

void addToFlows(Flows& flows, const Job& job, int rank, const Call& call,
                const Instruction& instruction, Interval time) {
    if (const auto* transfer = std::get_if<Transfer>(&instruction.action)) {
        addTransfer(flows, job, *transfer, call.peer, time);
    }
    // The one collective of all ranks sums a few numbers.
    const auto* collective = std::get_if<Collective>(&instruction.action);
    if (collective != nullptr && collective->group != Group::World) {
        Flow& flow = flows[{collective->group, collective->kind, instruction.stream}];
        flow.sentBytes +=
            sentBytes(*collective, membershipOf(job.mesh, collective->group, rank).size);
        flow.times.push_back(time);
    }
}

/// Empty if the timeline is not of the program.
std::optional<Flows> flowsOf(const Job& job, const Program& program, int rank,
                             const RankTimeline& timeline) {
    const std::vector<Call>& calls = program.ofRank(rank).train;
    if (calls.size() != timeline.spans.size()) {
        return std::nullopt;
    }
    Flows flows;
    for (std::size_t index = 0; index < calls.size(); ++index) {
        const Span& span = timeline.spans[index];
        const std::vector<Instruction>& routine =
            program.routines[calls[index].routine].instructions;
        if (std::ranges::count_if(routine, takesTime) != span.sliceCount) {
            return std::nullopt;
        }
        auto slice = timeline.slices.begin() + span.firstSlice;
        double origin = span.startSeconds;
        // A predicted call of traffic has its wait for peers first, and in no slice.
        if (span.stream != Stream::Compute && span.sliceCount > 0) {
            const Slice& last = slice[span.sliceCount - 1];
            origin = span.endSeconds - last.offsetSeconds - last.seconds;
        }
        for (const Instruction& instruction : routine) {
            if (takesTime(instruction)) {
                const double start = origin + slice->offsetSeconds;
                addToFlows(flows, job, rank, calls[index], instruction,
                           {start, start + slice->seconds});
                ++slice;
            }
        }
    }
    return flows;
}

/// Finds what share of a flow's bytes leaves a rank's node.
class NodeCrossings {
public:
    NodeCrossings(const Cluster& cluster, const Mesh& mesh) : m_cluster(cluster), m_mesh(mesh) {}

    double shareOf(const FlowKind& kind, int rank) {
        if (kind.isTransfer()) {
            return areApart(rank, m_mesh.moved(rank, Axis::Pipeline, kind.peer)) ? 1 : 0;
        }
        const Company& company = companyOf(kind.group, rank);
        if (company.inNode == company.members) {
            return 0;
        }
        if (kind.collective == Conversion::Shift) {
            return company.isNextApart ? 1 : 0;
        }
        return kind.collective == Conversion::AllToAll
                   ? (company.members - company.inNode) / (company.members - 1.0)
                   : 1.0 / company.inNode;
    }

private:
    struct Company {
        int members = 0;
        int inNode = 0; ///< With the rank itself.
        bool isNextApart = false;
    };

    bool areApart(int one, int other) const {
        return m_cluster.nodeOf(one) != m_cluster.nodeOf(other);
    }

    /// Each group is listed once, for all of its members.
    const Company& companyOf(Group group, int rank) {
        std::vector<Company>& companies = m_companies[group];
        companies.resize(m_mesh.rankCount());
        if (companies[rank].members > 0) {
            return companies[rank];
        }
        const std::vector<int> members = groupMembers(m_mesh, group, rank);
        const auto nodeOf = [this](int member) { return m_cluster.nodeOf(member); };
        for (std::size_t place = 0; place < members.size(); ++place) {
            const int member = members[place];
            const auto neighbours = std::ranges::equal_range(members, nodeOf(member), {}, nodeOf);
            companies[member] = {static_cast<int>(members.size()),
                                 static_cast<int>(neighbours.size()),
                                 areApart(member, members[(place + 1) % members.size()])};
        }
        return companies[rank];
    }

    const Cluster& m_cluster;
    const Mesh& m_mesh;
    EnumArray<Group, std::vector<Company>> m_companies; ///< By rank.
};

double secondsCovered(const std::vector<const Flow*>& flows) {
    std::vector<Interval> times;
    for (const Flow* flow : flows) {
        times.insert(times.end(), flow->times.begin(), flow->times.end());
    }
    std::ranges::sort(times, {}, &Interval::start);
    double seconds = 0;
    double reached = -std::numeric_limits<double>::infinity();
    for (const Interval& time : times) {
        seconds += std::max(time.end - std::max(time.start, reached), 0.0);
        reached = std::max(reached, time.end);
    }
    return seconds;
}

/// `flowsByRank` may name the same flows many times, which are then merged only once.
LinkUse linkUseOf(const Cluster& cluster, const Mesh& mesh,
                  const std::vector<const Flows*>& flowsByRank, double stepSeconds) {
    NodeCrossings crossings(cluster, mesh);
    std::map<std::vector<const Flow*>, double> covered;
    LinkUse use{stepSeconds};
    use.ranks.resize(mesh.rankCount());
    for (int rank = 0; rank < mesh.rankCount(); ++rank) {
        EnumArray<DeviceLink, std::vector<const Flow*>> carried;
        for (const auto& [kind, flow] : *flowsByRank[rank]) {
            const double farShare = crossings.shareOf(kind, rank);
            const EnumArray<DeviceLink, double> shares{{1 - farShare, farShare}};
            for (const DeviceLink link : allValues<DeviceLink>()) {
                if (shares[link] > 0) {
                    use.ranks[rank][link].sentBytes += shares[link] * flow.sentBytes;
                    carried[link].push_back(&flow);
                }
            }
        }
        for (const DeviceLink link : allValues<DeviceLink>()) {
            const auto [entry, isNew] = covered.try_emplace(carried[link]);
            if (isNew) {
                entry->second = secondsCovered(carried[link]);
            }
            use.ranks[rank][link].busySeconds = entry->second;
        }
    }
    return use;
}

/// Cuts each operation down to the time of its quickest party. False if they do not pair up.
bool dropWaits(const std::vector<Flow*>& parties) {
    const std::size_t count = parties.front()->times.size();
    if (std::ranges::any_of(parties, [&](Flow* flow) { return flow->times.size() != count; })) {
        return false;
    }
    for (std::size_t index = 0; index < count; ++index) {
        double seconds = std::numeric_limits<double>::infinity();
        for (const Flow* party : parties) {
            seconds = std::min(seconds, party->times[index].length());
        }
        for (Flow* party : parties) {
            party->times[index].start = party->times[index].end - seconds;
        }
    }
    return true;
}

/// Each set of parties is led by one rank: the sender, or the group's first. Empty for the others.
std::vector<Flow*> partiesLedBy(int rank, const FlowKind& kind, const Mesh& mesh,
                                std::vector<Flows>& flows) {
    std::vector<Flow*> parties;
    if (kind.isSend) {
        const FlowKind receipt{.peer = mesh.coordinate(rank, Axis::Pipeline)};
        parties = {&flows[rank][kind],
                   &flows[mesh.moved(rank, Axis::Pipeline, kind.peer)][receipt]};
    } else if (!kind.isTransfer() && membershipOf(mesh, kind.group, rank).first == rank) {
        for (const int member : groupMembers(mesh, kind.group, rank)) {
            parties.push_back(&flows[member][kind]);
        }
    }
    return parties;
}

} // namespace

double LinkUse::busyShare(int rank, DeviceLink link) const {
    // The calls of an asynchronous step spread over more than the time from one step to the next.
    return stepSeconds > 0 ? std::min(ranks[rank][link].busySeconds / stepSeconds, 1.0) : 0;
}

LinkUse predictLinkUse(const Job& job, const Program& program, const Prediction& prediction) {
    const Mesh& mesh = program.mesh;
    std::vector<Flows> byStage(mesh.size(Axis::Pipeline));
    for (const RankPrediction& rank : prediction.ranks) {
        byStage[rank.timeline.pipelineRank] =
            flowsOf(job, program, rank.timeline.rank, rank.timeline).value();
    }
    std::vector<const Flows*> byRank(mesh.rankCount());
    for (int rank = 0; rank < mesh.rankCount(); ++rank) {
        byRank[rank] = &byStage[mesh.coordinate(rank, Axis::Pipeline)];
    }
    return linkUseOf(job.cluster, mesh, byRank, prediction.stepSeconds);
}

std::optional<LinkUse> measureLinkUse(const Job& job, const Program& program,
                                      std::span<const RankTimeline* const> timelines) {
    const Mesh& mesh = program.mesh;
    if (std::ssize(timelines) != mesh.rankCount()) {
        return std::nullopt;
    }
    std::vector<Flows> flows;
    double stepSeconds = 0;
    for (int rank = 0; rank < mesh.rankCount(); ++rank) {
        std::optional<Flows> own = flowsOf(job, program, rank, *timelines[rank]);
        if (!own) {
            return std::nullopt;
        }
        flows.push_back(std::move(*own));
        for (const Span& span : timelines[rank]->spans) {
            stepSeconds = std::max(stepSeconds, span.endSeconds);
        }
    }
    std::vector<const Flows*> byRank;
    for (int rank = 0; rank < mesh.rankCount(); ++rank) {
        for (const auto& [kind, flow] : flows[rank]) {
            const std::vector<Flow*> parties = partiesLedBy(rank, kind, mesh, flows);
            if (!parties.empty() && !dropWaits(parties)) {
                return std::nullopt;
            }
        }
        byRank.push_back(&flows[rank]);
    }
    return linkUseOf(job.cluster, mesh, byRank, stepSeconds);
}

} // namespace weft
