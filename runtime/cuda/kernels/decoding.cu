#include "runtime/cuda/kernels/ops.h"
#include "runtime/cuda/kernels/reductions.h"
#include "runtime/token_draw.h"

#include <cfloat>
#include <cmath>

namespace weft::cuda {
namespace {

/// A block draws for one row. Of equal scores, the lower id wins.
template <class T>
__global__ void __launch_bounds__(kBlockThreads)
    drawFromRows(const Packed<T> logits, const Packed<std::int32_t> keys, Index firstId,
                 Index columns, TokenDraw* draws) {
    __shared__ float byWarp[4][kBlockWarps];
    const Index row = blockIdx.x;
    float best = -INFINITY;
    Index bestColumn = 0;
    float shift = -FLT_MAX;
    float sum = 0;
    for (Index column = threadIdx.x; column < columns; column += kBlockThreads) {
        const auto logit = static_cast<float>(logits(row, column));
        const float score = logit - logf(-log1pf(-uniformOfDraw(keys(row, 0), firstId + column)));
        bestColumn = score > best ? column : bestColumn;
        best = fmaxf(best, score);
        const float larger = fmaxf(shift, logit);
        sum = sum * expf(shift - larger) + expf(logit - larger);
        shift = larger;
    }
    const float score = acrossBlock(best, byWarp[0], Larger{});
    const float claim = best == score ? -static_cast<float>(bestColumn) : -INFINITY;
    const auto column = static_cast<Index>(-acrossBlock(claim, byWarp[1], Larger{}));
    const float commonShift = acrossBlock(shift, byWarp[2], Larger{});
    sum = acrossBlock(sum * expf(shift - commonShift), byWarp[3]);
    if (threadIdx.x == 0) {
        const bool hasWinner = score > -INFINITY;
        draws[row] = {score, hasWinner ? static_cast<float>(firstId + column) : 0,
                      hasWinner ? static_cast<float>(logits(row, column)) : 0,
                      commonShift + logf(sum)};
    }
}

template <class T, int Width>
struct StoreInCache {
    Packed<T, Width> x, cache;
    Packed<std::int32_t> rows;

