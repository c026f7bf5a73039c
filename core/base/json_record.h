#pragma once

#include "core/base/enum_array.h"
#include "core/base/json.h"

#include <map>
#include <vector>

namespace weft {

/// Reads the keys of one JSON object, whatever their letter case. Whatever is missing, of the wrong
/// type or out of range is an InputError that names the key.
class JsonRecord {
public:
    explicit JsonRecord(const Json& object);

    // Without a fallback, the key is required.
    double number(const std::string& key, double least, double most,
                  std::optional<double> fallback = {});
    std::int64_t integer(const std::string& key, std::int64_t least, std::int64_t most,
                         std::optional<std::int64_t> fallback = {});
    std::string text(const std::string& key, const std::optional<std::string>& fallback = {});
    bool flag(const std::string& key, bool fallback);
    template <class Enum>
    Enum choice(const std::string& key, std::optional<Enum> fallback = {}) {
        return fallback && find(key) == nullptr
                   ? *fallback
                   : static_cast<Enum>(placeAmong(
                         key, {EnumNames<Enum>::kNames.begin(), EnumNames<Enum>::kNames.end()}));
    }
    /// Null if the key is absent.
    const Json* find(const std::string& key);
    const Json& require(const std::string& key);

    /// Takes from `other` the keys that this lacks.
    void inherit(const JsonRecord& other);
    /// Throws over any key that has not been asked for.
    void refuseOtherKeys() const;

private:
    std::size_t placeAmong(const std::string& key, const std::vector<std::string>& names);

    std::map<std::string, const Json*> m_values;
    std::vector<std::string> m_asked;
};

} // namespace weft
