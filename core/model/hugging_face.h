#pragma once

#include "core/plan/plan.h"

namespace weft {

inline constexpr std::int64_t kMaxConfigBytes = 4 << 20;

/// The shape in a config.json, or in the one inside a model folder, in the spelling of
/// transformers 4 or 5. Throws InputError over any setting that would make it another model
/// than the one Weft builds.
ModelPlan readHuggingFaceConfig(const std::filesystem::path& fileOrFolder);

struct HuggingFaceConfig {
    ModelPlan model;
    std::optional<std::int64_t> contextLength;
    std::vector<std::string> readKeys;
    std::vector<std::string> unreadKeys;
};

/// The same from a config's text. `source` names it in messages.
HuggingFaceConfig parseHuggingFaceConfig(std::string_view text, const std::string& source);

} // namespace weft
