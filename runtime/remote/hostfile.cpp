#include "runtime/remote/hostfile.h"

#include "core/base/files.h"
#include "core/base/units.h"
#include "core/base/words.h"
#include "runtime/remote/shell_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <set>
#include <span>
#include <sstream>

namespace weft::remote {
namespace {

constexpr std::int64_t kMostHostfileBytes = 8 << 20;
constexpr std::size_t kMostHostLineBytes = 4096;
constexpr std::int64_t kMostHosts = 100'000;
constexpr std::int64_t kMostSlotsInAll = 1 << 24;
constexpr int kMostSlots = 1 << 16;
constexpr std::size_t kMostProblemsCited = 10;

int parseSlots(std::string_view text) {
    int slots = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), slots);
    if (error != std::errc() || end != text.end() || slots < 0 || slots > kMostSlots) {
        throw InputError(
            fmt::format("{} is not a number of slots from 0 to {}", quote(text), kMostSlots),
            "Write HOST:SLOTS, as in gpu1:8.");
    }
    return slots;
}

void requireHostName(std::string_view name) {
    if (!isHostName(name)) {
        throw InputError(quote(name) + " is not a host's name",
                         "Use HOST or USER@HOST. Ports and the like go in ~/.ssh/config.");
    }
}

/// Open MPI has the comments of both a shell and C. Line numbers stay as they are.
std::string withoutComments(std::string_view text) {
    constexpr std::string_view kHardSpace = "\u00a0";
    std::string kept;
    // Looking for it at each opening would take quadratic time where none is closed.
    const std::size_t lastClosing = text.rfind("*/");
    const std::size_t wholeBytes = text.size();
    while (!text.empty()) {
        const bool isClosedLater =
            lastClosing != text.npos && lastClosing >= wholeBytes - text.size() + 2;
        std::size_t length = 1;
        if (text.starts_with('#') || text.starts_with("//")) {
            length = text.find_first_of("\r\n");
        } else if (text.starts_with("/*") && isClosedLater) {
            length = text.find("*/", 2) + 2;
            kept.append(std::ranges::count(text.substr(0, length), '\n'), '\n');
        } else if (text.starts_with(kHardSpace)) {
            length = kHardSpace.size();
            kept += ' ';
        } else if (!text.starts_with("\r\n")) {
            kept += text.front() == '\r' ? '\n' : text.front();
        }
        text.remove_prefix(std::min(length, text.size()));
    }
    return kept;
}

/// Spaces may surround an equals sign.
std::vector<std::string> wordsOfHostLine(std::string_view line) {
    if (line.size() > kMostHostLineBytes) {
        throw InputError("it is over the limit of " + counted(kMostHostLineBytes, "byte"), {});
    }
    std::vector<std::string> words;
    for (const std::string& word : splitAtAny(line, " \t")) {
        if (!words.empty() && (word.starts_with('=') || words.back().ends_with('='))) {
            words.back() += word;
        } else {
            words.push_back(word);
        }
    }
    return words;
}

HostSlots parseHostLine(const std::vector<std::string>& words) {
    static const std::set<std::string> kSlotKeys{"slots", "count", "cpu"};
    static const std::set<std::string> kLimitKeys{"max_slots", "slots_max", "max_count",
                                                  "count_max", "max_cpu",   "cpu_max"};
    HostSlots host{words.front()};
    std::optional<int> limit;
    for (const std::string& word : std::span(words).subspan(1)) {
        const std::size_t equals = word.find('=');
        std::string key = normalised(word.substr(0, equals));
        std::ranges::replace(key, '-', '_');
        const std::string value = equals == std::string::npos ? "" : word.substr(equals + 1);
        if (kSlotKeys.contains(key) && !host.slots) {
            host.slots = parseSlots(value);
        } else if (kLimitKeys.contains(key)) {
            limit = parseSlots(value);
        } else if (key == "username" || key == "user_name") {
            host.name = value + "@" + host.name;
        } else {
            throw InputError("unexpected " + quote(word), {});
        }
    }
    requireHostName(host.name);
    if (limit && host.slots > limit) {
        throw InputError(fmt::format("slots is {}, over max_slots of {}", *host.slots, *limit), {});
    }
    // A limit admits no more ranks than the slots do, and stands in for them only in their absence.
    host.slots = host.slots ? host.slots : limit;
    return host;
}

