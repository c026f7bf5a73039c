#pragma once

#include "runtime/cpu/kernels/matrix_product.h"

namespace weft::cpu {

/// Computes a product of any size on this thread, by copying cache-sized blocks of its factors to
/// `scratch`, a thread's Scratch, and running the Highway tile product on them.
void multiplyPacked(const MatrixProduct& product, float* scratch);

} // namespace weft::cpu
