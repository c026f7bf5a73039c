#include "runtime/cuda/kernels/ops.h"
#include "runtime/cuda/kernels/reductions.h"

#include <cfloat>
#include <cmath>

// These losses have a few numbers for each token, and so can afford fp64.

namespace weft::cuda {
namespace {

struct ShardStatistics {
    Packed<float> numbers;
    Index shards;

    __device__ double normaliserOf(Index token) const {
        float shift = -FLT_MAX;
        for (Index shard = 0; shard < shards; ++shard) {
            shift = fmaxf(shift, numbers(shard, 2 * token));
        }
        double sum = 0;
        for (Index shard = 0; shard < shards; ++shard) {
            sum += exp(static_cast<double>(numbers(shard, 2 * token)) - shift);
        }
        return shift + log(sum);
    }
};

struct TargetLogProbability {
    ShardStatistics statistics;
    Packed<float> y;

    __device__ void operator()(Index token, Index /*column*/) const {
        double value = -statistics.normaliserOf(token);
        for (Index shard = 0; shard < statistics.shards; ++shard) {
            value += statistics.numbers(shard, 2 * token + 1);
        }
        y(token, 0) = static_cast<float>(value);
    }
};

struct ShardStatisticsGradient {
    ShardStatistics statistics;
    Packed<float> dy, dstatistics;

    __device__ void operator()(Index token, Index /*column*/) const {
        const double normaliser = statistics.normaliserOf(token);
        for (Index shard = 0; shard < statistics.shards; ++shard) {
            const double mass = exp(statistics.numbers(shard, 2 * token) - normaliser);
            dstatistics(shard, 2 * token) = static_cast<float>(-dy(token, 0) * mass);
            dstatistics(shard, 2 * token + 1) = dy(token, 0);
        }
    }
};

/// A loss, and then its tallies.
using LossTerms = Pack<double, 1 + kTallies>;

struct LossTotals {
    explicit LossTotals(const KernelArguments& arguments)
        : loss(arguments.outputs[0].row<double>(0)),
          tallies(arguments.outputs[1].row<double>(0)),
          weight(arguments.step.tokenWeight) {}

    /// Every thread of the one block must call it.
    __device__ void add(const LossTerms& own) const {
        __shared__ double byWarp[1 + kTallies][kBlockWarps];
#pragma unroll
        for (int index = 0; index <= kTallies; ++index) {
            const double sum = acrossBlock(own[index], byWarp[index]);
            if (threadIdx.x == 0) {
                (index == 0 ? *loss : tallies[index - 1]) += weight * sum;
            }
        }
    }

    double* loss;
    double* tallies;
    double weight;
};

template <class T>
struct ScoredPairs {
    explicit ScoredPairs(const KernelArguments& arguments)
        : values(arguments.inputs[0]),
          weights(arguments.inputs[1]),
          baselines(arguments.inputs[2]),
          length(std::get<TokenAttributes>(arguments.attributes).sequenceLength),
          count(arguments.inputs[0].rows / (2 * length)) {}

    /// Every lane of a warp must call these two.
    __device__ double scoreOf(Index sequence) const {
        double sum = 0;
        for (Index at = laneInWarp(); at < length; at += kWarpLanes) {
            const Index token = sequence * length + at;
            const double value = static_cast<float>(values(token, 0));
            sum += weights(token, 0) * (value - baselines(token, 0));
        }
        return acrossWarp(sum);
    }

    __device__ bool counts(Index pair) const {
        int weighted = 0;
        for (Index at = laneInWarp(); at < 2 * length; at += kWarpLanes) {
            weighted += weights(2 * pair * length + at, 0) != 0 ? 1 : 0;
        }
        return acrossWarp(weighted) > 0;
    }

    Packed<T> values;
    Packed<float> weights, baselines;
    Index length;
    Index count;
};

template <class T>
__global__ void __launch_bounds__(kBlockThreads)
    addPairLosses(const ScoredPairs<T> pairs, const LossTotals totals) {
    LossTerms own{};
    for (Index pair = warpInBlock(); pair < pairs.count; pair += kBlockWarps) {
        const double chosen = pairs.scoreOf(2 * pair);
        const double rejected = pairs.scoreOf(2 * pair + 1);
        const double margin = chosen - rejected;
        if (pairs.counts(pair) && laneInWarp() == 0) {
            own[0] += log1p(exp(-fabs(margin))) - fmin(margin, 0.0);
            own[1] += chosen;
            own[2] += rejected;
            own[3] += margin > 0 ? 1 : 0;
        }
    }
    totals.add(own);
}

template <class T>
struct PairGradient {
    ScoredPairs<T> pairs;
    Packed<T> dvalues;
    double scale;

