#pragma once

#include "core/base/interval.h"
#include "core/profile/event_kinds.h"

#include <deque>
#include <map>
#include <unordered_map>

namespace weft {

/// Events that would need more rows of their track than this are left out.
inline constexpr int kMaxTrackDepth = 1024;
// Of one file.
inline constexpr std::int64_t kMaxTraceTracks = 100'000;
/// Its distinct names, and the events that have begun and not ended.
inline constexpr std::int64_t kMaxTraceTextBytes = 256 << 20;

/// The collectives that hold all members of a process group, in order, by the group's name.
using Meetings = std::map<std::string, std::vector<Interval>>;

/// One rank as its file has it. Its times count from `originNanoseconds` on its own wall clock.
struct LoadedRank {
    RankProfile profile;
    TraceHeader header;
    std::int64_t originNanoseconds = 0;
    Meetings meetings;
    bool hasKernels = false;
};

/// Gathers the entries of one file, which may come in any order.
class RankBuilder {
public:
    explicit RankBuilder(std::filesystem::path file) : m_file(std::move(file)) {}

    void add(const TraceEntry& entry);
    std::int64_t eventCount() const { return m_eventCount; }

    /// One rank, unless the file is Weft's own export of several. Throws InputError.
    std::vector<LoadedRank> finish(const TraceHeader& header, Diagnostics& diagnostics);

private:
    struct Track {
        ProfileTrack track;
        std::vector<TraceEntry> begun; ///< "B" entries that await their "E".
        std::vector<ProfileStep> steps;
    };
    /// A moment of something with a correlation: the start of a launch, or the end of its work.
    struct Correlated {
        std::int64_t correlation = 0;
        double seconds = 0;
    };
    using TrackKey = std::pair<std::string, std::string>;

    Track& trackOf(const TraceEntry& entry);
    void addEnd(const TraceEntry& entry);
    void addComplete(const TraceEntry& entry);
    int nameIndex(const std::string& name);
    /// Counts text that is kept, or if negative let go.
    void keep(std::int64_t bytes);
    void giveOwnNames(RankProfile& rank);
    void moveInto(LoadedRank& rank, const TrackKey& key, Track& track);
    void stretchOverLaunchedWork(std::vector<ProfileStep>& steps);

    std::filesystem::path m_file;
    std::map<TrackKey, Track> m_tracks;
    std::map<TrackKey, Track>::iterator m_latest = m_tracks.end();
    std::deque<std::string> m_names;
    std::unordered_map<std::string_view, int> m_nameIndices;
    std::int64_t m_keptBytes = 0;
    std::optional<std::int64_t> m_originNanoseconds;
    std::vector<Correlated> m_launches;
    std::vector<Correlated> m_workEnds;
    Meetings m_meetings;
    bool m_hasKernels = false;
    std::int64_t m_eventCount = 0;
    std::int64_t m_untimedCount = 0;
    std::int64_t m_tooDeepCount = 0;
};

} // namespace weft
