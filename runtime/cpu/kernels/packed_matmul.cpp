#include "runtime/cpu/kernels/packed_matmul.h"

#include "runtime/cpu/kernels/thread_pool.h"
#include "runtime/cpu/kernels/tile_product.h"

#include <algorithm>
#include <cstring>

namespace weft::cpu {
namespace {

// A block of the right factor stays in the second-level cache (half of the 1 MiB that processors
// with AVX-512 commonly have) while each strip of kTileRows rows of the left passes over it.
constexpr std::int64_t kBlockDepth = 256;
constexpr std::int64_t kBlockColumns = 8 * kTileColumns;
constexpr std::int64_t kBlockRows = 16 * kTileRows;
static_assert(kBlockDepth * (kBlockColumns + kBlockRows) <= Scratch::kFloats);

/// Stores the right factor as consecutive panels, each `depth` rows of kTileColumns.
void packRight(const MatrixProduct& block, float* packed) {
    for (std::int64_t column = 0; column < block.columns; column += kTileColumns) {
        const std::int64_t width = std::min(kTileColumns, block.columns - column);
        const Result panel{packed + column * block.depth, kTileColumns};
        copyTile(block.right.from(0, column), block.depth, width, panel);
    }
}

/// Stores a transposed left factor as consecutive strips, each `depth` columns of kTileRows. Read
/// in place, a strip would use a sliver of each cache line, and often of lines that share a set.
void packLeft(const MatrixProduct& block, float* packed) {
    const std::int64_t wholeRows = block.rows - block.rows % kTileRows;
    for (std::int64_t step = 0; step < block.depth; ++step) {
        const float* source = block.left.from(0, step).data;
        float* destination = packed + step * kTileRows;
        for (std::int64_t row = 0; row < wholeRows; row += kTileRows) {
            std::memcpy(destination + row * block.depth, source + row, kTileRows * sizeof(float));
        }
        std::copy(source + wholeRows, source + block.rows, destination + wholeRows * block.depth);
    }
}

void multiplyBlock(const MatrixProduct& block, const float* packedRight, float* packedLeft) {
    if (block.left.isTransposed) {
        packLeft(block, packedLeft);
    }
    for (std::int64_t row = 0; row < block.rows; row += kTileRows) {
        MatrixProduct strip = block.rowRange(row, std::min(kTileRows, block.rows - row));
        if (block.left.isTransposed) {
            strip.left = Factor{packedLeft + row * block.depth, kTileRows}.transposed();
        }
        for (std::int64_t column = 0; column < block.columns; column += kTileColumns) {
            MatrixProduct tile =
                strip.columnRange(column, std::min(kTileColumns, block.columns - column));
            tile.right = {packedRight + column * block.depth, kTileColumns};
            multiplyTiles(tile);
        }
    }
}

} // namespace

void multiplyPacked(const MatrixProduct& product, float* scratch) {
    if (product.depth == 0) {
        multiplyTiles(product); // Reads neither factor, but still has a result to write.
        return;
    }
    float* packedRight = scratch;
    float* packedLeft = scratch + kBlockDepth * kBlockColumns;
    for (std::int64_t column = 0; column < product.columns; column += kBlockColumns) {
        const std::int64_t width = std::min(kBlockColumns, product.columns - column);
        for (std::int64_t step = 0; step < product.depth; step += kBlockDepth) {
            const std::int64_t depth = std::min(kBlockDepth, product.depth - step);
            const MatrixProduct slab = product.columnRange(column, width).depthRange(step, depth);
            packRight(slab, packedRight);
            for (std::int64_t row = 0; row < product.rows; row += kBlockRows) {
                const std::int64_t height = std::min(kBlockRows, product.rows - row);
                multiplyBlock(slab.rowRange(row, height), packedRight, packedLeft);
            }
        }
    }
}

} // namespace weft::cpu
