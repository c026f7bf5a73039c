#include "runtime/cuda/kernels/choice_counts.h"
#include "runtime/cuda/kernels/ops.h"

#include <cmath>

namespace weft::cuda {
namespace {

/// What the balancing loss reads.
template <class T>
struct Balance {
    RoutingShape shape;
    Packed<T> logits;
    Integers inSequence;

    __device__ float logit(Index token, Index expert) const {
        return logits.load(token, expert)[0];
    }

    /// Of the choices of the token's sequence.
    __device__ float fraction(Index token, Index expert) const {
        return static_cast<float>(inSequence(token / shape.length, expert)) /
               static_cast<float>(shape.length * shape.choices);
    }
};

/// The softmax over all of a token's logits. Every lane of the token's warp must make one.
struct Softmax {
    template <class T>
    __device__ Softmax(const Balance<T>& balance, Index token) {
        for (Index expert = laneInWarp(); expert < balance.shape.experts; expert += kWarpLanes) {
            shift = fmaxf(shift, balance.logit(token, expert));
        }
        shift = acrossWarp(shift, Larger{});
        for (Index expert = laneInWarp(); expert < balance.shape.experts; expert += kWarpLanes) {
            const float mass = expf(balance.logit(token, expert) - shift);
            total += mass;
            meanFraction += mass * balance.fraction(token, expert);
        }
        total = acrossWarp(total);
        meanFraction = acrossWarp(meanFraction) / total;
    }

    __device__ float of(float logit) const { return expf(logit - shift) / total; }

    float shift = -INFINITY;
    float total = 0;
    float meanFraction = 0; ///< The token's term of the loss.
};

template <class T>
struct RouterGradient {
    Balance<T> balance;
    Integers choices;
    Packed<float> dweights;
    Packed<T> dlogits;
    float balancing;

    __device__ void operator()(Index token) const {
        const int lane = laneInWarp();
        const bool hasChoice = lane < balance.shape.choices;
        const float best = balance.logit(token, choices(token, 0));
        const float mass = hasChoice ? expf(balance.logit(token, choices(token, lane)) - best) : 0;
        const float total = acrossWarp(mass);
        const float meanDweight = acrossWarp(hasChoice ? mass / total * dweights(token, lane) : 0);

        const Softmax softmax(balance, token);
        for (Index expert = lane; expert < balance.shape.experts; expert += kWarpLanes) {
            const float logit = balance.logit(token, expert);
            const float excess = balance.fraction(token, expert) - softmax.meanFraction;
            float gradient = balancing * softmax.of(logit) * excess;
            for (Index rank = 0; rank < balance.shape.choices; ++rank) {
                if (choices(token, rank) == expert) {
                    gradient += expf(logit - best) / total * (dweights(token, rank) - meanDweight);
                }
            }
            dlogits.store(token, expert, {gradient});
        }
    }
};

struct TokenTally {
    float loss;
    std::int32_t dropped;
};

template <class T>
struct TallyToken {
    Balance<T> balance;
    Integers rows;
    TokenTally* byToken;

    __device__ void operator()(Index token) const {
        const int lane = laneInWarp();
        const Softmax softmax(balance, token);
        const int dropped =
            acrossWarp(lane < balance.shape.choices && rows(token, lane) < 0 ? 1 : 0);
        if (lane == 0) {
            byToken[token] = {softmax.meanFraction, dropped};
        }
    }
};

__global__ void __launch_bounds__(kBlockThreads)
    addTallies(const RoutingShape shape, const Integers inSequence, const TokenTally* byToken,
               double share, double lossWeight, double* load, double* loss) {
    __shared__ double losses[kBlockWarps];
    __shared__ int drops[kBlockWarps];
    for (Index expert = threadIdx.x; expert < shape.experts; expert += kBlockThreads) {
        int count = 0;
        for (Index sequence = 0; sequence < shape.sequences; ++sequence) {
            count += inSequence(sequence, expert);
        }
        load[expert] += share * count;
    }
    double sum = 0;
    int dropped = 0;
#pragma unroll 4
    for (Index token = threadIdx.x; token < shape.tokens; token += kBlockThreads) {
        sum += byToken[token].loss;
        dropped += byToken[token].dropped;
    }
    sum = acrossBlock(sum, losses);
    dropped = acrossBlock(dropped, drops);
    if (threadIdx.x == 0) {
        load[shape.experts] += share * dropped;
        *loss += lossWeight * sum;
    }
}

/// What the sum of the tokens' terms is multiplied by, before any share.
double balancingWeight(const KernelArguments& arguments, const RoutingShape& shape) {
    const double balancing = std::get<RoutingAttributes>(arguments.attributes).balancing;
    return balancing * shape.experts * arguments.step.inputWeight();
}

} // namespace

std::int64_t ops::routeGradientBytes(const KernelArguments& arguments) {
    return choiceCountBytes({arguments.inputs[1], arguments.inputs[2], arguments.attributes});
}

void ops::routeGradient(const KernelArguments& arguments, const Site& site) {
    const TensorView& logits = arguments.inputs[1];
    const TensorView& choices = arguments.inputs[2];
    const RoutingShape shape(logits, choices, arguments.attributes);
    const double share = std::get<RoutingAttributes>(arguments.attributes).gradientShare;
    const auto balancing =
        static_cast<float>(share * balancingWeight(arguments, shape) * arguments.step.lossScale);
    const Integers inSequence = countChoices(shape, choices, {}, site).inSequence;
    withElement(logits.type, [&]<class T>(T) {
        const Balance<T> balance{shape, logits, inSequence};
        forEachWithWarp(shape.tokens, site.stream,
                        RouterGradient<T>{balance, choices, arguments.inputs[0],
                                          arguments.outputs[0], balancing});
    });
}

std::int64_t ops::tallyRoutesBytes(const KernelArguments& arguments) {
    const RoutingShape shape(arguments.inputs[0], arguments.inputs[1], arguments.attributes);
    return choiceCountBytes(shape) + shape.tokens * Index{sizeof(TokenTally)};
}

void ops::tallyRoutes(const KernelArguments& arguments, const Site& site) {
    const TensorView& logits = arguments.inputs[0];
    const TensorView& choices = arguments.inputs[1];
    const RoutingShape shape(logits, choices, arguments.attributes);
    const Integers inSequence = countChoices(shape, choices, {}, site).inSequence;
    auto* byToken = reinterpret_cast<TokenTally*>(site.workspace.data() + choiceCountBytes(shape));
    withElement(logits.type, [&]<class T>(T) {
        const Balance<T> balance{shape, logits, inSequence};
        forEachWithWarp(shape.tokens, site.stream,
                        TallyToken<T>{balance, arguments.inputs[2], byToken});
    });
    const double share = std::get<RoutingAttributes>(arguments.attributes).share;
    launch(addTallies, 1, kBlockThreads, site.stream, shape, inSequence, byToken, share,
           share * balancingWeight(arguments, shape),
           arguments.outputs[0].row<double>(arguments.step.layer),
           arguments.outputs[1].row<double>(0));
}

} // namespace weft::cuda
