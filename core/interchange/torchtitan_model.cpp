#include "core/interchange/exporter.h"
#include "core/model/family.h"

#include <fmt/core.h>

// torchtitan names a few sizes of each model, so a recipe takes the smallest and replaces its
// parts.

namespace weft {
namespace {

constexpr std::string_view kModelFunction = R"py(def build_model(parallelism: ParallelismConfig):
    dim, vocab = {hidden}, {vocab}
    enable_sp = parallelism.enable_sequence_parallel
    small = flavors.build_model_config("debugmodel", parallelism=parallelism)
    layers = flavors.{builder}(
        n_layers={layers},
        dim=dim,
        n_heads={heads},
        n_kv_heads={kvHeads},
{sizes}        rope={rope}.Config(
            dim={headDim}, max_context_length=SEQ_LEN, theta={theta}{scaling}
        ),
        attn_backend="flex",
        enable_sp=enable_sp,
    )
{changes}    model = replace(
        small,
        max_context_length=SEQ_LEN,
        dim=dim,
        vocab_size=vocab,
        enable_weight_tying={tied},
        tok_embeddings=replace(
            small.tok_embeddings,
            num_embeddings=vocab,
            embedding_dim=dim,
            param_init=flavors.{embeddingInit},
        ),
        layers=layers,
        norm=replace(small.norm, normalized_shape=dim),
        lm_head=replace(
            small.lm_head, in_features=dim, out_features=vocab, param_init=flavors._LINEAR_INIT
        ),
    )
    for _, norm, _, _ in model.traverse(RMSNorm.Config):
        norm.eps = {epsilon}
    return model
)py";

void refuseModelForTorchTitan(Exporter& exporter, bool isOnLlama) {
    const ModelShape& model = exporter.job.model;
    if (definitionOf(model.family).lineage != Lineage::Llama) {
        exporter.refuse("model.family", fmt::format("has no {} model", nameOf(model.family)),
                        "Export to megatron or deepspeed, or use the llama or mixtral family.");
    } else if (model.qkvBias) {
        exporter.refuse("model.qkv_bias", "has no biases in the attention of Llama or Qwen 3",
                        "Export to megatron or deepspeed.");
    } else if (model.attention.hidesAnyOf(exporter.job.plan.training.sequenceLength)) {
        const bool slides = model.attention.mask == AttentionMask::Window;
        exporter.refuse(slides ? "model.sliding_window" : "model.log_attention_block",
                        "attends to every earlier token in Llama and Qwen 3",
                        slides ? "Export to megatron, or keep seq_len within the window."
                               : "Remove the key.");
    } else if (model.ropeScaling && !isOnLlama) {
        exporter.refuse("model.rope_scaling", "scales rotary positions only in a plain Llama",
                        "Remove the key, or export to megatron.");
    }
}

std::string sizesOfLayer(const ModelShape& model, bool isOnLlama) {
    std::string lines = isOnLlama ? "" : fmt::format("        head_dim={},\n", model.headDim);
    if (model.experts == 0) {
        return lines + fmt::format("        hidden_dim={},\n", model.ffnHidden);
    }
    return lines +
           fmt::format("        moe_hidden_dim={},\n        num_experts={},\n        top_k={},\n"
                       "        enable_ep=parallelism.expert_parallel_degree > 1,\n",
                       model.ffnHidden, model.experts, model.topK);
}

/// From Qwen 3's layers, which have both.
std::string changesToLayers(Exporter& exporter) {
    const Job& job = exporter.job;
    std::string lines = job.model.qkNorm ? "" : "        layer.attention.qk_norm = None\n";
    if (job.model.experts > 0) {
        const double weight = job.plan.training.balancingLoss.value_or(0);
        lines += weight > 0 ? fmt::format("        layer.feed_forward.router.aux_loss.coeff = {}\n",
                                          weight)
                            : "        layer.feed_forward.router.aux_loss = None\n";
        exporter.overrideDefault("the router's loss", "its weight is 0.001 by default");
        if (weight > 0) {
            exporter.cannotExpress("training.balancing_loss",
                                   "it balances a whole batch, and not each sequence");
        }
    }
    return lines.empty() ? "" : "    for layer in layers:\n" + lines;
}

std::string scalingArguments(const std::optional<RopeScaling>& scaling) {
    return !scaling ? ""
                    : fmt::format(",\n            scaling=\"llama\", scaling_factor={}, "
                                  "low_freq_factor={}, high_freq_factor={},\n"
                                  "            original_max_position_embeddings={},",
                                  scaling->factor, scaling->lowFrequencyFactor,
                                  scaling->highFrequencyFactor, scaling->originalPositions);
}

} // namespace

TorchTitanModel writeTorchTitanModel(Exporter& exporter) {
    using fmt::arg;
    const ModelShape& model = exporter.job.model;
    const bool isOnLlama =
        model.experts == 0 && !model.qkNorm && model.heads * model.headDim == model.hidden;
    refuseModelForTorchTitan(exporter, isOnLlama);
    const std::string_view rope = isOnLlama ? "ComplexRoPE" : "CosSinRoPE";
    const std::string_view package = isOnLlama ? "llama3" : "qwen3";
    return {
        fmt::format("from torchtitan.models.common import {}, RMSNorm\nfrom torchtitan.models.{} "
                    "import flavors\n",
                    rope, package),
        fmt::format(
            kModelFunction, arg("hidden", model.hidden), arg("vocab", model.vocab),
            arg("builder",
                fmt::format("_build_{}{}_layers", package, model.experts > 0 ? "_moe" : "")),
            arg("layers", model.layers), arg("heads", model.heads), arg("kvHeads", model.kvHeads),
            arg("sizes", sizesOfLayer(model, isOnLlama)), arg("rope", rope),
            arg("headDim", model.headDim), arg("theta", model.ropeTheta),
            arg("scaling", scalingArguments(model.ropeScaling)),
            arg("changes", isOnLlama ? "" : changesToLayers(exporter)),
            arg("tied", model.tiedEmbeddings ? "True" : "False"),
            arg("embeddingInit", model.tiedEmbeddings ? "_EMBEDDING_SKIP_INIT" : "_EMBEDDING_INIT"),
            arg("epsilon", model.normEpsilon)),
    };
}

} // namespace weft
