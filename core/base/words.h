#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weft {

/// Lower case, without surrounding spaces: how keys and names are compared.
std::string normalised(std::string_view word);

/// The candidate that `word` is most likely a slip for, if any is close.
std::optional<std::string> closestWord(std::string_view word,
                                       const std::vector<std::string>& candidates);

/// "a, b or c".
std::string listOf(const std::vector<std::string>& items, std::string_view conjunction = "or");
std::string listOf(const std::vector<std::int64_t>& items, std::string_view conjunction = "or");

/// A user's text for a message: in quotes, cut short, with unprintable bytes escaped.
std::string quote(std::string_view text);

} // namespace weft
