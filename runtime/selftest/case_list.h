#pragma once

#include "runtime/selftest/op_case.h"

#include <random>

namespace weft::selftest {

/// Rows and columns. The last two are large enough for three threads or several blocks, and for
/// several partial sums in a row. A GPU moves whole vectors where the columns are a multiple of 8.
inline constexpr auto kUsualShapes = std::to_array<std::pair<Index, Index>>(
    {{1, 1}, {1, 37}, {9, 1}, {5, 16}, {67, 1031}, {139, 264}});

Matrix withSomeMasked(Matrix ids);
Matrix unwritten(const Matrix& like);
Matrix placedAt(Matrix matrix, Index firstRow, Index firstColumn);
Matrix scalar(double value);

/// What a forward op leaves for its gradient, rounded as it is stored.
std::vector<Matrix> storedResultsOf(const OpCase& forward);

/// Collects cases, and draws their operands: the same on each run.
class CaseList {
public:
    explicit CaseList(DataType storage) : m_storage(storage) {}

    std::vector<OpCase> take() { return std::move(m_cases); }

protected:
    DataType storage() const { return m_storage; }
    std::mt19937& generator() { return m_generator; }

    /// An activation, its gradient, or a weight.
    Matrix random(Index rows, Index columns, double low = -1, double high = 1) {
        return randomIn(m_storage, rows, columns, low, high);
    }

    Matrix randomFp32(Index rows, Index columns, double low = -1, double high = 1) {
        return randomIn(DataType::Float32, rows, columns, low, high);
    }

    Matrix gradientOf(const Matrix& parameter) {
        return placedAt(randomFp32(parameter.rows, parameter.columns), parameter.firstRow, 0);
    }

    Matrix randomLike(const Matrix& shape) { return random(shape.rows, shape.columns); }
    Matrix ids(Index rows, Index limit, Index columns = 1);
    Matrix randomWords(const BlockCoding& coding, Index rows, Index blocks);

    const OpCase& add(const OpCase& op);

    /// Adds a gradient of the op that was last passed to `add`.
    void addGradient(OpCase op, std::vector<std::size_t> withRespectTo,
                     std::size_t incomingInput = 0);

private:
    /// Uniform, and exact in `type`.
    Matrix randomIn(DataType type, Index rows, Index columns, double low, double high);

    DataType m_storage;
    std::mt19937 m_generator{1};
    std::vector<OpCase> m_cases;
    std::shared_ptr<const OpCase> m_lastForward;
};

} // namespace weft::selftest
