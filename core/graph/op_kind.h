#pragma once

#include "core/base/enum_array.h"

#include <cstdint>
#include <variant>

namespace weft {

/// The closed set of operations, and the contract that each device's kernels implement.
///
/// Every tensor is a row-major matrix; a vector is one row. Rows of activations are tokens, one
/// sequence after another. `t` counts tokens, `h` features and `v` vocabulary entries. `+=` marks
/// a result that is added to what its tensor holds. `y~x` means that `y` may share `x`'s storage.
///
/// In mixed precision, activations, their gradients and the weights that kernels read are all bf16
/// or all fp16. Statistics, log-sum-exps, their gradients, the rotary table and the gradients of
/// parameters stay fp32. So do all arithmetic and every sum: a 16-bit result is rounded once, to
/// nearest even, keeping fp16's subnormals and overflowing to infinity. Infinities and NaNs must
/// reach the parameters' gradients, where overflow is detected.
enum class OpKind : std::uint8_t {
    /// -> ids[t,1]. Copies the microbatch's inputs or targets from the host. TokenAttributes.
    LoadTokens,
    /// ids[t,1], table[v,h] -> y[t,h]. An id outside this shard of the table gives zeros.
    Embedding,
    /// ids, dy -> dtable +=.
    EmbeddingWeightGradient,
    /// x[t,h], table[positions,h] -> y. Adds row (token mod length). SequenceAttributes.
    AddPositions,
    /// dy -> dtable +=. SequenceAttributes.
    PositionsWeightGradient,

    /// x[t,h], gain[1,h], bias[1,h] -> y, statistics[t,2] (mean, 1/deviation). NormAttributes.
    LayerNorm,
    /// dy, x, statistics, gain -> dx~dy.
    LayerNormInputGradient,
    /// dy, x, statistics -> dgain +=, dbias +=.
    LayerNormWeightGradient,
    /// x[t,h], gain[1,h] -> y, statistics[t,1] (1/root mean square). NormAttributes.
    RmsNorm,
    /// dy, x, statistics, gain -> dx~dy.
    RmsNormInputGradient,
    /// dy, x, statistics -> dgain +=.
    RmsNormWeightGradient,

    /// x[t,in], weight[out,in], optional bias[1,out] -> y[t,out].
    Linear,
    /// dy, weight -> dx.
    LinearInputGradient,
    /// dy, x -> dweight +=.
    LinearWeightGradient,
    /// dy[t,h] -> dbias[1,h] +=.
    BiasGradient,

    /// a, b, optional bias[1,h] -> y~a or y~b.
    Add,
    /// x -> y, in the tanh approximation.
    Gelu,
    /// dy, x -> dx~dy.
    GeluGradient,
    /// gate, up -> silu(gate) * up.
    SwiGlu,
    /// dy, gate, up -> dgate, dup.
    SwiGluGradient,

    /// x[t,heads*d], table[length,d] -> y~x. A table row is a position's d/2 cosines, then its
    /// d/2 sines; element i of a head pairs with element i + d/2, as in Hugging Face's Llama.
    Rotary,
    /// dy, table -> dx~dy.
    RotaryGradient,
    /// q[tq,heads*d], k[tk,kvHeads*d], v -> y, logSumExp[tq,heads]. Scores are scaled by
    /// 1/sqrt(d); query head i reads key head i / (heads/kvHeads). A query that sees no key
    /// gives zeros and minus infinity. AttentionAttributes.
    Attention,
    /// dy, q, k, v, y, logSumExp, dk, dv -> dq, dk +=, dv +=. The last two inputs are the last
    /// two outputs. AttentionAttributes.
    AttentionGradient,

    /// logits[t,v], targets[t,1] -> statistics[1,2t]: for each token the log-sum-exp of this
    /// shard's logits (minus infinity if it is all padding), then the target's logit (0 if it is
    /// in another shard). VocabularyAttributes.
    SoftmaxStatistics,
    /// dstatistics, logits, targets, statistics -> dlogits~logits; 0 in padding.
    /// VocabularyAttributes.
    SoftmaxStatisticsGradient,
    /// statistics[shards,2t] -> loss[1,1] (f64) += the step's token weight times each token's loss.
    CrossEntropy,
    /// statistics -> dstatistics, the step's loss scale times the gradient of what CrossEntropy
    /// adds.
    CrossEntropyGradient,

    /// gradient -> total[1,1] (f64) += scale times the sum of squares, which is finite if the
    /// gradient is. ScaleAttributes.
    SquaredNorm,
    /// gradient, squaredNorm[1,1] (f64) -> weight, firstMoment, secondMoment, each updated in
    /// place, then in mixed precision the rounded 16-bit copy of the new weight. Divides the
    /// gradient and the norm by the step's loss scale, then clips as PyTorch does, by
    /// min(1, clipNorm / (norm + 1e-6)). Leaves the gradient unchanged, and every output too if
    /// squaredNorm is not finite. AdamWAttributes.
    AdamW,

    /// x -> y, where y is all of x or a shard of it: the elements at y's global position.
    Copy,
    /// -> x, of any type.
    Zero,

    // These three have no kernel.
    /// x -> its column ranges, as views.
    Split,
    /// Column ranges -> x. They are computed in place.
    Join,
    /// x -> x in another layout, by the reshard table.
    Reshard,
};
WEFT_ENUM_NAMES(OpKind, "load_tokens", "embedding", "embedding_weight_gradient", "add_positions",
                "positions_weight_gradient", "layer_norm", "layer_norm_input_gradient",
                "layer_norm_weight_gradient", "rms_norm", "rms_norm_input_gradient",
                "rms_norm_weight_gradient", "linear", "linear_input_gradient",
                "linear_weight_gradient", "bias_gradient", "add", "gelu", "gelu_gradient", "swiglu",
                "swiglu_gradient", "rotary", "rotary_gradient", "attention", "attention_gradient",
                "softmax_statistics", "softmax_statistics_gradient", "cross_entropy",
                "cross_entropy_gradient", "squared_norm", "adamw", "copy", "zero", "split", "join",
                "reshard");

struct TokenAttributes {
    std::int64_t sequenceLength = 0;
    std::int64_t shift = 0; ///< 0 for inputs, 1 for targets.
};

struct SequenceAttributes {
    std::int64_t length = 0;
};

struct NormAttributes {
    float epsilon = 0;
};

enum class AttentionMask : std::uint8_t {
    None,
    Causal, ///< A query sees the keys whose global position is not after its own.
};

inline constexpr std::int64_t kMaxHeadDim = 512;

struct AttentionAttributes {
    std::int64_t headDim = 0;
    std::int64_t queryLength = 0; ///< Rows of q in each sequence.
    std::int64_t keyLength = 0;
    std::int64_t firstQueryPosition = 0; ///< Global, within the sequence.
    std::int64_t firstKeyPosition = 0;
    AttentionMask mask = AttentionMask::Causal;
};

struct VocabularyAttributes {
    std::int64_t size = 0; ///< Global columns from here on are padding.
};

struct ScaleAttributes {
    double scale = 1;
};

struct AdamWAttributes {
    double beta1 = 0;
    double beta2 = 0;
    double epsilon = 0;
    double weightDecay = 0;
    double clipNorm = 0; ///< 0 turns clipping off.
};

using Attributes =
    std::variant<std::monostate, TokenAttributes, SequenceAttributes, NormAttributes,
                 AttentionAttributes, VocabularyAttributes, ScaleAttributes, AdamWAttributes>;

} // namespace weft
