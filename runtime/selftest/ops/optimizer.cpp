#include "runtime/selftest/coded_matrix.h"
#include "runtime/selftest/ops.h"

#include <algorithm>

namespace weft::selftest {
namespace {

/// Calls `body(row, column, gradient)` unless the step has overflowed, and fills any 16-bit copy.
void updateWeights(const OpCase& op, Matrices& out, double clipNorm, const auto& body) {
    const Matrix& gradients = op.inputs[0];
    const double norm = std::sqrt(op.inputs[1](0, 0)) / op.step.lossScale;
    if (!std::isfinite(norm)) {
        return;
    }
    const double clip = clipNorm > 0 ? std::min(clipNorm / (norm + 1e-6), 1.0) : 1;
    forEachIndex(gradients, [&](Index row, Index column) {
        body(row, column, gradients(row, column) / op.step.lossScale * clip);
    });
    if (out.back().type != DataType::Float32) {
        out.back().values = out[0].values;
    }
}

class OptimizerCases : public CaseList {
public:
    using CaseList::CaseList;
    using enum OpKind;

    void maskGradient(Index rows, Index columns) {
        Matrix weights = randomFp32(rows, columns);
        for (std::size_t index = 0; index < weights.values.size(); index += 2) {
            weights.values[index] = index % 3 == 1 ? 0.0 : -0.0;
        }
        add({MaskGradient, {weights}, {randomFp32(rows, columns)}});
    }

    void squaredNorm(Index rows, Index columns) {
        for (const double range : {1.0, 1e25}) {
            const Matrix gradient = randomFp32(rows, columns, -range, range);
            add({SquaredNorm, {gradient}, {scalar(3)}, ScaleAttributes{0.25}});
        }
    }

