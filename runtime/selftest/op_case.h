#pragma once

#include "runtime/kernel_arguments.h"
#include "runtime/selftest/rounding.h"

#include <array>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace weft::selftest {

using Index = std::int64_t;

inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// A tensor of any type, held in fp64. It starts as NaN, like an output that must be overwritten.
struct Matrix {
    Matrix(std::int64_t rowCount, std::int64_t columnCount, DataType elements = DataType::Float32)
        : rows(rowCount), columns(columnCount), type(elements), values(rows * columns, kNaN) {}

    double& operator()(std::int64_t row, std::int64_t column) {
        return values[row * columns + column];
    }
    double operator()(std::int64_t row, std::int64_t column) const {
        return values[row * columns + column];
    }

    std::int64_t rows;
    std::int64_t columns;
    DataType type;
    std::int64_t firstRow = 0;
    std::int64_t firstColumn = 0;
    std::vector<double> values;
    /// For words that a kernel codes anew. What they stand for is then compared in their place.
    std::optional<BlockCoding> coding;
};

/// An output that shares an input's storage.
struct Alias {
    std::size_t output = 0;
    std::size_t input = 0;
};

/// One call of a kernel.
struct OpCase {
    OpKind kind = OpKind::Zero;
    std::vector<Matrix> inputs;
    std::vector<Matrix> outputs; ///< As they are before the call.
    Attributes attributes;
    StepValues step;
    std::vector<std::int32_t> samples;
    std::vector<Alias> allowedAliases; ///< Each is tried alone.
    std::vector<Alias> requiredAliases;

    /// How much the op magnifies a rounding error, where that is well above 1.
    double conditioning = 1;

    /// For a gradient: the op that it differentiates, and that op's input for each output here.
    std::shared_ptr<const OpCase> forward;
    std::vector<std::size_t> withRespectTo;
    std::size_t incomingInput = 0; ///< The gradient of that op's first output.
    /// An op on the same input whose last output is a loss, of which this adds the scaled gradient.
    std::shared_ptr<const OpCase> auxiliaryLoss;
};

inline constexpr std::array kStorageTypes{DataType::Float32, DataType::BFloat16, DataType::Float16};

/// Cases for every kernel, the same on each run, with activations and weights in `storage`.
std::vector<OpCase> allCases(DataType storage);

/// The outputs after the call, from plain fp64 loops. They are not rounded to their types.
std::vector<Matrix> runReference(const OpCase& opCase);

} // namespace weft::selftest
