#include "runtime/cuda/kernels/ops.h"
#include "runtime/cuda/kernels/reductions.h"

#include <cfloat>
#include <cmath>

namespace weft::cuda {
namespace {

/// The columns of a shard of logits.
struct Vocabulary {
    Vocabulary(const TensorView& logits, const TensorView& targetIds, const Attributes& attributes)
        : targets(targetIds),
          firstId(logits.firstColumn),
          realColumns(std::clamp<Index>(std::get<VocabularyAttributes>(attributes).size - firstId,
                                        0, logits.columns)) {}

    __device__ bool isMasked(Index token) const { return targets(token, 0) < 0; }
    /// It may lie outside the shard.
    __device__ Index targetColumn(Index token) const { return targets(token, 0) - firstId; }

    Packed<std::int32_t> targets;
    Index firstId;
    Index realColumns; ///< The rest are padding.
};

/// A block reads its token's logits once. Each thread sums exponentials against the largest logit
/// that it has seen, kept finite so that taking it from an infinite one gives no NaN.
template <class T, int Width>
__global__ void __launch_bounds__(kBlockThreads)
    sumExponentials(const Packed<T, Width> logits, const Vocabulary vocabulary, float* statistics) {
    __shared__ float shifts[kBlockWarps];
    __shared__ float sums[kBlockWarps];
    const Index token = blockIdx.x;
    if (vocabulary.isMasked(token)) {
        if (threadIdx.x == 0) {
            statistics[2 * token] = vocabulary.firstId == 0 ? 0 : -INFINITY;
            statistics[2 * token + 1] = 0;
        }
        return;
    }
    float shift = -FLT_MAX;
    float sum = 0;
#pragma unroll 2
    for (Index column = Index{threadIdx.x} * Width; column < vocabulary.realColumns;
         column += Index{kBlockThreads} * Width) {
        Floats<Width> values = logits.load(token, column);
        float largest = shift;
#pragma unroll
        for (int i = 0; i < Width; ++i) {
            values[i] = column + i < vocabulary.realColumns ? values[i] : -INFINITY;
            largest = fminf(fmaxf(largest, values[i]), FLT_MAX);
        }
        sum *= __expf(shift - largest);
        shift = largest;
#pragma unroll
        for (int i = 0; i < Width; ++i) {
            sum += __expf(values[i] - shift);
        }
    }
    const float commonShift = acrossBlock(shift, shifts, Larger{});
    sum = acrossBlock(sum * __expf(shift - commonShift), sums);
    if (threadIdx.x == 0) {
        const Index target = vocabulary.targetColumn(token);
        const bool isHere = target >= 0 && target < vocabulary.realColumns;
        statistics[2 * token] = commonShift + logf(sum);
        statistics[2 * token + 1] = isHere ? static_cast<float>(logits(token, target)) : 0;
    }
}

template <class T, int Width>
struct LogitGradient {
    Packed<T, Width> logits, dlogits;
    Vocabulary vocabulary;
    const float* statistics;
    const float* dstatistics;

    __device__ void operator()(Index token, Index column) const {
        const float logSumExp = statistics[2 * token];
        const float ofLogSumExp = dstatistics[2 * token];
        const float ofTarget = dstatistics[2 * token + 1];
        const Index target = vocabulary.targetColumn(token) - column;
        const Index real = vocabulary.isMasked(token) ? 0 : vocabulary.realColumns - column;
        Floats<Width> values = logits.load(token, column);
#pragma unroll
        for (int i = 0; i < Width; ++i) {
            const float gradient = ofLogSumExp * __expf(values[i] - logSumExp);
            values[i] = i < real ? gradient + (i == target ? ofTarget : 0) : 0;
        }
        dlogits.store(token, column, values);
    }
};

/// The statistics of every shard of the vocabulary.
struct Shards {
    Shards(const TensorView& view) : statistics(view), count(view.rows) {}

    /// A token's exponentials add up to `sum` times exp(`shift`).
    struct Total {
        float shift = -FLT_MAX;
        float sum = 0;
    };

    __device__ Total totalOf(Index token) const {
        Total total;
        for (Index shard = 0; shard < count; ++shard) {
            total.shift = fminf(fmaxf(total.shift, statistics(shard, 2 * token)), FLT_MAX);
        }
        for (Index shard = 0; shard < count; ++shard) {
            total.sum += expf(statistics(shard, 2 * token) - total.shift);
        }
        return total;
    }

    Packed<float> statistics;
    Index count;
};

__global__ void __launch_bounds__(kBlockThreads)
    addLosses(const Shards shards, Index tokens, double tokenWeight, double* loss) {
    __shared__ double byWarp[kBlockWarps];
    double sum = 0;
    for (Index token = threadIdx.x; token < tokens; token += kBlockThreads) {
        const Shards::Total total = shards.totalOf(token);
        sum += static_cast<double>(total.shift) + logf(total.sum);
        for (Index shard = 0; shard < shards.count; ++shard) {
            sum -= shards.statistics(shard, 2 * token + 1);
        }
    }
    sum = acrossBlock(sum, byWarp);
    if (threadIdx.x == 0) {
        *loss += tokenWeight * sum;
    }
}

struct LossGradient {
    Shards shards;
    Packed<float> dstatistics;
    float weight;

    __device__ void operator()(Index /*row*/, Index token) const {
        const Shards::Total total = shards.totalOf(token);
        for (Index shard = 0; shard < shards.count; ++shard) {
            const float share = expf(shards.statistics(shard, 2 * token) - total.shift) / total.sum;
            dstatistics(shard, 2 * token) = weight * share;
            dstatistics(shard, 2 * token + 1) = -weight;
        }
    }
};

} // namespace

void ops::softmaxStatistics(const KernelArguments& arguments, const Site& site) {
    const TensorView& logits = arguments.inputs[0];
    const Vocabulary vocabulary(logits, arguments.inputs[1], arguments.attributes);
    withPacking({logits}, [&]<class T, int Width>(Packing<T, Width>) {
        launch(sumExponentials<T, Width>, logits.rows, kBlockThreads, site.stream,
               Packed<T, Width>(logits), vocabulary, arguments.outputs[0].row(0));
    });
}

void ops::softmaxStatisticsGradient(const KernelArguments& arguments, const Site& site) {
    const TensorView& logits = arguments.inputs[1];
    const TensorView& dlogits = arguments.outputs[0];
    const Vocabulary vocabulary(logits, arguments.inputs[2], arguments.attributes);
    const float* statistics = arguments.inputs[3].row(0);
    const float* dstatistics = arguments.inputs[0].row(0);
    withPacking({logits, dlogits}, [&]<class T, int Width>(Packing<T, Width>) {
        const LogitGradient<T, Width> body{logits, dlogits, vocabulary, statistics, dstatistics};
        forEachPack<Width>(logits.rows, logits.columns, site.stream, body);
    });
}

void ops::crossEntropy(const KernelArguments& arguments, const Site& site) {
    const TensorView& statistics = arguments.inputs[0];
    launch(addLosses, 1, kBlockThreads, site.stream, Shards(statistics), statistics.columns / 2,
           arguments.step.tokenWeight, arguments.outputs[0].row<double>(0));
}

void ops::crossEntropyGradient(const KernelArguments& arguments, const Site& site) {
    const TensorView& statistics = arguments.inputs[0];
    const auto weight = static_cast<float>(arguments.step.tokenWeight * arguments.step.lossScale);
    forEachPack<1>(1, statistics.columns / 2, site.stream,
                   LossGradient{statistics, arguments.outputs[0], weight});
}

} // namespace weft::cuda
