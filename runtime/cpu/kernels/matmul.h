#pragma once

#include "runtime/cpu/kernels/matrix_product.h"
#include "runtime/cpu/kernels/thread_pool.h"

#include <string>

namespace weft::cpu {

/// Keeps OpenBLAS from using threads of its own, and has it map a buffer for each of the pool's.
void prepareMatmul(const ThreadPool& pool);

/// Divides a product among the pool's threads. Each runs OpenBLAS, unless the processor has
/// AVX-512 and OpenBLAS does not use it: then the packed Highway product is about twice as fast.
void multiply(ThreadPool& pool, const MatrixProduct& product);

/// Which of the two `multiply` runs.
std::string describeMatmul();

} // namespace weft::cpu
