#include "core/base/units.h"
#include "core/base/words.h"
#include "core/calibration/bandwidth.h"
#include "core/calibration/calibration_json.h"
#include "core/cluster/mesh.h"

#include <fmt/core.h>

#include <algorithm>

namespace weft {
namespace {

constexpr double kMostWork = 1e24;
constexpr double kMostMicroseconds = 1e12;

/// A value with its path in the plan. Its accessors throw Entry::Fault.
class Entry {
public:
    struct Fault {
        std::string path;
        std::string message;
    };

    Entry(const Json& value, std::string path) : m_value(&value), m_path(std::move(path)) {}

    [[noreturn]] void refuse(std::string message) const { throw Fault{m_path, std::move(message)}; }

    /// By their keys as they are compared. Null stands for an absent key.
    std::map<std::string, Entry> members() const {
        expect(m_value->is_object(), "an object");
        std::map<std::string, Entry> found;
        for (const auto& [key, value] : m_value->items()) {
            const std::string quoted = quote(normalised(key));
            const Entry member(value, m_path + "." + quoted.substr(1, quoted.size() - 2));
            if (!value.is_null() && !found.emplace(normalised(key), member).second) {
                member.refuse("the key is given twice, in different spellings");
            }
        }
        return found;
    }

    void allowOnly(const std::vector<std::string>& keys) const {
        for (const auto& [key, member] : members()) {
            if (std::ranges::count(keys, key) == 0) {
                member.refuse("unknown key; those here are " + listOf(keys, "and"));
            }
        }
    }

    std::optional<Entry> find(const std::string& key) const {
        const std::map<std::string, Entry> all = members();
        return all.contains(key) ? std::optional(all.at(key)) : std::nullopt;
    }

    Entry at(const std::string& key) const {
        const std::optional<Entry> member = find(key);
        if (!member) {
            refuse(fmt::format("it has no {}", quote(key)));
        }
        return *member;
    }

    std::vector<Entry> items(std::size_t fewest = 0,
                             std::size_t most = kMostCalibrationEntries) const {
        expect(m_value->is_array(), "a list");
        if (m_value->size() < fewest || m_value->size() > most) {
            refuse(fmt::format(
                "it has {}, and should have {}", counted(std::ssize(*m_value), "item"),
                fewest == most ? std::to_string(most) : fmt::format("{} to {}", fewest, most)));
        }
        std::vector<Entry> found;
        for (const Json& item : *m_value) {
            found.emplace_back(item, fmt::format("{}[{}]", m_path, found.size()));
        }
        return found;
    }

    std::string text() const {
        expect(m_value->is_string(), "text in double quotes");
        return *m_value;
    }

    double number(double least, double most) const {
        expect(m_value->is_number() && *m_value >= least && *m_value <= most,
               fmt::format("a number from {:g} to {:g}", least, most));
        return *m_value;
    }

    int count(int least, int most) const {
        const std::int64_t value = asInteger(*m_value).value_or(least - 1);
        expect(value >= least && value <= most,
               fmt::format("a whole number from {} to {}", least, formatCount(most)));
        return static_cast<int>(value);
    }

    double microsecondsAsSeconds() const { return number(1e-3, kMostMicroseconds) / 1e6; }

private:
    void expect(bool holds, std::string_view expectation) const {
        if (!holds) {
            refuse(fmt::format("expected {}, found {}", expectation, describe(*m_value)));
        }
    }

