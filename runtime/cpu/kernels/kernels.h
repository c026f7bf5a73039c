#pragma once

#include "runtime/kernel_arguments.h"

#include <memory>
#include <string>

namespace weft::cpu {

class ThreadPool;

/// The kernels of the CPU device, and the threads that run them. They compute in fp32, on tensors
/// stored in fp32, bf16 or fp16.
class Kernels {
public:
    /// `threads` counts the caller's. Takes every buffer that a kernel will need.
    explicit Kernels(int threads);
    ~Kernels();

    /// Returns when the op is done. Allocates nothing, and gives the same bits on every run.
    void run(OpKind kind, const KernelArguments& arguments);

    /// The code path chosen for this processor, such as "Highway AVX2".
    static std::string describe();

private:
    std::unique_ptr<ThreadPool> m_pool;
};

} // namespace weft::cpu
