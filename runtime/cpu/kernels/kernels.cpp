#include "runtime/cpu/kernels/kernels.h"

#include "core/base/check.h"
#include "runtime/cpu/kernels/flush_denormals.h"
#include "runtime/cpu/kernels/ops.h"
#include "runtime/cpu/kernels/tile_product.h"

#include <hwy/targets.h>

namespace weft::cpu {
namespace {

constexpr auto kKernels = [] {
    EnumArray<OpKind, ops::Kernel*> table;
#define WEFT_OP(Kind, function, ...)                                                               \
    if constexpr (hasKernel(OpKind::Kind)) {                                                       \
        table[OpKind::Kind] = ops::function;                                                       \
    }
#include "core/graph/ops.def"
    return table;
}();

} // namespace

Kernels::Kernels(int threads) : m_pool(std::make_unique<ThreadPool>(threads)) {}

Kernels::~Kernels() = default;

void Kernels::run(OpKind kind, const KernelArguments& arguments) {
    WEFT_CHECK(kKernels[kind] != nullptr);
    const FlushDenormals flushDenormals;
    kKernels[kind](arguments, *m_pool);
}

std::string Kernels::describe() {
    return std::string("Highway ") + hwy::TargetName(highwayTarget());
}

} // namespace weft::cpu
