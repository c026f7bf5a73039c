#include "core/base/units.h"
#include "core/derivation/derivation.h"
#include "core/sim/rank_pricer.h"
#include "core/sim/step_parts.h"

#include <fmt/core.h>

#include <algorithm>

namespace weft {
namespace {

struct PartText {
    const char* name;
    const char* meaning;
};

constexpr EnumArray<StepPart, PartText> kPartTexts{{{
    {"matmuls", "of all passes, with any recomputation"},
    {"attention", "of all passes, with any recomputation"},
    {"memory-bound kernels", "norms, activations, residuals and the loss"},
    {"update", "clearing the gradients, their norm, and the optimiser"},
    {"waiting for tp", "the part of its collectives that no kernel hides"},
    {"waiting for cp", "the part of the ring that attention does not hide"},
    {"waiting for ep", "the exchanges with the experts"},
    {"waiting for dp", "the reductions and gathers that no pass hides"},
    {"slowed by traffic", "what kernels lose to the traffic beside them, and any blocking sends"},
    {"waiting for the host", "passes that it cannot issue as fast as they run"},
    {"waiting for other stages", "the bubble, and the transfers in it"},
}}};

std::string basisOf(const Kernel& kernel, const DeviceSpec& device, const KernelPrice& price) {
    const std::string source = price.isMeasured ? ", from measurements" : "";
    if (price.limit == Limit::Memory) {
        const double rate = price.bytes / price.seconds;
        return fmt::format("{} at {:.0f} GB/s, {} of peak{}",
                           formatBytes(static_cast<std::int64_t>(price.bytes)), rate / 1e9,
                           formatPercent(rate / device.memoryBytesPerSecond), source);
    }
    const double rate = price.flops / price.seconds;
    return fmt::format(
        "{:.4g} GFLOP at {:.3g} TFLOP/s, {} of peak{}", price.flops / 1e9, rate / 1e12,
        formatPercent(rate / peakFlopsPerSecond(device, kernel.inputs.front().element)), source);
}

std::string basisOf(double bytes, const RoutedPrice& routed, const DeviceSpec& device) {
    const auto& [price, route] = routed;
    const std::string way =
        fmt::format("{} among {} in {}", formatBytes(static_cast<std::int64_t>(bytes)),
                    counted(route.ranks, "rank"), counted(route.nodes, "node"));
    if (price.algorithm == Algorithm::Measured) {
        return way + ", from measurements";
    }
    return fmt::format("{}, {} over {}; {} is latency", way, nameOf(price.algorithm),
                       (route.crossesNodes() ? device.betweenNodes : device.withinNode).name,
                       formatSeconds(price.latencySeconds));
}

struct Item {
    std::string name;
    double seconds = 0;
    std::string basis;
    std::int64_t count = 0;

