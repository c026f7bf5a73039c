#include "core/profile/rank_builder.h"

#include "core/base/units.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace weft {
namespace {

/// NCCL's kernels have the same name in every group, and Megatron names its groups well.
bool namesItsGroup(const TraceEntry& entry) {
    return !entry.collective.empty() && !entry.groupDescription.empty() &&
           entry.groupDescription != "undefined";
}

std::int64_t bytesToHold(const TraceEntry& entry) {
    return static_cast<std::int64_t>(sizeof entry + entry.name.size());
}

/// Returns how many events it had to leave out.
std::int64_t sortIntoRows(ProfileTrack& track) {
    std::ranges::stable_sort(track.events, {}, [](const ProfileEvent& event) {
        return std::pair(event.startSeconds, -event.endSeconds);
    });
    std::vector<double> rowEnds;
    for (ProfileEvent& event : track.events) {
        const auto row =
            std::ranges::find_if(rowEnds, [&](double end) { return end <= event.startSeconds; });
        event.depth = static_cast<std::uint16_t>(row - rowEnds.begin());
        if (row != rowEnds.end()) {
            *row = event.endSeconds;
        } else if (event.depth < kMaxTrackDepth) {
            rowEnds.push_back(event.endSeconds);
        }
    }
    track.depths = static_cast<int>(rowEnds.size());
    const auto lost = std::erase_if(
        track.events, [](const ProfileEvent& event) { return event.depth == kMaxTrackDepth; });
    track.events.shrink_to_fit();
    return static_cast<std::int64_t>(lost);
}

/// An operator that calls a collective may be waiting for it, so only its other children compute.
void demoteCallersOfCollectives(ProfileTrack& thread, const std::deque<std::string>& names) {
    std::vector<ProfileEvent*> open;
    for (ProfileEvent& event : thread.events) {
        if (event.kind != WorkKind::Compute) {
            continue;
        }
        while (!open.empty() && open.back()->endSeconds <= event.startSeconds) {
            open.pop_back();
        }
        open.push_back(&event);
        if (isCommunicationCall(names[event.name])) {
            for (ProfileEvent* caller : std::exchange(open, {})) {
                caller->kind = WorkKind::Host;
            }
        }
    }
}

void demoteOperators(ProfileTrack& thread) {
    for (ProfileEvent& event : thread.events) {
        event.kind = event.kind == WorkKind::Compute ? WorkKind::Host : event.kind;
    }
}

/// Streams before threads. Of each, those that compute most, then those that communicate.
void sortByImportance(std::vector<ProfileTrack>& tracks) {
    std::map<std::string, std::pair<double, bool>> work;
    for (const ProfileTrack& track : tracks) {
        auto& [computeSeconds, communicates] = work[track.name];
        for (const ProfileEvent& event : track.events) {
            computeSeconds += event.kind == WorkKind::Compute ? event.time().length() : 0;
            communicates = communicates || event.kind == WorkKind::Communication;
        }
    }
    std::ranges::stable_sort(tracks, std::greater{}, [&work](const ProfileTrack& track) {
        return std::pair(track.isDevice, work.at(track.name));
    });
}

void makeDisjoint(std::vector<ProfileStep>& steps) {
    for (std::size_t index = 1; index < steps.size(); ++index) {
        ProfileStep& step = steps[index];
        step.startSeconds = std::max(step.startSeconds, steps[index - 1].endSeconds);
        step.endSeconds = std::max(step.endSeconds, step.startSeconds);
    }
}

void warnOfLoss(Diagnostics& diagnostics, const std::filesystem::path& file, std::int64_t count,
                std::string_view reason) {
    if (count > 0) {
        diagnostics.warning(
            {}, fmt::format("{}: left out {} {}", file.string(), counted(count, "event"), reason),
            "Their time counts as idle, unless other work covers it.");
    }
}

} // namespace

