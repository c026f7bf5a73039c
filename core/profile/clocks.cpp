#include "core/profile/clocks.h"

#include "core/base/units.h"
#include "core/base/words.h"
#include "core/calibration/statistics.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace weft {
namespace {

/// A group's name, and a step's number. Members agree on the order of the collectives in each.
using SeriesKey = std::pair<std::string, std::int64_t>;
using Series = std::map<SeriesKey, std::vector<Interval>>;

/// The ranks that read one clock.
struct Clock {
    std::string name;
    std::vector<LoadedRank*> ranks;
    Series series; ///< On the common axis, but not corrected.
    double aheadSeconds = 0;
    bool isPlaced = false;
};

/// From the first rank's origin to this one's. In two parts, each of which is exact.
double distanceSeconds(const LoadedRank& first, const LoadedRank& rank) {
    const auto baseOf = [](const LoadedRank& each) {
        return std::max<std::int64_t>(each.header.baseNanoseconds.value_or(0), 0);
    };
    const long double bases = baseOf(rank) - baseOf(first);
    return static_cast<double>((bases + (rank.originNanoseconds - first.originNanoseconds)) / 1e9L);
}

Series seriesOf(const LoadedRank& rank, double shiftSeconds) {
    const std::vector<ProfileStep>& steps = rank.profile.steps;
    Series series;
    for (const auto& [group, times] : rank.meetings) {
        // Without names, the collectives of several groups cannot be told apart.
        if (group.empty() && rank.header.groupCount != 1) {
            continue;
        }
        for (const Interval& time : times) {
            const auto step =
                std::ranges::upper_bound(steps, time.start, {}, &ProfileStep::endSeconds);
            if (steps.empty() || (step != steps.end() && step->startSeconds <= time.start)) {
                series[{group, steps.empty() ? 0 : step->number}].push_back(
                    {time.start + shiftSeconds, time.end + shiftSeconds});
            }
        }
    }
    for (auto& [key, times] : series) {
        std::ranges::sort(times, {}, &Interval::start);
    }
    return series;
}

std::vector<Clock> clocksOf(std::span<LoadedRank> ranks) {
    std::vector<Clock> clocks;
    std::map<std::string, std::size_t> placesByName;
    for (LoadedRank& rank : ranks) {
        const RankProfile& profile = rank.profile;
        const std::string name = profile.host.empty() ? fmt::format("rank {}", profile.rank)
                                                      : "host " + quote(profile.host);
        const auto [place, isNew] = placesByName.try_emplace(name, clocks.size());
        Clock& clock = isNew ? clocks.emplace_back(Clock{name}) : clocks[place->second];
        clock.ranks.push_back(&rank);
        clock.series.merge(seriesOf(rank, distanceSeconds(ranks.front(), rank)));
    }
    return clocks;
}

/// Empty if the clock shares no collective with those that are placed.
std::optional<double> secondsAhead(const Clock& clock, const Series& placed) {
    std::vector<double> distances;
    bool isImpossible = false;
    for (const auto& [key, own] : clock.series) {
        const auto other = placed.find(key);
        if (other == placed.end() || other->second.size() != own.size()) {
            continue;
        }
        for (std::size_t index = 0; index < own.size(); ++index) {
            const Interval& theirs = other->second[index];
            distances.push_back(own[index].end - theirs.end);
            isImpossible =
                isImpossible || own[index].end < theirs.start || theirs.end < own[index].start;
        }
    }
    if (distances.empty()) {
        return std::nullopt;
    }
    return isImpossible ? quantileOf(distances, 0.5) : 0;
}

void place(Clock& clock, double aheadSeconds, Series& placed) {
    clock.aheadSeconds = aheadSeconds;
    clock.isPlaced = true;
    for (auto& [key, times] : clock.series) {
        for (Interval& time : times) {
            time = {time.start - aheadSeconds, time.end - aheadSeconds};
        }
    }
    placed.merge(clock.series);
}

/// Outwards from the first, since a host may share groups only with some of the others.
void placeAll(std::vector<Clock>& clocks) {
    Series placed;
    place(clocks.front(), 0, placed);
    for (bool hasGrown = true; std::exchange(hasGrown, false);) {
        for (Clock& clock : clocks) {
            if (const auto ahead = clock.isPlaced ? std::nullopt : secondsAhead(clock, placed)) {
                place(clock, *ahead, placed);
                hasGrown = true;
            }
        }
    }
}

void reportOn(const std::vector<Clock>& clocks, Diagnostics& diagnostics) {
    const auto isMoved = [](const Clock& clock) { return clock.aheadSeconds != 0; };
    const Clock& worst = *std::ranges::max_element(
        clocks, {}, [](const Clock& clock) { return std::abs(clock.aheadSeconds); });
    if (isMoved(worst)) {
        diagnostics.note({},
                         fmt::format("corrected {}: that of {} was {} {} that of {}",
                                     counted(std::ranges::count_if(clocks, isMoved), "clock"),
                                     worst.name, formatSeconds(std::abs(worst.aheadSeconds)),
                                     worst.aheadSeconds > 0 ? "ahead of" : "behind",
                                     clocks.front().name),
                         "Shared collectives now end together.");
    }
    const auto unchecked = std::ranges::count_if(clocks, [](const Clock& clock) {
        return !clock.isPlaced && !clock.ranks.front()->profile.host.empty();
    });
    if (unchecked > 0) {
        diagnostics.note(
            {},
            fmt::format("no shared collective checks the clock of {}", counted(unchecked, "host")),
            "Their rows may be shifted against the others. No breakdown depends on it.");
    }
}

void shift(RankProfile& rank, double seconds) {
    const auto move = [seconds](auto& stretch) {
        stretch.startSeconds += seconds;
        stretch.endSeconds += seconds;
    };
    for (ProfileTrack& track : rank.tracks) {
        std::ranges::for_each(track.events, move);
    }
    std::ranges::for_each(rank.steps, move);
}

} // namespace

void alignClocks(std::span<LoadedRank> ranks, Diagnostics& diagnostics) {
    std::vector<Clock> clocks = clocksOf(ranks);
    placeAll(clocks);
    reportOn(clocks, diagnostics);
    for (const Clock& clock : clocks) {
        for (LoadedRank* rank : clock.ranks) {
            rank->profile.clockOffsetSeconds = clock.aheadSeconds;
        }
    }

    const auto shiftOf = [ranks](const LoadedRank& rank) {
        return distanceSeconds(ranks.front(), rank) - rank.profile.clockOffsetSeconds;
    };
    double firstSeconds = std::numeric_limits<double>::infinity();
    for (const LoadedRank& rank : ranks) {
        for (const ProfileTrack& track : rank.profile.tracks) {
            firstSeconds =
                std::min(firstSeconds, track.events.front().startSeconds + shiftOf(rank));
        }
    }
    for (LoadedRank& rank : ranks) {
        shift(rank.profile, shiftOf(rank) - firstSeconds);
    }
}

} // namespace weft
