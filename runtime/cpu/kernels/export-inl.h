// Connects a kernel's versions, one for each target and storage type, to its entry in ops.h.
// This has no guard, because the macros change for the last of Highway's passes over a file.

#include "runtime/cpu/kernels/ops.h"
#include "runtime/cpu/kernels/storage.h"

#include <hwy/highway.h>

#undef WEFT_DEFINE_OP
#if HWY_ONCE
#define WEFT_DEFINE_OP(name, version)                                                              \
    HWY_EXPORT(version);                                                                           \
    void ops::name(const KernelArguments& arguments, ThreadPool& pool) {                           \
        HWY_DYNAMIC_DISPATCH(version)(arguments, pool);                                            \
    }
#else
#define WEFT_DEFINE_OP(name, version)
#endif

/// Defines `ops::name` as a call to the best target's `name`. Use in weft::cpu, on every pass.
#define WEFT_EXPORT_KERNEL(name) WEFT_DEFINE_OP(name, name)

/// The same for `name<Stored>`, where Stored is the type of the operands' activations and weights.
#define WEFT_EXPORT_KERNEL_TEMPLATE(name)                                                          \
    namespace HWY_NAMESPACE {                                                                      \
    static void name##OfAnyStorage(const KernelArguments& arguments, ThreadPool& pool) {           \
        withStorage(storageOf(arguments),                                                          \
                    [&](auto zero) { HWY_NAMESPACE::name<decltype(zero)>(arguments, pool); });     \
    }                                                                                              \
    }                                                                                              \
    WEFT_DEFINE_OP(name, name##OfAnyStorage)