    const Json* m_value;
    std::string m_path;
};

MeasurementOrigin readOrigin(const Entry& set) {
    const auto textOf = [&](const std::string& key) {
        const std::optional<Entry> member = set.find(key);
        return member ? member->text() : "";
    };
    return {textOf("by"), textOf("on"), textOf("at")};
}

KernelName readKernelName(const std::string& key, const Entry& table) {
    const std::size_t space = key.rfind(' ');
    const auto op = valueNamed<OpKind>(normalised(key.substr(0, space)));
    const auto element = valueNamed<DataType>(key.substr(space + 1));
    if (!op || !element) {
        table.refuse(R"(expected an op and an element type, such as "linear bf16")");
    }
    return {*op, *element};
}

KernelSet readKernelSet(const Entry& entry) {
    constexpr int kMostThreads = 1 << 16;
    constexpr double kMostOverlapCost = 10;
    entry.allowOnly({"by", "on", "at", "threads", "handoff_us", "overlap_cost", "flops_bytes_us"});
    KernelSet set{readOrigin(entry)};
    if (const std::optional<Entry> threads = entry.find("threads")) {
        set.threads = threads->count(1, kMostThreads);
    }
    if (const std::optional<Entry> handoff = entry.find("handoff_us")) {
        set.handoffSeconds = handoff->number(0, kMostMicroseconds) / 1e6;
    }
    if (const std::optional<Entry> cost = entry.find("overlap_cost")) {
        set.overlapCost = cost->number(0, kMostOverlapCost);
    }
    for (const auto& [key, table] : entry.at("flops_bytes_us").members()) {
        std::vector<KernelSample>& samples = set.tables[readKernelName(key, table)];
        for (const Entry& row : table.items(1)) {
            const std::vector<Entry> cells = row.items(3, 3);
            samples.push_back({cells[0].number(0, kMostWork), cells[1].number(0, kMostWork),
                               cells[2].microsecondsAsSeconds()});
        }
    }
    return set;
}

LinkCurve readLinkCurve(const Entry& table) {
    LinkCurve curve;
    for (const Entry& row : table.items(1)) {
        const std::vector<Entry> cells = row.items(2, 2);
        curve.push_back({cells[0].number(1, kMostWork), cells[1].microsecondsAsSeconds()});
    }
    std::ranges::sort(curve);
    if (const auto twice = std::ranges::adjacent_find(curve, {}, &LinkSample::bytes);
        twice != curve.end()) {
        table.refuse(fmt::format("the size {} is given twice", twice->bytes));
    }
    return curve;
}

LinkSet readLinkSet(const Entry& entry) {
    entry.allowOnly({"by", "on", "at", "ranks", "nodes", "bytes_us"});
    LinkSet set{readOrigin(entry), entry.at("ranks").count(2, kMaxRanks)};
    set.nodes = entry.at("nodes").count(1, set.ranks);
    for (const auto& [key, table] : entry.at("bytes_us").members()) {
        const std::optional<Conversion> kind = collectiveNamed(key);
        if (!kind) {
            table.refuse("unknown collective; they are " + listOf(collectiveNames(), "and"));
        }
        if (!set.curves.emplace(*kind, readLinkCurve(table)).second) {
            table.refuse("the key is given twice, in different spellings");
        }
    }
    return set;
}

Calibration readMeasurements(const Entry& entry) {
    entry.allowOnly({"device", "kernels", "links"});
    const auto itemsOf = [&](const std::string& key) {
        const std::optional<Entry> list = entry.find(key);
        return list ? list->items() : std::vector<Entry>();
    };
    Calibration calibration{normalised(entry.at("device").text())};
    for (const Entry& item : itemsOf("kernels")) {
        KernelSet set = readKernelSet(item);
        if (std::ranges::count(calibration.kernels, set.threads, &KernelSet::threads) > 0) {
            item.refuse(
                fmt::format("an earlier entry is for {} too", counted(set.threads, "thread")));
        }
        calibration.kernels.push_back(std::move(set));
    }
    for (const Entry& item : itemsOf("links")) {
        calibration.links.push_back(readLinkSet(item));
    }
    if (const std::optional<std::string> excess = excessOf(calibration.links)) {
        entry.refuse("it has " + *excess);
    }
    return calibration;
}

} // namespace

SharedCalibration readCalibration(const Json& json, Diagnostics& diagnostics) {
    try {
        return {std::make_shared<const Calibration>(readMeasurements({json, "calibration"}))};
    } catch (const Entry::Fault& fault) {
        diagnostics.error(fault.path, fault.message,
                          "Mend the entry, or remove calibration and run weft calibrate again.");
        return {};
    }
}

} // namespace weft
