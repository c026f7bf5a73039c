#include "core/graph/ops.h"
#include "core/model/block_builder.h"
#include "core/model/config_parts.h"
#include "core/model/family.h"

namespace weft {
namespace neox {
namespace {

using Matrix = BlockBuilder::Matrix;

/// Hugging Face stores a head's queries, keys and values together, and then the next head's.
Matrix queriesKeysValues(const ModelShape& model) {
    Matrix matrix{"attention.query_key_value.weight", {}, model.hidden};
    for (const int third : {0, 1, 2}) {
        matrix.pieces.push_back(
            {matrix.name, model.hidden, third * model.headDim, model.headDim, 3 * model.headDim});
    }
    return matrix;
}

// Each branch ends with its last matmul, whose result may still be a pending sum.

ValueId attention(BlockBuilder& block, const Job& job, ValueId x) {
    const std::int64_t hidden = job.model.hidden;
    const ValueId normed = block.layerNorm("attention.norm", "input_layernorm.", x);
    const ValueId heads = block.attention(block.affine(
        "attention.qkv", normed, queriesKeysValues(job.model), MatmulSite::AttentionIn));
    return block.matmul("attention.out", heads, unfused("attention.dense.weight", hidden, hidden),
                        job.plan.sharding.splitAt(MatmulSite::AttentionOut));
}

ValueId feedForward(BlockBuilder& block, const Job& job, ValueId x) {
    const std::int64_t hidden = job.model.hidden;
    const std::int64_t inner = job.model.ffnHidden;
    const ValueId normed = block.layerNorm("feed_forward.norm", "post_attention_layernorm.", x);
    const ValueId up =
        block.affine("feed_forward.up", normed, unfused("mlp.dense_h_to_4h.weight", inner, hidden),
                     MatmulSite::FeedForwardIn);
    return block.matmul("feed_forward.down", block.activate("feed_forward.active", up),
                        unfused("mlp.dense_4h_to_h.weight", hidden, inner),
                        job.plan.sharding.splitAt(MatmulSite::FeedForwardOut));
}

/// Two branches that run side by side are added first, and so need one reduction between them.
bool sharesReduction(const Job& job) {
    const ShardingPlan& sharding = job.plan.sharding;
    return job.model.parallelResidual && job.mesh.size(Axis::Tensor) > 1 &&
           sharding.splitAt(MatmulSite::AttentionOut) == MatmulSplit::Inputs &&
           sharding.splitAt(MatmulSite::FeedForwardOut) == MatmulSplit::Inputs;
}

ValueId layer(BlockBuilder& block, const Job& job, ValueId x) {
    Graph& graph = block.graph();
    const ValueId out = attention(block, job, x);
    const ValueId outBias = block.bias("attention.dense.bias");
    if (sharesReduction(job) && !block.hasDropout()) {
        const ValueId both = ops::add(graph, "feed_forward.both", out, feedForward(block, job, x));
        const ValueId sum = ops::addBias(graph, "feed_forward.biased",
                                         block.toStream("feed_forward.both.sum", both), outBias);
        return ops::add(graph, "feed_forward.residual", x, sum,
                        block.bias("mlp.dense_4h_to_h.bias"));
    }
    const ValueId attended =
        block.residual("attention.residual", x, block.toStream("attention.out.sum", out), outBias);
    const ValueId down =
        block.toStream("feed_forward.down.sum",
                       feedForward(block, job, job.model.parallelResidual ? x : attended));
    return block.residual("feed_forward.residual", attended, down,
                          block.bias("mlp.dense_4h_to_h.bias"));
}

ValueId finalNorm(BlockBuilder& block, const Job& /*job*/, ValueId x) {
    return block.layerNorm("output", "", x);
}

ModelPlan readConfig(const ConfigSettings& config) {
    config.supportOnly("hidden_act",
                       {"gelu", "gelu_new", "gelu_pytorch_tanh", "gelu_fast", "relu"});
    config.supportOnly("attention_bias", true);
    const std::string activation = config.get<std::string>("hidden_act").value_or("gelu");
    ModelPlan model = readUsualSizes(config);
    model.normEpsilon = config.get<double>("layer_norm_eps");
    model.parallelResidual = config.get<bool>("use_parallel_residual");
    model.activation = valueNamed<Activation>(activation).value_or(Activation::GeluTanh);
    model.rotaryFraction = rotarySetting(config, "partial_rotary_factor", "rotary_pct");
    readRotary(config, model);
    return model;
}

OrderedJson writeConfig(const ModelShape& model, std::int64_t contextLength) {
    constexpr EnumArray<Activation, const char*> kActivations{{"relu", "gelu", "gelu_new"}};
    OrderedJson config = configOfClass("GPTNeoXForCausalLM", "gpt_neox");
    config.update({{"hidden_act", kActivations[model.activation]},
                   {"layer_norm_eps", model.normEpsilon},
                   {"use_parallel_residual", model.parallelResidual},
                   {"rotary_pct", model.rotaryFraction()},
                   {"rotary_emb_base", model.ropeTheta}});
    return withUsualSizes(std::move(config), model, contextLength);
}

} // namespace
} // namespace neox

FamilyDefinition gptNeoXFamily() {
    return {
        .ownKeys = {"model.rotary_fraction", "model.parallel_residual", "model.activation"},
        .defaults = {.rotaryFraction = 0.25,
                     .parallelResidual = true,
                     .activation = Activation::Gelu},
        .hasPlainHeads = true,
        .lineage = Lineage::Gpt,
        .blocks = {.prefixes = {{"gpt_neox.embed_in.", "", "gpt_neox.layers.",
                                 "gpt_neox.final_layer_norm.", "embed_out."}},
                   .layer = neox::layer,
                   .finalNorm = neox::finalNorm},
        .configTypes = {{"gpt_neox", neox::readConfig}},
        .writeConfig = neox::writeConfig,
    };
}

} // namespace weft
