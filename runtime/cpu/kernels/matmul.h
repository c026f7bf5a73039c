#pragma once

#include "runtime/cpu/kernels/thread_pool.h"
#include "runtime/kernel_arguments.h"

namespace weft::cpu {

struct TensorFactor {
    TensorView view;
    bool isTransposed = false;
};

inline TensorFactor transposed(const TensorView& view) {
    return {.view = view, .isTransposed = true};
}

/// result = left right, plus a bias or its old value. Sums are in fp32 whatever the tensors' types.
struct TensorProduct {
    TensorFactor left;
    TensorFactor right;
    TensorView result;
    const TensorView* bias = nullptr; ///< One row.
    bool accumulate = false;

    std::int64_t depth() const { return left.isTransposed ? left.view.rows : left.view.columns; }
};

/// Divides a product among the pool's threads.
void multiply(ThreadPool& pool, const TensorProduct& product);

} // namespace weft::cpu