    double totalSeconds() const { return seconds * static_cast<double>(count); }
};

Item itemOf(const Instruction& instruction, int peer, RankPricer& pricer) {
    const DeviceSpec& device = pricer.device();
    if (const auto* kernel = std::get_if<Kernel>(&instruction.action)) {
        const KernelPrice price = priceOf(device, *kernel);
        return {instruction.name, price.seconds, basisOf(*kernel, device, price)};
    }
    const auto* collective = std::get_if<Collective>(&instruction.action);
    const auto* transfer = std::get_if<Transfer>(&instruction.action);
    const double bytes = collective != nullptr ? wholeBytesOf(*collective)
                                               : static_cast<double>(transfer->buffer.bytes());
    const RoutedPrice routed = collective != nullptr
                                   ? pricer.priceOf(collective->kind, bytes, collective->group)
                                   : pricer.priceOf(*transfer, peer);
    return {instruction.name, routed.price.seconds(), basisOf(bytes, routed, device)};
}

std::vector<Item> itemsOf(const Program& program, int rank, RankPricer& pricer) {
    std::map<std::pair<int, int>, std::int64_t> counts;
    for (const Call& call : program.ofRank(rank).train) {
        ++counts[{call.routine, call.peer}];
    }
    std::map<std::pair<std::string, std::string>, Item> alike;
    for (const auto& [key, count] : counts) {
        for (const Instruction& instruction : program.routines[key.first].instructions) {
            if (takesTime(instruction)) {
                const Item item = itemOf(instruction, key.second, pricer);
                alike.try_emplace({item.name, item.basis}, item).first->second.count += count;
            }
        }
    }
    std::vector<Item> items;
    items.reserve(alike.size());
    for (const auto& [key, item] : alike) {
        items.push_back(item);
    }
    std::ranges::stable_sort(items, std::greater{}, &Item::totalSeconds);
    return items;
}

DerivedTerm termOf(const LinkSpec& link, std::string_view where) {
    return {fmt::format("{}, {}", link.name, where),
            fmt::format("{:.3g} GB/s", link.bytesPerSecond / 1e9),
            fmt::format("a device, one way; a step's traffic reaches {}, and a hop takes {}",
                        formatPercent(link.efficiency), formatSeconds(link.latencySeconds))};
}

} // namespace

Derivation deriveStepParts(const Study& study) {
    const Prediction& prediction = *study.prediction;
    const StepParts parts = partsOfStep(*study.job, *study.program, prediction);
    Derivation derivation{
        fmt::format("Where the step goes on {}, which computes longest",
                    study.program->nameOfRank(busiestRank(prediction).timeline.pipelineRank))};
    constexpr double kLeastShare = 1e-6;
    for (const StepPart part : allValues<StepPart>()) {
        if (const double share = parts[part] / prediction.stepSeconds; share > kLeastShare) {
            derivation.terms.push_back(
                {kPartTexts[part].name, formatSeconds(parts[part]),
                 fmt::format("{}: {}", formatPercent(share), kPartTexts[part].meaning)});
        }
    }
    derivation.terms.push_back({"step", formatSeconds(prediction.stepSeconds), "their sum"});
    return derivation;
}

Derivation derivePrices(const Study& study) {
    const int rank = busiestRank(*study.prediction).timeline.rank;
    RankPricer pricer = pricerOfStage(*study.job, *study.program, rank);
    Derivation derivation{"Its kernels and traffic, hidden or not"};
    for (const Item& item : itemsOf(*study.program, rank, pricer)) {
        derivation.terms.push_back({item.name, formatSeconds(item.totalSeconds()),
                                    fmt::format("{} x {}: {}", formatCount(item.count),
                                                formatSeconds(item.seconds), item.basis)});
    }
    return derivation;
}

Derivation deriveConstants(const Study& study) {
    const Job& job = *study.job;
    const DeviceSpec& device =
        job.deviceOfRow(job.mesh.rowOf(busiestRank(*study.prediction).timeline.pipelineRank));
    const bool isWide = job.plan.training.precision == Precision::Float32;
    const double peak = isWide ? device.fp32FlopsPerSecond : device.halfFlopsPerSecond;
    Derivation derivation{
        fmt::format("Constants of {} under {}{}", device.name, nameOf(job.plan.stack),
                    device.calibration.measurements ? ", where nothing was measured" : ""),
        {{"dense peak", fmt::format("{:.4g} TFLOP/s", peak / 1e12),
          fmt::format("at their best shapes, matmuls reach {} and attention {}",
                      formatPercent(device.matmulEfficiency),
                      formatPercent(device.attentionEfficiency))},
         {"memory", fmt::format("{:.0f} GB/s", device.memoryBytesPerSecond / 1e9),
          "kernels reach " + formatPercent(device.memoryEfficiency)},
         termOf(device.withinNode, "in a node"),
         termOf(device.betweenNodes, "between nodes"),
         {"launch", formatSeconds(device.launchSeconds),
          "on the device, for each kernel and collective"},
         {"dispatch", formatSeconds(device.dispatchSeconds), "on the host, which works ahead"},
         {"overlap cost", formatPercent(device.overlapCost),
          "of the traffic beside a kernel is added to it"},
         {"straggling", formatPercent(device.slowdown - 1),
          fmt::format("on every kernel, for the slowest of {}",
                      counted(job.mesh.rankCount(), "rank"))}}};
    return derivation;
}

} // namespace weft
