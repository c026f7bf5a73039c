#include "core/derivation/derivation.h"

#include "core/base/units.h"
#include "core/graph/op_definition.h"
#include "core/model/weight_counts.h"
#include "core/plan/stack_profile.h"
#include "core/sim/budget.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>

namespace weft {
namespace {

DerivedTerm stepTerm(const Study& study) {
    return {"step", formatSeconds(study.prediction->stepSeconds), "simulated"};
}

DerivedTerm tokensTerm(const Job& job) {
    return {"tokens a step", formatCount(job.tokensPerStep()),
            fmt::format("global_batch {} x seq_len {}", job.plan.training.globalBatch,
                        job.plan.training.sequenceLength)};
}

Derivation deriveThroughput(const Study& study) {
    return {"Tokens per second",
            {tokensTerm(*study.job),
             stepTerm(study),
             {"tokens per second", formatRoughCount(study.prediction->tokensPerSecond),
              "the one over the other"}}};
}

Derivation deriveMfu(const Study& study) {
    const Model& model = study.program->model;
    const Prediction& prediction = *study.prediction;
    const auto teraflop = [](double flops) { return fmt::format("{:.4g} TFLOP", flops / 1e12); };
    const int microbatches = study.job->microbatches * study.job->mesh.roundSize();
    Derivation derivation{"Model FLOPs utilisation"};
    for (int graph = 0; graph < std::ssize(model.graphs); ++graph) {
        const auto blocks = std::ranges::count(model.blocks, graph, &Block::graph);
        if (const double flops = microbatches * forwardModelFlops(model.graphs[graph]); flops > 0) {
            derivation.terms.push_back(
                {model.graphs[graph].name + ", forward",
                 teraflop(flops * static_cast<double>(blocks)),
                 fmt::format("{} x {}: its matmuls, and attention's whole square", blocks,
                             teraflop(flops))});
        }
    }
    if (const Program& program = *study.program; program.forwardOnlyFlops > 0) {
        derivation.terms.push_back(
            {"before the update", teraflop(program.forwardOnlyFlops),
             fmt::format("a forward for each model that generates or scores, added to {}",
                         counted(program.epochs, "update"))});
    }
    derivation.terms.insert(
        derivation.terms.end(),
        {{"model FLOPs", teraflop(prediction.modelFlops),
          study.job->plan.adapter.isUsed()
              ? "three times the forward, but twice for a frozen weight's matmul; recomputation "
                "does not count"
              : "three times the forward; recomputation does not count"},
         stepTerm(study),
         {"peak", teraflop(prediction.peakFlopsPerSecond) + "/s",
          fmt::format("dense, in {}, on each of {}", nameOf(study.job->plan.training.precision),
                      counted(study.job->mesh.rankCount(), "rank"))},
         {"MFU", formatPercent(prediction.mfu), "model FLOPs / (step x ranks x peak)"}});
    return derivation;
}

Derivation deriveBubble(const Study& study) {
    const Program& program = *study.program;
    Derivation derivation{"Time in forward and backward passes"};
    for (const RankPrediction& rank : study.prediction->ranks) {
        const int place = rank.timeline.pipelineRank;
        derivation.terms.push_back({program.nameOfRank(place), formatSeconds(rank.busySeconds),
                                    counted(program.layersOn(place), "layer")});
    }
    const int rows = program.mesh.rowCount();
    if (rows == 1) {
        derivation.terms.push_back({"bubble", formatPercent(0),
                                    "there is no pipeline; the step's time shows other waits"});
        return derivation;
    }
    const int microbatches = study.job->microbatches;
    derivation.terms.push_back({"bubble", formatPercent(study.prediction->bubble),
                                program.rule == UpdateRule::Synchronous
                                    ? "1 - their mean / the time from first forward to last "
                                      "backward, waits for dp included"
                                    : "1 - their mean, with the updates, / the step"});
    derivation.terms.push_back(
        {"an ideal 1F1B's", formatPercent((rows - 1.0) / (microbatches + rows - 1)),
         fmt::format("(p - 1) / (m + p - 1), with p = {} and m = {}", rows, microbatches)});
    return derivation;
}

/// "12 x 1.50 GiB + 3 x 64.0 MiB", largest first, for the buffers of a category that are live
/// together when it is fullest.
std::string makeUpOf(const RankProgram& rank, MemoryCategory category) {
    constexpr std::size_t kMostSizes = 4;
    std::vector<std::int64_t> changes(rank.train.size() + 1);
    for (const Buffer& buffer : rank.buffers) {
        if (buffer.category == category && !buffer.persistent && buffer.firstCall >= 0) {
            changes[buffer.firstCall] += buffer.bytes;
            changes[buffer.lastCall + 1] -= buffer.bytes;
        }
    }
    std::partial_sum(changes.begin(), changes.end(), changes.begin());
    const auto fullest = std::ranges::max_element(changes) - changes.begin();
    std::map<std::int64_t, std::int64_t, std::greater<>> counts;
    for (const Buffer& buffer : rank.buffers) {
        const bool isLive =
            buffer.persistent || (buffer.firstCall <= fullest && fullest <= buffer.lastCall);
        if (buffer.category == category && buffer.bytes > 0 && isLive) {
            ++counts[buffer.bytes];
        }
    }
    std::string text;
    std::size_t listed = 0;
    for (const auto& [bytes, count] : counts) {
        if (listed++ == kMostSizes) {
            return text + " + smaller ones";
        }
        text += fmt::format("{}{} x {}", text.empty() ? "" : " + ", count, formatBytes(bytes));
    }
    return text;
}

Derivation deriveMemory(const Study& study) {
    constexpr EnumArray<MemoryCategory, const char*> kMeanings{
        {"for each block, a frozen model's too, and any that ZeRO has gathered",
         "for each block, and any still to be reduced",
         "the moments and any master weights of what each block trains",
         "what each block keeps of each microbatch in flight", "for each microbatch in flight",
         "what lives within one pass"}};
    const Prediction& prediction = *study.prediction;
    const int place = prediction.ranks[prediction.fullestRank].timeline.pipelineRank;
    const RankProgram& rank = study.program->ranks[place];
    Derivation derivation{fmt::format("Memory of {}, which is fullest, with {}",
                                      study.program->nameOfRank(place),
                                      counted(study.program->layersOn(place), "layer"))};
    for (const MemoryCategory category : allValues<MemoryCategory>()) {
        if (rank.plannedBytes[category] > 0) {
            derivation.terms.push_back(
                {std::string(nameOf(category)), formatBytes(rank.plannedBytes[category]),
                 fmt::format("{}; at most {}", kMeanings[category], makeUpOf(rank, category))});
        }
    }
    derivation.terms.push_back({"peak", formatBytes(prediction.peakBytes),
                                profileOf(study.job->plan.stack).plansMemory
                                    ? "their sum: the arena, with the gaps that packing leaves"
                                    : "their sum when it is largest: allocated, not reserved"});
    derivation.terms.push_back({"capacity", formatBytes(prediction.capacityBytes),
                                "with no room set aside for a driver or NCCL"});
    return derivation;
}

Derivation deriveParameters(const Study& study) {
    const Model& model = study.program->model;
    Derivation derivation{"Parameters"};
    for (int graph = 0; graph < std::ssize(model.graphs); ++graph) {
        std::int64_t owners = 0;
        for (int block = 0; block < std::ssize(model.blocks); ++block) {
            owners +=
                model.blocks[block].graph == graph && model.blocks[block].owner == block ? 1 : 0;
        }
        for (const Parameter& parameter : model.graphs[graph].parameters) {
            const Shape shape = parameter.type.shape;
            derivation.terms.push_back(
                {model.graphs[graph].name + " " + parameter.name,
                 formatCount(owners * shape.elements()),
                 owners == 0 ? "tied to the embedding"
                             : fmt::format("{} x [{}, {}]", owners, shape.rows, shape.columns)});
        }
    }
    derivation.terms.push_back(
        {"all", formatCount(study.prediction->parameters), "their sum, with no padding"});
    if (study.job->plan.adapter.isUsed()) {
        derivation.terms.push_back({"trainable", formatCount(trainableParameterCount(model)),
                                    "the rest have no gradient and no optimiser state"});
    }
    return derivation;
}

Derivation deriveBudget(const Study& study) {
    const Job& job = *study.job;
    Derivation derivation{"Time and cost to train"};
    const std::optional<Budget> budget = budgetOf(job, *study.prediction);
    if (!budget) {
        derivation.terms.push_back({"tokens", "-", "set training.token_budget"});
        return derivation;
    }
    derivation.terms = {
        {"tokens", formatRoughCount(*job.plan.training.tokenBudget), "training.token_budget"},
        tokensTerm(job),
        {"steps", formatRoughCount(budget->steps), "the one over the other, rounded up"},
        stepTerm(study),
        {"time", formatSeconds(budget->seconds), "with no restarts, checkpoints or evaluation"},
        {"device hours", formatRoughCount(budget->deviceHours),
         "on " + counted(job.mesh.rankCount(), "device")},
        budget->cost
            ? DerivedTerm{"cost", formatRoughCount(*budget->cost),
                          fmt::format("at {} a device hour", *job.plan.cluster.pricePerDeviceHour)}
            : DerivedTerm{"cost", "-", "set cluster.price_per_device_hour"}};
    return derivation;
}

} // namespace

std::vector<Derivation> derive(const Study& study, Quantity quantity) {
    if (quantity == Quantity::StepTime) {
        return {deriveStepParts(study), derivePrices(study), deriveConstants(study)};
    }
    constexpr EnumArray<Quantity, Derivation (*)(const Study&)> kOthers{
        {nullptr, deriveThroughput, deriveMfu, deriveBubble, deriveMemory, deriveParameters,
         deriveBudget}};
    return {kOthers[quantity](study)};
}

} // namespace weft
