#pragma once

#include "runtime/cpu/kernels/matrix_product.h"

#include <span>

namespace weft::cpu {

/// How many terms are summed at a time. It is the same on every processor, so that results are.
inline constexpr std::int64_t kPanelDepth = 256;

/// Computes a product of any size and layout on this thread, through copies in a thread's Scratch.
/// An element's bits depend on its own factors alone, not on the product's rows or columns.
void multiplyBlocked(const MatrixProduct& product, std::span<float> scratch);

} // namespace weft::cpu
