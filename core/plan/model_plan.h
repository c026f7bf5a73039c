#pragma once

#include "core/base/enum_array.h"

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace weft {

enum class Family : std::uint8_t {
#define WEFT_FAMILY(Kind, function, name) Kind,
#include "core/model/families.def"
};

template <>
struct EnumNames<Family> {
    static constexpr auto kNames = std::to_array<std::string_view>({
#define WEFT_FAMILY(Kind, function, name) name,
#include "core/model/families.def"
    });
};

enum class Activation : std::uint8_t { Relu, Gelu, GeluTanh };
WEFT_ENUM_NAMES(Activation, "relu", "gelu", "gelu_tanh");

/// Either `from`, or a shape in which `preset` fills the gaps.
struct ModelPlan {
    std::optional<std::filesystem::path> from;
    std::optional<std::string> preset;
    std::optional<Family> family;
    std::optional<std::int64_t> layers;
    std::optional<std::int64_t> hidden;
    std::optional<std::int64_t> heads;
    std::optional<std::int64_t> kvHeads;
    std::optional<std::int64_t> headDim;
    std::optional<std::int64_t> ffnHidden;
    std::optional<std::int64_t> vocab;
    std::optional<std::int64_t> maxPositions;
    std::optional<bool> tiedEmbeddings;
    std::optional<double> normEpsilon;
    std::optional<double> ropeTheta;
    std::optional<double> ropeFactor;
    std::optional<double> ropeLowFrequencyFactor;
    std::optional<double> ropeHighFrequencyFactor;
    std::optional<std::int64_t> ropeOriginalPositions;
    std::optional<double> rotaryFraction;
    std::optional<bool> parallelResidual;
    std::optional<bool> qkvBias;
    std::optional<bool> qkNorm;
    std::optional<std::int64_t> slidingWindow;
    std::optional<bool> partlySliding;
    std::optional<std::int64_t> logAttentionBlock;
    std::optional<std::int64_t> experts;
    std::optional<std::int64_t> topK;
    std::optional<std::vector<std::int64_t>> widths;
    std::optional<Activation> activation;

    bool operator==(const ModelPlan&) const = default;
};

} // namespace weft