    /// Equal terms round the same way each time, so a plain fp32 sum of them drifts.
    void longSum() {
        add({SquaredNorm, {randomFp32(1, 300'000, 0.1, 0.1)}, {scalar(0)}, ScaleAttributes{}});
    }

    /// The norm is 2 once the loss scale is taken out.
    void adamW(Index rows, Index columns, Index step, double clipNorm, double lossScale) {
        OpCase op{
            AdamW,
            {randomFp32(rows, columns, -lossScale, lossScale), scalar(4 * lossScale * lossScale)},
            {randomFp32(rows, columns), randomFp32(rows, columns), randomFp32(rows, columns, 0, 1)},
            AdamWAttributes{0.9, 0.95, 0.01, 0.1, clipNorm},
            {.step = step, .learningRate = 0.3, .lossScale = lossScale}};
        if (storage() != DataType::Float32) {
            op.outputs.push_back(random(rows, columns));
        }
        add(op);
    }

    void adamW8Bit(Index blocks, Index step, double squaredNorm) {
        const Index columns = blocks * kMomentBlockSize;
        OpCase op{AdamW8Bit,
                  {randomFp32(1, columns), scalar(squaredNorm)},
                  {randomFp32(1, columns)},
                  AdamWAttributes{0.9, 0.95, 0.01, 0.1, 1.5},
                  {.step = step, .learningRate = 0.3}};
        for (const BlockCoding& coding : {kFirstMomentCoding, kSecondMomentCoding}) {
            op.outputs.emplace_back(randomWords(coding, 1, blocks)).coding = coding;
        }
        if (storage() != DataType::Float32) {
            op.outputs.push_back(random(1, columns));
        }
        add(op);
    }

    void sgd(Index rows, Index columns, double momentum, double clipNorm, double lossScale) {
        OpCase op{
            Sgd,
            {randomFp32(rows, columns, -lossScale, lossScale), scalar(4 * lossScale * lossScale)},
            {randomFp32(rows, columns)},
            SgdAttributes{momentum, 0.1, clipNorm},
            {.learningRate = 0.3, .lossScale = lossScale}};
        if (momentum > 0) {
            op.outputs.push_back(randomFp32(rows, columns));
        }
        if (storage() != DataType::Float32) {
            op.outputs.push_back(random(rows, columns));
        }
        add(op);
    }
};

} // namespace

void reference::maskGradient(const OpCase& op, Matrices& out) {
    const Matrix& weight = op.inputs[0];
    Matrix& gradient = out[0];
    assign(gradient, [&](Index row, Index column) {
        const bool isPruned = weight(row, column) == 0 && std::signbit(weight(row, column));
        return isPruned ? 0 : gradient(row, column);
    });
}

void reference::squaredNorm(const OpCase& op, Matrices& out) {
    forEachIndex(op.inputs[0], [&](Index row, Index column) {
        out[0](0, 0) +=
            std::get<ScaleAttributes>(op.attributes).scale * std::pow(op.inputs[0](row, column), 2);
    });
}

void reference::adamW(const OpCase& op, Matrices& out) {
    const auto& settings = std::get<AdamWAttributes>(op.attributes);
    updateWeights(op, out, settings.clipNorm, [&](Index row, Index column, double gradient) {
        double& weight = out[0](row, column);
        double& first = out[1](row, column);
        double& second = out[2](row, column);
        first = settings.beta1 * first + (1 - settings.beta1) * gradient;
        second = settings.beta2 * second + (1 - settings.beta2) * gradient * gradient;
        const double mean = first / (1 - std::pow(settings.beta1, op.step.step));
        const double square = second / (1 - std::pow(settings.beta2, op.step.step));
        const double direction = mean / (std::sqrt(square) + settings.epsilon);
        weight -= op.step.learningRate * (direction + settings.weightDecay * weight);
    });
}

/// It gives the moments' values, unrounded, in place of their words.
void reference::adamW8Bit(const OpCase& op, Matrices& out) {
    out[1] = valuesOf(kFirstMomentCoding, out[1]);
    out[2] = valuesOf(kSecondMomentCoding, out[2]);
    adamW(op, out);
}

void reference::sgd(const OpCase& op, Matrices& out) {
    const auto& settings = std::get<SgdAttributes>(op.attributes);
    updateWeights(op, out, settings.clipNorm, [&](Index row, Index column, double gradient) {
        double& weight = out[0](row, column);
        double direction = gradient + settings.weightDecay * weight;
        if (settings.momentum > 0) {
            double& velocity = out[1](row, column);
            direction = velocity = settings.momentum * velocity + direction;
        }
        weight -= op.step.learningRate * direction;
    });
}

std::vector<OpCase> cases::maskGradient(DataType storage) {
    OptimizerCases list(storage);
    for (const auto& [rows, columns] : {std::pair{1, 1}, {5, 37}, {139, 264}}) {
        list.maskGradient(rows, columns);
    }
    return list.take();
}

std::vector<OpCase> cases::squaredNorm(DataType storage) {
    OptimizerCases list(storage);
    for (const auto& [rows, columns] : kUsualShapes) {
        list.squaredNorm(rows, columns);
    }
    list.longSum();
    return list.take();
}

std::vector<OpCase> cases::adamW(DataType storage) {
    OptimizerCases list(storage);
    for (const auto& [rows, columns] : kUsualShapes) {
        // No clipping, clipping, and a limit that only the scaled norm would reach.
        list.adamW(rows, columns, 1, 0, 3);
        list.adamW(rows, columns, 7, 1.5, 1);
        list.adamW(rows, columns, 5000, 4, 1000);
    }
    return list.take();
}

std::vector<OpCase> cases::adamW8Bit(DataType storage) {
    OptimizerCases list(storage);
    list.adamW8Bit(1, 1, 1);
    list.adamW8Bit(3, 7, 4);
    list.adamW8Bit(70, 5000, 4);
    list.adamW8Bit(2, 7, kInfinity);
    return list.take();
}

std::vector<OpCase> cases::sgd(DataType storage) {
    OptimizerCases list(storage);
    for (const auto& [rows, columns] : kUsualShapes) {
        list.sgd(rows, columns, 0, 0, 3);
        list.sgd(rows, columns, 0.9, 1.5, 1);
    }
    return list.take();
}

} // namespace weft::selftest
