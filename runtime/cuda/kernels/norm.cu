#include "runtime/cuda/kernels/column_sums.h"
#include "runtime/cuda/kernels/ops.h"

// A warp takes a row, in several passes of which only the first misses the cache. RmsNorm is
// LayerNorm with a mean of zero and no bias, and HeadNorm is RmsNorm with each head as a row.

namespace weft::cuda {
namespace {

struct RowStatistics {
    float mean;
    float scale;

    __device__ float normalise(float x) const { return (x - mean) * scale; }
};

struct Statistics {
    Statistics(const TensorView& view) : values(view), isCentred(view.columns == 2) {}

    __device__ RowStatistics load(Index row) const {
        return {isCentred ? values(row, 0) : 0, values(row, isCentred ? 1 : 0)};
    }

    __device__ void store(Index row, const RowStatistics& statistics) const {
        if (isCentred) {
            values(row, 0) = statistics.mean;
        }
        values(row, isCentred ? 1 : 0) = statistics.scale;
    }

    Packed<float> values;
    bool isCentred;
};

/// Calls `body(column)` for this lane's packs of a row.
template <int Width, class Body>
__device__ __forceinline__ void forOwnPacks(int columns, const Body& body) {
#pragma unroll 2
    for (int column = laneInWarp() * Width; column < columns; column += kWarpLanes * Width) {
        body(column);
    }
}

template <class T, int Width, class Term>
__device__ __forceinline__ float meanOf(const Packed<T, Width>& x, Index row, int columns,
                                        const Term& term) {
    float sum = 0;
    forOwnPacks<Width>(columns, [&](int column) {
        const Floats<Width> values = x.load(row, column);
#pragma unroll
        for (int i = 0; i < Width; ++i) {
            sum += term(values[i]);
        }
    });
    return acrossWarp(sum) / static_cast<float>(columns);
}

template <class T, int Width>
struct Forward {
    Packed<T, Width> x, gain, bias, y;
    Statistics statistics;
    float epsilon;

    __device__ void moveToHead(Index head, Index headDim) {
        x.data += head * headDim;
        y.data += head * headDim;
        statistics.values.data += head;
    }

    __device__ void operator()(Index row, int columns) const {
        const auto itself = [](float value) { return value; };
        const float mean = statistics.isCentred ? meanOf(x, row, columns, itself) : 0;
        const auto squaredDeviation = [&](float value) { return (value - mean) * (value - mean); };
        const RowStatistics ofRow{mean,
                                  rsqrtf(meanOf(x, row, columns, squaredDeviation) + epsilon)};
        if (laneInWarp() == 0) {
            statistics.store(row, ofRow);
        }
        forOwnPacks<Width>(columns, [&](int column) {
            Floats<Width> values = x.load(row, column);
            const Floats<Width> gains = gain.load(0, column);
            const Floats<Width> biases = bias.loadIfPresent(0, column);
#pragma unroll
            for (int i = 0; i < Width; ++i) {
                values[i] = ofRow.normalise(values[i]) * gains[i] + biases[i];
            }
            y.store(row, column, values);
        });
    }
};

template <class T, int Width>
struct InputGradient {
    Packed<T, Width> dy, x, gain, dx;
    Statistics statistics;

    __device__ void moveToHead(Index head, Index headDim) {
        dy.data += head * headDim;
        x.data += head * headDim;
        dx.data += head * headDim;
        statistics.values.data += head;
    }

    /// Some normalised inputs, and the gradients that reach them.
    struct Units {
        Floats<Width> values;
        Floats<Width> gradients;
    };

    __device__ Units loadUnits(Index row, int column, const RowStatistics& ofRow) const {
        Units units{x.load(row, column), dy.load(row, column)};
        const Floats<Width> gains = gain.load(0, column);
#pragma unroll
        for (int i = 0; i < Width; ++i) {
            units.values[i] = ofRow.normalise(units.values[i]);
            units.gradients[i] *= gains[i];
        }
        return units;
    }