/// A bare name may come again, for one more slot each time.
class HostTally {
public:
    /// The place at which the host's slots were given before, if they now are again.
    std::optional<int> add(const HostSlots& host, int place) {
        const auto [first, isNew] =
            m_firsts.try_emplace(normalised(host.name), m_hosts.size(), place);
        m_slots += host.slots.value_or(1);
        if (isNew) {
            m_hosts.push_back(host);
        } else if (host.slots) {
            return first->second.second;
        } else {
            std::optional<int>& slots = m_hosts[first->second.first].slots;
            slots = slots.value_or(1) + 1;
        }
        return std::nullopt;
    }

    void checkLimits() const {
        const bool hasTooManyHosts = std::ssize(m_hosts) > kMostHosts;
        if (hasTooManyHosts || m_slots > kMostSlotsInAll) {
            throw InputError("there are more than " + (hasTooManyHosts
                                                           ? counted(kMostHosts, "host")
                                                           : counted(kMostSlotsInAll, "slot")),
                             "List only the hosts that a run may use.");
        }
    }

    const std::vector<HostSlots>& hosts() const { return m_hosts; }

private:
    std::vector<HostSlots> m_hosts;
    std::int64_t m_slots = 0;
    std::map<std::string, std::pair<std::size_t, int>> m_firsts;
};

} // namespace

bool isHostName(std::string_view text) {
    constexpr std::size_t kLongest = 255;
    const std::size_t at = text.find('@');
    return text.size() <= kLongest && isMadeOf(text.substr(0, at), "._-") &&
           (at == std::string_view::npos || isMadeOf(text.substr(at + 1), "._-"));
}

std::vector<HostSlots> parseHostfile(std::string_view text) {
    HostTally tally;
    std::set<std::string> excluded;
    std::vector<std::string> problems;
    std::istringstream lines(withoutComments(text));
    int number = 1;
    for (std::string line; std::getline(lines, line) && problems.size() < kMostProblemsCited;
         ++number) {
        try {
            const std::vector<std::string> words = wordsOfHostLine(line);
            if (words.size() == 1 && words.front().starts_with('^')) {
                excluded.insert(normalised(words.front().substr(1)));
            } else if (const auto earlier =
                           words.empty() ? std::nullopt : tally.add(parseHostLine(words), number)) {
                problems.push_back(fmt::format("lines {} and {} both give the slots of {}",
                                               *earlier, number, words.front()));
            }
        } catch (const InputError& error) {
            problems.push_back(
                fmt::format("line {}, {}: {}", number, quote(trimmed(line)), error.what()));
        }
        tally.checkLimits();
    }
    std::vector<HostSlots> hosts = tally.hosts();
    std::erase_if(hosts, [&](const HostSlots& host) {
        return host.slots == 0 || excluded.contains(normalised(host.name));
    });
    if (problems.empty() && hosts.empty()) {
        problems.emplace_back("it names no host");
    }
    if (!problems.empty()) {
        throw InputError(fmt::format("{}", fmt::join(problems, "; ")),
                         "Give each host one line, as in: gpu1 slots=8. A port goes in "
                         "~/.ssh/config.");
    }
    return hosts;
}

std::vector<HostSlots> readHostfile(const std::filesystem::path& file) {
    const std::string text = readText(file, kMostHostfileBytes);
    try {
        return parseHostfile(text);
    } catch (const InputError& error) {
        throw InputError(fmt::format("{}: {}", file.string(), error.what()), error.remedy());
    }
}

std::vector<HostSlots> parseHostList(std::string_view text) {
    HostTally tally;
    for (const std::string& word : splitAtAny(text, ", \t\r\n")) {
        const std::size_t colon = word.find(':');
        HostSlots host{word.substr(0, colon)};
        requireHostName(host.name);
        if (colon != std::string::npos) {
            host.slots = parseSlots(word.substr(colon + 1));
        }
        if (tally.add(host, 0)) {
            throw InputError(host.name + " is listed twice", "List it once, with all its slots.");
        }
        tally.checkLimits();
    }
    return tally.hosts();
}

std::string toHostList(const std::vector<HostSlots>& hosts) {
    std::vector<std::string> words;
    words.reserve(hosts.size());
    for (const HostSlots& host : hosts) {
        words.push_back(host.slots ? fmt::format("{}:{}", host.name, *host.slots) : host.name);
    }
    return fmt::format("{}", fmt::join(words, ", "));
}

} // namespace weft::remote
