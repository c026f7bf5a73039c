#include "runtime/cuda/kernels/ops.h"
#include "runtime/cuda/kernels/packs.h"
#include "runtime/dropout_mask.h"

namespace weft::cuda {
namespace {

// GELU's (1 + tanh(u)) / 2 is the sigmoid of 2u, where 2u = x (kLinear + kCubic x^2).
constexpr float kLinear = 1.5957691216F;
constexpr float kCubic = 0.044715F * kLinear;

__device__ inline float sigmoid(float x) {
    return __fdividef(1, 1 + __expf(-x));
}

struct Gelu {
    __device__ float operator()(float x) const {
        return x * sigmoid(x * (kLinear + kCubic * x * x));
    }
};

struct GeluGradient {
    __device__ float operator()(float dy, float x) const {
        const float share = sigmoid(x * (kLinear + kCubic * x * x));
        return dy * (share + x * share * (1 - share) * (kLinear + 3 * kCubic * x * x));
    }
};

__device__ inline float normalCumulative(float x) {
    return erfcf(x * -0.7071067812F) / 2;
}

struct ExactGelu {
    __device__ float operator()(float x) const { return x * normalCumulative(x); }
};

struct ExactGeluGradient {
    __device__ float operator()(float dy, float x) const {
        const float density = 0.3989422804F * __expf(-x * x / 2);
        return dy * (normalCumulative(x) + x * density);
    }
};

/// fmaxf would drop a NaN.
struct Relu {
    __device__ float operator()(float x) const { return x < 0 ? 0 : x; }
};

struct ReluGradient {
    __device__ float operator()(float dy, float x) const { return x <= 0 ? 0 : dy; }
};

struct SwiGlu {
    __device__ float operator()(float gate, float up) const { return gate * sigmoid(gate) * up; }
};

template <class T, int Width, class Function>
struct MapOne {
    Packed<T, Width> x, y;

    __device__ void operator()(Index row, Index column) const {
        Floats<Width> values = x.load(row, column);
#pragma unroll
        for (int i = 0; i < Width; ++i) {
            values[i] = Function{}(values[i]);
        }
        y.store(row, column, values);
    }
};

template <class Function>
void mapOne(const KernelArguments& arguments, const Site& site) {
    const TensorView& x = arguments.inputs[0];
    const TensorView& y = arguments.outputs[0];
    withPacking({x, y}, [&]<class T, int Width>(Packing<T, Width>) {
        forEachPack<Width>(y.rows, y.columns, site.stream, MapOne<T, Width, Function>{x, y});
    });
}

template <class T, int Width, class Function>
struct MapTwo {
    Packed<T, Width> a, b, y;

    __device__ void operator()(Index row, Index column) const {
        Floats<Width> values = a.load(row, column);
        const Floats<Width> others = b.load(row, column);
#pragma unroll
        for (int i = 0; i < Width; ++i) {
            values[i] = Function{}(values[i], others[i]);
        }
        y.store(row, column, values);
    }
};

template <class Function>
void mapTwo(const KernelArguments& arguments, const Site& site) {
    const TensorView& a = arguments.inputs[0];
    const TensorView& b = arguments.inputs[1];
    const TensorView& y = arguments.outputs[0];
    withPacking({a, b, y}, [&]<class T, int Width>(Packing<T, Width>) {
        forEachPack<Width>(y.rows, y.columns, site.stream, MapTwo<T, Width, Function>{a, b, y});
    });
}

template <class T, int Width>
struct Dropout {
    Packed<T, Width> x, y;
    DropoutMask mask;

    __device__ void operator()(Index row, Index column) const {
        const std::uint64_t key = mask.keyOfRow(row);
        Floats<Width> values = x.load(row, column);
#pragma unroll
        for (int i = 0; i < Width; ++i) {
            values[i] *= mask.factorAt(key, column + i);
        }
        y.store(row, column, values);
    }
};

template <class T, int Width>
struct Scale {
    Packed<T, Width> x, y;
    float factor;

    __device__ void operator()(Index row, Index column) const {
        y.store(row, column, scaled(x.load(row, column), factor));
    }
};

template <class T, int Width>
struct Add {
    Packed<T, Width> a, b, bias, y;