    __device__ void operator()(Index row, int columns) const {
        const RowStatistics ofRow = statistics.load(row);
        float shift = 0;
        float stretch = 0;
        forOwnPacks<Width>(columns, [&](int column) {
            const Units units = loadUnits(row, column, ofRow);
#pragma unroll
            for (int i = 0; i < Width; ++i) {
                shift += units.gradients[i];
                stretch += units.gradients[i] * units.values[i];
            }
        });
        shift = statistics.isCentred ? acrossWarp(shift) / static_cast<float>(columns) : 0;
        stretch = acrossWarp(stretch) / static_cast<float>(columns);
        forOwnPacks<Width>(columns, [&](int column) {
            Units units = loadUnits(row, column, ofRow);
#pragma unroll
            for (int i = 0; i < Width; ++i) {
                units.gradients[i] -= shift + units.values[i] * stretch;
                units.gradients[i] *= ofRow.scale;
            }
            dx.store(row, column, units.gradients);
        });
    }
};

template <class Body>
__global__ void __launch_bounds__(kBlockThreads)
    visitRows(Index rows, int columns, const Body body) {
    if (warpInGrid() < rows) {
        body(warpInGrid(), columns);
    }
}

template <class Body>
void forEachRow(const TensorView& shape, cudaStream_t stream, const Body& body) {
    launch(visitRows<Body>, blocksForWarps(shape.rows), kBlockThreads, stream, shape.rows,
           static_cast<int>(shape.columns), body);
}

/// For the gain, and with two results for the bias too.
template <class T, int Width, int Results>
struct WeightTerms {
    static constexpr int kResults = Results;

    Packed<T, Width> dy, x;
    Statistics statistics;

    __device__ void moveToHead(Index head, Index headDim) {
        dy.data += head * headDim;
        x.data += head * headDim;
        statistics.values.data += head;
    }

    __device__ void addTo(Floats<Width> (&sums)[Results], Index row, Index column) const {
        const RowStatistics ofRow = statistics.load(row);
        const Floats<Width> incoming = dy.load(row, column);
        const Floats<Width> values = x.load(row, column);
#pragma unroll
        for (int i = 0; i < Width; ++i) {
            sums[0][i] += incoming[i] * ofRow.normalise(values[i]);
            if constexpr (Results == 2) {
                sums[1][i] += incoming[i];
            }
        }
    }
};

template <class T, int Width>
struct BiasTerms {
    static constexpr int kResults = 1;

    Packed<T, Width> dy;

    __device__ void addTo(Floats<Width> (&sums)[1], Index row, Index column) const {
        accumulate(sums[0], dy.load(row, column));
    }
};

/// Gives what works on the first head a row for each head of each token.
template <class Body>
struct ByHead {
    Body first;
    Index heads;
    Index headDim;

    __device__ Body at(Index row) const {
        Body body = first;
        body.moveToHead(row % heads, headDim);
        return body;
    }

    __device__ void operator()(Index row, int columns) const { at(row)(row / heads, columns); }
};

template <class T, int Width>
struct HeadTerms {
    static constexpr int kResults = 1;

    ByHead<WeightTerms<T, Width, 1>> terms;

