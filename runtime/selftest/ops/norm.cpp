#include "runtime/selftest/ops.h"

#include <algorithm>

namespace weft::selftest {
namespace {

void normalize(const OpCase& op, Matrices& out) {
    const Matrices& in = op.inputs;
    const bool isLayer = op.kind == OpKind::LayerNorm;
    const Matrix& x = in[0];
    for (Index t = 0; t < x.rows; ++t) {
        const double mean =
            isLayer ? sum(x.columns, [&](Index h) { return x(t, h); }) / x.columns : 0;
        const double squares = sum(x.columns, [&](Index h) { return std::pow(x(t, h) - mean, 2); });
        const double epsilon = std::get<NormAttributes>(op.attributes).epsilon;
        const double scale = 1 / std::sqrt(squares / x.columns + epsilon);
        for (Index h = 0; h < x.columns; ++h) {
            out[0](t, h) = (x(t, h) - mean) * scale * in[1](0, h) + (isLayer ? in[2](0, h) : 0);
        }
        if (isLayer) {
            out[1](t, 0) = mean;
        }
        out[1](t, out[1].columns - 1) = scale;
    }
}

double normalized(const Matrix& x, const Matrix& statistics, Index t, Index h) {
    return statistics.columns == 2 ? (x(t, h) - statistics(t, 0)) * statistics(t, 1)
                                   : x(t, h) * statistics(t, 0);
}

void normInputGradient(const Matrices& in, Matrix& dx) {
    const Matrix& statistics = in[2];
    for (Index t = 0; t < dx.rows; ++t) {
        const auto unit = [&](Index h) { return normalized(in[1], statistics, t, h); };
        const auto dunit = [&](Index h) { return in[0](t, h) * in[3](0, h); };
        const double shift = statistics.columns == 2 ? sum(dx.columns, dunit) : 0;
        const double stretch = sum(dx.columns, [&](Index h) { return dunit(h) * unit(h); });
        for (Index h = 0; h < dx.columns; ++h) {
            const double projected = dunit(h) - (shift + unit(h) * stretch) / dx.columns;
            dx(t, h) = projected * statistics(t, statistics.columns - 1);
        }
    }
}

void normWeightGradient(const Matrices& in, Matrices& out) {
    forEachIndex(in[0], [&](Index t, Index h) {
        out[0](0, h) += in[0](t, h) * normalized(in[1], in[2], t, h);
        if (out.size() > 1) {
            out[1](0, h) += in[0](t, h);
        }
    });
}

class NormCases : public CaseList {
public:
    using CaseList::CaseList;
    using enum OpKind;

    void layerNorm(Index tokens, Index width, double mean = 0.5) {
        const Matrix x = random(tokens, width, mean - 2, mean + 2);
        const Matrix dy = randomLike(x);
        const Matrix gain = random(1, width);
        // The mean is rounded to fp32 before it is subtracted.
        const OpCase forward = add({.kind = LayerNorm,
                                    .inputs = {x, gain, random(1, width)},
                                    .outputs = {unwritten(x), Matrix(tokens, 2)},
                                    .attributes = NormAttributes{0.01F},
                                    .conditioning = std::max(mean, 1.0)});
        const Matrix statistics = storedResultsOf(forward)[1];
        addGradient({.kind = LayerNormInputGradient,
                     .inputs = {dy, x, statistics, gain},
                     .outputs = {unwritten(x)},
                     .allowedAliases = {{0, 0}}},
                    {0});
        addGradient(
            {LayerNormWeightGradient, {dy, x, statistics}, {gradientOf(gain), gradientOf(gain)}},
            {1, 2});
    }

    void rmsNorm(Index tokens, Index width) {
        const Matrix x = random(tokens, width, -1, 3);
        const Matrix dy = randomLike(x);
        const Matrix gain = random(1, width);
        const Matrix statistics = storedResultsOf(
            add({RmsNorm, {x, gain}, {unwritten(x), Matrix(tokens, 1)}, NormAttributes{0.01F}}))[1];
        addGradient({.kind = RmsNormInputGradient,
                     .inputs = {dy, x, statistics, gain},
                     .outputs = {unwritten(x)},
                     .allowedAliases = {{0, 0}}},
                    {0});
        addGradient({RmsNormWeightGradient, {dy, x, statistics}, {gradientOf(gain)}}, {1});
    }

