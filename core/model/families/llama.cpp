#include "core/model/families/llama.h"

#include "core/graph/ops.h"

#include <fmt/core.h>

namespace weft {
namespace llama {
namespace {

using Matrix = BlockBuilder::Matrix;

ValueId norm(BlockBuilder& block, const Job& job, const std::string& name, const std::string& gain,
             ValueId x) {
    return ops::rmsNorm(block.graph(), name, x, block.gain(gain),
                        static_cast<float>(job.model.normEpsilon));
}

ValueId feedForward(BlockBuilder& block, const Job& job, ValueId x) {
    const std::int64_t hidden = job.model.hidden;
    const std::int64_t inner = job.model.ffnHidden;
    const Matrix fused{"mlp.gate_up_proj.weight",
                       {{"mlp.gate_proj.weight", inner}, {"mlp.up_proj.weight", inner}},
                       hidden};

    const ValueId normed = feedForwardNorm(block, job, x);
    const ValueId active = gate(
        block, job, block.linear("feed_forward.gate_up", normed, fused, MatmulSite::FeedForwardIn));
    const ValueId down =
        block.project("feed_forward.down", active, unfused("mlp.down_proj.weight", hidden, inner),
                      MatmulSite::FeedForwardOut);
    return block.residual("feed_forward.residual", x, down);
}

ValueId layer(BlockBuilder& block, const Job& job, ValueId x) {
    return feedForward(block, job, attention(block, job, x));
}

ValueId finalNorm(BlockBuilder& block, const Job& job, ValueId x) {
    return norm(block, job, "output", "weight", x);
}

// Where a key is left out, these fill in what that type's class in transformers does.

ModelPlan readMistral(const ConfigSettings& config) {
    ModelPlan model = readConfig(config);
    model.kvHeads = config.sizeOr("num_key_value_heads", 8);
    model.slidingWindow = config.sizeOr("sliding_window", 4096);
    return model;
}

ModelPlan readDenseQwen(const ConfigSettings& config) {
    ModelPlan model = readConfig(config);
    model.kvHeads = config.sizeOr("num_key_value_heads", 32);
    const std::vector<std::string> kinds = config.names("layer_types");
    const auto sliding = std::ranges::count(kinds, "sliding_attention");
    if (sliding + std::ranges::count(kinds, "full_attention") != std::ssize(kinds)) {
        config.refuseSetting("layer_types", "full_attention for every layer");
    }
    const bool reachesWindows = config.sizeOr("max_window_layers", 28) < model.layers;
    const std::optional<std::int64_t> window = qwenWindow(config);
    if (kinds.empty() ? reachesWindows : sliding > 0) {
        model.slidingWindow = window;
    }
    const bool allSlide = kinds.empty() ? config.get<std::int64_t>("max_window_layers") == 0
                                        : sliding == std::ssize(kinds);
    if (model.slidingWindow && !allSlide) {
        model.partlySliding = true;
    }
    return model;
}

ModelPlan readQwen2(const ConfigSettings& config) {
    ModelPlan model = readDenseQwen(config);
    model.qkvBias = true;
    return model;
}

ModelPlan readQwen3(const ConfigSettings& config) {
    ModelPlan model = readDenseQwen(config);
    model.headDim = config.sizeOr("head_dim", 128);
    model.qkNorm = true;
    return model;
}

OrderedJson classOf(const ModelShape& model) {
    if (model.qkNorm) {
        refuseBiasesBeside("model.qk_norm", model);
        return configOfClass("Qwen3ForCausalLM", "qwen3");
    }
    if (model.qkvBias) {
        return configOfClass("Qwen2ForCausalLM", "qwen2");
    }
    return model.attention.isDense() ? configOfClass("LlamaForCausalLM", "llama")
                                     : configOfClass("MistralForCausalLM", "mistral");
}

OrderedJson writeConfig(const ModelShape& model, std::int64_t contextLength) {
    return withSharedKeys(classOf(model), model, contextLength);
}

} // namespace

ValueId attention(BlockBuilder& block, const Job& job, ValueId x) {
    const std::int64_t hidden = job.model.hidden;
    const std::int64_t queryWidth = job.model.heads * job.model.headDim;
    const std::int64_t keyWidth = job.model.kvHeads * job.model.headDim;
    const Matrix fused{"self_attn.qkv_proj.weight",
                       {{"self_attn.q_proj.weight", queryWidth},
                        {"self_attn.k_proj.weight", keyWidth},
                        {"self_attn.v_proj.weight", keyWidth}},
                       hidden};

    const ValueId normed = norm(block, job, "attention.norm", "input_layernorm.weight", x);
    const auto widen = job.model.qkvBias ? &BlockBuilder::affine : &BlockBuilder::linear;
    const ValueId heads =
        block.attention((block.*widen)("attention.qkv", normed, fused, MatmulSite::AttentionIn));
    const ValueId out = block.project("attention.out", heads,
                                      unfused("self_attn.o_proj.weight", hidden, queryWidth),
                                      MatmulSite::AttentionOut);
    return block.residual("attention.residual", x, out);
}

ValueId feedForwardNorm(BlockBuilder& block, const Job& job, ValueId x) {
    return norm(block, job, "feed_forward.norm", "post_attention_layernorm.weight", x);
}

ValueId gate(BlockBuilder& block, const Job& job, ValueId fused) {
    const std::int64_t inner = job.model.ffnHidden;
    const std::vector<ValueId> halves = ops::split(
        block.graph(), fused, {{"feed_forward.gate", inner}, {"feed_forward.up", inner}});
    return ops::swiGlu(block.graph(), "feed_forward.active", halves[0], halves[1]);
}

ModelPlan readConfig(const ConfigSettings& config) {
    config.supportOnly("hidden_act", std::vector<std::string>{"silu", "swish"});
    config.supportOnly("attention_bias", false);
    config.supportOnly("mlp_bias", false);
    ModelPlan model = readUsualSizes(config);
    model.kvHeads = config.get<std::int64_t>("num_key_value_heads");
    model.headDim = config.get<std::int64_t>("head_dim");
    model.normEpsilon = config.get<double>("rms_norm_eps");
    readRotary(config, model);
    return model;
}

std::optional<std::int64_t> qwenWindow(const ConfigSettings& config) {
    const std::optional<std::int64_t> window = config.sizeOr("sliding_window", 4096);
    return config.turnsOn("use_sliding_window") ? window : std::nullopt;
}

OrderedJson withSharedKeys(OrderedJson config, const ModelShape& model,
                           std::int64_t contextLength) {
    config.update({{"num_key_value_heads", model.kvHeads},
                   {"head_dim", model.headDim},
                   {"hidden_act", "silu"},
                   {"rms_norm_eps", model.normEpsilon},
                   {"rope_theta", model.ropeTheta}});
    if (!model.attention.isDense()) {
        config["sliding_window"] = model.attention.reach;
        if (model.qkNorm || model.qkvBias) {
            config.update({{"use_sliding_window", true}, {"max_window_layers", 0}});
        }
    }
    return withUsualSizes(std::move(config), model, contextLength);
}

void refuseBiasesBeside(std::string_view feature, const ModelShape& model) {
    if (model.qkvBias) {
        throw InputError(
            fmt::format("transformers has no model with both model.qkv_bias and {}", feature),
            "Train a model without the biases. The checkpoint itself still serves Weft's own "
            "commands.");
    }
}

} // namespace llama

FamilyDefinition llamaFamily() {
    return {
        .ownKeys = {"model.qkv_bias", "model.qk_norm", "model.sliding_window",
                    "model.partly_sliding"},
        .defaults = {.normEpsilon = 1e-6},
        .lineage = Lineage::Llama,
        .blocks = {.prefixes = {{"model.embed_tokens.", "", "model.layers.", "model.norm.",
                                 "lm_head."}},
                   .layer = llama::layer,
                   .finalNorm = llama::finalNorm},
        .configTypes = {{"llama", llama::readConfig},
                        {"mistral", llama::readMistral},
                        {"qwen2", llama::readQwen2},
                        {"qwen3", llama::readQwen3}},
        .writeConfig = llama::writeConfig,
    };
}

} // namespace weft
