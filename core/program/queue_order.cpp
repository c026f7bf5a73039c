#include "core/program/queue_order.h"

#include <algorithm>
#include <map>
#include <span>
#include <utility>

namespace weft {
namespace {

EnumArray<Region, bool> regionsWrittenBy(const Routine& routine) {
    EnumArray<Region, bool> isWritten;
    for (const Instruction& instruction : routine.instructions) {
        const std::vector<Operand> operands = operandsOf(instruction);
        for (const Operand& operand : std::span(operands).subspan(countOfInputs(instruction))) {
            isWritten[operand.region] = true;
        }
    }
    return isWritten;
}

bool usesReduceStream(const Routine& routine) {
    return std::ranges::count(routine.instructions, Stream::Reduce, &Instruction::stream) > 0;
}

/// The calls so far that the next use of some bytes may have to await.
struct LatestUses {
    int owner = -1;
    std::vector<int> readersSince;
};

class QueueOrderer {
public:
    QueueOrderer(RankProgram& rank, const std::vector<Routine>& routines)
        : m_rank(rank), m_routines(routines), m_uses(rank.buffers.size()) {
        std::ranges::transform(routines, std::back_inserter(m_isWritten), regionsWrittenBy);
        std::ranges::transform(routines, std::back_inserter(m_reduces), usesReduceStream);
        m_alreadyAwaited.fill(kNoCalls);
    }

    void order(int index) {
        Call& call = m_rank.train[index];
        // Without overlap, calls of the compute stream reach onto this one and take turns there.
        if (m_reduces[call.routine]) {
            await(call, std::exchange(m_lastReduction, index));
        }
        for (const Region region : allValues<Region>()) {
            if (call.buffers[region] == kNoBuffer) {
                continue;
            }
            const Buffer& buffer = m_rank.buffers[call.buffers[region]];
            LatestUses& uses = m_uses[call.buffers[region]];
            if (!buffer.persistent && uses.owner < 0) {
                moveIn(call, call.buffers[region]);
            }
            await(call, uses.owner);
            if (buffer.persistent && !m_isWritten[call.routine][region]) {
                uses.readersSince.push_back(index);
                continue;
            }
            for (const int reader : uses.readersSince) {
                await(call, reader);
            }
            uses = {index};
        }
    }

private:
    /// Makes a buffer's first call await the last calls of those whose bytes it takes over.
    void moveIn(Call& call, BufferId id) {
        const Buffer& buffer = m_rank.buffers[id];
        const auto first = cutAt(buffer.offsetBytes);
        const auto end = cutAt(buffer.offsetBytes + buffer.bytes);
        for (auto range = first; range != end; ++range) {
            await(call, range->second == kNoBuffer ? -1 : m_uses[range->second].owner);
        }
        if (first != end) {
            first->second = id;
            m_tenants.erase(std::next(first), end);
        }
    }

    std::map<std::int64_t, BufferId>::iterator cutAt(std::int64_t offsetBytes) {
        const auto after = m_tenants.upper_bound(offsetBytes);
        return m_tenants.try_emplace(after, offsetBytes, std::prev(after)->second);
    }

    int queueOf(const Call& call) const {
        return call.queueFor(m_routines[call.routine].stream).index();
    }

    void await(Call& call, int earlier) {
        if (earlier < 0) {
            return;
        }
        const int ours = queueOf(call);
        const int theirs = queueOf(m_rank.train[earlier]);
        if (theirs != ours && earlier > m_alreadyAwaited[ours][theirs]) {
            call.awaits[theirs] = earlier;
            m_alreadyAwaited[ours][theirs] = earlier;
        }
    }

    RankProgram& m_rank;
    const std::vector<Routine>& m_routines;
    std::vector<EnumArray<Region, bool>> m_isWritten; ///< By routine.
    std::vector<bool> m_reduces;                      ///< By routine.
    int m_lastReduction = -1;
    std::vector<LatestUses> m_uses; ///< By buffer.
    /// The transient buffer that last had the bytes from each offset to the next.
    std::map<std::int64_t, BufferId> m_tenants{{0, kNoBuffer}};
    std::array<CallByQueue, Queue::kCount> m_alreadyAwaited{};
};

} // namespace

void orderQueues(RankProgram& rank, const std::vector<Routine>& routines) {
    QueueOrderer orderer(rank, routines);
    for (int index = 0; index < std::ssize(rank.train); ++index) {
        orderer.order(index);
    }
}

} // namespace weft
