#include "runtime/cuda/kernels/ops.h"
#include "runtime/cuda/kernels/reductions.h"

namespace weft::cuda {
namespace {

/// Enough to fill any GPU, each with enough elements to be worth its sum.
Index blocksForSquares(const TensorView& shape) {
    constexpr Index kMostBlocks = 1024;
    constexpr Index kLeastElements = Index{kBlockThreads} * kWidePack * 4;
    return std::clamp<Index>(shape.rows * shape.columns / kLeastElements, 1, kMostBlocks);
}

/// In fp64, where the square of any finite fp32 number is finite.
template <int Width, class Source>
__global__ void __launch_bounds__(kBlockThreads)
    sumSquares(const Source source, Index rows, Index packsPerRow, double* byBlock) {
    __shared__ double byWarp[kBlockWarps];
    double sum = 0;
#pragma unroll 2
    for (Index pack = Index{blockIdx.x} * kBlockThreads + threadIdx.x; pack < rows * packsPerRow;
         pack += Index{gridDim.x} * kBlockThreads) {
        const Floats<Width> values = source.load(pack / packsPerRow, pack % packsPerRow * Width);
#pragma unroll
        for (int i = 0; i < Width; ++i) {
            sum += static_cast<double>(values[i]) * values[i];
        }
    }
    sum = acrossBlock(sum, byWarp);
    if (threadIdx.x == 0) {
        byBlock[blockIdx.x] = sum;
    }
}

__global__ void __launch_bounds__(kWarpLanes)
    addSquares(const double* byBlock, Index blocks, double scale, double* total) {
    double sum = 0;
#pragma unroll 8
    for (Index block = laneInWarp(); block < blocks; block += kWarpLanes) {
        sum += byBlock[block];
    }
    sum = acrossWarp(sum);
    if (laneInWarp() == 0) {
        *total += scale * sum;
    }
}

/// Adds `scale` times the squares of what `source` loads, in the shape of the first input, to the
/// first output.
template <int Width, class Source>
void addSumOfSquares(const KernelArguments& arguments, const Source& source, double scale,
                     const Site& site) {
    const TensorView& shape = arguments.inputs[0];
    const Index blocks = blocksForSquares(shape);
    auto* byBlock = reinterpret_cast<double*>(site.workspace.data());
    launch(sumSquares<Width, Source>, blocks, kBlockThreads, site.stream, source, shape.rows,
           shape.columns / Width, byBlock);
    launch(addSquares, 1, kWarpLanes, site.stream, byBlock, blocks, scale,
           arguments.outputs[0].row<double>(0));
}

template <class T, int Width>
struct Errors {
    Packed<T, Width> y, targets;

    __device__ Floats<Width> load(Index row, Index column) const {
        Floats<Width> errors = y.load(row, column);
        const Floats<Width> wanted = targets.load(row, column);
#pragma unroll
        for (int i = 0; i < Width; ++i) {
            errors[i] -= wanted[i];
        }
        return errors;
    }
};

template <class T, int Width>
struct ScaleErrors {
    Errors<T, Width> errors;
    Packed<T, Width> dy;
    float factor;

    __device__ void operator()(Index row, Index column) const {
        dy.store(row, column, scaled(errors.load(row, column), factor));
    }
};

double scaleOf(const KernelArguments& arguments) {
    return std::get<ScaleAttributes>(arguments.attributes).scale;
}

} // namespace

std::int64_t ops::squaredNormBytes(const KernelArguments& arguments) {
    return blocksForSquares(arguments.inputs[0]) * Index{sizeof(double)};
}

void ops::squaredNorm(const KernelArguments& arguments, const Site& site) {
    const TensorView& gradient = arguments.inputs[0];
    withWidth({gradient}, [&]<int Width>(PackWidth<Width>) {
        addSumOfSquares<Width>(arguments, Packed<float, Width>(gradient), scaleOf(arguments), site);
    });
}

std::int64_t ops::squaredErrorBytes(const KernelArguments& arguments) {
    return squaredNormBytes(arguments);
}

void ops::squaredError(const KernelArguments& arguments, const Site& site) {
    const TensorView& y = arguments.inputs[0];
    const TensorView& targets = arguments.inputs[1];
    const double weight = arguments.step.tokenWeight * scaleOf(arguments);
    withPacking({y, targets}, [&]<class T, int Width>(Packing<T, Width>) {
        addSumOfSquares<Width>(arguments, Errors<T, Width>{y, targets}, weight, site);
    });
}

void ops::squaredErrorGradient(const KernelArguments& arguments, const Site& site) {
    const TensorView& y = arguments.inputs[0];
    const TensorView& targets = arguments.inputs[1];
    const TensorView& dy = arguments.outputs[0];
    const StepValues& step = arguments.step;
    const auto factor =
        static_cast<float>(2 * step.lossScale * step.tokenWeight * scaleOf(arguments));
    withPacking({y, targets, dy}, [&]<class T, int Width>(Packing<T, Width>) {
        forEachPack<Width>(y.rows, y.columns, site.stream,
                           ScaleErrors<T, Width>{{y, targets}, dy, factor});
    });
}

} // namespace weft::cuda
