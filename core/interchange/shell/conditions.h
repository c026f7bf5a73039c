#pragma once

#include "core/interchange/shell/effort.h"

#include <optional>
#include <span>
#include <string>

namespace weft::shell {

/// The expanded words between the brackets of a test. Empty if the answer depends on the machine,
/// as it does for a file.
std::optional<bool> evaluateTest(std::span<const std::string> words, Effort& effort);

/// As `case` compares.
bool matchesPattern(const std::string& text, const std::string& pattern, Effort& effort);

} // namespace weft::shell
