#include "core/plan/resolve_weights.h"

#include "core/base/words.h"
#include "core/model/adapter.h"
#include "core/model/model.h"
#include "core/plan/ranges.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

namespace weft {
namespace {

void checkQuantizationKeys(const Plan& plan, Diagnostics& diagnostics) {
    const QuantizationPlan& quantization = plan.quantization;
    if (plan.adapter.kind == AdapterKind::QLora && quantization.weights == QuantizedWeights::Int8) {
        diagnostics.error("quantization.weights", "it is int8, and qlora's base is nf4",
                          "Remove the key, or set adapter.kind to lora for a base in int8.");
    }
    if (!quantization.blockSize || !areSound({"quantization.block_size"}, diagnostics)) {
        return;
    }
    const auto size = static_cast<std::uint64_t>(*quantization.blockSize);
    if (!std::has_single_bit(size)) {
        diagnostics.error("quantization.block_size", fmt::format("{} is no power of two", size),
                          fmt::format("Use {} or {}.", std::bit_floor(size), std::bit_ceil(size)));
    } else if (!plan.quantizedWeights() && !quantization.activations) {
        diagnostics.warning("quantization.block_size",
                            "nothing is quantised, so this has no effect",
                            "Remove the key, or set quantization.weights.");
    }
}

void checkPruningKeys(const Plan& plan, Diagnostics& diagnostics) {
    const PruningPlan& pruning = plan.pruning;
    if (pruning.pattern == PruningPattern::TwoOfFour && pruning.sparsityInUse() != 0.5) {
        diagnostics.error("pruning.sparsity",
                          fmt::format("it is {}, and 2:4 zeroes half", pruning.sparsityInUse()),
                          "Remove the key, or set pruning.pattern to unstructured.");
    }
    if (pruning.isUsed() && plan.adapter.isUsed()) {
        diagnostics.error(pruning.pattern ? "pruning.pattern" : "pruning.sparsity",
                          "an adapter's product is dense, and would fill in the pruned weights",
                          "Remove one of the two. To have both, export the adapter's run merged, "
                          "and prune that model.");
    }
}

void noteBrokenOverlap(const Plan& plan, Diagnostics& diagnostics) {
    if (plan.sharding.tensorOverlap && plan.mesh.tp > 1 &&
        (plan.adapter.isUsed() || plan.quantizedWeights())) {
        diagnostics.note("sharding.tp_overlap",
                         "an adapter's sum or a quantised weight comes between some matmuls and "
                         "their collectives, and those are not cut into pieces",
                         "Simulate the plan without the key, to see what it still gains.");
    }
}

void checkTargets(Job job, Diagnostics& diagnostics) {
    constexpr std::size_t kMostTargetsShown = 10;
    const std::vector<std::string> targets = std::exchange(job.plan.adapter.targets, {}).value();
    job.plan.adapter.kind = AdapterKind::Lora;
    const std::vector<std::string> modules =
        adaptedModules(buildModel(job).graphOf(BlockKind::Layer));
    std::vector<std::string> strays;
    for (const std::string& target : targets) {
        const auto isNamed = [&](const std::string& module) { return namesModule(target, module); };
        if (std::ranges::none_of(modules, isNamed) && strays.size() < kMostTargetsShown) {
            strays.push_back(quote(target));
        }
    }
    if (!strays.empty()) {
        diagnostics.error(
            "adapter.targets",
            fmt::format("no matmul in a layer of {} is called {}", nameOf(job.model.family),
                        listOf(strays)),
            job.model.family == Family::Mlp
                ? "Remove the key: each layer has one matmul."
                : fmt::format("Choose from {}, or their last parts.", listOf(modules, "and")));
    }
}

void checkGroupsOfFour(const Graph& graph, Diagnostics& diagnostics) {
    for (const Parameter& parameter : graph.parameters) {
        const std::int64_t inputs = parameter.type.shape.columns;
        if (parameter.isPruned && inputs % 4 != 0 && areSound({"pruning.pattern"}, diagnostics)) {
            diagnostics.error("pruning.pattern",
                              fmt::format("2:4 groups a matrix's inputs in fours, and {} has {}",
                                          parameter.name, inputs),
                              "Use unstructured, or a model whose widths are multiples of 4.");
        }
    }
}

void checkBlocksOf(const Graph& graph, Diagnostics& diagnostics) {
    constexpr std::int64_t kLeastBlockSize = 8;
    for (const Node& node : graph.nodes) {
        if (node.kind != OpKind::FakeQuantize) {
            continue;
        }
        const Value& value = graph.values[node.inputs.front()];
        const std::int64_t columns = localShape(value.type, graph.meshSizes).columns;
        const std::int64_t size = std::get<BlockCoding>(node.attributes).blockSize;
        if (columns != value.type.shape.columns && columns % size != 0 &&
            areSound({"quantization.block_size"}, diagnostics)) {
            const std::int64_t fitting = std::gcd(columns, size);
            diagnostics.error(
                "quantization.block_size",
                fmt::format("tp {} leaves each rank {} columns of {}, which cuts its blocks of {}",
                            graph.meshSizes[Axis::Tensor], columns, value.name, size),
                fitting >= kLeastBlockSize ? fmt::format("Use {}, or lower mesh.tp.", fitting)
                                           : "Lower mesh.tp.");
        }
    }
}

} // namespace

Plan withWeightDefaults(Plan plan) {
    if (AdapterPlan& adapter = plan.adapter; adapter.isUsed()) {
        adapter = {adapter.kind.value_or(AdapterKind::Lora), adapter.rankInUse(),
                   adapter.alphaInUse(), adapter.targets};
    }
    if (plan.quantizedWeights()) {
        plan.quantization.weights = plan.quantizedWeights();
        plan.quantization.blockSize = plan.quantization.blockSizeInUse();
    }
    if (PruningPlan& pruning = plan.pruning; pruning.isUsed()) {
        pruning = {pruning.pattern.value_or(PruningPattern::Unstructured), pruning.sparsityInUse()};
    }
    return plan;
}

void checkWeightKeys(const Plan& plan, Diagnostics& diagnostics) {
    checkQuantizationKeys(plan, diagnostics);
    checkPruningKeys(plan, diagnostics);
    noteBrokenOverlap(plan, diagnostics);
}

void checkWeightsOfModel(const Job& job, Diagnostics& diagnostics) {
    if (job.plan.adapter.targets) {
        checkTargets(job, diagnostics);
    }
    if (job.plan.pruning.pattern == PruningPattern::TwoOfFour) {
        for (const Graph& graph : buildModel(job).graphs) {
            checkGroupsOfFour(graph, diagnostics);
        }
    }
    checkWholeBlocks(job.serving(), diagnostics);
}

bool checkWholeBlocks(const Job& job, Diagnostics& diagnostics) {
    if (job.mesh.size(Axis::Tensor) > 1 && job.plan.quantization != QuantizationPlan()) {
        for (const Graph& graph : buildModel(job).graphs) {
            checkBlocksOf(graph, diagnostics);
        }
    }
    return areSound({"quantization.block_size"}, diagnostics);
}

} // namespace weft