    void headNorm(Index tokens, Index heads, Index headDim) {
        const Matrix x = random(tokens, heads * headDim, -1, 3);
        const Matrix dy = randomLike(x);
        const Matrix gain = random(1, headDim);
        const Matrix statistics = storedResultsOf(add({HeadNorm,
                                                       {x, gain},
                                                       {unwritten(x), Matrix(tokens, heads)},
                                                       NormAttributes{0.01F}}))[1];
        addGradient({.kind = HeadNormInputGradient,
                     .inputs = {dy, x, statistics, gain},
                     .outputs = {unwritten(x)},
                     .allowedAliases = {{0, 0}}},
                    {0});
        addGradient({HeadNormWeightGradient, {dy, x, statistics}, {gradientOf(gain)}}, {1});
    }
};

} // namespace

void reference::layerNorm(const OpCase& op, Matrices& out) {
    normalize(op, out);
}

void reference::layerNormInputGradient(const OpCase& op, Matrices& out) {
    normInputGradient(op.inputs, out[0]);
}

void reference::layerNormWeightGradient(const OpCase& op, Matrices& out) {
    normWeightGradient(op.inputs, out);
}

void reference::rmsNorm(const OpCase& op, Matrices& out) {
    normalize(op, out);
}

void reference::rmsNormInputGradient(const OpCase& op, Matrices& out) {
    normInputGradient(op.inputs, out[0]);
}

void reference::rmsNormWeightGradient(const OpCase& op, Matrices& out) {
    normWeightGradient(op.inputs, out);
}

void reference::headNorm(const OpCase& op, Matrices& out) {
    const Matrices& in = op.inputs;
    const Index width = in[1].columns;
    const double epsilon = std::get<NormAttributes>(op.attributes).epsilon;
    forEachIndex(out[1], [&](Index t, Index head) {
        const double squares =
            sum(width, [&](Index d) { return std::pow(in[0](t, head * width + d), 2); });
        out[1](t, head) = 1 / std::sqrt(squares / width + epsilon);
    });
    forEachIndex(in[0], [&](Index t, Index h) {
        out[0](t, h) = in[0](t, h) * out[1](t, h / width) * in[1](0, h % width);
    });
}

void reference::headNormInputGradient(const OpCase& op, Matrices& out) {
    const Matrices& in = op.inputs;
    Matrix& dx = out[0];
    const Index width = in[3].columns;
    forEachIndex(dx, [&](Index t, Index h) {
        const Index first = h - h % width;
        const double scale = in[2](t, h / width);
        const auto unit = [&](Index d) { return in[1](t, first + d) * scale; };
        const auto dunit = [&](Index d) { return in[0](t, first + d) * in[3](0, d); };
        const double stretch = sum(width, [&](Index d) { return dunit(d) * unit(d); });
        dx(t, h) = (dunit(h - first) - unit(h - first) * stretch / width) * scale;
    });
}

void reference::headNormWeightGradient(const OpCase& op, Matrices& out) {
    const Matrices& in = op.inputs;
    Matrix& dgain = out[0];
    forEachIndex(in[0], [&](Index t, Index h) {
        dgain(0, h % dgain.columns) += in[0](t, h) * in[1](t, h) * in[2](t, h / dgain.columns);
    });
}

std::vector<OpCase> cases::layerNorm(DataType storage) {
    NormCases list(storage);
    for (const auto& [rows, columns] : kUsualShapes) {
        list.layerNorm(rows, columns);
    }
    list.layerNorm(3, 50, 1000);
    return list.take();
}

std::vector<OpCase> cases::rmsNorm(DataType storage) {
    NormCases list(storage);
    for (const auto& [rows, columns] : kUsualShapes) {
        list.rmsNorm(rows, columns);
    }
    return list.take();
}

std::vector<OpCase> cases::headNorm(DataType storage) {
    NormCases list(storage);
    list.headNorm(1, 1, 6);
    list.headNorm(5, 2, 12);
    list.headNorm(37, 5, 40);
    return list.take();
}

} // namespace weft::selftest
