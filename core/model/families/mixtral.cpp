#include "core/graph/ops.h"
#include "core/model/families/llama.h"
#include "core/plan/stack_profile.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace weft {
namespace mixtral {
namespace {

using Matrix = BlockBuilder::Matrix;

/// Every expert's matrices of the given names, one expert after another.
Matrix stacked(const std::string& name, std::initializer_list<std::string_view> parts,
               const ModelShape& model, Shape each) {
    Matrix matrix{fmt::format("block_sparse_moe.experts.{}.weight", name), {}, each.columns};
    for (std::int64_t expert = 0; expert < model.experts; ++expert) {
        for (const std::string_view part : parts) {
            matrix.pieces.push_back(
                {fmt::format("block_sparse_moe.experts.{}.{}.weight", expert, part), each.rows});
        }
    }
    return matrix;
}

/// A sequence is what GShard calls a group, so what is dropped does not depend on the mesh.
RoutingAttributes routingOf(const Job& job, bool isSharded) {
    const TrainingPlan& training = job.plan.training;
    const ModelShape& model = job.model;
    const std::int64_t length = training.sequenceLength / job.mesh.size(Axis::Context);
    std::int64_t capacity = length;
    if (training.capacityFactor || !profileOf(job.plan.stack).plansMemory) {
        const double even =
            static_cast<double>(model.topK * length) / static_cast<double>(model.experts);
        capacity = std::min(length, static_cast<std::int64_t>(
                                        std::ceil(training.capacityFactor.value_or(1) * even)));
    }
    const std::int64_t expertsEach = model.experts / job.mesh.size(Axis::Expert);
    const double share = 1.0 / job.mesh.size(Axis::Tensor);
    return {
        .sequenceLength = length,
        .capacity = capacity,
        .segmentRows = training.microBatch * std::min(model.topK * length, expertsEach * capacity),
        .balancing = training.balancingLoss.value_or(0),
        .share = share,
        .gradientShare = isSharded ? share : 1,
    };
}

/// Under Megatron's policy every rank of the tensor axis routes the same tokens, and has a part of
/// each expert. Their sums are taken only once a token's rows have been combined.
ValueId experts(BlockBuilder& block, const Job& job, ValueId x) {
    using enum Placement;
    Graph& graph = block.graph();
    const ModelShape& model = job.model;
    const bool isSharded = job.plan.sharding.feedForward == ShardingPolicy::Megatron;
    const Placement shared = isSharded ? ReplicatedGradientPending : Replicated;
    const RoutingAttributes routing = routingOf(job, isSharded);
    const auto bound = static_cast<double>(routing.segmentRows * job.mesh.size(Axis::Expert));
    const ExpertAttributes load{
        std::min(1.0, static_cast<double>(model.topK * block.localTokens()) / bound)};

    const ValueId tokens = ops::reshard(graph, "feed_forward.input", x, Axis::Tensor, shared);
    const ValueId router =
        block.weight(unfused("block_sparse_moe.gate.weight", model.experts, model.hidden), shared);
    const ValueId logits = ops::linear(graph, "feed_forward.router", tokens, router);
    const ops::Routes routes =
        ops::route(graph, "feed_forward.routes", logits, model.topK, model.layers, routing);
    const ValueId arrivals = ops::exchange(graph, "feed_forward.arrivals", {routes.counts});
    const ValueId sorted =
        ops::dispatch(graph, "feed_forward.sorted", tokens, routes, routing.segmentRows);
    const ValueId arrived =
        ops::exchange(graph, "feed_forward.arrived", {sorted, routes.counts, arrivals}, load);

    const Matrix widen = stacked("w13", {"w1", "w3"}, model, {model.ffnHidden, model.hidden});
    const Matrix narrow = stacked("w2", {"w2"}, model, {model.hidden, model.ffnHidden});
    const ValueId active =
        llama::gate(block, job,
                    block.expertMatmul("feed_forward.gate_up", arrived, widen,
                                       isSharded ? ShardedRows : Replicated, arrivals, load));
    const ValueId down =
        block.expertMatmul("feed_forward.down", active, narrow,
                           isSharded ? ShardedColumns : Replicated, arrivals, load);

    const ValueId returned =
        ops::exchange(graph, "feed_forward.returned", {down, arrivals, routes.counts}, load);
    return block.toStream("feed_forward.mixed.sum",
                          ops::combine(graph, "feed_forward.mixed", returned, routes));
}

ValueId layer(BlockBuilder& block, const Job& job, ValueId x) {
    const ValueId attended = llama::attention(block, job, x);
    const ValueId mixed = experts(block, job, llama::feedForwardNorm(block, job, attended));
    return block.residual("feed_forward.residual", attended, mixed);
}

void readExperts(const ConfigSettings& config, ModelPlan& model) {
    model.experts = config.size("num_local_experts", "num_experts");
    model.topK = config.require<std::int64_t>("num_experts_per_tok");
}

// Where a key is left out, these fill in what that type's class in transformers does.

ModelPlan readMixtral(const ConfigSettings& config) {
    ModelPlan model = llama::readConfig(config);
    model.kvHeads = config.sizeOr("num_key_value_heads", 8);
    model.slidingWindow = config.get<std::int64_t>("sliding_window");
    readExperts(config, model);
    return model;
}

ModelPlan readQwen3Moe(const ConfigSettings& config) {
    if (config.get<std::int64_t>("decoder_sparse_step").value_or(1) != 1) {
        config.refuse("decoder_sparse_step puts dense layers among those with experts, which this "
                      "release cannot build",
                      "Use a model whose decoder_sparse_step is 1.");
    }
    if (!config.turnsOn("norm_topk_prob")) {
        config.refuse("without norm_topk_prob the weights of a token's experts do not add up to 1, "
                      "which this release cannot build",
                      "Use a model whose norm_topk_prob is true.");
    }
    ModelPlan model = llama::readConfig(config);
    model.kvHeads = config.sizeOr("num_key_value_heads", 4);
    model.ffnHidden = config.require<std::int64_t>("moe_intermediate_size");
    model.normEpsilon = model.normEpsilon.value_or(1e-6);
    model.ropeTheta = model.ropeTheta.value_or(10000);
    model.qkNorm = true;
    model.slidingWindow = llama::qwenWindow(config);
    readExperts(config, model);
    return model;
}

OrderedJson writeConfig(const ModelShape& model, std::int64_t contextLength) {
    llama::refuseBiasesBeside("these experts", model);
    OrderedJson config = model.qkNorm ? configOfClass("Qwen3MoeForCausalLM", "qwen3_moe")
                                      : configOfClass("MixtralForCausalLM", "mixtral");
    config[model.qkNorm ? "num_experts" : "num_local_experts"] = model.experts;
    config["num_experts_per_tok"] = model.topK;
    if (model.qkNorm) {
        config.update({{"moe_intermediate_size", model.ffnHidden}, {"norm_topk_prob", true}});
    }
    return llama::withSharedKeys(std::move(config), model, contextLength);
}

} // namespace
} // namespace mixtral

FamilyDefinition mixtralFamily() {
    FamilyDefinition family = llamaFamily();
    family.ownKeys.insert(
        family.ownKeys.end(),
        {"model.experts", "model.top_k", "training.capacity_factor", "training.balancing_loss"});
    family.defaults = {.ropeTheta = 1e6, .experts = 8};
    family.blocks.layer = mixtral::layer;
    family.configTypes = {{"mixtral", mixtral::readMixtral}, {"qwen3_moe", mixtral::readQwen3Moe}};
    family.writeConfig = mixtral::writeConfig;
    return family;
}

} // namespace weft
