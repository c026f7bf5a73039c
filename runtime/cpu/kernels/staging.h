#pragma once

#include "core/base/check.h"
#include "runtime/cpu/kernels/matrix_product.h"
#include "runtime/cpu/kernels/thread_pool.h"
#include "runtime/cpu/kernels/tile_product.h"

#include <algorithm>
#include <span>

namespace weft::cpu {

/// Consecutive rows, or columns.
struct Range {
    std::int64_t first = 0;
    std::int64_t count = 0;

    std::int64_t end() const { return first + count; }
};

/// Calls `body(Range)` on consecutive pieces of `whole`. An empty range is one piece, because a
/// sum of no terms still has a result to write.
template <class Body>
void forEachPiece(Range whole, std::int64_t pieceSize, const Body& body) {
    std::int64_t first = whole.first;
    do {
        body(Range{first, std::min(pieceSize, whole.end() - first)});
        first += pieceSize;
    } while (first < whole.end());
}

inline TensorView blockOf(const TensorView& view, Range rows, Range columns) {
    TensorView block = view;
    block.data += (rows.first * view.rowStride + columns.first) * bytesOf(view.type);
    block.rows = rows.count;
    block.columns = columns.count;
    block.firstRow += rows.first;
    block.firstColumn += columns.first;
    return block;
}

/// The row stride that multiplyTiles needs.
constexpr std::int64_t paddedWidth(std::int64_t columns) {
    return divideRoundingUp(columns, kPaddingFloats) * kPaddingFloats;
}

/// Hands out consecutive matrices from a thread's memory. What a copy hands out is free again
/// when the copy is gone.
class ScratchMatrices {
public:
    explicit ScratchMatrices(std::span<float> memory) : m_free(memory) {}

    Result take(std::int64_t rows, std::int64_t columns) {
        const Result matrix{m_free.data(), paddedWidth(columns)};
        WEFT_CHECK(rows * matrix.stride <= std::ssize(m_free));
        m_free = m_free.subspan(rows * matrix.stride);
        return matrix;
    }

private:
    std::span<float> m_free;
};

/// Lets code that knows only fp32 work on blocks of any storage type. A 16-bit block gets an fp32
/// stand-in in the thread's Workspace, and an fp32 block stands for itself. As with
/// ScratchMatrices, pass a copy to an inner scope.
class Staging {
public:
    explicit Staging(std::span<float> workspace) : m_matrices(workspace) {}

    /// A stand-in that is about to be overwritten.
    Result reserve(const TensorView& block) {
        const bool isWide = block.type == DataType::Float32;
        return isWide ? resultOf(block) : m_matrices.take(block.rows, block.columns);
    }

    /// A stand-in that holds the block's values.
    Result read(const TensorView& block);

    /// Rounds a stand-in's values into its block.
    static void write(Result standIn, const TensorView& block);

private:
    ScratchMatrices m_matrices;
};

} // namespace weft::cpu
