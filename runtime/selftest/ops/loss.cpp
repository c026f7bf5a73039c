#include "runtime/selftest/ops.h"

namespace weft::selftest {
namespace {

void crossEntropyOrGradient(const OpCase& op, const Matrix& statistics, Matrix& result) {
    const double weight = op.step.tokenWeight;
    const double scaledWeight = weight * op.step.lossScale;
    for (Index column = 0; column < statistics.columns; column += 2) {
        const double total =
            logSumExp(statistics.rows, [&](Index shard) { return statistics(shard, column); });
        if (op.kind == OpKind::CrossEntropy) {
            const double target =
                sum(statistics.rows, [&](Index shard) { return statistics(shard, column + 1); });
            result(0, 0) += weight * (total - target);
            continue;
        }
        for (Index shard = 0; shard < statistics.rows; ++shard) {
            result(shard, column) = scaledWeight * std::exp(statistics(shard, column) - total);
            result(shard, column + 1) = -scaledWeight;
        }
    }
}

void squaredErrorOrGradient(const OpCase& op, const Matrices& in, Matrix& result) {
    const double weight = op.step.tokenWeight * std::get<ScaleAttributes>(op.attributes).scale;
    forEachIndex(in[0], [&](Index t, Index h) {
        const double error = in[0](t, h) - in[1](t, h);
        if (op.kind == OpKind::SquaredError) {
            result(0, 0) += weight * error * error;
        } else {
            result(t, h) = op.step.lossScale * weight * 2 * error;
        }
    });
}

class LossCases : public CaseList {
public:
    using CaseList::CaseList;
    using enum OpKind;

    /// A logit less the log-sum-exp is rounded at the size of `range`, and then exponentiated.
    void softmax(Index tokens, Index firstColumn, Index columns, Index vocabulary,
                 double range = 1) {
        const Matrix logits = placedAt(random(tokens, columns, -range, range), 0, firstColumn);
        const Matrix targets = withSomeMasked(ids(tokens, vocabulary));
        const OpCase forward = add({.kind = SoftmaxStatistics,
                                    .inputs = {logits, targets},
                                    .outputs = {Matrix(1, 2 * tokens)},
                                    .attributes = VocabularyAttributes{vocabulary},
                                    .conditioning = range});
        addGradient(
            {.kind = SoftmaxStatisticsGradient,
             .inputs = {randomFp32(1, 2 * tokens), logits, targets, storedResultsOf(forward)[0]},
             .outputs = {unwritten(logits)},
             .attributes = forward.attributes,
             .allowedAliases = {{0, 1}}},
            {0});
    }

    /// Of several shards, the last is all padding.
    void crossEntropy(Index shards, Index tokens) {
        Matrix statistics = randomFp32(shards, 2 * tokens, 90, 100);
        for (Index token = 0; shards > 1 && token < tokens; ++token) {
            statistics(shards - 1, 2 * token) = -kInfinity;
        }
        const StepValues step{.tokenWeight = 0.75, .lossScale = 6};
        add({CrossEntropy, {statistics}, {scalar(3)}, {}, step});
        addGradient({CrossEntropyGradient, {statistics}, {unwritten(statistics)}, {}, step}, {0});
    }

    void squaredError(Index tokens, Index width) {
        const Matrix y = random(tokens, width);
        const Matrix targets = randomLike(y);
        const StepValues step{.tokenWeight = 0.75, .lossScale = 6};
        add({SquaredError, {y, targets}, {scalar(3)}, ScaleAttributes{0.3}, step});
        addGradient(
            {SquaredErrorGradient, {y, targets}, {unwritten(y)}, ScaleAttributes{0.3}, step}, {0});
    }
};

} // namespace

void reference::softmaxStatistics(const OpCase& op, Matrices& out) {
    const Matrices& in = op.inputs;
    const Index vocabulary = std::get<VocabularyAttributes>(op.attributes).size;
    Matrix& statistics = out[0];
    const Matrix& logits = in[0];
    for (Index t = 0; t < logits.rows; ++t) {
        statistics(0, 2 * t) = logSumExp(logits.columns, [&](Index v) {
            if (in[1](t, 0) < 0) {
                return logits.firstColumn + v == 0 ? 0 : -kInfinity;
            }
            return logits.firstColumn + v < vocabulary ? logits(t, v) : -kInfinity;
        });
        statistics(0, 2 * t + 1) = sum(logits.columns, [&](Index v) {
            return logits.firstColumn + v == static_cast<Index>(in[1](t, 0)) ? logits(t, v) : 0;
        });
    }
}

void reference::softmaxStatisticsGradient(const OpCase& op, Matrices& out) {
    const Matrices& in = op.inputs;
    const Index vocabulary = std::get<VocabularyAttributes>(op.attributes).size;
    Matrix& dlogits = out[0];
    assign(dlogits, [&](Index t, Index v) {
        const Index id = in[1].firstColumn + v;
        if (id >= vocabulary || in[2](t, 0) < 0) {
            return 0.0;
        }
        const double probability = std::exp(in[1](t, v) - in[3](0, 2 * t));
        const bool isTarget = id == static_cast<Index>(in[2](t, 0));
        return in[0](0, 2 * t) * probability + (isTarget ? in[0](0, 2 * t + 1) : 0);
    });
}

void reference::crossEntropy(const OpCase& op, Matrices& out) {
    crossEntropyOrGradient(op, op.inputs[0], out[0]);
}

void reference::crossEntropyGradient(const OpCase& op, Matrices& out) {
    crossEntropyOrGradient(op, op.inputs[0], out[0]);
}

void reference::squaredError(const OpCase& op, Matrices& out) {
    squaredErrorOrGradient(op, op.inputs, out[0]);
}

void reference::squaredErrorGradient(const OpCase& op, Matrices& out) {
    squaredErrorOrGradient(op, op.inputs, out[0]);
}

std::vector<OpCase> cases::softmaxStatistics(DataType storage) {
    LossCases list(storage);
    list.softmax(1, 0, 1, 1);
    list.softmax(20, 0, 37, 37, 200);
    list.softmax(20, 19, 19, 60);
    list.softmax(20, 19, 19, 30);
    list.softmax(3, 40, 20, 30);
    list.softmax(53, 0, 1100, 1093);
    list.softmax(3, 16, 4104, 4115, 5);
    return list.take();
}

std::vector<OpCase> cases::crossEntropy(DataType storage) {
    LossCases list(storage);
    list.crossEntropy(1, 1);
    list.crossEntropy(4, 33);
    list.crossEntropy(2, 300);
    return list.take();
}

std::vector<OpCase> cases::squaredError(DataType storage) {
    LossCases list(storage);
    for (const auto& [rows, columns] : kUsualShapes) {
        list.squaredError(rows, columns);
    }
    return list.take();
}

} // namespace weft::selftest