    __device__ void addTo(Floats<Width> (&sums)[1], Index row, Index column) const {
        terms.at(row).addTo(sums, row / terms.heads, column);
    }
};

Statistics ofFirstHead(TensorView statistics) {
    statistics.columns = 1;
    return statistics;
}

template <class Body>
void forEachHead(const TensorView& statistics, Index headDim, cudaStream_t stream,
                 const Body& first) {
    forEachRow({.rows = statistics.rows * statistics.columns, .columns = headDim}, stream,
               ByHead<Body>{first, statistics.columns, headDim});
}

} // namespace

void ops::layerNorm(const KernelArguments& arguments, const Site& site) {
    const TensorView& x = arguments.inputs[0];
    const TensorView& gain = arguments.inputs[1];
    const TensorView bias = optionalOf(arguments.inputs, 2);
    const TensorView& y = arguments.outputs[0];
    const float epsilon = std::get<NormAttributes>(arguments.attributes).epsilon;
    withPacking({x, gain, bias, y}, [&]<class T, int Width>(Packing<T, Width>) {
        forEachRow(x, site.stream,
                   Forward<T, Width>{x, gain, bias, y, arguments.outputs[1], epsilon});
    });
}

void ops::layerNormInputGradient(const KernelArguments& arguments, const Site& site) {
    const TensorView& dy = arguments.inputs[0];
    const TensorView& x = arguments.inputs[1];
    const TensorView& gain = arguments.inputs[3];
    const TensorView& dx = arguments.outputs[0];
    withPacking({dy, x, gain, dx}, [&]<class T, int Width>(Packing<T, Width>) {
        forEachRow(x, site.stream, InputGradient<T, Width>{dy, x, gain, dx, arguments.inputs[2]});
    });
}

std::int64_t ops::layerNormWeightGradientBytes(const KernelArguments& arguments) {
    const TensorView& dy = arguments.inputs[0];
    return columnSumBytes(dy.rows, dy.columns, static_cast<int>(arguments.outputs.size()));
}

void ops::layerNormWeightGradient(const KernelArguments& arguments, const Site& site) {
    const TensorView& dy = arguments.inputs[0];
    const TensorView& x = arguments.inputs[1];
    const Statistics statistics(arguments.inputs[2]);
    withPacking({dy, x}, [&]<class T, int Width>(Packing<T, Width>) {
        if (statistics.isCentred) {
            const WeightTerms<T, Width, 2> terms{dy, x, statistics};
            addColumnSums<Width>(dy.rows, terms, arguments.outputs, site);
        } else {
            const WeightTerms<T, Width, 1> terms{dy, x, statistics};
            addColumnSums<Width>(dy.rows, terms, arguments.outputs, site);
        }
    });
}

// The same kernels serve RmsNorm, which they tell by its operands.

void ops::rmsNorm(const KernelArguments& arguments, const Site& site) {
    layerNorm(arguments, site);
}

void ops::rmsNormInputGradient(const KernelArguments& arguments, const Site& site) {
    layerNormInputGradient(arguments, site);
}

std::int64_t ops::rmsNormWeightGradientBytes(const KernelArguments& arguments) {
    return layerNormWeightGradientBytes(arguments);
}

void ops::rmsNormWeightGradient(const KernelArguments& arguments, const Site& site) {
    layerNormWeightGradient(arguments, site);
}

void ops::headNorm(const KernelArguments& arguments, const Site& site) {
    const TensorView& x = arguments.inputs[0];
    const TensorView& gain = arguments.inputs[1];
    const TensorView& y = arguments.outputs[0];
    const TensorView& statistics = arguments.outputs[1];
    const float epsilon = std::get<NormAttributes>(arguments.attributes).epsilon;
    withPacking({x, gain, y}, [&]<class T, int Width>(Packing<T, Width>) {
        forEachHead(statistics, gain.columns, site.stream,
                    Forward<T, Width>{x, gain, {}, y, ofFirstHead(statistics), epsilon});
    });
}

void ops::headNormInputGradient(const KernelArguments& arguments, const Site& site) {
    const TensorView& dy = arguments.inputs[0];
    const TensorView& x = arguments.inputs[1];
    const TensorView& statistics = arguments.inputs[2];
    const TensorView& gain = arguments.inputs[3];
    const TensorView& dx = arguments.outputs[0];
    withPacking({dy, x, gain, dx}, [&]<class T, int Width>(Packing<T, Width>) {
        forEachHead(statistics, gain.columns, site.stream,
                    InputGradient<T, Width>{dy, x, gain, dx, ofFirstHead(statistics)});
    });
}

std::int64_t ops::headNormWeightGradientBytes(const KernelArguments& arguments) {
    const TensorView& statistics = arguments.inputs[2];
    return columnSumBytes(statistics.rows * statistics.columns, arguments.outputs[0].columns, 1);
}

void ops::headNormWeightGradient(const KernelArguments& arguments, const Site& site) {
    const TensorView& dy = arguments.inputs[0];
    const TensorView& x = arguments.inputs[1];
    const TensorView& statistics = arguments.inputs[2];
    const TensorView oneHead{.columns = arguments.outputs[0].columns};
    withPacking({dy, x, oneHead}, [&]<class T, int Width>(Packing<T, Width>) {
        const HeadTerms<T, Width> terms{
            {{dy, x, ofFirstHead(statistics)}, statistics.columns, oneHead.columns}};
        addColumnSums<Width>(statistics.rows * statistics.columns, terms, arguments.outputs, site);
    });
}

std::int64_t ops::biasGradientBytes(const KernelArguments& arguments) {
    return columnSumBytes(arguments.inputs[0].rows, arguments.inputs[0].columns, 1);
}

void ops::biasGradient(const KernelArguments& arguments, const Site& site) {
    const TensorView& dy = arguments.inputs[0];
    withPacking({dy}, [&]<class T, int Width>(Packing<T, Width>) {
        addColumnSums<Width>(dy.rows, BiasTerms<T, Width>{dy}, arguments.outputs, site);
    });
}

} // namespace weft::cuda
