#include "runtime/selftest/coded_matrix.h"

#include "core/graph/code_levels.h"
#include "runtime/selftest/reference_loops.h"

#include <algorithm>
#include <bit>

namespace weft::selftest {
namespace {

double referenceLevel(Code code, int symbol) {
    const double signedStep = (symbol < 128 ? symbol : symbol - 256) / 127.0;
    switch (code) {
    case Code::Int8:
        return signedStep;
    case Code::Nf4:
        return nf4Level(symbol);
    case Code::FirstMoment:
        return signedStep * std::abs(signedStep);
    case Code::SecondMoment:
        return std::pow(symbol / 255.0, 4);
    }
    return kNaN;
}

} // namespace

double scaleOfBlock(const Matrix& x, Index row, Index column, Index blockSize) {
    const Index first = column / blockSize * blockSize;
    double scale = 0;
    for (Index each = first; each < std::min(x.columns, first + blockSize); ++each) {
        scale = std::isnan(x(row, each)) ? kNaN : std::max(scale, std::abs(x(row, each)));
    }
    return scale;
}

void decodeInto(const BlockCoding& coding, const Matrix& words, Matrix& weight) {
    assign(weight, [&](Index row, Index column) {
        const Index place = weight.firstColumn % coding.blockSize + column;
        const auto word = [&](Index index) {
            const Index block = place / coding.blockSize * coding.blockWords();
            return static_cast<std::uint32_t>(static_cast<std::int32_t>(words(row, block + index)));
        };
        const Index index = place % coding.blockSize;
        const Index byte = coding.code == Code::Nf4 ? index / 2 : index;
        int symbol = static_cast<int>(word(1 + byte / 4) >> (8 * (byte % 4)) & 0xFF);
        if (coding.code == Code::Nf4) {
            symbol = index % 2 == 0 ? symbol >> 4 : symbol & 0xF;
        }
        return referenceLevel(coding.code, symbol) * std::bit_cast<float>(word(0));
    });
}

Matrix valuesOf(const BlockCoding& coding, const Matrix& words) {
    Matrix values(words.rows, words.columns / coding.blockWords() * coding.blockSize);
    decodeInto(coding, words, values);
    return values;
}

double gapBetweenLevels(const BlockCoding& coding, const Matrix& values, std::size_t index) {
    const double scale = scaleOfBlock(values, 0, static_cast<Index>(index), coding.blockSize);
    const bool isSecond = coding.code == Code::SecondMoment;
    const double power = isSecond ? 4 : 2;
    const double steps = isSecond ? 255 : 127;
    const double root = std::pow(std::abs(values.values[index]) / scale, 1 / power);
    const double below = std::floor(root * steps);
    return scale * (std::pow((below + 1) / steps, power) - std::pow(below / steps, power));
}

} // namespace weft::selftest
