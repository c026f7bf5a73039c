#include "core/graph/ops.h"
#include "core/model/family.h"

namespace weft {
namespace llama {
namespace {

using Matrix = BlockBuilder::Matrix;

Matrix unfused(const std::string& name, std::int64_t features, std::int64_t inputFeatures) {
    return {name, whole(name, features), inputFeatures};
}

ValueId norm(BlockBuilder& block, const Job& job, const std::string& name, const std::string& gain,
             ValueId x) {
    return ops::rmsNorm(block.graph(), name, x, block.gain(gain),
                        static_cast<float>(job.model.normEpsilon));
}

ValueId attention(BlockBuilder& block, const Job& job, ValueId x) {
    Graph& graph = block.graph();
    const std::int64_t hidden = job.model.hidden;
    const std::int64_t queryWidth = job.model.heads * job.model.headDim;
    const std::int64_t keyWidth = job.model.kvHeads * job.model.headDim;
    const ShardingPolicy policy = job.plan.sharding.attention;

    const ValueId normed = norm(block, job, "attention.norm", "input_layernorm.weight", x);
    const Matrix fused{"self_attn.qkv_proj.weight",
                       {{"self_attn.q_proj.weight", queryWidth},
                        {"self_attn.k_proj.weight", keyWidth},
                        {"self_attn.v_proj.weight", keyWidth}},
                       hidden};
    const std::vector<ValueId> qkv = ops::split(
        graph, block.fanOut("attention.qkv", normed, fused, policy),
        {{"attention.q", queryWidth}, {"attention.k", keyWidth}, {"attention.v", keyWidth}});
    const ValueId angles = block.rotaryTable();
    const ValueId queries = ops::rotary(graph, "attention.q_turned", qkv[0], angles);
    const ValueId keys = ops::rotary(graph, "attention.k_turned", qkv[1], angles);
    const ValueId heads =
        ops::attention(graph, "attention.heads", queries, keys, qkv[2], block.causalAttention());
    const ValueId out = block.fanIn("attention.out", heads,
                                    unfused("self_attn.o_proj.weight", hidden, queryWidth), policy);
    return ops::add(graph, "attention.residual", x, out);
}

ValueId feedForward(BlockBuilder& block, const Job& job, ValueId x) {
    Graph& graph = block.graph();
    const std::int64_t hidden = job.model.hidden;
    const std::int64_t inner = job.model.ffnHidden;
    const ShardingPolicy policy = job.plan.sharding.feedForward;

    const ValueId normed =
        norm(block, job, "feed_forward.norm", "post_attention_layernorm.weight", x);
    const Matrix fused{"mlp.gate_up_proj.weight",
                       {{"mlp.gate_proj.weight", inner}, {"mlp.up_proj.weight", inner}},
                       hidden};
    const std::vector<ValueId> halves =
        ops::split(graph, block.fanOut("feed_forward.gate_up", normed, fused, policy),
                   {{"feed_forward.gate", inner}, {"feed_forward.up", inner}});
    const ValueId active = ops::swiGlu(graph, "feed_forward.active", halves[0], halves[1]);
    const ValueId down = block.fanIn("feed_forward.down", active,
                                     unfused("mlp.down_proj.weight", hidden, inner), policy);
    return ops::add(graph, "feed_forward.residual", x, down);
}

ValueId layer(BlockBuilder& block, const Job& job, ValueId x) {
    return feedForward(block, job, attention(block, job, x));
}

ValueId finalNorm(BlockBuilder& block, const Job& job, ValueId x) {
    return norm(block, job, "output", "weight", x);
}

} // namespace
} // namespace llama

FamilyDefinition llamaFamily() {
    return {
        {{"model.embed_tokens.", "", "model.layers.", "model.norm.", "lm_head."}},
        nullptr,
        llama::layer,
        llama::finalNorm,
    };
}

} // namespace weft
