#include "core/graph/ops.h"
#include "core/model/block_builder.h"
#include "core/model/config_parts.h"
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

ValueId attention(BlockBuilder& block, const Job& job, ValueId x) {
    const std::int64_t hidden = job.model.hidden;
    const Matrix fused = conv1d("attn.c_attn.weight", thirds("attn.c_attn.weight", hidden), hidden);

    const ValueId normed = block.layerNorm("attention.norm", "ln_1.", x);
    const ValueId heads =
        block.attention(block.affine("attention.qkv", normed, fused, MatmulSite::AttentionIn));
    const ValueId out =
        block.project("attention.out", heads, projection("attn.c_proj.weight", job.model, hidden),
                      MatmulSite::AttentionOut);
    return block.residual("attention.residual", x, out, block.bias("attn.c_proj.bias"));
}

ValueId feedForward(BlockBuilder& block, const Job& job, ValueId x) {
    const std::int64_t inner = job.model.ffnHidden;
    const Matrix widen =
        conv1d("mlp.c_fc.weight", whole("mlp.c_fc.weight", inner), job.model.hidden);

    const ValueId normed = block.layerNorm("feed_forward.norm", "ln_2.", x);
    const ValueId up = block.affine("feed_forward.up", normed, widen, MatmulSite::FeedForwardIn);
    const ValueId active = block.activate("feed_forward.active", up);
    const ValueId down = block.project("feed_forward.down", active,
                                       projection("mlp.c_proj.weight", job.model, inner),
                                       MatmulSite::FeedForwardOut);
    return block.residual("feed_forward.residual", x, down, block.bias("mlp.c_proj.bias"));
}

ValueId positions(BlockBuilder& block, const Job& job, ValueId x) {
    const ValueId table = block.weight(unfused("weight", job.model.maxPositions, job.model.hidden),
                                       block.streamWeightPlacement());
    const ValueId rows = ops::embedding(block.graph(), "rows", block.positionIds(), table);
    return block.dropout("embedding.dropout", ops::add(block.graph(), "output", x, rows));
}

ValueId layer(BlockBuilder& block, const Job& job, ValueId x) {
    return feedForward(block, job, attention(block, job, x));
}

ValueId finalNorm(BlockBuilder& block, const Job& /*job*/, ValueId x) {
    return block.layerNorm("output", "", x);
}

ModelPlan readConfig(const ConfigSettings& config) {
    config.supportOnly("activation_function", {"gelu_new", "gelu_pytorch_tanh", "gelu_fast"});
    config.supportOnly("scale_attn_weights", true);
    config.supportOnly("scale_attn_by_inverse_layer_idx", false);
    config.supportOnly("add_cross_attention", false);
    return {
        .layers = config.size("n_layer", "num_hidden_layers"),
        .hidden = config.size("n_embd", "hidden_size"),
        .heads = config.size("n_head", "num_attention_heads"),
        .ffnHidden = config.get<std::int64_t>("n_inner"),
        .vocab = config.require<std::int64_t>("vocab_size"),
        .maxPositions = config.size("n_positions", "max_position_embeddings"),
        .tiedEmbeddings = config.get<bool>("tie_word_embeddings"),
        .normEpsilon = config.get<double>("layer_norm_epsilon"),
    };
}

OrderedJson writeConfig(const ModelShape& model, std::int64_t /*contextLength*/) {
    OrderedJson config = configOfClass("GPT2LMHeadModel", "gpt2");
    config.update({{"n_layer", model.layers},
                   {"n_embd", model.hidden},
                   {"n_head", model.heads},
                   {"n_inner", model.ffnHidden},
                   {"n_positions", model.maxPositions},
                   {"activation_function", "gelu_new"},
                   {"layer_norm_epsilon", model.normEpsilon},
                   {"attn_pdrop", 0.0},
                   {"embd_pdrop", 0.0},
                   {"resid_pdrop", 0.0}});
    return config;
}

} // namespace
} // namespace gpt2

FamilyDefinition gpt2Family() {
    return {
        .defaults = {.tiedEmbeddings = true},
        .hasPlainHeads = true,
        .lineage = Lineage::Gpt,
        .blocks = {.prefixes = {{"transformer.wte.", "transformer.wpe.", "transformer.h.",
                                 "transformer.ln_f.", "lm_head."}},
                   .positions = gpt2::positions,
                   .layer = gpt2::layer,
                   .finalNorm = gpt2::finalNorm},
        .configTypes = {{"gpt2", gpt2::readConfig}},
        .writeConfig = gpt2::writeConfig,
    };
}

} // namespace weft
