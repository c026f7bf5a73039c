#pragma once

#include "runtime/cpu/kernels/matrix_product.h"
#include "runtime/cpu/kernels/thread_pool.h"

#include <string>

namespace weft::cpu {

/// Keeps OpenBLAS from using threads of its own, and has it map a buffer for each of the pool's.
void prepareMatmul(const ThreadPool& pool);

/// Divides a product among the pool's threads. Each runs OpenBLAS, unless its part is small.
void multiply(ThreadPool& pool, const MatrixProduct& product);

/// The core that OpenBLAS chose, such as "OpenBLAS Haswell".
std::string describeMatmul();

} // namespace weft::cpu
