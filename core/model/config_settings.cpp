#include "core/model/config_settings.h"

#include "core/base/diagnostic.h"
#include "core/base/words.h"

#include <fmt/core.h>

namespace weft {

ConfigSettings::ConfigSettings(const Json& object, std::string source)
    : m_source(std::move(source)) {
    if (object.is_object()) {
        for (const auto& [key, value] : object.items()) {
            if (!m_values.emplace(normalised(key), value).second) {
                refuse(quote(key) + " is given twice, in different spellings",
                       "Keep the one that you mean.");
            }
        }
    }
}

const Json& ConfigSettings::valueOf(const std::string& key) const {
    static const Json absent;
    return mentions(key) ? m_values[key] : absent;
}

const Json& ConfigSettings::read(const std::string& key) const {
    m_read.insert(key);
    return valueOf(key);
}

bool ConfigSettings::turnsOn(const std::string& key) const {
    const Json& value = read(key);
    return !value.empty() && value != false && value != 0;
}

template <class Value>
std::optional<Value> ConfigSettings::get(const std::string& key) const {
    const Json& value = read(key);
    if (value.is_null()) {
        return std::nullopt;
    }
    if constexpr (std::is_same_v<Value, bool>) {
        expect(value.is_boolean(), key, "true or false");
    } else if constexpr (std::is_same_v<Value, std::int64_t>) {
        expect(asInteger(value).has_value(), key, "a whole number");
    } else if constexpr (std::is_same_v<Value, double>) {
        expect(value.is_number(), key, "a number");
    } else {
        expect(value.is_string(), key, "text");
        return normalised(value.get<std::string>());
    }
    return value.get<Value>();
}

template std::optional<bool> ConfigSettings::get(const std::string&) const;
template std::optional<std::int64_t> ConfigSettings::get(const std::string&) const;
template std::optional<double> ConfigSettings::get(const std::string&) const;
template std::optional<std::string> ConfigSettings::get(const std::string&) const;

std::int64_t ConfigSettings::size(const std::string& key, const std::string& alias) const {
    return require<std::int64_t>(has(alias) ? alias : key);
}

std::optional<std::int64_t> ConfigSettings::sizeOr(const std::string& key,
                                                   std::int64_t ifLeftOut) const {
    return mentions(key) ? get<std::int64_t>(key) : ifLeftOut;
}

std::vector<std::string> ConfigSettings::names(const std::string& key) const {
    std::vector<std::string> names;
    for (const Json& item : read(key)) {
        expect(item.is_string(), key, "a list of names");
        names.push_back(normalised(item.get<std::string>()));
    }
    return names;
}

ConfigSettings ConfigSettings::section(const std::string& key) const {
    expect(!has(key) || valueOf(key).is_object(), key, "an object");
    return {read(key), m_source};
}

void ConfigSettings::supportOnly(const std::string& key, bool supported) const {
    if (get<bool>(key).value_or(supported) != supported) {
        refuseSetting(key, fmt::format("{}", supported));
    }
}

void ConfigSettings::supportOnly(const std::string& key,
                                 const std::vector<std::string>& supported) const {
    if (has(key) && std::ranges::count(supported, *get<std::string>(key)) == 0) {
        refuseSetting(key, listOf(supported));
    }
}

void ConfigSettings::refuseSetting(const std::string& key, const std::string& supported) const {
    refuse(fmt::format("{} is {}, which this release cannot build", key, describe(valueOf(key))),
           fmt::format("Use a model whose {} is {}.", key, supported));
}

void ConfigSettings::refuse(const std::string& what, std::string remedy) const {
    throw InputError(m_source + ": " + what, std::move(remedy));
}

std::vector<std::string> ConfigSettings::keys(bool read) const {
    std::vector<std::string> keys;
    for (const auto& [key, value] : m_values.items()) {
        if (!value.is_null() && m_read.contains(key) == read) {
            keys.push_back(key);
        }
    }
    return keys;
}

void ConfigSettings::expect(bool holds, const std::string& key, std::string_view expected) const {
    if (!holds) {
        refuse(fmt::format("{} should be {}, and is {}", key, expected, describe(valueOf(key))),
               "Correct it in the config.");
    }
}

} // namespace weft
