#include "runtime/selftest/case_list.h"

#include <bit>
#include <utility>

namespace weft::selftest {

Matrix withSomeMasked(Matrix ids) {
    for (Index token = 2; token < ids.rows; token += 4) {
        ids(token, 0) = ~static_cast<Index>(ids(token, 0));
    }
    return ids;
}

Matrix unwritten(const Matrix& like) {
    return placedAt(Matrix(like.rows, like.columns, like.type), like.firstRow, like.firstColumn);
}

Matrix placedAt(Matrix matrix, Index firstRow, Index firstColumn) {
    matrix.firstRow = firstRow;
    matrix.firstColumn = firstColumn;
    return matrix;
}

Matrix scalar(double value) {
    Matrix matrix(1, 1, DataType::Float64);
    matrix(0, 0) = value;
    return matrix;
}

std::vector<Matrix> storedResultsOf(const OpCase& forward) {
    std::vector<Matrix> results = runReference(forward);
    for (Matrix& result : results) {
        for (double& value : result.values) {
            value = roundTo(result.type, value);
        }
    }
    return results;
}

Matrix CaseList::ids(Index rows, Index limit, Index columns) {
    Matrix matrix(rows, columns, DataType::Int32);
    for (double& value : matrix.values) {
        value = static_cast<double>(m_generator() % limit);
    }
    return matrix;
}

Matrix CaseList::randomWords(const BlockCoding& coding, Index rows, Index blocks) {
    Matrix words(rows, blocks * coding.blockWords(), DataType::Int32);
    for (Index index = 0; index < std::ssize(words.values); ++index) {
        const auto bits = static_cast<std::uint32_t>(m_generator());
        const float scale = 0.5F + static_cast<float>(bits) * 0x1p-32F;
        const bool isScale = index % coding.blockWords() == 0;
        words.values[index] =
            isScale ? std::bit_cast<std::int32_t>(scale) : std::bit_cast<std::int32_t>(bits);
    }
    return words;
}

const OpCase& CaseList::add(const OpCase& op) {
    m_lastForward = std::make_shared<OpCase>(op);
    m_cases.push_back(op);
    return *m_lastForward;
}

void CaseList::addGradient(OpCase op, std::vector<std::size_t> withRespectTo,
                           std::size_t incomingInput) {
    op.forward = m_lastForward;
    op.conditioning = m_lastForward->conditioning;
    op.withRespectTo = std::move(withRespectTo);
    op.incomingInput = incomingInput;
    m_cases.push_back(std::move(op));
}

Matrix CaseList::randomIn(DataType type, Index rows, Index columns, double low, double high) {
    Matrix matrix(rows, columns, type);
    for (double& value : matrix.values) {
        value = roundTo(type, low + (high - low) * 0x1p-32 * m_generator());
    }
    return matrix;
}

} // namespace weft::selftest
