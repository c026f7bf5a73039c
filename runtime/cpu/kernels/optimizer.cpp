#include "core/base/check.h"
#include "runtime/cpu/kernels/ops.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/cpu/kernels/optimizer.cpp"
#include <hwy/foreach_target.h>

#include "runtime/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

void squaredNorm(const KernelArguments& arguments, ThreadPool& pool) {
    const TensorView& gradient = arguments.inputs[0];
    const auto sumOfShare = [&](Share elements) HWY_ATTR {
        double sum = 0;
        forEachSegment(gradient, elements, [&](Segment segment) HWY_ATTR {
            const float* values = segment.in(gradient);
            sum += sumOf(segment.size, [&](Chunk chunk) HWY_ATTR {
                const Vector value = chunk.load(values);
                return value * value;
            });
        });
        return sum;
    };
    const double sum =
        pool.parallelSum(gradient.rows * gradient.columns, kGrainElements, sumOfShare);
    *arguments.outputs[0].row<double>(0) +=
        std::get<ScaleAttributes>(arguments.attributes).scale * sum;
}

double clipFactor(double clipNorm, const TensorView& squaredNorm) {
    if (clipNorm == 0) {
        return 1;
    }
    const double factor = clipNorm / (std::sqrt(*squaredNorm.row<double>(0)) + 1e-6);
    return factor > 1 ? 1 : factor; // In this order a NaN norm stays NaN.
}

/// What is the same for every element, worked out in fp64 and rounded once, as in PyTorch.
struct AdamWFactors {
    float clip;
    float decay;
    float firstMomentRate;
    float secondMomentDecay;
    float secondMomentRate;
    float secondMomentCorrection; ///< Divides the moment's square root.
    float epsilon;
    float stepSize;
};

AdamWFactors factorsOf(const KernelArguments& arguments) {
    const auto& settings = std::get<AdamWAttributes>(arguments.attributes);
    const double learningRate = arguments.step.learningRate;
    const auto step = static_cast<double>(arguments.step.step);
    return {
        .clip = static_cast<float>(clipFactor(settings.clipNorm, arguments.inputs[1])),
        .decay = static_cast<float>(1 - learningRate * settings.weightDecay),
        .firstMomentRate = static_cast<float>(1 - settings.beta1),
        .secondMomentDecay = static_cast<float>(settings.beta2),
        .secondMomentRate = static_cast<float>(1 - settings.beta2),
        .secondMomentCorrection = static_cast<float>(std::sqrt(1 - std::pow(settings.beta2, step))),
        .epsilon = static_cast<float>(settings.epsilon),
        .stepSize = static_cast<float>(learningRate / (1 - std::pow(settings.beta1, step))),
    };
}

void adamW(const KernelArguments& arguments, ThreadPool& pool) {
    WEFT_CHECK(arguments.outputs.size() == 3); // This device keeps no 16-bit weights.
    const AdamWFactors factors = factorsOf(arguments);
    parallelSegments(pool, arguments.outputs[0], [&](Segment segment) HWY_ATTR {
        const float* gradients = segment.in(arguments.inputs[0]);
        float* weights = segment.in(arguments.outputs[0]);
        float* firstMoments = segment.in(arguments.outputs[1]);
        float* secondMoments = segment.in(arguments.outputs[2]);
        forEachChunk(segment.size, [&](Chunk chunk) HWY_ATTR {
            const Vector gradient = chunk.load(gradients) * splat(factors.clip);

            Vector first = chunk.load(firstMoments);
            first = hn::MulAdd(gradient - first, splat(factors.firstMomentRate), first);
            chunk.store(first, firstMoments);

            Vector second = chunk.load(secondMoments) * splat(factors.secondMomentDecay);
            second = hn::MulAdd(gradient * splat(factors.secondMomentRate), gradient, second);
            chunk.store(second, secondMoments);

            const Vector deviation = hn::Sqrt(second) / splat(factors.secondMomentCorrection);
            const Vector update =
                splat(factors.stepSize) * first / (deviation + splat(factors.epsilon));
            chunk.store(chunk.load(weights) * splat(factors.decay) - update, weights);
        });
    });
}

} // namespace
} // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

WEFT_EXPORT_KERNEL(squaredNorm)
WEFT_EXPORT_KERNEL(adamW)

} // namespace weft::cpu
#endif
