#include "runtime/selftest/ops.h"

namespace weft::selftest {
namespace {

class MovementCases : public CaseList {
public:
    using CaseList::CaseList;
    using enum OpKind;

    void copy(const Matrix& x) {
        add({Copy, {x}, {unwritten(x)}});
        add({Copy, {x}, {placedAt(Matrix(x.rows - 3, x.columns - 2, x.type), 6, 8)}});
    }

    void zero(const Matrix& x) { add({Zero, {}, {x}}); }

    /// A small one of each type, and a long one.
    Matrices tensors() {
        Matrices all;
        for (const DataType type : allValues<DataType>()) {
            all.push_back(shard(6, 7, type));
        }
        all.push_back(shard(4, 50'002, storage()));
        return all;
    }

private:
    Matrix shard(Index rows, Index columns, DataType type) {
        Matrix x = placedAt(ids(rows, 256, columns), 4, 7);
        x.type = type;
        return x;
    }
};

} // namespace

void reference::copy(const OpCase& op, Matrices& out) {
    const Matrices& in = op.inputs;
    assign(out[0], [&](Index row, Index column) {
        return in[0](row + out[0].firstRow - in[0].firstRow,
                     column + out[0].firstColumn - in[0].firstColumn);
    });
}

void reference::zero(const OpCase& /*op*/, Matrices& out) {
    assign(out[0], [](Index, Index) { return 0; });
}

std::vector<OpCase> cases::copy(DataType storage) {
    MovementCases list(storage);
    for (const Matrix& x : list.tensors()) {
        list.copy(x);
    }
    return list.take();
}

std::vector<OpCase> cases::zero(DataType storage) {
    MovementCases list(storage);
    for (const Matrix& x : list.tensors()) {
        list.zero(x);
    }
    return list.take();
}

} // namespace weft::selftest
