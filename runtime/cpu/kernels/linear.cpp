#include "runtime/cpu/kernels/matmul.h"
#include "runtime/cpu/kernels/ops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/cpu/kernels/linear.cpp"
#include <hwy/foreach_target.h>

#include "runtime/cpu/kernels/export-inl.h"
#include "runtime/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

template <class Stored>
void biasGradient(const KernelArguments& arguments, ThreadPool& pool) {
    const TensorView& dy = arguments.inputs[0];
    float* dbias = arguments.outputs[0].row(0);
    addColumnSums(pool, dy, dbias, [&](std::int64_t token, Chunk chunk) HWY_ATTR {
        return chunk.load(dy.row<Stored>(token));
    });
}

} // namespace
} // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

namespace weft::cpu {

WEFT_EXPORT_KERNEL_TEMPLATE(biasGradient)

#if HWY_ONCE
void ops::linear(const KernelArguments& arguments, ThreadPool& pool) {
    const TensorView& x = arguments.inputs[0];
    const TensorView& weight = arguments.inputs[1];
    const TensorView& y = arguments.outputs[0];
    const TensorView* bias = arguments.inputs.size() > 2 ? &arguments.inputs[2] : nullptr;
    multiply(pool, {.left = {x}, .right = transposed(weight), .result = y, .bias = bias});
}

void ops::linearInputGradient(const KernelArguments& arguments, ThreadPool& pool) {
    const TensorView& dy = arguments.inputs[0];
    const TensorView& weight = arguments.inputs[1];
    const TensorView& dx = arguments.outputs[0];
    multiply(pool, {.left = {dy}, .right = {weight}, .result = dx});
}

void ops::linearWeightGradient(const KernelArguments& arguments, ThreadPool& pool) {
    const TensorView& dy = arguments.inputs[0];
    const TensorView& x = arguments.inputs[1];
    const TensorView& dweight = arguments.outputs[0];
    multiply(pool, {.left = transposed(dy), .right = {x}, .result = dweight, .accumulate = true});
}
#endif

} // namespace weft::cpu
