#include "core/plan/resolve_sharding.h"

#include "core/base/units.h"
#include "core/base/words.h"
#include "core/plan/ranges.h"
#include "core/schedule/named.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace weft {
namespace {

using enum MatmulSite;

/// The sizes on the two sides of a matmul, each of which must divide if that side is cut.
struct Sides {
    std::vector<CutSize> inputs;
    std::vector<CutSize> outputs;
};

Sides sidesAt(MatmulSite site, const ModelShape& model) {
    const CutSize hidden{"model.hidden", model.hidden, site};
    const CutSize heads{"model.heads", model.heads, site};
    const CutSize inner{"model.ffn_hidden", model.ffnHidden, site};
    std::vector allHeads{heads};
    if (model.kvHeads != model.heads) {
        allHeads.push_back({"model.kv_heads", model.kvHeads, site});
    }
    const EnumArray<MatmulSite, Sides> sides{
        {{{{hidden}, allHeads}, {{heads}, {hidden}}, {{hidden}, {inner}}, {{inner}, {hidden}}}}};
    return sides[site];
}

std::string keyThatDecides(const ShardingPlan& sharding, MatmulSite site) {
    const std::string_view name = nameOf(site);
    const bool isOverridden = (sharding.*kSplitOverrides[site]).has_value();
    return fmt::format("sharding.layouts.{}",
                       isOverridden ? name : name.substr(0, name.rfind('_')));
}

void checkTensorShards(const Plan& plan, const ModelShape& model, int devicesPerNode,
                       Diagnostics& diagnostics) {
    const std::vector<CutSize> cut = sizesCutByTensorAxis(plan.sharding, model);
    std::int64_t common = 0;
    for (const CutSize& each : cut) {
        common = std::gcd(common, each.size);
    }
    const std::int64_t tp = plan.mesh.tp;
    std::vector<std::int64_t> workable;
    for (std::int64_t size = 1; size <= std::max<std::int64_t>(devicesPerNode, tp); ++size) {
        if (common % size == 0) {
            workable.push_back(size);
        }
    }
    for (const CutSize& each : cut) {
        if (each.size % tp != 0) {
            diagnostics.error(
                "mesh.tp",
                fmt::format("tp {} does not divide {}, which is {}", tp, each.field, each.size),
                fmt::format("Use tp {}, or set {} to replicated.", listOf(workable),
                            keyThatDecides(plan.sharding, each.site)));
        }
    }
}

void checkTokenShards(const Plan& plan, const ModelShape& model, Diagnostics& diagnostics) {
    const std::int64_t length = plan.training.sequenceLength;
    const std::int64_t cp = plan.mesh.cp;
    if (cp > 1 && length % (2 * cp) != 0) {
        diagnostics.error("mesh.cp",
                          fmt::format("cp {} cuts a sequence into {} equal chunks, to balance the "
                                      "causal mask, and seq_len is {}",
                                      cp, 2 * cp, length),
                          fmt::format("Use a multiple of {0}, such as {1}.", 2 * cp,
                                      (length / (2 * cp) + 1) * 2 * cp));
        return;
    }
    if (!cutsTokens(plan.sharding)) {
        return;
    }
    std::vector tokens{plan.training.microBatch * length / cp};
    if (plan.pipeline.schedule == ScheduleKind::TeraPipe) {
        tokens = plan.pipeline.tokenSlices.value_or(std::vector{length});
    }
    const std::int64_t tp = plan.mesh.tp;
    const auto odd = std::ranges::find_if(tokens, [tp](auto count) { return count % tp != 0; });
    if (odd != tokens.end()) {
        diagnostics.error(
            plan.sharding.sequenceParallel ? "sharding.sequence_parallel" : "sharding.layouts",
            fmt::format("tp {} does not divide the {} that a rank computes at a time", tp,
                        counted(*odd, "token")),
            fmt::format("Make them a multiple of {}, by {}.", tp,
                        model.family == Family::Mlp ? "micro_batch"
                                                    : "seq_len, micro_batch or token_slices"));
    }
}

void checkExperts(const Plan& plan, const ModelShape& model, Diagnostics& diagnostics) {
    const std::int64_t ep = plan.mesh.ep;
    if (model.experts == 0) {
        if (ep > 1) {
            diagnostics.error(
                "mesh.ep",
                fmt::format("{} has no experts to spread over ep {}", nameOf(model.family), ep),
                "Remove the key, or use the mixtral family.");
        }
        return;
    }
    if (model.experts % ep != 0) {
        diagnostics.error("mesh.ep",
                          fmt::format("ep {} does not divide the model's {}", ep,
                                      counted(model.experts, "expert")),
                          fmt::format("Use {}.", std::gcd(ep, model.experts)));
    }
    for (const MatmulSite site : {FeedForwardIn, FeedForwardOut}) {
        if (plan.sharding.*kSplitOverrides[site]) {
            diagnostics.error(
                keyThatDecides(plan.sharding, site),
                fmt::format("the two matmuls of {}'s experts cannot be laid out one by one",
                            nameOf(model.family)),
                "Remove the key, and choose with sharding.layouts.feed_forward.");
        }
    }
}

/// Something that a plan may ask for, by the key that does.
struct Feature {
    bool isOn = false;
    std::string_view field;
    std::string name;
};

void refusePairs(const Plan& plan, const ModelShape& model, Diagnostics& diagnostics) {
    const ScheduleKind schedule = plan.pipeline.schedule;
    const ScheduleTraits traits = traitsOf(schedule);
    const auto scheduled = [&](bool isOn) {
        return Feature{isOn, "pipeline.schedule", fmt::format("the schedule {}", nameOf(schedule))};
    };
    const auto& stages = plan.mesh.stageDevices;
    const bool hasExperts = model.experts > 0;
    const Feature uneven{stages && std::ranges::adjacent_find(*stages, std::not_equal_to{}) !=
                                       stages->end(),
                         "mesh.stage_devices", "an uneven mesh"};
    const Feature context{plan.mesh.cp > 1, "mesh.cp", "context parallelism"};
    const Feature slices = scheduled(schedule == ScheduleKind::TeraPipe);
    const Feature mlp{model.family == Family::Mlp, "model.family", "the mlp family"};
    const Feature zero{plan.sharding.zero > 0, "sharding.zero", "ZeRO"};
    const Feature capacity{hasExperts && plan.training.capacityFactor, "training.capacity_factor",
                           "a capacity factor"};
    const Feature balancing{hasExperts && plan.training.balancingLoss > 0,
                            "training.balancing_loss", "a balancing loss"};
    const Feature scores{plan.training.attention == AttentionKind::Standard, "training.attention",
                         "standard attention"};
    const bool slides = model.attention.mask == AttentionMask::Window;
    const Feature sparse{model.attention.hidesAnyOf(plan.training.sequenceLength),
                         slides ? "model.sliding_window" : "model.log_attention_block",
                         slides ? "a window that is shorter than seq_len"
                                : "logarithmic attention"};
    constexpr std::string_view kNeedsFlash = "only flash attention can take its keys in parts";
    constexpr std::string_view kNeedsSequence =
        "it counts over a whole sequence, which no rank sees at once";
    const std::tuple<Feature, Feature, std::string_view> pairs[] = {
        {context, slices, "each cuts a sequence in its own way"},
        {context, mlp, "its samples are single rows"},
        {slices, mlp, "its samples are single rows"},
        {context, sparse, "its ring has every rank attend to the keys of all"},
        {scores, context, kNeedsFlash},
        {scores, slices, kNeedsFlash},
        {capacity, context, kNeedsSequence},
        {capacity, slices, kNeedsSequence},
        {balancing, context, kNeedsSequence},
        {balancing, slices, kNeedsSequence},
        {uneven, scheduled(traits.rule != UpdateRule::Synchronous),
         "its replicas would update at different microbatches"},
        {zero,
         {uneven.isOn && traits.isTwoWay, uneven.field,
          fmt::format("{} on an uneven mesh", nameOf(schedule))},
         "a stage's two copies would be cut into different shards"},
    };
    for (const auto& [one, other, reason] : pairs) {
        if (one.isOn && other.isOn) {
            diagnostics.error(
                one.field,
                fmt::format("{} cannot be combined with {}: {}", one.name, other.name, reason),
                fmt::format("Change {} or {}.", one.field, other.field));
        }
    }
}

/// A ring's routine has a piece for each member, and takes their square to compile.
void checkOverlappedRing(const Plan& plan, Diagnostics& diagnostics) {
    constexpr std::int64_t kLongestRing = 1024;
    if (plan.sharding.tensorOverlap && plan.mesh.tp > kLongestRing) {
        diagnostics.error("sharding.tp_overlap",
                          fmt::format("it makes rings of tp {} ranks, and the limit is {}",
                                      plan.mesh.tp, formatCount(kLongestRing)),
                          "Remove the key, or lower mesh.tp.");
    }
}

void warnOfIdleHybrid(const Plan& plan, Diagnostics& diagnostics) {
    if (plan.sharding.hybrid && plan.sharding.zero == 0) {
        diagnostics.warning("sharding.hybrid",
                            "without ZeRO nothing is sharded, so this has no effect",
                            "Set sharding.zero, or remove the key.");
    }
}

} // namespace

