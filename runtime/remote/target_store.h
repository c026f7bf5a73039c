#pragma once

#include "runtime/remote/target.h"

// The user's saved targets. Each function reads the file anew, and throws InputError.

namespace weft::remote {

/// weft/targets.json in the user's config folder.
std::filesystem::path targetsFile();

/// By name, without `thisMachine()`.
std::vector<Target> savedTargets(const std::filesystem::path& file = targetsFile());

/// A saved one, or `thisMachine()`. Letter case does not matter.
Target findTarget(std::string_view name);

/// In place of any of the same name. Refuses one that `checkTarget` finds an error in.
void saveTarget(const Target& target);

void removeTarget(std::string_view name);

/// One entry of the file, as JSON.
std::string toJson(const Target& target);

} // namespace weft::remote
