#include "runtime/selftest/ops.h"

namespace weft::selftest {
namespace {

class LinearCases : public CaseList {
public:
    using CaseList::CaseList;
    using enum OpKind;

    void linear(Index tokens, Index in, Index out) {
        const Matrix x = random(tokens, in);
        const Matrix weight = random(out, in);
        const Matrix dy = random(tokens, out);
        add({Linear, {x, weight}, {unwritten(dy)}});
        add({Linear, {x, weight, random(1, out)}, {unwritten(dy)}});
        addGradient({LinearInputGradient, {dy, weight}, {unwritten(x)}}, {0});
        addGradient({LinearWeightGradient, {dy, x}, {gradientOf(weight)}}, {1});
        addGradient({BiasGradient, {dy}, {randomFp32(1, out)}}, {2});
    }

    /// Equal terms round the same way each time, so a plain fp32 sum of them drifts.
    void longSum() { add({BiasGradient, {random(100'000, 1, 0.1, 0.1)}, {randomFp32(1, 1)}}); }
};

} // namespace

void reference::linear(const OpCase& op, Matrices& out) {
    const Matrices& in = op.inputs;
    const auto bias = [&](Index h) { return in.size() > 2 ? in[2](0, h) : 0; };
    assign(out[0], [&](Index t, Index o) {
        return bias(o) + sum(in[0].columns, [&](Index i) { return in[0](t, i) * in[1](o, i); });
    });
}

void reference::linearInputGradient(const OpCase& op, Matrices& out) {
    const Matrices& in = op.inputs;
    assign(out[0], [&](Index t, Index i) {
        return sum(in[0].columns, [&](Index o) { return in[0](t, o) * in[1](o, i); });
    });
}

void reference::linearWeightGradient(const OpCase& op, Matrices& out) {
    const Matrices& in = op.inputs;
    assign(out[0], [&](Index o, Index i) {
        return out[0](o, i) + sum(in[0].rows, [&](Index t) { return in[0](t, o) * in[1](t, i); });
    });
}

void reference::biasGradient(const OpCase& op, Matrices& out) {
    forEachIndex(op.inputs[0], [&](Index t, Index h) { out[0](0, h) += op.inputs[0](t, h); });
}

std::vector<OpCase> cases::linear(DataType storage) {
    LinearCases list(storage);
    // Every height and width of a register tile, then several panels.
    for (Index size = 1; size <= 7; ++size) {
        list.linear(size, 11 * size - 10, 72 - 9 * size);
    }
    list.linear(1, 1, 1);
    list.linear(1, 1030, 77);
    list.linear(3, 0, 5);
    list.linear(263, 5, 9);
    list.linear(3, 515, 101);
    list.linear(31, 263, 521);
    list.linear(401, 97, 103);
    list.linear(101, 531, 523); // Past a panel each way, with ragged ends.
    // More rows, and more columns, than one block of 16-bit results has.
    list.linear(520, 2, 3);
    list.linear(2, 1030, 3);
    list.linear(2, 3, 1030);

    // As a GPU's products are in training: aligned, in whole tiles, and deep enough to be split.
    list.linear(24, 40, 48);
    list.linear(128, 64, 256);
    list.linear(16, 2048, 16);
    list.longSum();
    return list.take();
}

} // namespace weft::selftest
