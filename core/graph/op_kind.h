#pragma once

#include "core/base/enum_array.h"
#include "core/graph/attention_mask.h"
#include "core/graph/block_coding.h"

#include <cstdint>
#include <variant>

namespace weft {

/// ops.def lists them, each with its contract.
enum class OpKind : std::uint8_t {
#define WEFT_OP(Kind, ...) Kind,
#include "core/graph/ops.def"
};

template <>
struct EnumNames<OpKind> {
    static constexpr auto kNames = std::to_array<std::string_view>({
#define WEFT_OP(Kind, function, name, ...) name,
#include "core/graph/ops.def"
    });
};

/// Where an op departs from having the five functions that ops.def names.
struct OpTraits {
    bool isGradient = false;     ///< It has no `cases`, since its forward op's include its own.
    bool needsWorkspace = false; ///< On a GPU, and cuda::ops::functionBytes says how much.
    bool isLibraryCall = false;  ///< On a GPU, where it has no kernel of its own.
    // These have a definition alone.
    bool isOnlyPriced = false;
    bool isLoweredAway = false;
};

inline constexpr EnumArray<OpKind, OpTraits> kOpTraits{{{
#define WEFT_OP(Kind, function, name, ...) {__VA_ARGS__},
#include "core/graph/ops.def"
}}};

constexpr OpTraits traitsOf(OpKind kind) {
    return kOpTraits[kind];
}

constexpr bool hasKernel(OpKind kind) {
    return !traitsOf(kind).isOnlyPriced && !traitsOf(kind).isLoweredAway;
}

struct TokenAttributes {
    std::int64_t sequenceLength = 0;
    std::int64_t shift = 0; ///< 0 for inputs, 1 for targets.
};

struct RowAttributes {
    std::int64_t wordsPerSample = 0;
    std::int64_t firstWord = 0;
};

struct HeadAttributes {
    std::int64_t headDim = 0;
};

struct NormAttributes {
    float epsilon = 0;
};

inline constexpr std::int64_t kMaxHeadDim = 512;

struct AttentionAttributes {
    std::int64_t headDim = 0;
    std::int64_t queryLength = 0; ///< Rows of q in each sequence.
    std::int64_t keyLength = 0;
    std::int64_t firstQueryPosition = 0; ///< Global, within the sequence.
    std::int64_t firstKeyPosition = 0;
    /// Under a sparse one the keys start the sequence, and include the queries' own.
    AttentionMask mask = AttentionMask::Causal;
    std::int64_t reach = 0;

    Sparsity sparsity() const { return {mask, reach}; }
};

inline constexpr std::int64_t kMaxExperts = 512;
inline constexpr std::int64_t kMaxChoices = 16;

struct RoutingAttributes {
    std::int64_t sequenceLength = 0;
    std::int64_t capacity = 0;
    std::int64_t segmentRows = 0; ///< Of `slots`, and enough for any routing.
    double balancing = 0;
    /// Ranks that route the same tokens each count this much of them.
    double share = 1;
    double gradientShare = 1;
};

/// For the cost model alone.
struct ExpertAttributes {
    double usedShare = 1; ///< Of the rows of `slots`, at balanced load.
};

/// The bytes that it moves for each element of x.
struct PassAttributes {
    double forwardBytes = 0;
    double backwardBytes = 0;
};

struct VocabularyAttributes {
    std::int64_t size = 0; ///< Global columns from here on are padding.
};

struct ScaleAttributes {
    double scale = 1;
};

inline constexpr int kTallies = 3;
inline constexpr int kDrawColumns = 4;

struct PolicyAttributes {
    double clip = 0;
    double klPenalty = 0;
};

struct AdamWAttributes {
    double beta1 = 0;
    double beta2 = 0;
    double epsilon = 0;
    double weightDecay = 0;
    double clipNorm = 0; ///< 0 turns clipping off.
};

struct SgdAttributes {
    double momentum = 0;
    double weightDecay = 0;
    double clipNorm = 0;
};

struct DropoutAttributes {
    double rate = 0;
    std::uint64_t key = 0;
    // How the rows of the global tensor lie, as core/model/token_windows.h has it.
    std::int64_t sequences = 1; ///< Of one replica.
    std::int64_t windowLength = 1;
    std::int64_t contextShards = 1;
    std::int64_t firstPosition = 0; ///< Of a token slice.
};

using Attributes =
    std::variant<std::monostate, TokenAttributes, RowAttributes, HeadAttributes, NormAttributes,
                 AttentionAttributes, RoutingAttributes, ExpertAttributes, PassAttributes,
                 VocabularyAttributes, PolicyAttributes, ScaleAttributes, AdamWAttributes,
                 SgdAttributes, DropoutAttributes, BlockCoding>;

} // namespace weft
