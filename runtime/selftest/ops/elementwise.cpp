#include "core/base/random.h"
#include "runtime/selftest/ops.h"

namespace weft::selftest {
namespace {

/// For each row of the global tensor, up to `rows`: its sample among those abreast, and its
/// position.
std::vector<std::pair<Index, Index>> tokensOfRows(const DropoutAttributes& how, Index rows) {
    std::vector<std::pair<Index, Index>> tokens;
    for (Index shard = 0; std::ssize(tokens) < rows; ++shard) {
        const Index replica = shard / how.contextShards;
        std::vector chunks{shard % how.contextShards};
        if (how.contextShards > 1) {
            chunks.push_back(2 * how.contextShards - 1 - chunks.front());
        }
        for (const Index chunk : chunks) {
            for (Index row = 0; row < how.sequences * how.windowLength; ++row) {
                tokens.emplace_back(replica * how.sequences + row / how.windowLength,
                                    how.firstPosition + chunk * how.windowLength +
                                        row % how.windowLength);
            }
        }
    }
    return tokens;
}

class ElementwiseCases : public CaseList {
public:
    using CaseList::CaseList;
    using enum OpKind;

    void sum(Index tokens, Index width) {
        const Matrix a = random(tokens, width);
        OpCase op{.kind = Add,
                  .inputs = {a, randomLike(a)},
                  .outputs = {unwritten(a)},
                  .allowedAliases = {{0, 0}, {0, 1}}};
        add(op);
        op.inputs.push_back(random(1, width));
        add(op);
    }

    void sumWithBias(Index tokens, Index width) {
        const Matrix a = random(tokens, width);
        add({.kind = AddBias,
             .inputs = {a, random(1, width)},
             .outputs = {unwritten(a)},
             .allowedAliases = {{0, 0}}});
    }

    void dropout(Index rows, Index columns, Index contextShards) {
        const Matrix x = placedAt(random(rows, columns), 11, 3);
        add({.kind = Dropout,
             .inputs = {x},
             .outputs = {unwritten(x)},
             .attributes = DropoutAttributes{0.3, 77, 3, 5, contextShards, 2},
             .step = {.layer = 4, .firstSample = 60},
             .allowedAliases = {{0, 0}}});
    }

    void scale(Index rows, Index columns) {
        const Matrix x = random(rows, columns);
        add({.kind = Scale,
             .inputs = {x},
             .outputs = {unwritten(x)},
             .attributes = ScaleAttributes{-1.7},
             .allowedAliases = {{0, 0}}});
    }
};

} // namespace

void reference::add(const OpCase& op, Matrices& out) {
    const Matrices& in = op.inputs;
    const auto bias = [&](Index h) { return in.size() > 2 ? in[2](0, h) : 0; };
    assign(out[0], [&](Index t, Index h) { return in[0](t, h) + in[1](t, h) + bias(h); });
}

void reference::addBias(const OpCase& op, Matrices& out) {
    assign(out[0], [&](Index t, Index h) { return op.inputs[0](t, h) + op.inputs[1](0, h); });
}

void reference::dropout(const OpCase& op, Matrices& out) {
    Matrix& y = out[0];
    const auto& settings = std::get<DropoutAttributes>(op.attributes);
    const Matrix& x = op.inputs[0];
    const auto tokens = tokensOfRows(settings, x.firstRow + x.rows);
    assign(y, [&](Index row, Index column) {
        const auto [sample, position] = tokens[x.firstRow + row];
        std::uint64_t bits = settings.key;
        for (const Index part : {Index{op.step.layer}, op.step.firstSample + sample, position,
                                 x.firstColumn + column}) {
            bits = mixed(bits, part);
        }
        const bool isDropped = static_cast<double>(bits) * 0x1p-64 < settings.rate;
        return isDropped ? 0 : x(row, column) / (1 - settings.rate);
    });
}

void reference::scale(const OpCase& op, Matrices& out) {
    assign(out[0], [&](Index t, Index h) {
        return op.inputs[0](t, h) * std::get<ScaleAttributes>(op.attributes).scale;
    });
}

std::vector<OpCase> cases::add(DataType storage) {
    ElementwiseCases list(storage);
    for (const auto& [rows, columns] : kUsualShapes) {
        list.sum(rows, columns);
    }
    return list.take();
}

std::vector<OpCase> cases::addBias(DataType storage) {
    ElementwiseCases list(storage);
    for (const auto& [rows, columns] : kUsualShapes) {
        list.sumWithBias(rows, columns);
    }
    return list.take();
}

std::vector<OpCase> cases::dropout(DataType storage) {
    ElementwiseCases list(storage);
    for (const auto& [rows, columns] : kUsualShapes) {
        list.dropout(rows, columns, 1 + rows % 3);
    }
    return list.take();
}

std::vector<OpCase> cases::scale(DataType storage) {
    ElementwiseCases list(storage);
    for (const auto& [rows, columns] : {std::pair{1, 1}, {5, 37}, {139, 264}}) {
        list.scale(rows, columns);
    }
    return list.take();
}

} // namespace weft::selftest
