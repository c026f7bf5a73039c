#include "core/graph/ops.h"
#include "core/model/family.h"

#include <cmath>

namespace weft {
namespace gpt2 {
namespace {

using Matrix = BlockBuilder::Matrix;

/// Hugging Face stores GPT-2's matrices as [in, out].
Matrix conv1d(const std::string& name, std::vector<Piece> pieces, std::int64_t inputFeatures) {
    return {name, std::move(pieces), inputFeatures, true};
}

/// Starts smaller the more branches add to the residual stream.
Matrix projection(const std::string& name, const ModelShape& model, std::int64_t inputFeatures) {
    Matrix matrix = conv1d(name, whole(name, model.hidden), inputFeatures);
    matrix.initialDeviation /= std::sqrt(2 * static_cast<float>(model.layers));
    return matrix;
}

std::vector<Piece> thirds(const std::string& name, std::int64_t features) {
    return {{name, features, 0}, {name, features, features}, {name, features, 2 * features}};
}

ValueId norm(BlockBuilder& block, const Job& job, const std::string& name,
             const std::string& module, ValueId x) {
    const ValueId gain = block.gain(module + "weight");
    const ValueId bias = block.bias(module + "bias");
    return ops::layerNorm(block.graph(), name, x, gain, bias,
                          static_cast<float>(job.model.normEpsilon));
}

ValueId attention(BlockBuilder& block, const Job& job, ValueId x) {
    Graph& graph = block.graph();
    const std::int64_t hidden = job.model.hidden;
    const ShardingPolicy policy = job.plan.sharding.attention;

    const ValueId normed = norm(block, job, "attention.norm", "ln_1.", x);
    const Matrix fused = conv1d("attn.c_attn.weight", thirds("attn.c_attn.weight", hidden), hidden);
    const ValueId bias = block.bias("attn.c_attn.bias", thirds("attn.c_attn.bias", hidden), policy);
    const std::vector<ValueId> qkv =
        ops::split(graph, block.fanOut("attention.qkv", normed, fused, policy, bias),
                   {{"attention.q", hidden}, {"attention.k", hidden}, {"attention.v", hidden}});
    const ValueId heads =
        ops::attention(graph, "attention.heads", qkv[0], qkv[1], qkv[2], block.causalAttention());
    const ValueId out = block.fanIn("attention.out", heads,
                                    projection("attn.c_proj.weight", job.model, hidden), policy);
    return ops::add(graph, "attention.residual", x, out, block.bias("attn.c_proj.bias"));
}

ValueId feedForward(BlockBuilder& block, const Job& job, ValueId x) {
    Graph& graph = block.graph();
    const std::int64_t inner = job.model.ffnHidden;
    const ShardingPolicy policy = job.plan.sharding.feedForward;

    const ValueId normed = norm(block, job, "feed_forward.norm", "ln_2.", x);
    const Matrix widen =
        conv1d("mlp.c_fc.weight", whole("mlp.c_fc.weight", inner), job.model.hidden);
    const ValueId bias = block.bias("mlp.c_fc.bias", whole("mlp.c_fc.bias", inner), policy);
    const ValueId up = block.fanOut("feed_forward.up", normed, widen, policy, bias);
    const ValueId active = ops::gelu(graph, "feed_forward.active", up);
    const ValueId down = block.fanIn("feed_forward.down", active,
                                     projection("mlp.c_proj.weight", job.model, inner), policy);
    return ops::add(graph, "feed_forward.residual", x, down, block.bias("mlp.c_proj.bias"));
}

ValueId positions(BlockBuilder& block, const Job& job, ValueId x) {
    const Matrix table{"weight", whole("weight", job.model.maxPositions), job.model.hidden};
    return ops::addPositions(block.graph(), "output", x, block.weight(table, Placement::Replicated),
                             job.plan.training.sequenceLength);
}

ValueId layer(BlockBuilder& block, const Job& job, ValueId x) {
    return feedForward(block, job, attention(block, job, x));
}

ValueId finalNorm(BlockBuilder& block, const Job& job, ValueId x) {
    return norm(block, job, "output", "", x);
}

} // namespace
} // namespace gpt2

FamilyDefinition gpt2Family() {
    return {
        {{"transformer.wte.", "transformer.wpe.", "transformer.h.", "transformer.ln_f.",
          "lm_head."}},
        gpt2::positions,
        gpt2::layer,
        gpt2::finalNorm,
    };
}

} // namespace weft
