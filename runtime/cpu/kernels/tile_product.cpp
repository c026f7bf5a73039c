#include "runtime/cpu/kernels/tile_product.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/cpu/kernels/tile_product.cpp"
#include <hwy/foreach_target.h>

#include "runtime/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

/// With 32 registers a tile takes 24, and with 16 it takes 12. The rest hold the factors.
constexpr std::int64_t kTileVectors = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_NEON ? 4 : 2;
static_assert(kTileColumns % (kTileVectors * kLanes) == 0 && kPaddingFloats % kLanes == 0);

/// Computes the tile that starts at (firstRow, firstColumn). Its last vector may be partial.
template <int Rows, int Vectors>
HWY_NOINLINE void multiplyTile(const MatrixProduct& product, std::int64_t firstRow,
                               std::int64_t firstColumn) {
    Vector sums[Rows][Vectors];
    HWY_UNROLL(8)
    for (int row = 0; row < Rows; ++row) {
        HWY_UNROLL(4)
        for (int vector = 0; vector < Vectors; ++vector) {
            sums[row][vector] = splat(0);
        }
    }

    const std::int64_t rowStep = product.left.rowStep();
    const std::int64_t depthStep = product.left.columnStep();
    const float* left = product.left.data + firstRow * rowStep;
    const float* right = product.right.data + firstColumn;
    HWY_UNROLL(4)
    for (std::int64_t remaining = product.depth; remaining > 0; --remaining) {
        HWY_UNROLL(8)
        for (int row = 0; row < Rows; ++row) {
            const Vector scale = splat(left[row * rowStep]);
            HWY_UNROLL(4)
            for (int vector = 0; vector < Vectors; ++vector) {
                const Vector values = hn::LoadU(kFloats, right + vector * kLanes);
                sums[row][vector] = hn::MulAdd(scale, values, sums[row][vector]);
            }
        }
        left += depthStep;
        right += product.right.stride;
    }

    const Result result = product.result.from(firstRow, 0);
    const bool accumulate = product.accumulate;
    const float* bias = product.bias;
    const std::int64_t lastSize =
        std::min(kLanes, product.columns - firstColumn - (Vectors - 1) * kLanes);
    HWY_UNROLL(8)
    for (int row = 0; row < Rows; ++row) {
        const float* addend = accumulate ? result.row(row) : bias;
        HWY_UNROLL(4)
        for (int vector = 0; vector < Vectors; ++vector) {
            const Chunk chunk{firstColumn + vector * kLanes,
                              vector + 1 < Vectors ? kLanes : lastSize};
            const Vector sum = sums[row][vector];
            chunk.store(addend != nullptr ? sum + chunk.load(addend) : sum, result.row(row));
        }
    }
}

/// Runs the largest tile that fits in what is left of the result.
template <int Rows, int Vectors>
HWY_INLINE void multiplyFittingTile(const MatrixProduct& product, std::int64_t row,
                                    std::int64_t column) {
    if constexpr (Rows > 1) {
        if (product.rows - row < Rows) {
            multiplyFittingTile<Rows - 1, Vectors>(product, row, column);
            return;
        }
    }
    multiplyTile<Rows, Vectors>(product, row, column);
}

/// Computes the columns from `column` on in strips of `Vectors`, and the rest in a narrower one.
template <int Vectors>
void multiplyStrips(const MatrixProduct& product, std::int64_t column) {
    for (; product.columns - column > (Vectors - 1) * kLanes; column += Vectors * kLanes) {
        for (std::int64_t row = 0; row < product.rows; row += kTileRows) {
            multiplyFittingTile<kTileRows, Vectors>(product, row, column);
        }
    }
    if constexpr (Vectors > 1) {
        multiplyStrips<Vectors - 1>(product, column);
    }
}

void multiplyTiles(const MatrixProduct& product) {
    multiplyStrips<kTileVectors>(product, 0);
}

#if HWY_TARGET == HWY_SCALAR
constexpr std::int64_t kTransposedRows = 1;

HWY_INLINE void transposeVectors(Factor source, Result destination) {
    *destination.data = *source.data;
}
#else
/// Shuffles are cheap only within 128 bits, so each four lanes take a square of their own.
constexpr std::int64_t kTransposedRows = 4;

