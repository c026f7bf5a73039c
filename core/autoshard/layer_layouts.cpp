#include "core/autoshard/layer_layouts.h"

#include "core/base/units.h"
#include "core/plan/resolve_sharding.h"
#include "core/plan/resolve_weights.h"
#include "core/program/block_costs.h"
#include "core/schedule/timing.h"

#include <fmt/core.h>

#include <algorithm>

namespace weft {
namespace {

using enum MatmulSite;

constexpr int kSplits = kEnumCount<MatmulSplit>;
constexpr int kMostAttempts = 4;

/// A matmul's option is its split, and whether the stream that it is part of is sharded.
constexpr int kOptions = 2 * kSplits;

MatmulSplit splitOf(int option) {
    return static_cast<MatmulSplit>(option % kSplits);
}

Price operator-(const Price& left, const Price& right) {
    return {left.seconds - right.seconds, left.bytes - right.bytes};
}

/// Finds what two matmuls cost together by pricing a layer in which all else is replicated.
class ProblemWriter {
public:
    explicit ProblemWriter(const LayoutPricer& pricer) : m_pricer(pricer) {}

    ChoiceProblem write(double mostBytes) const {
        ChoiceProblem problem{.options = {kEnumCount<MatmulSite>, std::vector<Price>(kOptions)},
                              .mostBytes = mostBytes};
        problem.pairs = {pairOf(AttentionIn, AttentionOut, &ProblemWriter::wholeLayer),
                         pairOf(FeedForwardIn, FeedForwardOut, &ProblemWriter::change),
                         pairOf(AttentionOut, FeedForwardOut, &ProblemWriter::interplay)};
        return problem;
    }

private:
    using Measure = std::optional<Price> (ProblemWriter::*)(const LayerLayouts&) const;

    ChoiceProblem::Pair pairOf(MatmulSite first, MatmulSite second, Measure measure) const {
        ChoiceProblem::Pair pair{static_cast<int>(first),
                                 static_cast<int>(second),
                                 {kOptions, std::vector<std::optional<Price>>(kOptions)}};
        for (int one = 0; one < kOptions; ++one) {
            const int firstWithStream = one / kSplits * kSplits;
            for (int other = firstWithStream; other < firstWithStream + kSplits; ++other) {
                LayerLayouts layouts{.sequenceParallel = one >= kSplits};
                layouts.splits[first] = splitOf(one);
                layouts.splits[second] = splitOf(other);
                pair.prices[one][other] = (this->*measure)(layouts);
            }
        }
        return pair;
    }

    std::optional<Price> wholeLayer(const LayerLayouts& layouts) const {
        return m_pricer.priceOf(layouts);
    }

    std::optional<Price> change(const LayerLayouts& layouts) const {
        const std::optional<Price> price = m_pricer.priceOf(layouts);
        const std::optional<Price> replicated =
            m_pricer.priceOf({.sequenceParallel = layouts.sequenceParallel});
        return price && replicated ? std::optional(*price - *replicated) : std::nullopt;
    }

    /// What the ends of the two branches cost beyond each alone, as when they share a reduction.
    /// The other pairs rule out what does not divide.
    std::optional<Price> interplay(const LayerLayouts& layouts) const {
        std::optional<Price> price = change(layouts);
        for (const MatmulSite leftOut : {AttentionOut, FeedForwardOut}) {
            LayerLayouts alone = layouts;
            alone.splits[leftOut] = MatmulSplit::Replicated;
            const std::optional<Price> own = price ? change(alone) : std::nullopt;
            price = own ? std::optional(*price - *own) : std::nullopt;
        }
        return price.value_or(Price{});
    }

