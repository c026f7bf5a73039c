#pragma once

#include "core/base/json.h"

#include <algorithm>
#include <concepts>
#include <stdexcept>

// The parsing edge of the lines that Weft's processes write for each other, which may have been
// damaged since.

namespace weft {

/// Null unless the line is a JSON object that nests no deeper than any of Weft's.
Json parseLogLine(std::string_view line);

/// Leaves room to add a few without overflow. Throws std::out_of_range.
template <std::signed_integral Number>
Number wholeNumberIn(const Json& value) {
    constexpr std::int64_t kMost = std::int64_t{1}
                                   << std::min(53, std::numeric_limits<Number>::digits - 1);
    const std::optional<std::int64_t> number = asInteger(value);
    if (!number || std::abs(*number) > kMost) {
        throw std::out_of_range("not a whole number within bounds");
    }
    return static_cast<Number>(*number);
}

/// Throws Json::exception if it is no list.
inline const Json::array_t& itemsIn(const Json& list) {
    return list.get_ref<const Json::array_t&>();
}

/// Thirty years. No time in a log is further from zero.
inline constexpr double kMostLogSeconds = 1e9;

} // namespace weft
