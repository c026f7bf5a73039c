#pragma once

#include "runtime/kernel_arguments.h"

#include <cstdint>

namespace weft::cpu {

/// A matrix to read, stored by rows or by columns.
struct Factor {
    const float* data = nullptr;
    std::int64_t stride = 0; ///< From one stored row to the next.
    bool isTransposed = false;

    std::int64_t rowStep() const { return isTransposed ? 1 : stride; }
    std::int64_t columnStep() const { return isTransposed ? stride : 1; }
    Factor transposed() const { return {data, stride, !isTransposed}; }
    Factor from(std::int64_t row, std::int64_t column) const {
        return {data + row * rowStep() + column * columnStep(), stride, isTransposed};
    }
};

/// A row-major matrix to write.
struct Result {
    float* data = nullptr;
    std::int64_t stride = 0;

    float* row(std::int64_t index) const { return data + index * stride; }
    Result from(std::int64_t index, std::int64_t column) const {
        return {row(index) + column, stride};
    }
    Factor asFactor() const { return {data, stride}; }
};

inline Result resultOf(const TensorView& view) {
    return {view.row(0), view.rowStride};
}

/// result[rows,columns] = left[rows,depth] right[depth,columns], plus a bias or its old value.
struct MatrixProduct {
    std::int64_t rows = 0;
    std::int64_t columns = 0;
    std::int64_t depth = 0;
    Factor left;
    Factor right;
    Result result;
    const float* bias = nullptr; ///< One row. Not read when accumulating.
    bool accumulate = false;

    MatrixProduct rowRange(std::int64_t first, std::int64_t count) const {
        MatrixProduct part = *this;
        part.rows = count;
        part.left = left.from(first, 0);
        part.result = result.from(first, 0);
        return part;
    }

    MatrixProduct columnRange(std::int64_t first, std::int64_t count) const {
        MatrixProduct part = *this;
        part.columns = count;
        part.right = right.from(0, first);
        part.result = result.from(0, first);
        part.bias = bias != nullptr ? bias + first : nullptr;
        return part;
    }

    /// Run in order, the ranges of a product add up to it.
    MatrixProduct depthRange(std::int64_t first, std::int64_t count) const {
        MatrixProduct part = *this;
        part.depth = count;
        part.left = left.from(0, first);
        part.right = right.from(first, 0);
        part.accumulate = accumulate || first > 0;
        return part;
    }
};

} // namespace weft::cpu
