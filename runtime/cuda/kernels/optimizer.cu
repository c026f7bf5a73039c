#include "runtime/cuda/kernels/coded_blocks.h"
#include "runtime/cuda/kernels/ops.h"

#include <cmath>

namespace weft::cuda {
namespace {

/// Undoes the loss scale, and clips.
struct Clipping {
    __device__ float gradientFactor(double squaredNorm) const {
        const double norm = sqrt(squaredNorm) * unscale;
        const double clip = clipNorm > 0 ? fmin(1.0, clipNorm / (norm + 1e-6)) : 1;
        return static_cast<float>(unscale * clip);
    }

    double unscale;
    double clipNorm;
};

/// All that the host knows of one of AdamW's updates.
struct Rates {
    Rates(const AdamWAttributes& settings, const StepValues& step)
        : clipping{1 / step.lossScale, settings.clipNorm},
          firstRate(static_cast<float>(1 - settings.beta1)),
          secondRate(static_cast<float>(1 - settings.beta2)),
          secondCorrection(static_cast<float>(1 / (1 - std::pow(settings.beta2, step.step)))),
          stride(static_cast<float>(step.learningRate / (1 - std::pow(settings.beta1, step.step)))),
          retention(static_cast<float>(1 - step.learningRate * settings.weightDecay)),
          epsilon(static_cast<float>(settings.epsilon)) {}

    __device__ void update(float gradient, float& weight, float& first, float& second) const {
        first += firstRate * (gradient - first);
        second += secondRate * (gradient * gradient - second);
        const float spread = sqrtf(second * secondCorrection) + epsilon;
        weight = weight * retention - stride * first / spread;
    }

    Clipping clipping;
    float firstRate;
    float secondRate;
    float secondCorrection;
    float stride;
    float retention;
    float epsilon;
};

template <class T, int Width>
struct Update {
    Packed<float, Width> gradient, weight, firstMoment, secondMoment;
    Packed<T, Width> roundedWeight;
    const double* squaredNorm;
    Rates rates;

    __device__ void operator()(Index row, Index column) const {
        if (!isfinite(*squaredNorm)) {
            return;
        }
        const float factor = rates.clipping.gradientFactor(*squaredNorm);
        const Floats<Width> gradients = gradient.load(row, column);
        Floats<Width> weights = weight.load(row, column);
        Floats<Width> first = firstMoment.load(row, column);
        Floats<Width> second = secondMoment.load(row, column);
#pragma unroll
        for (int i = 0; i < Width; ++i) {
            rates.update(gradients[i] * factor, weights[i], first[i], second[i]);
        }
        weight.store(row, column, weights);
        firstMoment.store(row, column, first);
        secondMoment.store(row, column, second);
        if (roundedWeight.data != nullptr) {
            roundedWeight.store(row, column, weights);
        }
    }
};

/// A warp takes a block of the moments.
template <class T>
struct CodedUpdate {
    static constexpr int kEach = kMomentBlockSize / kWarpLanes;

    Packed<float> gradient, weight;
    Packed<std::int32_t> firstMoment, secondMoment;
    Packed<T> roundedWeight;
    const double* squaredNorm;
    Rates rates;
    Index step;

    __device__ void operator()(Index block) const {
        if (!isfinite(*squaredNorm)) {
            return;
        }
        const float factor = rates.clipping.gradientFactor(*squaredNorm);
        constexpr Index kBlockWords = kFirstMomentCoding.blockWords();
        const CodedBlock firsts{&firstMoment(0, block * kBlockWords)};
        const CodedBlock seconds{&secondMoment(0, block * kBlockWords)};
        Floats<kEach> first;
        Floats<kEach> second;
        float firstScale = 0;
        float secondScale = 0;
#pragma unroll
        for (int i = 0; i < kEach; ++i) {
            const int index = i * kWarpLanes + laneInWarp();
            const Index column = block * kMomentBlockSize + index;
            first[i] = firsts.valueAt(Code::FirstMoment, index);
            second[i] = seconds.valueAt(Code::SecondMoment, index);
            rates.update(gradient(0, column) * factor, weight(0, column), first[i], second[i]);
            if (roundedWeight.data != nullptr) {
                roundedWeight.store(0, column, {weight(0, column)});
            }
            firstScale = scaleWith(firstScale, first[i]);
            secondScale = scaleWith(secondScale, second[i]);
        }
        // Every lane has read the old scales by the time that these return.
        firstScale = acrossWarp(firstScale, WiderScale{});
        secondScale = acrossWarp(secondScale, WiderScale{});
#pragma unroll
        for (int i = 0; i < kEach; ++i) {
            const int index = i * kWarpLanes + laneInWarp();
            const MomentDither dither(step, block * kMomentBlockSize + index);
            firsts.symbols()[index] =
                symbolOf(Code::FirstMoment, first[i], firstScale, dither.first());
            seconds.symbols()[index] =
                symbolOf(Code::SecondMoment, second[i], secondScale, dither.second());
        }
        if (laneInWarp() == 0) {
            firsts.scale() = firstScale;
            seconds.scale() = secondScale;
        }
    }
};

template <int Width>
struct Mask {
    Packed<float, Width> weight, gradient;

