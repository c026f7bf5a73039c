#pragma once

#include "core/profile/profile.h"
#include "core/profile/trace_text.h"

#include <optional>

namespace weft {

inline constexpr std::int64_t kMaxTraceValueBytes = 16 << 20;
inline constexpr int kMaxTraceNesting = 64;
/// Any text but an event's name is cut to this, since copies are made of it.
inline constexpr std::size_t kMaxTraceLabelBytes = 256;

/// What Weft uses of one entry of traceEvents.
struct TraceEntry {
    std::string phase;
    std::string category;
    std::string name;
    // Either may be a number or a word.
    std::string process;
    std::string thread;
    std::optional<std::int64_t> startNanoseconds;
    std::optional<std::int64_t> nanoseconds;
    // From its args.
    std::optional<std::int64_t> correlation; ///< Ties a kernel to its launch.
    std::string givenName;                   ///< Of a process or a thread.
    std::string collective;
    std::string group;
    std::string groupDescription;
};

/// What a trace says of itself, before or after its events.
struct TraceHeader {
    std::optional<std::int64_t> rank;
    std::optional<std::int64_t> worldSize;
    std::optional<std::int64_t> groupCount;
    std::optional<std::int64_t> baseNanoseconds;
    std::string backend;
    std::string host;
    std::string device;
    /// Only Weft's own exports have one, and their process ids are ranks.
    std::optional<ProfileOrigin> origin;
};

/// Streams a Chrome trace, as an object or a bare list, to `onEntry`. Throws InputError.
TraceHeader parseTrace(TraceText& text, const std::function<void(const TraceEntry&)>& onEntry);

} // namespace weft