void RankBuilder::add(const TraceEntry& entry) {
    if (entry.phase == "X") {
        addComplete(entry);
    } else if (entry.phase == "B") {
        std::vector<TraceEntry>& begun = trackOf(entry).begun;
        if (begun.size() >= kMaxTrackDepth) {
            throw InputError(fmt::format("{} begins more than {} events on one thread without "
                                         "ending any",
                                         m_file.string(), formatCount(kMaxTrackDepth)),
                             R"(Check that each "B" event has its "E".)");
        }
        keep(bytesToHold(entry));
        begun.push_back(entry);
    } else if (entry.phase == "E") {
        addEnd(entry);
    } else if (entry.phase == "M" && entry.name == "thread_name") {
        trackOf(entry).track.name =
            entry.givenName.substr(0, entry.givenName.find_last_not_of(' ') + 1);
    }
}

RankBuilder::Track& RankBuilder::trackOf(const TraceEntry& entry) {
    const bool isAsBefore = m_latest != m_tracks.end() && m_latest->first.first == entry.process &&
                            m_latest->first.second == entry.thread;
    if (!isAsBefore) {
        m_latest = m_tracks.try_emplace({entry.process, entry.thread}).first;
    }
    if (std::ssize(m_tracks) > kMaxTraceTracks) {
        throw InputError(fmt::format("{} has more than the limit of {} threads and streams",
                                     m_file.string(), formatCount(kMaxTraceTracks)),
                         "Open a file for each rank, as the profiler wrote them.");
    }
    return m_latest->second;
}

void RankBuilder::addEnd(const TraceEntry& entry) {
    std::vector<TraceEntry>& begun = trackOf(entry).begun;
    if (begun.empty()) {
        ++m_untimedCount;
        return;
    }
    TraceEntry whole = std::move(begun.back());
    begun.pop_back();
    keep(-bytesToHold(whole));
    whole.nanoseconds = whole.startNanoseconds && entry.startNanoseconds
                            ? std::optional(*entry.startNanoseconds - *whole.startNanoseconds)
                            : std::nullopt;
    addComplete(whole);
}

void RankBuilder::addComplete(const TraceEntry& entry) {
    const std::optional<EntryRole> role = roleOf(entry);
    if (!role) {
        return;
    }
    if (!entry.startNanoseconds || entry.nanoseconds.value_or(-1) < 0) {
        ++m_untimedCount;
        return;
    }
    const std::int64_t start = *entry.startNanoseconds;
    const std::int64_t origin = *(m_originNanoseconds = m_originNanoseconds.value_or(start));
    const auto sinceOrigin = static_cast<double>(start - origin);
    const Interval time{sinceOrigin / 1e9, (sinceOrigin + *entry.nanoseconds) / 1e9};
    const bool isTraffic = role->kind == WorkKind::Communication;
    const int name = isTraffic && namesItsGroup(entry)
                         ? nameIndex(fmt::format("{} over {}: {}", entry.collective,
                                                 entry.groupDescription, entry.name))
                         : nameIndex(entry.name);
    Track& track = trackOf(entry);
    track.track.events.push_back({time.start, time.end, name, 0, role->kind});
    track.track.isDevice = track.track.isDevice || role->isOnDevice;
    ++m_eventCount;

    const bool isDeviceWork = role->isOnDevice && role->kind <= WorkKind::Copy;
    m_hasKernels = m_hasKernels || isDeviceWork;
    if (entry.correlation && role->isLaunch) {
        m_launches.push_back({*entry.correlation, time.start});
    } else if (entry.correlation && isDeviceWork) {
        m_workEnds.push_back({*entry.correlation, time.end});
    }
    if (isTraffic && holdsAllMembers(entry)) {
        m_meetings[entry.group].push_back(time);
    }
    if (const auto number = stepNumberOf(entry.name); number && !role->isOnDevice) {
        track.steps.push_back({*number, time.start, time.end});
    }
}

int RankBuilder::nameIndex(const std::string& name) {
    if (const auto known = m_nameIndices.find(name); known != m_nameIndices.end()) {
        return known->second;
    }
    keep(std::ssize(name));
    const int index = static_cast<int>(m_names.size());
    m_nameIndices.emplace(m_names.emplace_back(name), index);
    return index;
}

void RankBuilder::keep(std::int64_t bytes) {
    m_keptBytes += bytes;
    if (m_keptBytes > kMaxTraceTextBytes) {
        throw InputError(fmt::format("the names and open events of {} are over the limit of {}",
                                     m_file.string(), formatBytes(kMaxTraceTextBytes)),
                         "Profile fewer steps, and without with_stack.");
    }
}