    __device__ void operator()(Index pair) const {
        const double chosen = pairs.scoreOf(2 * pair);
        const double pull = scale / (1 + exp(chosen - pairs.scoreOf(2 * pair + 1)));
        for (Index at = laneInWarp(); at < 2 * pairs.length; at += kWarpLanes) {
            const Index token = 2 * pair * pairs.length + at;
            const double slope = (at < pairs.length ? -pull : pull) * pairs.weights(token, 0);
            dvalues.store(token, 0, {static_cast<float>(slope)});
        }
    }
};

struct PolicyTokens {
    explicit PolicyTokens(const KernelArguments& arguments)
        : now(arguments.inputs[0]),
          drawn(arguments.inputs[1]),
          reference(arguments.inputs[2]),
          advantages(arguments.inputs[3]),
          settings(std::get<PolicyAttributes>(arguments.attributes)),
          count(arguments.inputs[0].rows) {}

    struct Terms {
        double divergence, loss, slope;
        bool isClipped;
    };

    __device__ Terms termsOf(Index token) const {
        const double logProbability = now(token, 0);
        const double ratio = exp(logProbability - drawn(token, 0));
        const double gap = reference(token, 0) - logProbability;
        const double advantage = advantages(token, 0);
        const double limit = advantage > 0 ? 1 + settings.clip : 1 - settings.clip;
        const bool isClipped = (advantage > 0 && ratio > limit) || (advantage < 0 && ratio < limit);
        const double divergence = expm1(gap) - gap;
        return {divergence,
                settings.klPenalty * divergence - advantage * (isClipped ? limit : ratio),
                -settings.klPenalty * expm1(gap) - (isClipped ? 0 : advantage * ratio), isClipped};
    }

    Packed<float> now, drawn, reference, advantages;
    PolicyAttributes settings;
    Index count;
};

__global__ void __launch_bounds__(kBlockThreads)
    addPolicyLosses(const PolicyTokens tokens, const LossTotals totals) {
    LossTerms own{};
    for (Index token = threadIdx.x; token < tokens.count; token += kBlockThreads) {
        const PolicyTokens::Terms terms = tokens.termsOf(token);
        own[0] += terms.loss;
        own[1] += terms.divergence;
        own[2] += terms.isClipped ? 1 : 0;
        own[3] -= tokens.now(token, 0);
    }
    totals.add(own);
}

struct PolicyGradient {
    PolicyTokens tokens;
    Packed<float> dnow;
    double scale;

    __device__ void operator()(Index token, Index /*column*/) const {
        dnow(token, 0) = static_cast<float>(scale * tokens.termsOf(token).slope);
    }
};

} // namespace

void ops::logProbabilities(const KernelArguments& arguments, const Site& site) {
    const TensorView& statistics = arguments.inputs[0];
    forEachPack<1>(statistics.columns / 2, 1, site.stream,
                   TargetLogProbability{{statistics, statistics.rows}, arguments.outputs[0]});
}

void ops::logProbabilitiesGradient(const KernelArguments& arguments, const Site& site) {
    const TensorView& statistics = arguments.inputs[1];
    const ShardStatisticsGradient body{
        {statistics, statistics.rows}, arguments.inputs[0], arguments.outputs[0]};
    forEachPack<1>(statistics.columns / 2, 1, site.stream, body);
}

void ops::pairLoss(const KernelArguments& arguments, const Site& site) {
    withElement(arguments.inputs[0].type, [&]<class T>(T) {
        launch(addPairLosses<T>, 1, kBlockThreads, site.stream, ScoredPairs<T>(arguments),
               LossTotals(arguments));
    });
}

void ops::pairLossGradient(const KernelArguments& arguments, const Site& site) {
    const double scale = arguments.step.tokenWeight * arguments.step.lossScale;
    withElement(arguments.inputs[0].type, [&]<class T>(T) {
        const ScoredPairs<T> pairs(arguments);
        forEachWithWarp(pairs.count, site.stream,
                        PairGradient<T>{pairs, arguments.outputs[0], scale});
    });
}

void ops::policyLoss(const KernelArguments& arguments, const Site& site) {
    launch(addPolicyLosses, 1, kBlockThreads, site.stream, PolicyTokens(arguments),
           LossTotals(arguments));
}

void ops::policyLossGradient(const KernelArguments& arguments, const Site& site) {
    const double scale = arguments.step.tokenWeight * arguments.step.lossScale;
    const PolicyTokens tokens(arguments);
    forEachPack<1>(tokens.count, 1, site.stream,
                   PolicyGradient{tokens, arguments.outputs[0], scale});
}

} // namespace weft::cuda
