#include "core/program/replay.h"

#include "core/base/check.h"
#include "core/base/cycle.h"
#include "core/program/program_text.h"

#include <fmt/core.h>

#include <algorithm>

namespace weft {
namespace {

/// What a routine needs from other ranks.
struct Meeting {
    std::optional<Group> group;
    const Transfer* transfer = nullptr;
    std::int64_t bytes = 0;
};

Meeting meetingOf(const Routine& routine) {
    Meeting meeting;
    for (const Instruction& instruction : routine.instructions) {
        if (const auto* collective = std::get_if<Collective>(&instruction.action)) {
            // The members then go through the whole routine in step.
            WEFT_CHECK(!meeting.group || meeting.group == collective->group);
            meeting.group = collective->group;
            meeting.bytes += collective->output.bytes();
        } else if (const auto* transfer = std::get_if<Transfer>(&instruction.action)) {
            meeting.transfer = transfer;
            meeting.bytes += transfer->buffer.bytes();
        }
    }
    return meeting;
}

/// One stream of one player.
struct Lane {
    int player = 0;
    Stream stream = Stream::Compute;

    bool operator==(const Lane&) const = default;
};

struct Player {
    int rank = 0;
    const RankProgram* program = nullptr;
    EnumArray<Stream, std::vector<int>> queues;
    EnumArray<Stream, std::size_t> heads;
    EnumArray<Stream, double> clocks;
    std::vector<bool> done;
};

class Replayer {
public:
    Replayer(const Program& program, std::span<const int> ranks, const CallSeconds& seconds)
        : m_program(program), m_ranks(ranks), m_seconds(seconds) {
        for (const Routine& routine : program.routines) {
            m_meetings.push_back(meetingOf(routine));
        }
        for (const int rank : ranks) {
            Player& player = m_players.emplace_back(Player{rank, &program.ofRank(rank)});
            const std::vector<Call>& calls = player.program->train;
            for (int index = 0; index < std::ssize(calls); ++index) {
                player.queues[program.routines[calls[index].routine].stream].push_back(index);
            }
            player.done.resize(calls.size());
            m_result.calls.emplace_back(calls.size());
            m_awake.push_back(static_cast<int>(m_players.size()) - 1);
        }
        m_groups.resize(ranks.size());
    }

    Replay run() {
        while (!m_awake.empty() && !m_result.fault) {
            const int player = m_awake.back();
            m_awake.pop_back();
            for (bool moved = true; moved;) {
                moved = false;
                for (const Stream stream : allValues<Stream>()) {
                    while (advance({player, stream})) {
                        moved = true;
                    }
                }
            }
        }
        for (int player = 0; player < std::ssize(m_players) && !m_result.fault; ++player) {
            for (const Stream stream : allValues<Stream>()) {
                if (!m_result.fault && headIndex({player, stream}) >= 0) {
                    m_result.fault = describeDeadlock({player, stream});
                }
            }
        }
        return std::move(m_result);
    }

private:
    int headIndex(Lane lane) const {
        const Player& player = m_players[lane.player];
        const std::vector<int>& queue = player.queues[lane.stream];
        return player.heads[lane.stream] < queue.size() ? queue[player.heads[lane.stream]] : -1;
    }

    const Call& head(Lane lane) const {
        return m_players[lane.player].program->train[headIndex(lane)];
    }

    /// The stream of the same rank that the lane's next call still waits for.
    std::optional<Stream> awaitedStream(Lane lane) const {
        for (const Stream stream : allValues<Stream>()) {
            const int awaited = head(lane).awaits[stream];
            if (awaited >= 0 && !m_players[lane.player].done[awaited]) {
                return stream;
            }
        }
        return std::nullopt;
    }

    bool hasArrived(Lane lane) const { return headIndex(lane) >= 0 && !awaitedStream(lane); }

    double arrivalTime(Lane lane) const {
        double time = m_players[lane.player].clocks[lane.stream];
        for (const int awaited : head(lane).awaits) {
            time = awaited >= 0 ? std::max(time, m_result.calls[lane.player][awaited].end) : time;
        }
        return time;
    }

    std::vector<int> playersAmong(const std::vector<int>& ranks, int except) const {
        std::vector<int> players;
        for (const int rank : ranks) {
            const auto found = std::ranges::lower_bound(m_ranks, rank);
            if (found != m_ranks.end() && *found == rank && found - m_ranks.begin() != except) {
                players.push_back(static_cast<int>(found - m_ranks.begin()));
            }
        }
        return players;
    }

    /// The other players that the lane's next call needs.
    std::vector<int> partnersOf(Lane lane) {
        const int rank = m_players[lane.player].rank;
        const Meeting& meeting = m_meetings[head(lane).routine];
        if (meeting.transfer != nullptr) {
            const int peer = m_program.mesh.moved(rank, Axis::Pipeline, head(lane).peer);
            return playersAmong({peer}, lane.player);
        }
        if (!meeting.group) {
            return {};
        }
        std::optional<std::vector<int>>& known = m_groups[lane.player][*meeting.group];
        if (!known) {
            known = playersAmong(groupMembers(m_program.mesh, *meeting.group, rank), lane.player);
        }
        return *known;
    }