/// Four floats from every fourth stored row.
template <class Tag>
HWY_INLINE hn::Vec<Tag> loadFours(Tag tag, const float* first, std::int64_t stride) {
    if constexpr (hn::MaxLanes(Tag()) == kTransposedRows) {
        return hn::LoadU(tag, first);
    } else {
        const hn::Half<Tag> half;
        const float* upper = first + static_cast<std::int64_t>(hn::Lanes(half)) * stride;
        return hn::Combine(tag, loadFours(half, upper, stride), loadFours(half, first, stride));
    }
}

/// Writes one vector to each of kTransposedRows rows.
HWY_INLINE void transposeVectors(Factor source, Result destination) {
    const Vector a = loadFours(kFloats, source.data, source.stride);
    const Vector b = loadFours(kFloats, source.data + source.stride, source.stride);
    const Vector c = loadFours(kFloats, source.data + 2 * source.stride, source.stride);
    const Vector d = loadFours(kFloats, source.data + 3 * source.stride, source.stride);
    const Vector acLower = hn::InterleaveLower(kFloats, a, c);
    const Vector bdLower = hn::InterleaveLower(kFloats, b, d);
    const Vector acUpper = hn::InterleaveUpper(kFloats, a, c);
    const Vector bdUpper = hn::InterleaveUpper(kFloats, b, d);
    hn::StoreU(hn::InterleaveLower(kFloats, acLower, bdLower), kFloats, destination.row(0));
    hn::StoreU(hn::InterleaveUpper(kFloats, acLower, bdLower), kFloats, destination.row(1));
    hn::StoreU(hn::InterleaveLower(kFloats, acUpper, bdUpper), kFloats, destination.row(2));
    hn::StoreU(hn::InterleaveUpper(kFloats, acUpper, bdUpper), kFloats, destination.row(3));
}
#endif

void transposeTile(Factor source, std::int64_t rows, std::int64_t columns, Result destination) {
    const std::int64_t wholeRows = rows - rows % kTransposedRows;
    const std::int64_t wholeColumns = columns - columns % kLanes;
    for (std::int64_t column = 0; column < wholeColumns; column += kLanes) {
        for (std::int64_t row = 0; row < wholeRows; row += kTransposedRows) {
            transposeVectors(source.from(row, column), destination.from(row, column));
        }
    }
    for (std::int64_t row = 0; row < rows; ++row) {
        const std::int64_t firstUncopied = row < wholeRows ? wholeColumns : 0;
        for (std::int64_t column = firstUncopied; column < columns; ++column) {
            destination.row(row)[column] = *source.from(row, column).data;
        }
    }
}

void copyTile(Factor source, std::int64_t rows, std::int64_t columns, Result destination) {
    if (source.isTransposed) {
        transposeTile(source, rows, columns, destination);
        return;
    }
    for (std::int64_t row = 0; row < rows; ++row) {
        forEachChunk(columns, [&](Chunk chunk) HWY_ATTR {
            chunk.store(chunk.load(source.from(row, 0).data), destination.row(row));
        });
    }
}

std::int64_t stripColumns() {
    return kTileVectors * kLanes;
}

std::int64_t highwayTarget() {
    return HWY_TARGET;
}

} // namespace
} // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

HWY_EXPORT(multiplyTiles);
HWY_EXPORT(copyTile);
HWY_EXPORT(stripColumns);
HWY_EXPORT(highwayTarget);

void multiplyTiles(const MatrixProduct& product) {
    HWY_DYNAMIC_DISPATCH(multiplyTiles)(product);
}

void copyTile(Factor source, std::int64_t rows, std::int64_t columns, Result destination) {
    HWY_DYNAMIC_DISPATCH(copyTile)(source, rows, columns, destination);
}

std::int64_t stripColumns() {
    return HWY_DYNAMIC_DISPATCH(stripColumns)();
}

std::int64_t highwayTarget() {
    return HWY_DYNAMIC_DISPATCH(highwayTarget)();
}

} // namespace weft::cpu
#endif