std::vector<CutSize> sizesCutByTensorAxis(const ShardingPlan& sharding, const ModelShape& model) {
    std::vector<CutSize> cut;
    const auto include = [&](MatmulSite site, const Sides& sides) {
        const MatmulSplit split = sharding.splitAt(site);
        if (split != MatmulSplit::Inputs && split != MatmulSplit::Outputs) {
            return;
        }
        for (const CutSize& size : split == MatmulSplit::Inputs ? sides.inputs : sides.outputs) {
            const auto isSame = [&](const CutSize& known) {
                return known.field == size.field && known.size == size.size;
            };
            if (std::ranges::none_of(cut, isSame)) {
                cut.push_back(size);
            }
        }
    };
    if (model.family != Family::Mlp) {
        for (const MatmulSite site : allValues<MatmulSite>()) {
            include(site, sidesAt(site, model));
        }
    }
    for (std::int64_t layer = 0; layer + 1 < std::ssize(model.widths); ++layer) {
        const MatmulSite site = siteOfDenseLayer(layer);
        constexpr std::string_view kField = "one of model.widths";
        include(site,
                {{{kField, model.widths[layer], site}}, {{kField, model.widths[layer + 1], site}}});
    }
    return cut;
}

bool cutsTokens(const ShardingPlan& sharding) {
    return sharding.sequenceParallel ||
           std::ranges::any_of(allValues<MatmulSite>(), [&](MatmulSite site) {
               return sharding.splitAt(site) == MatmulSplit::Tokens;
           });
}

void checkSharding(const Plan& plan, const ModelShape& model, int devicesPerNode,
                   const Diagnostics& byThemselves, Diagnostics& diagnostics) {
    if (areSound({"mesh.tp", "sharding.layouts"}, byThemselves)) {
        checkTensorShards(plan, model, devicesPerNode, diagnostics);
        checkOverlappedRing(plan, diagnostics);
    }
    if (areSound({"mesh.tp", "mesh.cp", "training.seq_len", "training.micro_batch"},
                 byThemselves) &&
        (model.family != Family::Mlp || plan.mesh.cp == 1)) {
        checkTokenShards(plan, model, diagnostics);
    }
    if (areSound({"model", "mesh.ep"}, byThemselves)) {
        checkExperts(plan, model, diagnostics);
    }
    warnOfIdleHybrid(plan, diagnostics);
    refusePairs(plan, model, diagnostics);
}

} // namespace weft
