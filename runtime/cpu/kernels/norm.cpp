#include "runtime/cpu/kernels/ops.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/cpu/kernels/norm.cpp"
#include <hwy/foreach_target.h>

#include "runtime/cpu/kernels/export-inl.h"
#include "runtime/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

/// RMS norm is layer norm with the mean taken as zero and no bias.
enum class Norm : std::uint8_t { Layer, Rms };

/// A row of x with its statistics.
template <class Stored>
struct NormalizedRow {
    const Stored* x = nullptr;
    float mean = 0;
    float inverseDeviation = 0;

    HWY_INLINE Vector load(Chunk chunk) const {
        return (chunk.load(x) - splat(mean)) * splat(inverseDeviation);
    }
};

template <class Term>
HWY_INLINE float meanOf(std::int64_t count, const Term& term) {
    return static_cast<float>(sumOf(count, term) / static_cast<double>(count));
}

/// Two passes, because the mean of squares less the square of the mean cancels badly.
template <class Stored>
HWY_INLINE NormalizedRow<Stored> measure(Norm norm, const Stored* x, std::int64_t width,
                                         float epsilon) {
    float mean = 0;
    if (norm == Norm::Layer) {
        mean = meanOf(width, [&](Chunk chunk) HWY_ATTR { return chunk.load(x); });
    }
    const float variance = meanOf(width, [&](Chunk chunk) HWY_ATTR {
        const Vector deviation = chunk.load(x) - splat(mean);
        return deviation * deviation;
    });
    return {.x = x, .mean = mean, .inverseDeviation = 1 / std::sqrt(variance + epsilon)};
}

/// From the inputs that all four gradients begin with: dy, x, statistics.
template <class Stored>
HWY_INLINE NormalizedRow<Stored> recall(Norm norm, const KernelArguments& arguments,
                                        std::int64_t token) {
    const Stored* x = arguments.inputs[1].row<Stored>(token);
    const float* statistics = arguments.inputs[2].row(token);
    if (norm == Norm::Layer) {
        return {.x = x, .mean = statistics[0], .inverseDeviation = statistics[1]};
    }
    return {.x = x, .inverseDeviation = statistics[0]};
}

template <class Stored>
void layerNorm(const KernelArguments& arguments, ThreadPool& pool) {
    const float epsilon = std::get<NormAttributes>(arguments.attributes).epsilon;
    const TensorView& x = arguments.inputs[0];
    parallelRows(pool, x, [&](std::int64_t token) HWY_ATTR {
        const auto normalized = measure(Norm::Layer, x.row<Stored>(token), x.columns, epsilon);
        const Stored* gain = arguments.inputs[1].row<Stored>(0);
        const Stored* bias = arguments.inputs[2].row<Stored>(0);
        Stored* y = arguments.outputs[0].row<Stored>(token);
        forEachChunk(x.columns, [&](Chunk chunk) HWY_ATTR {
            chunk.store(hn::MulAdd(normalized.load(chunk), chunk.load(gain), chunk.load(bias)), y);
        });
        float* statistics = arguments.outputs[1].row(token);
        statistics[0] = normalized.mean;
        statistics[1] = normalized.inverseDeviation;
    });
}

template <class Stored>
void rmsNorm(const KernelArguments& arguments, ThreadPool& pool) {
    const float epsilon = std::get<NormAttributes>(arguments.attributes).epsilon;
    const TensorView& x = arguments.inputs[0];
    parallelRows(pool, x, [&](std::int64_t token) HWY_ATTR {
        const auto normalized = measure(Norm::Rms, x.row<Stored>(token), x.columns, epsilon);
        const Stored* gain = arguments.inputs[1].row<Stored>(0);
        Stored* y = arguments.outputs[0].row<Stored>(token);
        forEachChunk(x.columns, [&](Chunk chunk) HWY_ATTR {
            chunk.store(normalized.load(chunk) * chunk.load(gain), y);
        });
        *arguments.outputs[1].row(token) = normalized.inverseDeviation;
    });
}

/// The gradient of the normalised row, less its parts along the directions that the norm removes.
template <class Stored>
void inputGradient(Norm norm, const KernelArguments& arguments, ThreadPool& pool) {
    const std::int64_t width = arguments.inputs[0].columns;
    parallelRows(pool, arguments.inputs[0], [&](std::int64_t token) HWY_ATTR {
        const auto normalized = recall<Stored>(norm, arguments, token);
        const Stored* dy = arguments.inputs[0].row<Stored>(token);
        const Stored* gain = arguments.inputs[3].row<Stored>(0);
        Stored* dx = arguments.outputs[0].row<Stored>(token);

        const auto dnormalized = [&](Chunk chunk)
                                     HWY_ATTR { return chunk.load(dy) * chunk.load(gain); };
        const float alongOnes = norm == Norm::Layer ? meanOf(width, dnormalized) : 0;
        const float alongRow = meanOf(width, [&](Chunk chunk) HWY_ATTR {
            return dnormalized(chunk) * normalized.load(chunk);
        });
        forEachChunk(width, [&](Chunk chunk) HWY_ATTR {
            const Vector removed =
                hn::MulAdd(normalized.load(chunk), splat(alongRow), splat(alongOnes));
            chunk.store((dnormalized(chunk) - removed) * splat(normalized.inverseDeviation), dx);
        });
    });
}

template <class Stored>
void gainGradient(Norm norm, const KernelArguments& arguments, ThreadPool& pool) {
    const TensorView& dy = arguments.inputs[0];
    float* dgain = arguments.outputs[0].row(0);
    addColumnSums(pool, dy, dgain, [&](std::int64_t token, Chunk chunk) HWY_ATTR {
        return chunk.load(dy.row<Stored>(token)) *
               recall<Stored>(norm, arguments, token).load(chunk);
    });
}

template <class Stored>
void layerNormInputGradient(const KernelArguments& arguments, ThreadPool& pool) {
    inputGradient<Stored>(Norm::Layer, arguments, pool);
}

template <class Stored>
void rmsNormInputGradient(const KernelArguments& arguments, ThreadPool& pool) {
    inputGradient<Stored>(Norm::Rms, arguments, pool);
}

template <class Stored>
void layerNormWeightGradient(const KernelArguments& arguments, ThreadPool& pool) {
    gainGradient<Stored>(Norm::Layer, arguments, pool);
    const TensorView& dy = arguments.inputs[0];
    float* dbias = arguments.outputs[1].row(0);
    addColumnSums(pool, dy, dbias, [&](std::int64_t token, Chunk chunk) HWY_ATTR {
        return chunk.load(dy.row<Stored>(token));
    });
}

template <class Stored>
void rmsNormWeightGradient(const KernelArguments& arguments, ThreadPool& pool) {
    gainGradient<Stored>(Norm::Rms, arguments, pool);
}

} // namespace
} // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

namespace weft::cpu {

WEFT_EXPORT_KERNEL_TEMPLATE(layerNorm)
WEFT_EXPORT_KERNEL_TEMPLATE(layerNormInputGradient)
WEFT_EXPORT_KERNEL_TEMPLATE(layerNormWeightGradient)
WEFT_EXPORT_KERNEL_TEMPLATE(rmsNorm)
WEFT_EXPORT_KERNEL_TEMPLATE(rmsNormInputGradient)
WEFT_EXPORT_KERNEL_TEMPLATE(rmsNormWeightGradient)

} // namespace weft::cpu
