#include "runtime/cpu/kernels/matmul.h"
#include "runtime/cpu/kernels/ops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/cpu/kernels/linear.cpp"
#include <hwy/foreach_target.h>

#include "runtime/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

void linear(const KernelArguments& arguments, ThreadPool& pool) {
    const TensorView& x = arguments.inputs[0];
    const TensorView& weight = arguments.inputs[1];
    const TensorView& y = arguments.outputs[0];
    const float* bias = arguments.inputs.size() > 2 ? arguments.inputs[2].row(0) : nullptr;
    multiply(pool, {.rows = y.rows,
                    .columns = y.columns,
                    .depth = x.columns,
                    .left = factorOf(x),
                    .right = factorOf(weight).transposed(),
                    .result = resultOf(y),
                    .bias = bias});
}

void linearInputGradient(const KernelArguments& arguments, ThreadPool& pool) {
    const TensorView& dy = arguments.inputs[0];
    const TensorView& weight = arguments.inputs[1];
    const TensorView& dx = arguments.outputs[0];
    multiply(pool, {.rows = dx.rows,
                    .columns = dx.columns,
                    .depth = dy.columns,
                    .left = factorOf(dy),
                    .right = factorOf(weight),
                    .result = resultOf(dx)});
}

void linearWeightGradient(const KernelArguments& arguments, ThreadPool& pool) {
    const TensorView& dy = arguments.inputs[0];
    const TensorView& x = arguments.inputs[1];
    const TensorView& dweight = arguments.outputs[0];
    multiply(pool, {.rows = dweight.rows,
                    .columns = dweight.columns,
                    .depth = x.rows,
                    .left = factorOf(dy).transposed(),
                    .right = factorOf(x),
                    .result = resultOf(dweight),
                    .accumulate = true});
}

void biasGradient(const KernelArguments& arguments, ThreadPool& pool) {
    const TensorView& dy = arguments.inputs[0];
    float* dbias = arguments.outputs[0].row(0);
    addColumnSums(pool, dy, dbias, [&](std::int64_t token, Chunk chunk) HWY_ATTR {
        return chunk.load(dy.row(token));
    });
}

} // namespace
} // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

WEFT_EXPORT_KERNEL(linear)
WEFT_EXPORT_KERNEL(linearInputGradient)
WEFT_EXPORT_KERNEL(linearWeightGradient)
WEFT_EXPORT_KERNEL(biasGradient)

} // namespace weft::cpu
#endif
