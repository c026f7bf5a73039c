#include "core/interchange/megatron/flags.h"

#include "core/base/words.h"
#include "core/interchange/shell/unknown.h"
#include "core/plan/fields.h"
#include "core/plan/ranges.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace weft::megatron {
namespace {

std::string settingOf(const Flag& flag) {
    std::string setting = "--" + flag.name;
    for (const std::string& value : flag.values) {
        setting += " " + value;
    }
    return asSetting(shell::readable(setting));
}

[[noreturn]] void refuseValue(std::string_view name, std::string_view expected,
                              std::string_view found, std::string remedy) {
    throw InputError(fmt::format("--{} should be {}, and is {}", name, expected, quote(found)),
                     std::move(remedy));
}

} // namespace

Flags::Flags(const std::vector<Flag>& flags, Importer& importer) : m_importer(importer) {
    std::size_t position = 0;
    for (const Flag& flag : flags) {
        if (const std::string_view feature = missingFeatureOf(flag.name);
            !feature.empty() && flag.values != std::vector<std::string>{"0"}) {
            throw InputError(fmt::format("{} asks for {}, which this release cannot build",
                                         settingOf(flag), feature),
                             "Remove the flag to plan for the model without it.");
        }
        const std::string name(currentNameOf(flag.name));
        if (has(name) && m_entries[name].flag.values != flag.values) {
            importer.drop(settingOf(m_entries[name].flag),
                          "it is given again, and the last one counts");
        }
        m_entries[name] = {flag, position++};
    }
}

Flags::Entry* Flags::read(std::string_view name, std::string_view key, std::size_t valueCount) {
    const auto found = m_entries.find(name);
    if (found == m_entries.end()) {
        return nullptr;
    }
    Entry& entry = found->second;
    std::vector<std::string>& values = entry.flag.values;
    for (; values.size() > valueCount && shell::isWhollyUnknown(values.back()); values.pop_back()) {
        m_importer.result.assumed.push_back(
            {asSetting(shell::readable(values.back())), "unknown, and taken to hold no flags"});
    }
    if (values.size() != valueCount) {
        throw InputError(fmt::format("--{} takes {} value, and is given as {}", name,
                                     valueCount == 0 ? "no" : "one", quote(settingOf(entry.flag))),
                         "Correct it, or check the variables around it.");
    }
    if (const std::string unknown = values.empty() ? "" : shell::firstUnknown(values[0]);
        !unknown.empty()) {
        throw InputError(fmt::format("--{} depends on {}, which is known only when the script runs",
                                     name, shell::readable(unknown)),
                         shell::hasOpaqueValue(unknown)
                             ? "Write the value into the script."
                             : "Set the variable at the top of the script, or with weft import "
                               "--env NAME=VALUE.");
    }
    entry.fate = Fate::Carried;
    entry.reason = key;
    return &entry;
}

bool Flags::isOn(std::string_view name, std::string_view key) {
    return read(name, key, 0) != nullptr;
}

std::optional<std::string> Flags::word(std::string_view name, std::string_view key) {
    const Entry* entry = read(name, key, 1);
    return entry != nullptr ? std::optional(normalised(entry->flag.values[0])) : std::nullopt;
}

std::optional<double> Flags::number(std::string_view name, std::string_view key) {
    const std::optional<std::string> text = word(name, key);
    if (!text) {
        return std::nullopt;
    }
    // Python lets underscores group the digits.
    std::string digits = *text;
    std::erase(digits, '_');
    double value = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    if (error != std::errc() || end != digits.data() + digits.size() || !std::isfinite(value)) {
        refuseValue(name, "a number", *text, "Write it in digits, such as 4096 or 3e-4.");
    }
    return value;
}

std::optional<std::int64_t> Flags::integer(std::string_view name, std::string_view key) {
    const std::optional<double> value = number(name, key);
    if (!value) {
        return std::nullopt;
    }
    const Field anyCount{.maximum = 1e15};
    const Field* own = findField(key);
    const Field& field = own != nullptr && own->type == FieldType::Integer ? *own : anyCount;
    if (*value != std::floor(*value) || *value < field.minimum || *value > field.maximum) {
        refuseValue(name, "a whole number within range", *word(name, key), adviceOnRange(field));
    }
    return static_cast<std::int64_t>(*value);
}

std::int64_t Flags::required(std::string_view name, std::string_view key) {
    if (!has(name)) {
        throw InputError(fmt::format("--{} is missing", name),
                         "Add it; Megatron has no default for it.");
    }
    return *integer(name, key);
}

std::string Flags::choice(std::string_view name, std::string_view key,
                          const std::vector<std::string>& defaultFirst) {
    std::string chosen = word(name, key).value_or(defaultFirst.front());
    if (std::ranges::count(defaultFirst, chosen) == 0) {
        refuseValue(name, listOf(defaultFirst), chosen, "Use one of those.");
    }
    return chosen;
}

double Flags::numberOr(std::string_view name, std::string_view key, double byDefault) {
    if (!has(name)) {
        m_importer.result.assumed.push_back(
            {fmt::format("--{} {}", name, byDefault), "Megatron's default"});
    }
    return number(name, key).value_or(byDefault);
}

void Flags::drop(std::string_view name, std::string reason) {
    if (const auto found = m_entries.find(name); found != m_entries.end()) {
        found->second.fate = Fate::Dropped;
        found->second.reason = std::move(reason);
    }
}

void Flags::dropEvenByDefault(std::string_view name, std::string_view byDefault,
                              std::string reason) {
    if (has(name)) {
        drop(name, std::move(reason));
    } else {
        m_importer.drop(fmt::format("--{} {} (by default)", name, byDefault), std::move(reason));
    }
}

void Flags::report() {
    std::map<std::size_t, const Entry*> inOrder;
    for (const auto& [name, entry] : m_entries) {
        inOrder[entry.position] = &entry;
    }
    for (const auto& [position, entry] : inOrder) {
        const std::string setting = settingOf(entry->flag);
        if (entry->fate == Fate::Carried) {
            m_importer.carry(setting, entry->reason);
        } else if (entry->fate == Fate::Dropped) {
            m_importer.drop(setting, entry->reason);
        } else {
            const UnreadFlag unread = explainUnread(entry->flag.name);
            (unread.isRoutine ? m_importer.result.routine : m_importer.result.dropped)
                .push_back({setting, std::string(unread.reason)});
        }
    }
}

} // namespace weft::megatron
