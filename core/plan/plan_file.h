#pragma once

#include "core/base/diagnostic.h"
#include "core/plan/plan.h"

namespace weft {

inline constexpr std::int64_t kMaxPlanBytes = 16 << 20;

/// Reads as much of a plan as can be read. An unknown key or a value of the wrong type is
/// reported and left out; ranges and relations are for `resolve`. Empty if it is no plan at all.
std::optional<Plan> parsePlan(std::string_view text, Diagnostics& diagnostics);
std::optional<Plan> loadPlan(const std::filesystem::path& file, Diagnostics& diagnostics);

/// Stable JSON, a key to a line, so that plans diff well.
std::string toJson(const Plan& plan);

/// The same plan for a file in `folder`: its relative paths still lead to the same places.
Plan movedTo(Plan plan, const std::filesystem::path& folder);

/// The same plan wherever it is saved. A hub id becomes the folder of the revision in the cache.
Plan withAbsolutePaths(const Plan& plan);

/// Saves atomically, with paths moved to the file's folder. Throws std::system_error.
void savePlan(const Plan& plan, const std::filesystem::path& file);

/// The JSON Schema of the plan file.
std::string planSchema();

} // namespace weft