    const LayoutPricer& m_pricer;
};

bool fitsWithin(const Study& study, std::optional<double> mostBytes) {
    const auto fits = [&](const RankPrediction& rank) {
        return static_cast<double>(totalOf(rank.plannedBytes)) <=
               mostBytes.value_or(rank.capacityBytes);
    };
    return study.prediction && std::ranges::all_of(study.prediction->ranks, fits);
}

/// The price of memory is an estimate, so each answer is compiled, and corrects it for the next.
Study solveFrom(Study latest, const Plan& plan, const Host& host, std::optional<double> mostBytes) {
    for (int attempt = 0; attempt < kMostAttempts && latest.prediction; ++attempt) {
        const std::optional<LayerLayouts> layouts = cheapestLayouts(
            LayoutPricer(latest), mostBytes.value_or(latest.prediction->capacityBytes));
        if (!layouts) {
            break;
        }
        latest = study(withLayouts(plan, *layouts), host);
        if (fitsWithin(latest, mostBytes)) {
            break;
        }
    }
    return latest;
}

} // namespace

LayerLayouts layoutsOf(const ShardingPlan& sharding) {
    LayerLayouts layouts{.sequenceParallel = sharding.sequenceParallel};
    for (const MatmulSite site : allValues<MatmulSite>()) {
        layouts.splits[site] = sharding.splitAt(site);
    }
    return layouts;
}

Plan withLayouts(Plan plan, LayerLayouts layouts) {
    ShardingPlan& sharding = plan.sharding;
    if (plan.model.family == Family::Mlp) {
        // It has no attention, whose keys stay as they are.
        for (const MatmulSite site : {AttentionIn, AttentionOut}) {
            layouts.splits[site] = sharding.splitAt(site);
        }
    }
    const auto policyFor = [&](MatmulSite in, MatmulSite out) {
        const bool isReplicated = layouts.splits[in] == MatmulSplit::Replicated &&
                                  layouts.splits[out] == MatmulSplit::Replicated;
        return isReplicated ? ShardingPolicy::Replicated : ShardingPolicy::Megatron;
    };
    sharding.attention = policyFor(AttentionIn, AttentionOut);
    sharding.feedForward = policyFor(FeedForwardIn, FeedForwardOut);
    sharding.sequenceParallel = layouts.sequenceParallel;
    for (const MatmulSite site : allValues<MatmulSite>()) {
        (sharding.*kSplitOverrides[site]).reset();
        if (sharding.splitAt(site) != layouts.splits[site]) {
            sharding.*kSplitOverrides[site] = layouts.splits[site];
        }
    }
    return plan;
}

LayoutPricer::LayoutPricer(const Study& study) : m_job(*study.job) {
    const Program& program = *study.program;
    const int fullest = study.prediction->fullestRank;
    m_row = program.mesh.rowOf(fullest);
    m_layers = static_cast<double>(program.layersOn(fullest));
    PipelineCosts inLayers;
    for (const std::int64_t layers : program.layersPerStage) {
        inLayers.stages.push_back(stageCosts(1, 1, 1, static_cast<double>(layers)));
    }
    m_layerMicrobatches = peakMemory(program.schedule.rows[m_row], inLayers) *
                          program.mesh.roundSize() / program.mesh.widthOf(m_row) /
                          program.schedule.slices;
    m_otherBytes = static_cast<double>(study.prediction->peakBytes) -
                   priceOf(layoutsOf(m_job.plan.sharding)).value().bytes;
}

std::optional<Price> LayoutPricer::priceOf(const LayerLayouts& layouts) const {
    Job job = m_job;
    job.plan = withLayouts(job.plan, layouts);
    Diagnostics diagnostics;
    checkSharding(job.plan, job.model, 1, {}, diagnostics);
    if (diagnostics.hasErrors() || !checkWholeBlocks(job, diagnostics)) {
        return std::nullopt;
    }
    job.plan.sharding.tensorOverlap = false;
    const Model model = buildTrainableModel(job, false);
    const std::vector<BlockCosts> costs =
        priceBlocks(job, job.deviceOfRow(m_row), model, RoutineLibrary(job, model, false, {}));
    std::vector<Price> byGraph;
    for (std::size_t graph = 0; graph < costs.size(); ++graph) {
        const StageCosts& pass = costs[graph].pass;
        byGraph.push_back({job.microbatches * job.mesh.roundSize() * pass.roundTrip() +
                               priceState(job, model.graphs[graph]),
                           m_layers * stateBytesOf(job, model.graphs[graph], m_row) +
                               m_layerMicrobatches * pass.heldAfterForward});
    }
    Price price{.bytes = m_otherBytes};
    for (const Block& block : model.blocks) {
        price.seconds += byGraph[block.graph].seconds;
        price.bytes += block.kind == BlockKind::Layer
                           ? byGraph[block.graph].bytes / static_cast<double>(job.model.layers)
                           : 0;
    }
    return price;
}

std::optional<LayerLayouts> cheapestLayouts(const LayoutPricer& pricer, double mostBytes) {
    const std::optional<std::vector<int>> choices = solve(ProblemWriter(pricer).write(mostBytes));
    if (!choices) {
        return std::nullopt;
    }
    LayerLayouts layouts{.sequenceParallel = choices->front() >= kSplits};
    std::ranges::transform(*choices, layouts.splits.begin(), splitOf);
    return layouts;
}

Study shardAutomatically(const Plan& plan, const Host& host, std::optional<double> mostBytes) {
    if (plan.mesh.tp == 1) {
        Study refused;
        refused.diagnostics.error("mesh.tp", "with tp 1 there is nothing to lay out",
                                  "Raise mesh.tp.");
        return refused;
    }
    // The programme sees neither overlap nor another split of the stages, so the usual layouts
    // compete with its answer. The plan's own may be what is wrong with it.
    std::vector<Study> rivals;
    for (const LayerLayouts& layouts :
         {kMegatronLayouts, {kMegatronLayouts.splits, true}, layoutsOf(plan.sharding), {}}) {
        rivals.push_back(study(withLayouts(plan, layouts), host));
    }
    const auto rankOf = [&](const Study& rival) {
        return std::tuple(!rival.prediction, !fitsWithin(rival, mostBytes),
                          rival.prediction ? rival.prediction->stepSeconds : 0);
    };
    Study usual = std::move(*std::ranges::min_element(rivals, {}, rankOf));
    if (!usual.prediction) {
        return usual;
    }
    const Study solved = solveFrom(usual, plan, host, mostBytes);
    const Study& best = rankOf(solved) <= rankOf(usual) ? solved : usual;
    if (fitsWithin(best, mostBytes)) {
        return best;
    }
    const double limit = mostBytes.value_or(usual.prediction->capacityBytes);
    Study refused;
    refused.diagnostics.error("sharding.layouts",
                              fmt::format("no layout over tp {} fits in {} a rank", plan.mesh.tp,
                                          formatBytes(static_cast<std::int64_t>(limit))),
                              "Raise sharding.zero, training.recompute, mesh.tp or mesh.pp.");
    return refused;
}

} // namespace weft
