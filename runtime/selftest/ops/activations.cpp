#include "runtime/selftest/ops.h"

#include <numbers>

namespace weft::selftest {
namespace {

const double kGeluScale = std::sqrt(2 / std::numbers::pi);

double geluTanh(double x) {
    return std::tanh(kGeluScale * (x + 0.044715 * x * x * x));
}

double geluSlope(double x) {
    const double tanh = geluTanh(x);
    return (1 + tanh) / 2 + x / 2 * (1 - tanh * tanh) * kGeluScale * (1 + 3 * 0.044715 * x * x);
}

double normalCumulative(double x) {
    return std::erfc(-x / std::numbers::sqrt2) / 2;
}

double exactGeluSlope(double x) {
    return normalCumulative(x) + x * std::exp(-x * x / 2) / std::sqrt(2 * std::numbers::pi);
}

double sigmoid(double x) {
    return 1 / (1 + std::exp(-x));
}

class ActivationCases : public CaseList {
public:
    using CaseList::CaseList;
    using enum OpKind;

    void activation(OpKind forward, OpKind gradient) {
        for (const Matrix& x : inputs()) {
            add({forward, {x}, {unwritten(x)}});
            addGradient({.kind = gradient,
                         .inputs = {randomLike(x), x},
                         .outputs = {unwritten(x)},
                         .allowedAliases = {{0, 0}}},
                        {0});
        }
    }

    void swiGlu() {
        for (const Matrix& gate : inputs()) {
            const Matrix up = randomLike(gate);
            const Matrix y = unwritten(gate);
            add({SwiGlu, {gate, up}, {y}});
            addGradient({SwiGluGradient, {randomLike(gate), gate, up}, {y, y}}, {0, 1});
        }
    }

    /// Finite differences would give half the slope here.
    void reluAtZero() {
        const Matrix x = random(3, 24, 0, 0);
        add({ReluGradient, {randomLike(x), x}, {unwritten(x)}});
    }

private:
    /// The last reaches far into both tails.
    Matrices inputs() {
        Matrices all;
        for (const auto& [rows, columns] : kUsualShapes) {
            all.push_back(random(rows, columns, -5, 5));
        }
        all.push_back(random(4, 50, -200, 200));
        return all;
    }
};

} // namespace

void reference::gelu(const OpCase& op, Matrices& out) {
    assign(out[0], [&](Index t, Index h) {
        return op.inputs[0](t, h) / 2 * (1 + geluTanh(op.inputs[0](t, h)));
    });
}

void reference::geluGradient(const OpCase& op, Matrices& out) {
    assign(out[0],
           [&](Index t, Index h) { return op.inputs[0](t, h) * geluSlope(op.inputs[1](t, h)); });
}

void reference::exactGelu(const OpCase& op, Matrices& out) {
    assign(out[0], [&](Index t, Index h) {
        return op.inputs[0](t, h) * normalCumulative(op.inputs[0](t, h));
    });
}

void reference::exactGeluGradient(const OpCase& op, Matrices& out) {
    assign(out[0], [&](Index t, Index h) {
        return op.inputs[0](t, h) * exactGeluSlope(op.inputs[1](t, h));
    });
}

void reference::relu(const OpCase& op, Matrices& out) {
    assign(out[0],
           [&](Index t, Index h) { return op.inputs[0](t, h) <= 0 ? 0 : op.inputs[0](t, h); });
}

void reference::reluGradient(const OpCase& op, Matrices& out) {
    assign(out[0],
           [&](Index t, Index h) { return op.inputs[1](t, h) <= 0 ? 0 : op.inputs[0](t, h); });
}

void reference::swiGlu(const OpCase& op, Matrices& out) {
    const Matrices& in = op.inputs;
    assign(out[0],
           [&](Index t, Index h) { return in[0](t, h) * sigmoid(in[0](t, h)) * in[1](t, h); });
}

void reference::swiGluGradient(const OpCase& op, Matrices& out) {
    const Matrices& in = op.inputs;
    forEachIndex(in[0], [&](Index t, Index h) {
        const double gate = in[1](t, h);
        out[0](t, h) = in[0](t, h) * in[2](t, h) * sigmoid(gate) * (1 + gate * sigmoid(-gate));
        out[1](t, h) = in[0](t, h) * gate * sigmoid(gate);
    });
}

std::vector<OpCase> cases::gelu(DataType storage) {
    ActivationCases list(storage);
    list.activation(OpKind::Gelu, OpKind::GeluGradient);
    return list.take();
}

std::vector<OpCase> cases::exactGelu(DataType storage) {
    ActivationCases list(storage);
    list.activation(OpKind::ExactGelu, OpKind::ExactGeluGradient);
    return list.take();
}

std::vector<OpCase> cases::relu(DataType storage) {
    ActivationCases list(storage);
    list.activation(OpKind::Relu, OpKind::ReluGradient);
    list.reluAtZero();
    return list.take();
}

std::vector<OpCase> cases::swiGlu(DataType storage) {
    ActivationCases list(storage);
    list.swiGlu();
    return list.take();
}

} // namespace weft::selftest
