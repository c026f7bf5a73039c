#pragma once

#include "runtime/cuda/site.h"
#include "runtime/kernel_arguments.h"

/// One kernel for each op, which it queues. core/graph/ops.def documents its operands.
namespace weft::cuda::ops {

using Kernel = void(const KernelArguments& arguments, const Site& site);
using WorkspaceBytes = std::int64_t(const KernelArguments& arguments);

#define WEFT_OP(Kind, function, ...)                                                               \
    Kernel function;                                                                               \
    WorkspaceBytes function##Bytes;
#include "core/graph/ops.def"

} // namespace weft::cuda::ops
