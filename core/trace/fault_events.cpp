#include "core/trace/fault_events.h"

#include "core/base/units.h"
#include "core/base/words.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <set>

namespace weft {
namespace {

constexpr std::size_t kMostRanksNamed = 8;
constexpr std::size_t kMostCasesTold = 3;

std::string placeOf(std::int64_t step, const std::string& instruction) {
    return fmt::format("{}, at {}", step > 0 ? fmt::format("in step {}", step) : "before any step",
                       instruction);
}

std::string nameOfSignal(int signal) {
    const char* name = ::sigabbrev_np(signal);
    return fmt::format("signal {}{}", signal, name != nullptr ? fmt::format(" (SIG{})", name) : "");
}

std::string asSentence(const std::string& text) {
    return text.ends_with('.') ? text : text + ".";
}

/// Laggards of which the same can be said are told of together.
std::string describeLaggards(const HangDetected& hang) {
    const std::set<int> laggards(hang.laggards.begin(), hang.laggards.end());
    std::map<std::string, std::vector<int>> cases;
    for (const RankStanding& each : hang.ranks) {
        if (!laggards.contains(each.rank)) {
            continue;
        }
        const std::string how =
            each.state == RankState::Silent
                ? "silent, as when a host or the link to it is down"
                : fmt::format("{} {}", nameOf(each.state), placeOf(each.step, each.instruction));
        cases[(each.host.empty() ? "" : " on " + each.host) + ", " + how].push_back(each.rank);
    }
    std::string text;
    std::size_t told = 0;
    for (const auto& [what, ranks] : cases) {
        if (++told > kMostCasesTold) {
            return text + "; and others";
        }
        text += (text.empty() ? "" : "; ") + nameOfRanks(ranks) + what;
    }
    return text;
}

/// A wait for a laggard, or without any the first wait. Empty if there is none.
std::string describeWait(const HangDetected& hang) {
    const std::set<int> laggards(hang.laggards.begin(), hang.laggards.end());
    const auto counts = [&](int rank) { return laggards.empty() || laggards.contains(rank); };
    for (const RankStanding& each : hang.ranks) {
        for (const RankWait& wait : each.waits) {
            if (std::ranges::any_of(wait.ranks, counts)) {
                return fmt::format(" Rank {} waits for {} in {}.", each.rank,
                                   nameOfRanks(wait.ranks), wait.operation);
            }
        }
    }
    return {};
}

} // namespace

std::string nameOfRanks(const std::vector<int>& ranks) {
    std::vector<std::string> names;
    for (std::size_t index = 0; index < std::min(ranks.size(), kMostRanksNamed); ++index) {
        names.push_back(std::to_string(ranks[index]));
    }
    if (ranks.size() > names.size()) {
        names.push_back(fmt::format("{} more", ranks.size() - names.size()));
    }
    return (ranks.size() == 1 ? "rank " : "ranks ") + listOf(names, "and");
}

std::string describe(const RankDied& death) {
    const std::string who = fmt::format("rank {} on {}", death.rank, death.host);
    const std::string place = placeOf(death.step, death.instruction);
    if (death.isOutOfMemory) {
        return fmt::format(
            "{} ran out of memory {}: it planned {}, and {} was available. {} Free memory there, "
            "or plan for less with sharding.zero, training.recompute or training.micro_batch.",
            who, place, formatBytes(death.plannedBytes), formatBytes(death.availableBytes),
            death.cause.empty() ? "The kernel's OOM killer ended it."
                                : asSentence("It " + death.cause));
    }
    if (!death.cause.empty()) {
        return fmt::format("weft-rank {}: {} It was on {} {}.", death.rank, asSentence(death.cause),
                           death.host, place);
    }
    return death.signal != 0
               ? fmt::format("{} was killed by {} {}.", who, nameOfSignal(death.signal), place)
               : fmt::format("{} exited with status {} {}.", who, death.exitStatus, place);
}

std::string describe(const HangDetected& hang) {
    const std::string cause = hang.laggards.empty()
                                  ? "Every rank waits for another, so look at the network."
                                  : fmt::format("It is held up by {}.", describeLaggards(hang));
    return fmt::format(
        "the run has hung for {} s. {}{} If it was only slow, raise the hang timeout.",
        hang.seconds, cause, describeWait(hang));
}

std::string describe(const StragglerFlagged& straggler) {
    return straggler.isSlow
               ? fmt::format("rank {} is a straggler: at step {} its kernels take {:.2f} times as "
                             "long as the same ones on other ranks.",
                             straggler.rank, straggler.step, straggler.slowdown)
               : fmt::format("rank {} keeps up again at step {}.", straggler.rank, straggler.step);
}

std::string describe(const RunRestarted& restart) {
    return fmt::format("{} Restart {} goes on from {}.", restart.reason, restart.attempt,
                       restart.step > 0 ? fmt::format("the checkpoint of step {}", restart.step)
                                        : "the start, since there is no checkpoint yet");
}

} // namespace weft
