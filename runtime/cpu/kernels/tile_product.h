#pragma once

#include "runtime/cpu/kernels/matrix_product.h"

#include <cstdint>

namespace weft::cpu {

/// The largest part of a result that any target holds in registers.
inline constexpr std::int64_t kTileRows = 6;
inline constexpr std::int64_t kTileColumns = 64;

/// The lanes of the widest vector.
inline constexpr std::int64_t kPaddingFloats = 16;

/// Computes a product whose factors fit in cache, one register tile at a time, on this thread.
/// `right` must be stored by rows, each readable up to the next multiple of kPaddingFloats.
void multiplyTiles(const MatrixProduct& product);

/// Copies `rows` by `columns` elements, transposing them if `source` is stored by columns.
void copyTile(Factor source, std::int64_t rows, std::int64_t columns, Result destination);

/// The columns of a register tile on this processor. It divides kTileColumns.
std::int64_t stripColumns();

/// The HWY_* target that the kernels run on.
std::int64_t highwayTarget();

} // namespace weft::cpu