/// For one of several ranks in the file, which would otherwise each copy the names of all.
void RankBuilder::giveOwnNames(RankProfile& rank) {
    std::unordered_map<int, int> ownIndices;
    for (ProfileTrack& track : rank.tracks) {
        for (ProfileEvent& event : track.events) {
            const auto [own, isNew] = ownIndices.try_emplace(event.name, rank.names.size());
            if (isNew) {
                keep(std::ssize(m_names[event.name]));
                rank.names.push_back(m_names[event.name]);
            }
            event.name = own->second;
        }
    }
}

void RankBuilder::moveInto(LoadedRank& rank, const TrackKey& key, Track& track) {
    ProfileTrack& moved = rank.profile.tracks.emplace_back(std::move(track.track));
    const auto& [process, thread] = key;
    if (moved.name.empty()) {
        moved.name = fmt::format("{} {}", moved.isDevice ? "stream" : "thread", thread);
    }
    if (moved.isDevice && !rank.header.origin) {
        moved.name = fmt::format("GPU {} {}", process, moved.name);
    }
    m_tooDeepCount += sortIntoRows(moved);
    if (!moved.isDevice) {
        m_hasKernels ? demoteOperators(moved) : demoteCallersOfCollectives(moved, m_names);
    }
    rank.profile.steps.insert(rank.profile.steps.end(), track.steps.begin(), track.steps.end());
}

// A GPU runs behind its host, often by much of a step.
void RankBuilder::stretchOverLaunchedWork(std::vector<ProfileStep>& steps) {
    std::ranges::sort(m_launches, {}, &Correlated::correlation);
    const std::vector<ProfileStep> onHost = steps;
    for (const Correlated& work : m_workEnds) {
        const auto launch =
            std::ranges::lower_bound(m_launches, work.correlation, {}, &Correlated::correlation);
        if (launch == m_launches.end() || launch->correlation != work.correlation) {
            continue;
        }
        const auto next =
            std::ranges::upper_bound(onHost, launch->seconds, {}, &ProfileStep::startSeconds);
        if (next != onHost.begin() && launch->seconds < std::prev(next)->endSeconds) {
            ProfileStep& step = steps[next - onHost.begin() - 1];
            step.endSeconds = std::max(step.endSeconds, work.seconds);
        }
    }
}

std::vector<LoadedRank> RankBuilder::finish(const TraceHeader& header, Diagnostics& diagnostics) {
    if (m_eventCount == 0) {
        throw InputError(m_file.string() + " has no events with a start and a duration",
                         "Profile at least one active step.");
    }
    std::map<std::string, LoadedRank> byProcess;
    for (auto& [key, track] : m_tracks) {
        m_untimedCount += std::ssize(track.begun);
        if (!track.track.events.empty()) {
            LoadedRank& rank = byProcess[header.origin ? key.first : ""];
            rank.header = header;
            moveInto(rank, key, track);
        }
    }
    warnOfLoss(diagnostics, m_file, m_untimedCount, "without a sound start and end");
    warnOfLoss(diagnostics, m_file, m_tooDeepCount,
               fmt::format("under {} others at once", formatCount(kMaxTrackDepth)));

    std::vector<LoadedRank> ranks;
    for (auto& [process, rank] : byProcess) {
        RankProfile& profile = rank.profile;
        profile.file = m_file;
        profile.host = header.host;
        profile.device = m_hasKernels ? header.device : "";
        sortByImportance(profile.tracks);
        std::ranges::sort(profile.steps, {}, &ProfileStep::startSeconds);
        rank.hasKernels = m_hasKernels;
        rank.originNanoseconds = *m_originNanoseconds;
        if (header.origin) {
            rank.header.rank = std::strtoll(process.c_str(), nullptr, 10);
            giveOwnNames(profile);
        } else {
            stretchOverLaunchedWork(profile.steps);
            rank.meetings = std::move(m_meetings);
            profile.names.assign(std::move_iterator(m_names.begin()),
                                 std::move_iterator(m_names.end()));
        }
        makeDisjoint(profile.steps);
        ranks.push_back(std::move(rank));
    }
    return ranks;
}

} // namespace weft
