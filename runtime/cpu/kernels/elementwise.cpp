#include "runtime/cpu/kernels/ops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/cpu/kernels/elementwise.cpp"
#include <hwy/foreach_target.h>

#include "runtime/cpu/kernels/export-inl.h"
#include "runtime/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

// GELU's (1 + tanh u) / 2 is sigmoid(2u), and 2u is x (kGeluLinear + kGeluCubic x^2).
constexpr float kGeluLinear = 1.59576912F; // 2 sqrt(2 / pi)
constexpr float kGeluCubic = 0.044715F * kGeluLinear;

struct Sigmoid {
    Vector value;
    Vector slope;
};

/// Works from e^-|x|, which cannot overflow and keeps both tails accurate.
HWY_INLINE Sigmoid sigmoid(Vector x) {
    const Vector decay = exponential(hn::Neg(hn::Abs(x)));
    const Vector upper = splat(1) / (splat(1) + decay);
    const Vector lower = decay * upper;
    return {.value = hn::IfThenElse(x < splat(0), lower, upper), .slope = lower * upper};
}

HWY_INLINE Sigmoid geluGate(Vector x) {
    return sigmoid(x * hn::MulAdd(x * x, splat(kGeluCubic), splat(kGeluLinear)));
}

template <class Stored>
void add(const KernelArguments& arguments, ThreadPool& pool) {
    const bool hasBias = arguments.inputs.size() > 2;
    parallelSegments(pool, arguments.outputs[0], [&](Segment segment) HWY_ATTR {
        const Stored* a = segment.in<Stored>(arguments.inputs[0]);
        const Stored* b = segment.in<Stored>(arguments.inputs[1]);
        const Stored* bias =
            hasBias ? arguments.inputs[2].row<Stored>(0) + segment.column : nullptr;
        Stored* y = segment.in<Stored>(arguments.outputs[0]);
        forEachChunk(segment.size, [&](Chunk chunk) HWY_ATTR {
            const Vector sum = chunk.load(a) + chunk.load(b);
            chunk.store(bias != nullptr ? sum + chunk.load(bias) : sum, y);
        });
    });
}

template <class Stored>
void gelu(const KernelArguments& arguments, ThreadPool& pool) {
    parallelSegments(pool, arguments.outputs[0], [&](Segment segment) HWY_ATTR {
        const Stored* input = segment.in<Stored>(arguments.inputs[0]);
        Stored* y = segment.in<Stored>(arguments.outputs[0]);
        forEachChunk(segment.size, [&](Chunk chunk) HWY_ATTR {
            const Vector x = chunk.load(input);
            chunk.store(x * geluGate(x).value, y);
        });
    });
}

template <class Stored>
void geluGradient(const KernelArguments& arguments, ThreadPool& pool) {
    parallelSegments(pool, arguments.outputs[0], [&](Segment segment) HWY_ATTR {
        const Stored* dy = segment.in<Stored>(arguments.inputs[0]);
        const Stored* input = segment.in<Stored>(arguments.inputs[1]);
        Stored* dx = segment.in<Stored>(arguments.outputs[0]);
        forEachChunk(segment.size, [&](Chunk chunk) HWY_ATTR {
            const Vector x = chunk.load(input);
            const Sigmoid gate = geluGate(x);
            const Vector innerSlope = hn::MulAdd(x * x, splat(3 * kGeluCubic), splat(kGeluLinear));
            chunk.store(chunk.load(dy) * hn::MulAdd(x * gate.slope, innerSlope, gate.value), dx);
        });
    });
}

template <class Stored>
void swiGlu(const KernelArguments& arguments, ThreadPool& pool) {
    parallelSegments(pool, arguments.outputs[0], [&](Segment segment) HWY_ATTR {
        const Stored* gate = segment.in<Stored>(arguments.inputs[0]);
        const Stored* up = segment.in<Stored>(arguments.inputs[1]);
        Stored* y = segment.in<Stored>(arguments.outputs[0]);
        forEachChunk(segment.size, [&](Chunk chunk) HWY_ATTR {
            const Vector x = chunk.load(gate);
            chunk.store(x * sigmoid(x).value * chunk.load(up), y);
        });
    });
}

template <class Stored>
void swiGluGradient(const KernelArguments& arguments, ThreadPool& pool) {
    parallelSegments(pool, arguments.outputs[0], [&](Segment segment) HWY_ATTR {
        const Stored* dy = segment.in<Stored>(arguments.inputs[0]);
        const Stored* gate = segment.in<Stored>(arguments.inputs[1]);
        const Stored* up = segment.in<Stored>(arguments.inputs[2]);
        Stored* dgate = segment.in<Stored>(arguments.outputs[0]);
        Stored* dup = segment.in<Stored>(arguments.outputs[1]);
        forEachChunk(segment.size, [&](Chunk chunk) HWY_ATTR {
            const Vector x = chunk.load(gate);
            const Vector incoming = chunk.load(dy);
            const Sigmoid opening = sigmoid(x);
            const Vector siluSlope = hn::MulAdd(x, opening.slope, opening.value);
            chunk.store(incoming * chunk.load(up) * siluSlope, dgate);
            chunk.store(incoming * x * opening.value, dup);
        });
    });
}

/// Turns each pair by its angle times `direction`, which is 1 or -1.
template <class Stored>
void rotate(const KernelArguments& arguments, ThreadPool& pool, float direction) {
    const TensorView& input = arguments.inputs[0];
    const TensorView& table = arguments.inputs[1];
    const std::int64_t half = table.columns / 2;
    parallelRows(pool, input, [&](std::int64_t token) HWY_ATTR {
        const float* angles = table.row(token % table.rows);
        for (std::int64_t column = 0; column < input.columns; column += table.columns) {
            const Stored* x = input.row<Stored>(token) + column;
            Stored* y = arguments.outputs[0].row<Stored>(token) + column;
            forEachChunk(half, [&](Chunk chunk) HWY_ATTR {
                const Vector cosine = chunk.load(angles);
                const Vector sine = chunk.load(angles + half) * splat(direction);
                const Vector first = chunk.load(x);
                const Vector second = chunk.load(x + half);
                chunk.store(hn::NegMulAdd(second, sine, first * cosine), y);
                chunk.store(hn::MulAdd(first, sine, second * cosine), y + half);
            });
        }
    });
}

template <class Stored>
void rotary(const KernelArguments& arguments, ThreadPool& pool) {
    rotate<Stored>(arguments, pool, 1);
}

template <class Stored>
void rotaryGradient(const KernelArguments& arguments, ThreadPool& pool) {
    rotate<Stored>(arguments, pool, -1);
}

} // namespace
} // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

namespace weft::cpu {

WEFT_EXPORT_KERNEL_TEMPLATE(add)
WEFT_EXPORT_KERNEL_TEMPLATE(gelu)
WEFT_EXPORT_KERNEL_TEMPLATE(geluGradient)
WEFT_EXPORT_KERNEL_TEMPLATE(swiGlu)
WEFT_EXPORT_KERNEL_TEMPLATE(swiGluGradient)
WEFT_EXPORT_KERNEL_TEMPLATE(rotary)
WEFT_EXPORT_KERNEL_TEMPLATE(rotaryGradient)

} // namespace weft::cpu
