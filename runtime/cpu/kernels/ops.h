#pragma once

#include "runtime/cpu/kernels/thread_pool.h"
#include "runtime/kernel_arguments.h"

/// One kernel for each op. core/graph/ops.def documents its operands.
namespace weft::cpu::ops {

using Kernel = void(const KernelArguments& arguments, ThreadPool& pool);

#define WEFT_OP(Kind, function, ...) Kernel function;
#include "core/graph/ops.def"

Kernel linearOfOneToken; ///< What `linear` does with a single row.

} // namespace weft::cpu::ops
