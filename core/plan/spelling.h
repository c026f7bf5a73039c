#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weft {

/// The keys directly inside a section of the plan ("" is the top); none if it is no section.
std::vector<std::string> keysOfSection(std::string_view section);

/// "Did you mean ...?" for a slip, a key in the wrong section or another tool's name for a key;
/// otherwise the keys that the section has.
std::string remedyForUnknownKey(std::string_view path);

} // namespace weft
