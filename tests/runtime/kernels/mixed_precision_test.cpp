// What mixed precision and loss scaling promise exactly, where the op harness has tolerances.

#include "runtime/selftest/placed_case.h"
#include "tests/runtime/kernels/targets.h"

#include <algorithm>
#include <cmath>

using namespace weft;
using namespace weft::selftest;
using namespace weft::test;
using enum OpKind;

namespace {

constexpr AdamWAttributes kAdamW{0.9, 0.95, 1e-8, 0.1, 1};

Matrix filled(std::int64_t rows, std::int64_t columns, DataType type, double value) {
    Matrix matrix(rows, columns, type);
    std::ranges::fill(matrix.values, value);
    return matrix;
}

Matrix rowOf(const std::vector<double>& values, DataType type) {
    Matrix matrix(1, std::ssize(values), type);
    matrix.values = values;
    return matrix;
}

Matrix total(double value) {
    return rowOf({value}, DataType::Float64);
}

double largestOf(DataType type) {
    return type == DataType::Float16 ? 65504 : 0x1.FEp127;
}

/// Zero and all the positive values of a type, in order, but for those that fp32 flushes to zero.
std::vector<double> finiteValuesOf(DataType type) {
    const double smallestSpacing = type == DataType::Float16 ? 0x1p-24 : 0;
    std::vector<double> values{0};
    double value = type == DataType::Float16 ? smallestSpacing : std::numeric_limits<float>::min();
    while (value <= largestOf(type)) {
        values.push_back(value);
        value += std::max(std::ldexp(2 * unitRoundoff(type), std::ilogb(value)), smallestSpacing);
    }
    return values;
}

bool isSame(double left, double right) {
    return left == right || (std::isnan(left) && std::isnan(right));
}

} // namespace

class MixedPrecisionTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void initTestCase_data() {
        QTest::addColumn<DataType>("type");
        QTest::newRow("bf16") << DataType::BFloat16;
        QTest::newRow("fp16") << DataType::Float16;
    }

    void init() {
        QFETCH_GLOBAL(const DataType, type);
        m_type = type;
    }

    void everyValueSurvivesAKernel() {
        std::vector<double> values = finiteValuesOf(m_type);
        values.insert(values.end(), {kInfinity, kNaN});
        const Matrix x = rowOf(values, m_type);
        const Matrix y(1, x.columns, m_type);
        expect({Add, {x, filled(1, x.columns, m_type, 0)}, {y}}, 0, x);

        Matrix negated = x;
        std::ranges::transform(values, negated.values.begin(), std::negate());
        expect({LinearInputGradient, {rowOf({-1}, m_type), x}, {y}}, 0, negated);
    }

    /// With no learning rate AdamW only rounds its weights, which can be any fp32 values.
    void roundsToNearestEven() {
        const std::vector<double> values = finiteValuesOf(m_type);
        std::vector<double> weights{kNaN, kInfinity, -std::numeric_limits<float>::max()};
        std::vector<double> copies{kNaN, kInfinity, -kInfinity};
        for (std::size_t index = 1; index < values.size(); ++index) {
            const double below = values[index - 1];
            const double above = values[index];
            const auto tie = static_cast<float>((below + above) / 2);
            if (std::isnormal(tie)) {
                const double even = roundTo(m_type, tie);
                weights.insert(weights.end(), {std::nextafter(tie, 0.0F), tie, -tie,
                                               std::nextafter(tie, 2 * tie)});
                copies.insert(copies.end(), {below, even, -even, above});
            }
        }
        OpCase update = adamW(std::ssize(weights), 1);
        update.outputs[0].values = weights;
        update.step.learningRate = 0;
        expect(update, 3, rowOf(copies, m_type));
    }

    void overflowsToInfinity() {
        const double largest = largestOf(m_type);
        const double halfSpacing = std::ldexp(unitRoundoff(m_type), std::ilogb(largest));
        const Matrix a = rowOf({largest, largest, -largest}, m_type);
        const Matrix b = rowOf({halfSpacing / 2, halfSpacing, -halfSpacing}, m_type);
        const Matrix y(1, 3, m_type);
        const Matrix expected = rowOf({largest, kInfinity, -kInfinity}, m_type);
        expect({Add, {a, b}, {y}}, 0, expected);

        Matrix weight = filled(3, 1, m_type, 0);
        weight.values = a.values;
        expect({Linear, {rowOf({1}, m_type), weight, b}, {y}}, 0, expected);
    }

    /// A large first term would swallow the small ones in 16 bits, and the last takes it away.
    void productsAreSummedInFp32() {
        constexpr std::int64_t kDepth = 1002;
        for (const std::int64_t side : {1, 70}) { // Less than a tile, and several.
            Matrix weight = filled(side, kDepth, m_type, 0x1p-6);
            for (std::int64_t row = 0; row < side; ++row) {
                weight(row, 0) = 0x1p15;
                weight(row, kDepth - 1) = -0x1p15;
            }
            const Matrix x = filled(side, kDepth, m_type, 1);
            expect({Linear, {x, weight}, {Matrix(side, side, m_type)}}, 0,
                   filled(side, side, m_type, (kDepth - 2) * 0x1p-6));
        }
    }

    /// With one key each weight is 1, so dv is the sum of dy over the tiles of both heads.
    void attentionGradientsAreSummedInFp32() {
        constexpr std::int64_t kQueries = 251;
        const Matrix perQuery = filled(kQueries, 2, m_type, 0);
        const Matrix perKey = filled(1, 1, m_type, 0);
        const Matrix logSumExp = filled(kQueries, 2, DataType::Float32, 0);
        Matrix dy = filled(kQueries, 2, m_type, 0x1p-6);
        dy.values.front() = 0x1p15;
        dy.values.back() = -0x1p15;
        const OpCase gradient{
            .kind = AttentionGradient,
            .inputs = {dy, perQuery, perKey, perKey, perQuery, logSumExp, perKey, perKey},
            .outputs = {perQuery, perKey, perKey},
            .attributes =
                AttentionAttributes{.headDim = 1, .queryLength = kQueries, .keyLength = 1},
            .requiredAliases = {{1, 6}, {2, 7}}};
        expect(gradient, 2, rowOf({(2 * kQueries - 2) * 0x1p-6}, m_type));
    }

    void squaredNormIsFiniteOnlyIfTheGradientIs() {
        for (const double value : {0x1p83, -0x1p127, kInfinity, -kInfinity, kNaN}) {
            Matrix gradient = filled(1, 37, DataType::Float32, 0);
            gradient(0, 20) = value;
            expect({SquaredNorm, {gradient}, {total(0)}, ScaleAttributes{}}, 0,
                   total(value * value));
        }
    }

    void adamWSkipsAStepThatOverflowed() {
        for (const double squaredNorm : {kInfinity, kNaN}) {
            for (const double clipNorm : {0, 1}) {
                OpCase update = adamW(37, squaredNorm);
                std::get<AdamWAttributes>(update.attributes).clipNorm = clipNorm;
                const PlacedCase placed(update, Gaps::Odd, {});
                m_kernels.run(AdamW, placed.arguments());
                QVERIFY(placed.wroteNothing());
            }
        }
    }

    void adamWUndoesTheLossScale() {
        constexpr double kScale = 0x1p16;
        for (const double squaredNorm : {0.25, 9.0}) { // Only the second is clipped.
            const OpCase plain = adamW(37, squaredNorm);
            OpCase scaled = adamW(37, squaredNorm * kScale * kScale);
            scaled.step.lossScale = kScale;
            for (double& gradient : scaled.inputs[0].values) {
                gradient *= kScale;
            }
            forEachTarget([&](const QString& paths) {
                QVERIFY2(std::ranges::equal(run(plain), run(scaled), {}, &Matrix::values,
                                            &Matrix::values),
                         qPrintable(paths));
            });
        }
    }

    void onlyTheLossGradientIsScaled() {
        const Matrix statistics = rowOf({3, 1}, DataType::Float32);
        const StepValues step{.tokenWeight = 0.5, .lossScale = 1024};
        expect({CrossEntropy, {statistics}, {total(0)}, {}, step}, 0, total(1));
        expect({CrossEntropyGradient, {statistics}, {Matrix(1, 2)}, {}, step}, 0,
               rowOf({512, -512}, DataType::Float32));
    }

private:
    /// Its 16-bit copy starts out different from its weight.
    OpCase adamW(std::int64_t size, double squaredNorm) const {
        const auto wide = [&](double value) { return filled(1, size, DataType::Float32, value); };
        return {AdamW,
                {wide(0.375), total(squaredNorm)},
                {wide(1), wide(0.5), wide(0.25), filled(1, size, m_type, 2)},
                kAdamW,
                {.step = 3, .learningRate = 0.1}};
    }

    std::vector<Matrix> run(const OpCase& opCase) {
        const PlacedCase placed(opCase, Gaps::Odd, {});
        m_kernels.run(opCase.kind, placed.arguments());
        return placed.outputs();
    }

    /// On every target, one output must have exactly these values.
    void expect(const OpCase& opCase, std::size_t output, const Matrix& expected) {
        forEachTarget([&](const QString& paths) {
            const std::vector<double> actual = run(opCase)[output].values;
            const auto [found, wanted] = std::ranges::mismatch(actual, expected.values, isSame);
            if (found != actual.end()) {
                QFAIL(qPrintable(paths + QString::asprintf(": %a, not %a", *found, *wanted)));
            }
        });
    }

    DataType m_type = DataType::BFloat16;
    cpu::Kernels m_kernels{1};
};

QTEST_APPLESS_MAIN(MixedPrecisionTest)
#include "mixed_precision_test.moc"