    /// Whether `theirs`, on one of the lane's partners, meets the lane's next call.
    bool meets(Lane lane, const Call& theirs) const {
        const Meeting& ours = m_meetings[head(lane).routine];
        const Meeting& other = m_meetings[theirs.routine];
        if (ours.transfer == nullptr) {
            return ours.group == other.group;
        }
        const int position = m_program.mesh.coordinate(m_players[lane.player].rank, Axis::Pipeline);
        return other.transfer != nullptr && other.transfer->isSend != ours.transfer->isSend &&
               theirs.peer == position;
    }

    std::optional<Lane> arrivedPartner(Lane lane, int partner) const {
        for (const Stream stream : allValues<Stream>()) {
            if (const Lane other{partner, stream}; hasArrived(other) && meets(lane, head(other))) {
                return other;
            }
        }
        return std::nullopt;
    }

    /// Nothing but order pairs two calls, so they must be about the same data.
    bool agree(const Call& a, const Call& b) const {
        const auto carriesActivation = [](const Call& call) {
            return call.purpose.activity == Activity::SendActivation ||
                   call.purpose.activity == Activity::ReceiveActivation;
        };
        const bool isTransfer = m_meetings[a.routine].transfer != nullptr;
        return m_meetings[a.routine].bytes == m_meetings[b.routine].bytes &&
               a.purpose.microbatch == b.purpose.microbatch && a.purpose.layer == b.purpose.layer &&
               carriesActivation(a) == carriesActivation(b) &&
               std::abs(a.purpose.stage - b.purpose.stage) == (isTransfer ? 1 : 0);
    }

    bool advance(Lane lane) {
        if (m_result.fault || !hasArrived(lane)) {
            return false;
        }
        m_together.assign({lane});
        for (const int partner : partnersOf(lane)) {
            const std::optional<Lane> other = arrivedPartner(lane, partner);
            if (!other) {
                return false;
            }
            if (!agree(head(lane), head(*other))) {
                m_result.fault =
                    fmt::format("two calls meet that do not belong together:\n  {}\n  {}",
                                describe(lane), describe(*other));
                return false;
            }
            m_together.push_back(*other);
        }
        completeTogether();
        return true;
    }

    void completeTogether() {
        double start = 0;
        double seconds = 0;
        for (const Lane lane : m_together) {
            start = std::max(start, arrivalTime(lane));
            seconds = std::max(seconds, m_seconds(lane.player, head(lane)));
        }
        for (const Lane lane : m_together) {
            Player& player = m_players[lane.player];
            m_result.calls[lane.player][headIndex(lane)] = {arrivalTime(lane), start + seconds};
            player.done[headIndex(lane)] = true;
            player.clocks[lane.stream] = start + seconds;
            ++player.heads[lane.stream];
            if (lane != m_together.front()) {
                m_awake.push_back(lane.player);
            }
        }
    }

    /// The lane that holds this one up; the lane itself if what it needs is never issued.
    Lane blocker(Lane lane) {
        if (const std::optional<Stream> stream = awaitedStream(lane)) {
            return {lane.player, *stream};
        }
        for (const int partner : partnersOf(lane)) {
            if (arrivedPartner(lane, partner)) {
                continue;
            }
            const std::vector<Call>& calls = m_players[partner].program->train;
            for (std::size_t index = 0; index < calls.size(); ++index) {
                if (!m_players[partner].done[index] && meets(lane, calls[index])) {
                    return {partner, m_program.routines[calls[index].routine].stream};
                }
            }
        }
        return lane;
    }

    std::string describe(Lane lane) const {
        return fmt::format("rank {}, {} stream, at {}", m_players[lane.player].rank,
                           nameOf(lane.stream), toText(m_program, head(lane)));
    }

    std::string describeDeadlock(Lane stuck) {
        const std::vector<Lane> cycle =
            cycleFrom(stuck, [this](Lane lane) { return blocker(lane); });
        if (cycle.size() == 1) {
            return "the step cannot finish, since no call meets this one:\n  " + describe(cycle[0]);
        }
        std::string text = "the step deadlocks, in this cycle:";
        for (const Lane lane : cycle) {
            const Lane next = blocker(lane);
            text += fmt::format("\n  {}, waits for the {} stream of rank {}", describe(lane),
                                nameOf(next.stream), m_players[next.player].rank);
        }
        return text;
    }

    const Program& m_program;
    std::span<const int> m_ranks;
    const CallSeconds& m_seconds;
    std::vector<Meeting> m_meetings; ///< By routine.
    std::vector<Player> m_players;
    std::vector<EnumArray<Group, std::optional<std::vector<int>>>> m_groups; ///< By player.
    std::vector<int> m_awake;
    std::vector<Lane> m_together;
    Replay m_result;
};

} // namespace

Replay replay(const Program& program, std::span<const int> ranks, const CallSeconds& seconds) {
    return Replayer(program, ranks, seconds).run();
}

std::vector<int> representativeRanks(const Mesh& mesh) {
    return mesh.group(0, Axis::Pipeline);
}

} // namespace weft