    __device__ void operator()(Index row, Index column) const {
        const Floats<Width> weights = weight.load(row, column);
        Floats<Width> gradients = gradient.load(row, column);
#pragma unroll
        for (int i = 0; i < Width; ++i) {
            gradients[i] = weights[i] == 0 && std::signbit(weights[i]) ? 0 : gradients[i];
        }
        gradient.store(row, column, gradients);
    }
};

template <class T, int Width>
struct Descent {
    Packed<float, Width> gradient, weight, velocity;
    Packed<T, Width> roundedWeight;
    const double* squaredNorm;
    Clipping clipping;
    float decay;
    float momentum;
    float rate;

    __device__ void operator()(Index row, Index column) const {
        if (!isfinite(*squaredNorm)) {
            return;
        }
        const float factor = clipping.gradientFactor(*squaredNorm);
        const Floats<Width> gradients = gradient.load(row, column);
        Floats<Width> weights = weight.load(row, column);
        Floats<Width> directions = velocity.loadIfPresent(row, column);
#pragma unroll
        for (int i = 0; i < Width; ++i) {
            directions[i] = momentum * directions[i] + (gradients[i] * factor + decay * weights[i]);
            weights[i] -= rate * directions[i];
        }
        weight.store(row, column, weights);
        if (velocity.data != nullptr) {
            velocity.store(row, column, directions);
        }
        if (roundedWeight.data != nullptr) {
            roundedWeight.store(row, column, weights);
        }
    }
};

} // namespace

void ops::maskGradient(const KernelArguments& arguments, const Site& site) {
    const TensorView& weight = arguments.inputs[0];
    const TensorView& gradient = arguments.outputs[0];
    withWidth({weight, gradient}, [&]<int Width>(PackWidth<Width>) {
        forEachPack<Width>(weight.rows, weight.columns, site.stream, Mask<Width>{weight, gradient});
    });
}

void ops::sgd(const KernelArguments& arguments, const Site& site) {
    const auto& settings = std::get<SgdAttributes>(arguments.attributes);
    const TensorView& gradient = arguments.inputs[0];
    const std::span<const TensorView> out = arguments.outputs;
    const bool hasVelocity = settings.momentum > 0;
    const TensorView velocity = hasVelocity ? out[1] : TensorView{};
    const TensorView rounded = optionalOf(out, hasVelocity ? 2 : 1);
    withPacking({rounded, gradient, out[0], velocity}, [&]<class T, int Width>(Packing<T, Width>) {
        const Descent<T, Width> descent{gradient,
                                        out[0],
                                        velocity,
                                        rounded,
                                        arguments.inputs[1].row<double>(0),
                                        {1 / arguments.step.lossScale, settings.clipNorm},
                                        static_cast<float>(settings.weightDecay),
                                        static_cast<float>(settings.momentum),
                                        static_cast<float>(arguments.step.learningRate)};
        forEachPack<Width>(gradient.rows, gradient.columns, site.stream, descent);
    });
}

void ops::adamW(const KernelArguments& arguments, const Site& site) {
    const TensorView& gradient = arguments.inputs[0];
    const double* norm = arguments.inputs[1].row<double>(0);
    const std::span<const TensorView> out = arguments.outputs;
    const TensorView rounded = optionalOf(out, 3);
    const Rates rates(std::get<AdamWAttributes>(arguments.attributes), arguments.step);
    withPacking(
        {rounded, gradient, out[0], out[1], out[2]}, [&]<class T, int Width>(Packing<T, Width>) {
            const Update<T, Width> update{gradient, out[0], out[1], out[2], rounded, norm, rates};
            forEachPack<Width>(gradient.rows, gradient.columns, site.stream, update);
        });
}

void ops::adamW8Bit(const KernelArguments& arguments, const Site& site) {
    const TensorView& gradient = arguments.inputs[0];
    const double* norm = arguments.inputs[1].row<double>(0);
    const std::span<const TensorView> out = arguments.outputs;
    const TensorView rounded = optionalOf(out, 3);
    const Rates rates(std::get<AdamWAttributes>(arguments.attributes), arguments.step);
    withElement(rounded.type, [&]<class T>(T) {
        const CodedUpdate<T> update{gradient, out[0], out[1], out[2],
                                    rounded,  norm,   rates,  arguments.step.step};
        forEachWithWarp(gradient.columns / kMomentBlockSize, site.stream, update);
    });
}

} // namespace weft::cuda