    __device__ void operator()(Index token, Index column) const {
        cache.store(rows(token, 0), column, x.load(token, column));
    }
};

template <class T>
struct CachedHeads {
    Packed<T> q, keys, values, y;
    Packed<std::int32_t> rows;
    Packed<float> logSumExp;
    Sparsity sparsity;
    Index keyLength;
    int heads;
    int headsPerKey;
    int headDim;
};

/// A lane's part of one head: every kWarpLanes-th element.
constexpr int kLaneElements = kMaxHeadDim / kWarpLanes;
using LaneVector = Floats<kLaneElements>;

template <class T>
__device__ LaneVector loadHead(const Packed<T>& matrix, Index row, int head, int headDim) {
    LaneVector part;
#pragma unroll
    for (int i = 0; i < kLaneElements; ++i) {
        const int element = i * kWarpLanes + laneInWarp();
        part[i] = element < headDim ? static_cast<float>(matrix(row, head * headDim + element)) : 0;
    }
    return part;
}

/// A running softmax: the weights add up to `sum` times exp(`shift`).
struct WeightedValues {
    float shift = -FLT_MAX;
    float sum = 0;
    LaneVector values{};
};

/// The warps of a block take the visible keys in turn.
template <class T>
__device__ WeightedValues attendWithWarp(const CachedHeads<T>& op, Index sequence, int head) {
    const Index first = sequence * op.keyLength;
    const Index position = op.rows(sequence, 0) - first;
    const LaneVector query =
        scaled(loadHead(op.q, sequence, head, op.headDim), 1 / sqrtf(op.headDim));
    WeightedValues own;
    int turn = 0;
    for (Index key = op.sparsity.nextKey(0, position, position); key <= position;
         key = op.sparsity.nextKey(key + 1, position, position)) {
        if (turn++ % kBlockWarps != warpInBlock()) {
            continue;
        }
        const LaneVector part = loadHead(op.keys, first + key, head / op.headsPerKey, op.headDim);
        float score = 0;
#pragma unroll
        for (int i = 0; i < kLaneElements; ++i) {
            score += query[i] * part[i];
        }
        score = acrossWarp(score);
        const float shift = fmaxf(own.shift, score);
        const float kept = expf(own.shift - shift);
        const float weight = expf(score - shift);
        own = {shift, own.sum * kept + weight, scaled(own.values, kept)};
        accumulate(
            own.values,
            scaled(loadHead(op.values, first + key, head / op.headsPerKey, op.headDim), weight));
    }
    return own;
}

/// A block for each head of each sequence.
template <class T>
__global__ void __launch_bounds__(kBlockThreads) attendToCaches(const CachedHeads<T> op) {
    __shared__ float byWarp[2][kBlockWarps];
    __shared__ float parts[kBlockWarps][kMaxHeadDim];
    const Index sequence = blockIdx.x / op.heads;
    const auto head = static_cast<int>(blockIdx.x % op.heads);
    const WeightedValues own = attendWithWarp(op, sequence, head);
    const float shift = acrossBlock(own.shift, byWarp[0], Larger{});
    const float share = expf(own.shift - shift);
#pragma unroll
    for (int i = 0; i < kLaneElements; ++i) {
        parts[warpInBlock()][i * kWarpLanes + laneInWarp()] = share * own.values[i];
    }
    // Its barrier also completes `parts`.
    const float sum = acrossBlock(laneInWarp() == 0 ? share * own.sum : 0.0F, byWarp[1]);
    for (auto element = static_cast<int>(threadIdx.x); element < op.headDim;
         element += kBlockThreads) {
        float total = 0;
        for (const auto& part : parts) {
            total += part[element];
        }
        op.y.store(sequence, head * op.headDim + element, {total / sum});
    }
    if (threadIdx.x == 0) {
        op.logSumExp(sequence, head) = shift + logf(sum);
    }
}

} // namespace

void ops::drawTokens(const KernelArguments& arguments, const Site& site) {
    const TensorView& logits = arguments.inputs[0];
    const Index vocabulary = std::get<VocabularyAttributes>(arguments.attributes).size;
    const Index columns = std::min(vocabulary - logits.firstColumn, logits.columns);
    withElement(logits.type, [&]<class T>(T) {
        launch(drawFromRows<T>, logits.rows, kBlockThreads, site.stream, Packed<T>(logits),
               Packed<std::int32_t>(arguments.inputs[1]), logits.firstColumn, columns,
               arguments.outputs[0].row<TokenDraw>(0));
    });
}

void ops::cacheRows(const KernelArguments& arguments, const Site& site) {
    const TensorView& x = arguments.inputs[0];
    const TensorView& cache = arguments.outputs[0];
    withPacking({x, cache}, [&]<class T, int Width>(Packing<T, Width>) {
        forEachPack<Width>(x.rows, x.columns, site.stream,
                           StoreInCache<T, Width>{x, cache, arguments.inputs[1]});
    });
}

void ops::cachedAttention(const KernelArguments& arguments, const Site& site) {
    const auto in = arguments.inputs;
    const auto& shape = std::get<AttentionAttributes>(arguments.attributes);
    withElement(in[0].type, [&]<class T>(T) {
        const CachedHeads<T> op{.q = in[0],
                                .keys = in[1],
                                .values = in[2],
                                .y = arguments.outputs[0],
                                .rows = in[3],
                                .logSumExp = arguments.outputs[1],
                                .sparsity = shape.sparsity(),
                                .keyLength = shape.keyLength,
                                .heads = static_cast<int>(in[0].columns / shape.headDim),
                                .headsPerKey = static_cast<int>(in[0].columns / in[1].columns),
                                .headDim = static_cast<int>(shape.headDim)};
        launch(attendToCaches<T>, in[0].rows * op.heads, kBlockThreads, site.stream, op);
    });
}

} // namespace weft::cuda
