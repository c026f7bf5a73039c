#include "core/base/json_record.h"

#include "core/base/diagnostic.h"
#include "core/base/units.h"
#include "core/base/words.h"

#include <fmt/core.h>

#include <algorithm>

namespace weft {
namespace {

[[noreturn]] void refuseValue(const std::string& key, const Json& value, std::string remedy) {
    throw InputError(fmt::format("{} is {}", key, describe(value)), std::move(remedy));
}

} // namespace

JsonRecord::JsonRecord(const Json& object) {
    if (!object.is_object()) {
        throw InputError("expected an object, found " + describe(object),
                         R"(Write it as {"key": value}.)");
    }
    for (const auto& [key, value] : object.items()) {
        if (!value.is_null() && !m_values.emplace(normalised(key), &value).second) {
            throw InputError(quote(key) + " is given twice, in different spellings",
                             "Keep the one that you mean.");
        }
    }
}

const Json* JsonRecord::find(const std::string& key) {
    m_asked.push_back(key);
    const auto found = m_values.find(key);
    return found == m_values.end() ? nullptr : found->second;
}

const Json& JsonRecord::require(const std::string& key) {
    const Json* value = find(key);
    if (value == nullptr) {
        throw InputError(key + " is missing", "Add it.");
    }
    return *value;
}

double JsonRecord::number(const std::string& key, double least, double most,
                          std::optional<double> fallback) {
    if (fallback && find(key) == nullptr) {
        return *fallback;
    }
    const Json& value = require(key);
    if (!value.is_number() || value < least || value > most) {
        refuseValue(key, value, fmt::format("Use a number from {} to {}.", least, most));
    }
    return value;
}

std::int64_t JsonRecord::integer(const std::string& key, std::int64_t least, std::int64_t most,
                                 std::optional<std::int64_t> fallback) {
    if (fallback && find(key) == nullptr) {
        return *fallback;
    }
    const Json& value = require(key);
    const std::optional<std::int64_t> whole = asInteger(value);
    if (!whole || *whole < least || *whole > most) {
        refuseValue(key, value,
                    fmt::format("Use a whole number from {} to {}.", formatCount(least),
                                formatCount(most)));
    }
    return *whole;
}

std::string JsonRecord::text(const std::string& key, const std::optional<std::string>& fallback) {
    if (fallback && find(key) == nullptr) {
        return *fallback;
    }
    const Json& value = require(key);
    if (!value.is_string()) {
        refuseValue(key, value, "Write text in double quotes.");
    }
    return value;
}

bool JsonRecord::flag(const std::string& key, bool fallback) {
    const Json* value = find(key);
    if (value != nullptr && !value->is_boolean()) {
        refuseValue(key, *value, "Write true or false.");
    }
    return value != nullptr ? value->get<bool>() : fallback;
}

std::size_t JsonRecord::placeAmong(const std::string& key, const std::vector<std::string>& names) {
    const auto found = std::ranges::find(names, normalised(text(key)));
    if (found == names.end()) {
        refuseValue(key, require(key), "Choose " + listOf(names) + ".");
    }
    return found - names.begin();
}

void JsonRecord::inherit(const JsonRecord& other) {
    m_values.insert(other.m_values.begin(), other.m_values.end());
}

void JsonRecord::refuseOtherKeys() const {
    for (const auto& [key, value] : m_values) {
        if (std::ranges::count(m_asked, key) == 0) {
            const std::optional<std::string> closest = closestWord(key, m_asked);
            throw InputError("unknown key " + quote(key),
                             closest ? fmt::format("Did you mean {}?", *closest) : "Remove it.");
        }
    }
}

} // namespace weft
