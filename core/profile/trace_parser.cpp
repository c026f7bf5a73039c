#include "core/profile/trace_parser.h"

#include "core/base/check.h"
#include "core/base/units.h"

#include <fmt/core.h>
#include <rapidjson/error/en.h>

// RapidJSON 1.1 adds to a null pointer when it first grows its stack.
#ifdef __clang__
#pragma clang attribute push(__attribute__((no_sanitize("pointer-overflow"))), apply_to = function)
#endif
#include <rapidjson/reader.h>
#ifdef __clang__
#pragma clang attribute pop
#endif

#include <algorithm>
#include <charconv>
#include <cmath>

namespace weft {
namespace {

template <class Number>
std::optional<Number> wholeTextAs(std::string_view text) {
    Number number{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    return error == std::errc{} && end == text.data() + text.size() ? std::optional(number)
                                                                    : std::nullopt;
}

/// Also when it is written as 4.0, as a trace that has been through pandas has it.
std::optional<std::int64_t> integerFrom(std::string_view text) {
    text.remove_suffix(text.ends_with(".0") ? 2 : 0);
    return wholeTextAs<std::int64_t>(text);
}

/// The fraction is read apart, since a double holds a wall clock only to a quarter microsecond.
std::optional<std::int64_t> nanosecondsFrom(std::string_view microseconds) {
    constexpr double kMostMicroseconds = 4e15; // So that a start and a duration can be added.
    const std::size_t point = std::min(microseconds.find('.'), microseconds.size());
    const bool isPlain = microseconds.find_first_of("-eE") == std::string_view::npos;
    const auto whole = wholeTextAs<double>(isPlain ? microseconds.substr(0, point) : microseconds);
    const auto fraction = isPlain && point < microseconds.size()
                              ? wholeTextAs<double>(microseconds.substr(point))
                              : 0.0;
    if (!whole || !fraction || !(std::abs(*whole) < kMostMicroseconds)) {
        return std::nullopt;
    }
    const double floor = std::floor(*whole);
    return static_cast<std::int64_t>(floor) * 1000 +
           std::llround((*whole - floor + *fraction) * 1e3);
}

/// TraceText as the stream that RapidJSON reads, which gives its members their names.
class TraceCursor {
public:
    using Ch = char;

    explicit TraceCursor(TraceText& text) : m_text(text) { refill(); }

    // NOLINTBEGIN(readability-identifier-naming)
    char Peek() const { return m_next < m_chunk.size() ? m_chunk[m_next] : '\0'; }
    char Take() {
        const char taken = Peek();
        if (++m_next == m_chunk.size()) {
            refill();
        }
        return taken;
    }
    std::size_t Tell() const { return m_earlierBytes + std::min(m_next, m_chunk.size()); }
    // Only for parsing in place.
    static char* PutBegin() { brokenInvariant("a trace is read only"); }
    static void Put(char) { brokenInvariant("a trace is read only"); }
    static std::size_t PutEnd(char*) { brokenInvariant("a trace is read only"); }
    // NOLINTEND(readability-identifier-naming)

    void noteValueEnd() { m_valueEnd = Tell(); }
    bool isAtEnd() const { return m_chunk.empty(); }
    /// "trace.json, line 12".
    std::string place() const {
        const auto lines = m_earlierLines + std::ranges::count(m_chunk.substr(0, m_next), '\n');
        return fmt::format("{}, line {}", m_text.path().string(), formatCount(lines + 1));
    }

private:
    void refill() {
        if (Tell() - m_valueEnd > kMaxTraceValueBytes) {
            throw InputError(fmt::format("{}: one value is over the limit of {}", place(),
                                         formatBytes(kMaxTraceValueBytes)),
                             "Check that this is a profiler's trace.");
        }
        m_earlierBytes += m_chunk.size();
        m_earlierLines += std::ranges::count(m_chunk, '\n');
        m_chunk = m_text.nextChunk();
        m_next = 0;
    }

    TraceText& m_text;
    std::string_view m_chunk;
    std::size_t m_next = 0;
    std::size_t m_earlierBytes = 0;
    std::size_t m_valueEnd = 0;
    std::int64_t m_earlierLines = 0;
};

/// The kind of object or list that the parser is in.
enum class Scope : std::uint8_t {
    Outside,
    Root,
    Events,
    Event,
    Arguments,
    Distribution,
    Devices,
    Device,
    Weft,
    Ignored,
};

Scope scopeInRoot(std::string_view key, bool isList) {
    if (isList) {
        return key == "traceEvents" ? Scope::Events
                                    : (key == "deviceProperties" ? Scope::Devices : Scope::Ignored);
    }
    return key == "distributedInfo" ? Scope::Distribution
                                    : (key == "weft" ? Scope::Weft : Scope::Ignored);
}

Scope scopeWithin(Scope outer, std::string_view key, bool isList) {
    switch (outer) {
    case Scope::Outside:
        return isList ? Scope::Events : Scope::Root;
    case Scope::Root:
        return scopeInRoot(key, isList);
    case Scope::Events:
        return isList ? Scope::Ignored : Scope::Event;
    case Scope::Event:
        return !isList && key == "args" ? Scope::Arguments : Scope::Ignored;
    case Scope::Devices:
        return isList ? Scope::Ignored : Scope::Device;
    default:
        return Scope::Ignored;
    }
}

void takeField(TraceEntry& entry, std::string_view key, std::string_view value) {
    if (key == "ph") {
        entry.phase = value;
    } else if (key == "cat") {
        entry.category = value;
    } else if (key == "name") {
        entry.name = value;
    } else if (key == "pid") {
        entry.process = value;
    } else if (key == "tid") {
        entry.thread = value;
    } else if (key == "ts") {
        entry.startNanoseconds = nanosecondsFrom(value);
    } else if (key == "dur") {
        entry.nanoseconds = nanosecondsFrom(value);
    }
}

void takeArgument(TraceEntry& entry, std::string_view key, std::string_view value) {
    if (key == "correlation") {
        entry.correlation = integerFrom(value);
    } else if (key == "name") {
        entry.givenName = value;
    } else if (key == "Collective name") {
        entry.collective = value;
    } else if (key == "Process Group Name") {
        entry.group = value;
    } else if (key == "Process Group Description") {
        entry.groupDescription = value;
    }
}

void takeHeading(TraceHeader& header, Scope scope, std::string_view key, std::string_view value) {
    const auto is = [&](Scope where, std::string_view name) {
        return scope == where && key == name;
    };
    if (is(Scope::Root, "baseTimeNanoseconds")) {
        header.baseNanoseconds = integerFrom(value);
    } else if (is(Scope::Root, "host_name")) {
        header.host = value;
    } else if (is(Scope::Distribution, "rank")) {
        header.rank = integerFrom(value);
    } else if (is(Scope::Distribution, "world_size")) {
        header.worldSize = integerFrom(value);
    } else if (is(Scope::Distribution, "pg_count")) {
        header.groupCount = integerFrom(value);
    } else if (is(Scope::Distribution, "backend")) {
        header.backend = value;
    } else if (is(Scope::Device, "name")) {
        header.device = value;
    } else if (is(Scope::Weft, "origin")) {
        header.origin = valueNamed<ProfileOrigin>(value);
    }
}

/// RapidJSON's handler. Numbers reach it as strings.
class TraceHandler : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, TraceHandler> {
public:
    TraceHandler(TraceCursor& cursor, const std::function<void(const TraceEntry&)>& onEntry)
        : m_cursor(cursor), m_onEntry(onEntry) {}

    // NOLINTBEGIN(readability-identifier-naming,bugprone-derived-method-shadowing-base-method)
    bool Key(const char* text, unsigned length, bool /*isTemporary*/) {
        m_key.assign(text, length);
        return true;
    }
    bool String(const char* text, unsigned length, bool /*isTemporary*/) {
        m_cursor.noteValueEnd();
        const std::string_view whole(text, length);
        const std::string_view label = whole.substr(0, kMaxTraceLabelBytes);
        if (m_scopes.back() == Scope::Event) {
            takeField(m_entry, m_key, m_key == std::string_view("name") ? whole : label);
        } else if (m_scopes.back() == Scope::Arguments) {
            takeArgument(m_entry, m_key, label);
        } else {
            takeHeading(m_header, m_scopes.back(), m_key, label);
        }
        return true;
    }
    bool StartObject() { return enter(false); }
    bool StartArray() { return enter(true); }
    bool EndObject(unsigned /*members*/) { return leave(); }
    bool EndArray(unsigned /*items*/) { return leave(); }
    // NOLINTEND(readability-identifier-naming,bugprone-derived-method-shadowing-base-method)

    const TraceHeader& header() const { return m_header; }
    bool hasSeenEvents() const { return m_hasSeenEvents; }
    std::int64_t entryCount() const { return m_entryCount; }
    /// The format lets a bare list go without its closing bracket.
    bool mayEndHere() const { return m_scopes == std::vector{Scope::Outside, Scope::Events}; }

private:
    bool enter(bool isList) {
        if (m_scopes.size() > kMaxTraceNesting) {
            throw InputError(fmt::format("{}: values nest more than {} deep", m_cursor.place(),
                                         kMaxTraceNesting),
                             "Check that this is a profiler's trace.");
        }
        m_scopes.push_back(scopeWithin(m_scopes.back(), m_key, isList));
        m_hasSeenEvents = m_hasSeenEvents || m_scopes.back() == Scope::Events;
        return true;
    }

    bool leave() {
        m_cursor.noteValueEnd();
        if (m_scopes.back() == Scope::Event) {
            ++m_entryCount;
            m_onEntry(m_entry);
            // A copy, unlike a move, leaves the strings their room.
            m_entry = m_blank;
        }
        m_scopes.pop_back();
        return true;
    }

    TraceCursor& m_cursor;
    const std::function<void(const TraceEntry&)>& m_onEntry;
    std::vector<Scope> m_scopes{Scope::Outside};
    std::string m_key;
    const TraceEntry m_blank;
    TraceEntry m_entry;
    TraceHeader m_header;
    std::int64_t m_entryCount = 0;
    bool m_hasSeenEvents = false;
};

} // namespace

TraceHeader parseTrace(TraceText& text, const std::function<void(const TraceEntry&)>& onEntry) {
    constexpr unsigned kFlags = rapidjson::kParseNumbersAsStringsFlag |
                                rapidjson::kParseTrailingCommasFlag |
                                rapidjson::kParseNanAndInfFlag;
    TraceCursor cursor(text);
    TraceHandler handler(cursor, onEntry);
    const rapidjson::ParseResult result = rapidjson::Reader().Parse<kFlags>(cursor, handler);
    const std::string path = text.path().string();
    if (result.IsError() && !cursor.isAtEnd()) {
        throw InputError(
            fmt::format("{} is not JSON: {}", cursor.place(), GetParseError_En(result.Code())),
            "Name a trace that torch.profiler has exported, or mend the line.");
    }
    if (text.isCutOff() || (result.IsError() && !handler.mayEndHere())) {
        throw InputError(
            fmt::format("{} is cut off after {} and {}", path,
                        formatBytes(static_cast<std::int64_t>(cursor.Tell())),
                        counted(handler.entryCount(), "event")),
            "It is still being written, or its job or its copy was stopped. Copy it again, or open "
            "the other ranks' files without it.");
    }
    if (!handler.hasSeenEvents()) {
        throw InputError(path + " has no traceEvents, so it is not a Chrome trace",
                         "Name a file from export_chrome_trace or tensorboard_trace_handler.");
    }
    return handler.header();
}

} // namespace weft
