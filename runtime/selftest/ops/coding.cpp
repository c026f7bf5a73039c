#include "core/graph/code_levels.h"
#include "runtime/selftest/coded_matrix.h"
#include "runtime/selftest/ops.h"

#include <algorithm>

namespace weft::selftest {
namespace {

/// The contract leaves the ratio and its multiple in fp32, which decides what is a tie.
double nearestLevel(Code code, float ratio) {
    if (code == Code::Int8) {
        return std::nearbyint(ratio * 127.0F) / 127.0;
    }
    double nearest = -1;
    for (int symbol = 1; symbol < kNf4Levels; ++symbol) {
        const double level = nf4Level(symbol);
        nearest = ratio > static_cast<float>((nearest + level) / 2) ? level : nearest;
    }
    return nearest;
}

class CodingCases : public CaseList {
public:
    using CaseList::CaseList;
    using enum OpKind;

    void decode(const BlockCoding& coding, Index rows, Index columns, Index firstColumn) {
        const Index blocks = coding.blocksFor(firstColumn % coding.blockSize + columns);
        add({Decode,
             {randomWords(coding, rows, blocks)},
             {placedAt(Matrix(rows, columns, storage()), 0, firstColumn)},
             coding});
    }

    /// The first block is all zeros, if there is another.
    void fakeQuantize(const BlockCoding& coding, Index rows, Index columns) {
        Matrix x = random(rows, columns, -3, 3);
        if (columns > coding.blockSize) {
            std::fill_n(x.values.begin(), coding.blockSize, 0);
        }
        add({.kind = FakeQuantize,
             .inputs = {x},
             .outputs = {unwritten(x)},
             .attributes = coding,
             .allowedAliases = {{0, 0}}});
    }
};

} // namespace

void reference::decode(const OpCase& op, Matrices& out) {
    decodeInto(std::get<BlockCoding>(op.attributes), op.inputs[0], out[0]);
}

void reference::fakeQuantize(const OpCase& op, Matrices& out) {
    const auto& coding = std::get<BlockCoding>(op.attributes);
    const Matrix& x = op.inputs[0];
    Matrix& y = out[0];
    assign(y, [&](Index row, Index column) {
        const double scale = scaleOfBlock(x, row, column, coding.blockSize);
        const auto ratio = static_cast<float>(scale == 0 ? 0 : x(row, column) / scale);
        return nearestLevel(coding.code, ratio) * scale;
    });
}

std::vector<OpCase> cases::decode(DataType storage) {
    CodingCases list(storage);
    for (const Code code : {Code::Int8, Code::Nf4}) {
        list.decode({code, 8}, 1, 1, 0);
        list.decode({code, 64}, 139, 256, 128);
        // Shards that start and end inside a block.
        list.decode({code, 64}, 5, 176, 176);
        list.decode({code, 16}, 3, 37, 37);
    }
    return list.take();
}

std::vector<OpCase> cases::fakeQuantize(DataType storage) {
    CodingCases list(storage);
    for (const Code code : {Code::Int8, Code::Nf4}) {
        list.fakeQuantize({code, 8}, 1, 1);
        list.fakeQuantize({code, 16}, 5, 37);
        list.fakeQuantize({code, 64}, 131, 136);
    }
    return list.take();
}

} // namespace weft::selftest