    __device__ void operator()(Index row, Index column) const {
        Floats<Width> sums = a.load(row, column);
        accumulate(sums, b.loadIfPresent(row, column));
        accumulate(sums, bias.loadIfPresent(0, column));
        y.store(row, column, sums);
    }
};

void addUp(const TensorView& a, const TensorView& b, const TensorView& bias, const TensorView& y,
           const Site& site) {
    withPacking({a, b, bias, y}, [&]<class T, int Width>(Packing<T, Width>) {
        forEachPack<Width>(y.rows, y.columns, site.stream, Add<T, Width>{a, b, bias, y});
    });
}

template <class T, int Width>
struct SwiGluGradient {
    Packed<T, Width> dy, gate, up, dgate, dup;

    __device__ void operator()(Index row, Index column) const {
        const Floats<Width> incoming = dy.load(row, column);
        const Floats<Width> gates = gate.load(row, column);
        const Floats<Width> ups = up.load(row, column);
        Floats<Width> ofGate;
        Floats<Width> ofUp;
#pragma unroll
        for (int i = 0; i < Width; ++i) {
            const float share = sigmoid(gates[i]);
            ofGate[i] = incoming[i] * ups[i] * share * (1 + gates[i] * (1 - share));
            ofUp[i] = incoming[i] * gates[i] * share;
        }
        dgate.store(row, column, ofGate);
        dup.store(row, column, ofUp);
    }
};

} // namespace

void ops::add(const KernelArguments& arguments, const Site& site) {
    const std::span<const TensorView> in = arguments.inputs;
    addUp(in[0], in[1], optionalOf(in, 2), arguments.outputs[0], site);
}

void ops::addBias(const KernelArguments& arguments, const Site& site) {
    addUp(arguments.inputs[0], {}, arguments.inputs[1], arguments.outputs[0], site);
}

void ops::dropout(const KernelArguments& arguments, const Site& site) {
    const TensorView& x = arguments.inputs[0];
    const TensorView& y = arguments.outputs[0];
    const DropoutMask mask(std::get<DropoutAttributes>(arguments.attributes), arguments.step, x);
    withPacking({x, y}, [&]<class T, int Width>(Packing<T, Width>) {
        forEachPack<Width>(y.rows, y.columns, site.stream, Dropout<T, Width>{x, y, mask});
    });
}

void ops::scale(const KernelArguments& arguments, const Site& site) {
    const TensorView& x = arguments.inputs[0];
    const TensorView& y = arguments.outputs[0];
    const auto factor = static_cast<float>(std::get<ScaleAttributes>(arguments.attributes).scale);
    withPacking({x, y}, [&]<class T, int Width>(Packing<T, Width>) {
        forEachPack<Width>(y.rows, y.columns, site.stream, Scale<T, Width>{x, y, factor});
    });
}

void ops::gelu(const KernelArguments& arguments, const Site& site) {
    mapOne<Gelu>(arguments, site);
}

void ops::geluGradient(const KernelArguments& arguments, const Site& site) {
    mapTwo<GeluGradient>(arguments, site);
}

void ops::exactGelu(const KernelArguments& arguments, const Site& site) {
    mapOne<ExactGelu>(arguments, site);
}

void ops::exactGeluGradient(const KernelArguments& arguments, const Site& site) {
    mapTwo<ExactGeluGradient>(arguments, site);
}

void ops::relu(const KernelArguments& arguments, const Site& site) {
    mapOne<Relu>(arguments, site);
}

void ops::reluGradient(const KernelArguments& arguments, const Site& site) {
    mapTwo<ReluGradient>(arguments, site);
}

void ops::swiGlu(const KernelArguments& arguments, const Site& site) {
    mapTwo<SwiGlu>(arguments, site);
}

void ops::swiGluGradient(const KernelArguments& arguments, const Site& site) {
    const std::span<const TensorView> in = arguments.inputs;
    const std::span<const TensorView> out = arguments.outputs;
    withPacking({in[0], in[1], in[2], out[0], out[1]}, [&]<class T, int Width>(Packing<T, Width>) {
        forEachPack<Width>(in[0].rows, in[0].columns, site.stream,
                           SwiGluGradient<T, Width>{in[0], in[1], in[2], out[0], out[1]});
    });
}

} // namespace weft::cuda
