#include "runtime/cuda/kernels/ops.h"
#include "runtime/cuda/kernels/reductions.h"

namespace weft::cuda {
namespace {

/// The rows of `slots` that the tokens' choices were given, with their optional weights.
struct Routes {
    explicit Routes(std::span<const TensorView> inputs)
        : rows(inputs[1]), weights(optionalOf(inputs, 2)), choices(inputs[1].columns) {}

    /// Calls `body(row, weight)` for each of the token's choices that was not dropped.
    template <class Body>
    __device__ void forEachTaken(Index token, const Body& body) const {
        for (Index rank = 0; rank < choices; ++rank) {
            if (const Index row = rows(token, rank); row >= 0) {
                body(row, weights.data != nullptr ? weights(token, rank) : 1.0F);
            }
        }
    }

    Packed<std::int32_t> rows;
    Packed<float> weights;
    Index choices;
};

template <class T, int Width>
struct Scatter {
    Routes routes;
    Packed<T, Width> x, slots;

    __device__ void operator()(Index token, Index column) const {
        const Floats<Width> values = x.load(token, column);
        routes.forEachTaken(token, [&](Index row, float weight) {
            slots.store(row, column, scaled(values, weight));
        });
    }
};

template <class T, int Width>
struct Gather {
    Routes routes;
    Packed<T, Width> slots, y;

    __device__ void operator()(Index token, Index column) const {
        Floats<Width> sums{};
        routes.forEachTaken(token, [&](Index row, float weight) {
            accumulate(sums, scaled(slots.load(row, column), weight));
        });
        y.store(token, column, sums);
    }
};

/// A warp takes the dot product of one choice's row with its token's gradient.
template <class T, int Width>
struct WeightGradient {
    Packed<T, Width> slots, dy;
    Packed<std::int32_t> rows;
    Packed<float> dweights;
    Index choices;
    Index columns;

    __device__ void operator()(Index choice) const {
        const Index token = choice / choices;
        const Index rank = choice % choices;
        const Index row = rows(token, rank);
        float sum = 0;
#pragma unroll 4
        for (Index column = Index{laneInWarp()} * Width; column < (row >= 0 ? columns : 0);
             column += Index{kWarpLanes} * Width) {
            const Floats<Width> values = slots.load(row, column);
            const Floats<Width> incoming = dy.load(token, column);
#pragma unroll
            for (int i = 0; i < Width; ++i) {
                sum += values[i] * incoming[i];
            }
        }
        sum = acrossWarp(sum);
        if (laneInWarp() == 0) {
            dweights(token, rank) = sum;
        }
    }
};

} // namespace

void ops::dispatch(const KernelArguments& arguments, const Site& site) {
    const TensorView& x = arguments.inputs[0];
    const TensorView& slots = arguments.outputs[0];
    const Routes routes(arguments.inputs);
    withPacking({x, slots}, [&]<class T, int Width>(Packing<T, Width>) {
        forEachPack<Width>(x.rows, x.columns, site.stream, Scatter<T, Width>{routes, x, slots});
    });
}

void ops::combine(const KernelArguments& arguments, const Site& site) {
    const TensorView& slots = arguments.inputs[0];
    const TensorView& y = arguments.outputs[0];
    const Routes routes(arguments.inputs);
    withPacking({slots, y}, [&]<class T, int Width>(Packing<T, Width>) {
        forEachPack<Width>(y.rows, y.columns, site.stream, Gather<T, Width>{routes, slots, y});
    });
}

void ops::combineWeightGradient(const KernelArguments& arguments, const Site& site) {
    const TensorView& slots = arguments.inputs[0];
    const TensorView& rows = arguments.inputs[1];
    const TensorView& dy = arguments.inputs[2];
    const TensorView& dweights = arguments.outputs[0];
    withPacking({slots, dy}, [&]<class T, int Width>(Packing<T, Width>) {
        const WeightGradient<T, Width> body{slots, dy, rows, dweights, rows.columns, dy.columns};
        forEachWithWarp(rows.rows * rows.columns, site.stream, body);
    });
}

} // namespace weft::cuda
