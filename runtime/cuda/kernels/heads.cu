#include "runtime/cuda/kernels/ops.h"
#include "runtime/cuda/kernels/packs.h"

#include <cmath>

namespace weft::cuda {
namespace {

/// Among a kernel's views, it keeps a pack from straddling two heads.
TensorView firstHeadOf(TensorView view, const Attributes& attributes) {
    view.columns = std::get<HeadAttributes>(attributes).headDim;
    return view;
}

/// A thread turns a pack in the first half of what a head rotates, with its partner in the second.
template <class T, int Width>
struct Turn {
    Packed<T, Width> x, y;
    Packed<float, Width> table;
    Index length;
    Index headDim;
    Index half;
    float direction;

    __device__ void operator()(Index row, Index pair) const {
        const Index angle = pair % half;
        const Index column = pair / half * headDim + angle;
        const Floats<Width> cosines = table.load(row % length, angle);
        const Floats<Width> sines = table.load(row % length, half + angle);
        const Floats<Width> first = x.load(row, column);
        const Floats<Width> second = x.load(row, column + half);
        Floats<Width> newFirst;
        Floats<Width> newSecond;
#pragma unroll
        for (int i = 0; i < Width; ++i) {
            newFirst[i] = first[i] * cosines[i] - second[i] * sines[i] * direction;
            newSecond[i] = second[i] * cosines[i] + first[i] * sines[i] * direction;
        }
        y.store(row, column, newFirst);
        y.store(row, column + half, newSecond);
    }
};

/// Copies the end of each head, which is not rotated.
template <class T, int Width>
struct PassOn {
    Packed<T, Width> x, y;
    Index rotated;
    Index passed;

    __device__ void operator()(Index row, Index element) const {
        const Index column = element + (element / passed + 1) * rotated;
        y.store(row, column, x.load(row, column));
    }
};

void turn(const KernelArguments& arguments, float direction, const Site& site) {
    const TensorView& x = arguments.inputs[0];
    const TensorView& y = arguments.outputs[0];
    const TensorView head = firstHeadOf(y, arguments.attributes);
    const Index heads = y.columns / head.columns;
    const Index rotated = arguments.inputs[1].columns;
    const Index passed = head.columns - rotated;
    TensorView cosines = arguments.inputs[1];
    cosines.columns /= 2;
    withPacking({x, head, cosines}, [&]<class T, int Width>(Packing<T, Width>) {
        const Turn<T, Width> body{x,        y, cosines, cosines.rows, head.columns, cosines.columns,
                                  direction};
        forEachPack<Width>(y.rows, heads * cosines.columns, site.stream, body);
        if (y.data != x.data) {
            forEachPack<Width>(y.rows, heads * passed, site.stream,
                               PassOn<T, Width>{x, y, rotated, passed});
        }
    });
}

/// A head's sums of exponentials over two sets of keys, against the larger of them.
struct Masses {
    __device__ Masses(float logSumExp, float otherLogSumExp)
        : shift(fmaxf(logSumExp, otherLogSumExp)),
          own(expf(logSumExp - shift)),
          other(expf(otherLogSumExp - shift)) {}

    float shift;
    float own;
    float other;
};

template <class T, int Width>
struct MergeValues {
    Packed<T, Width> y, otherY;
    Packed<float> logSumExp, otherLogSumExp;
    Index headDim;

    __device__ void operator()(Index token, Index column) const {
        const Index head = column / headDim;
        const Masses masses(logSumExp(token, head), otherLogSumExp(token, head));
        const float scale = 1 / (masses.own + masses.other);
        Floats<Width> values = y.load(token, column);
        const Floats<Width> others = otherY.load(token, column);
#pragma unroll
        for (int i = 0; i < Width; ++i) {
            values[i] = values[i] * (masses.own * scale) + others[i] * (masses.other * scale);
        }
        y.store(token, column, values);
    }
};

struct MergeLogSumExps {
    Packed<float> logSumExp, otherLogSumExp;

    __device__ void operator()(Index token, Index head) const {
        const Masses masses(logSumExp(token, head), otherLogSumExp(token, head));
        logSumExp(token, head) = masses.shift + logf(masses.own + masses.other);
    }
};

} // namespace

void ops::rotary(const KernelArguments& arguments, const Site& site) {
    turn(arguments, 1, site);
}

void ops::rotaryGradient(const KernelArguments& arguments, const Site& site) {
    turn(arguments, -1, site);
}

void ops::mergeAttention(const KernelArguments& arguments, const Site& site) {
    const TensorView& y = arguments.outputs[0];
    const TensorView& logSumExp = arguments.outputs[1];
    const TensorView& otherY = arguments.inputs[2];
    const TensorView& otherLogSumExp = arguments.inputs[3];
    const TensorView head = firstHeadOf(y, arguments.attributes);
    withPacking({head, otherY}, [&]<class T, int Width>(Packing<T, Width>) {
        forEachPack<Width>(
            y.rows, y.columns, site.stream,
            MergeValues<T, Width>{y, otherY, logSumExp, otherLogSumExp, head.columns});
    });
    // Afterwards, because every thread of a head reads what this overwrites.
    forEachPack<1>(logSumExp.rows, logSumExp.columns, site.stream,
                   MergeLogSumExps{logSumExp, otherLogSumExp});
}

} // namespace weft::cuda
