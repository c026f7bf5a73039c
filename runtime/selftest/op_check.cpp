#include "runtime/selftest/op_check.h"

#include "runtime/selftest/mismatch.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <random>

namespace weft::selftest {
namespace {

Fault checkPlacement(const OpCase& opCase, const std::vector<Matrix>& expected, const RunCase& run,
                     Gaps gaps, std::span<const Alias> aliases) {
    const PlacedCase placed(opCase, gaps, aliases);
    run(placed);
    const Fault fault = placed.wroteOnlyOutputs() ? findMismatch(opCase, placed.outputs(), expected)
                                                  : "it wrote outside its outputs";
    if (!fault) {
        return std::nullopt;
    }
    return fmt::format("{}{}{}", *fault, gaps == Gaps::None ? "" : ", with gaps between rows",
                       aliases.empty() ? "" : ", in place");
}

Fault checkPoison(OpCase poisoned, std::size_t input, double poison, const RunCase& run) {
    Matrix& matrix = poisoned.inputs[input];
    if (matrix.values.empty() || matrix.type == DataType::Int32) {
        return std::nullopt;
    }
    matrix.values[matrix.values.size() / 2] = poison;
    const auto isSpoiled = [&](double value) {
        return std::isnan(poison) ? std::isnan(value) : !std::isfinite(value);
    };
    const auto agrees = [&](double wanted, double found) {
        return !isSpoiled(wanted) || isSpoiled(found);
    };
    const std::vector<Matrix> expected = runReference(poisoned);
    const std::vector<Matrix> actual = resultsOf(poisoned, run);
    for (std::size_t output = 0; output < actual.size(); ++output) {
        if (!std::ranges::equal(expected[output].values, actual[output].values, agrees)) {
            return fmt::format("{} in input {} is lost from output {}", poison, input, output);
        }
        if (actual[output].type == DataType::Int32 &&
            actual[output].values != expected[output].values) {
            return fmt::format("{} in input {} upsets output {}", poison, input, output);
        }
    }
    return std::nullopt;
}

/// Too few numbers are left to choose from.
OpCase withMostLogitsNaN(OpCase route) {
    std::vector<double>& logits = route.inputs[0].values;
    for (std::size_t index = 0; index < logits.size(); ++index) {
        logits[index] = index % 7 == 0 ? logits[index] : kNaN;
    }
    return route;
}

/// The change from `before` to `after`, weighted by `weights`. An unwritten value counts as 0.
double weightedChange(const Matrix& weights, const Matrix& before, const Matrix& after) {
    double sum = 0;
    for (std::size_t index = 0; index < weights.values.size(); ++index) {
        const double start = std::isnan(before.values[index]) ? 0 : before.values[index];
        if (after.values[index] != start) { // Both may be minus infinity.
            sum += weights.values[index] * (after.values[index] - start);
        }
    }
    return sum;
}

/// For a loss, the one result in fp64, it is the loss scale.
Matrix incomingGradient(const OpCase& backward) {
    if (backward.forward->outputs.front().type == DataType::Float64) {
        Matrix scale(1, 1);
        scale(0, 0) = backward.step.lossScale;
        return scale;
    }
    return backward.inputs[backward.incomingInput];
}

/// Attention's gradient reads y. It is the true gradient only if that was not rounded to 16 bits.
OpCase withExactForwardResult(OpCase backward) {
    if (backward.kind == OpKind::AttentionGradient) {
        backward.inputs[4] = runReference(*backward.forward)[0];
    }
    return backward;
}

std::vector<Matrix> resultsAfterMoving(OpCase forward, std::size_t input, const Matrix& direction,
                                       double step) {
    for (std::size_t index = 0; index < direction.values.size(); ++index) {
        forward.inputs[input].values[index] += step * direction.values[index];
    }
    return runReference(forward);
}

/// The slope, along `direction` in one input, of what `backward` is the gradient of.
double measureSlope(const OpCase& backward, std::size_t input, const Matrix& direction) {
    // In fp64 a central difference over this step is good to about 1e-8. What is left is the
    // rounding to fp32 of the statistics that the gradient reads, which kTolerance covers.
    constexpr double kStep = 1e-5;
    const auto moved = [&](const OpCase& forward, double step) {
        return resultsAfterMoving(forward, input, direction, step);
    };
    double change = weightedChange(incomingGradient(backward), moved(*backward.forward, -kStep)[0],
                                   moved(*backward.forward, kStep)[0]);
    if (const OpCase* loss = backward.auxiliaryLoss.get()) {
        change += backward.step.lossScale *
                  (moved(*loss, kStep).back()(0, 0) - moved(*loss, -kStep).back()(0, 0));
    }
    return change / (2 * kStep);
}

/// What a kernel's rounding adds to a weighted sum of its result: each element's error is a step of
/// a random walk, and the limit is four times the walk's expected length or more.
double roundingAllowance(const OpCase& backward, const Matrix& result) {
    double squares = 1;
    for (const double value : result.values) {
        squares += value * value;
    }
    return 2 * (unitRoundoff(result.type) + kTolerance) * backward.conditioning *
           std::sqrt(squares);
}

} // namespace

RunCase runOn(gpu::OpRunner& runner) {
    return [&runner](const PlacedCase& placed) {
        const Op op = placed.op();
        runner.run({&op, 1}, placed.blocks());
    };
}

std::vector<Matrix> resultsOf(const OpCase& opCase, const RunCase& run, Gaps gaps) {
    const PlacedCase placed(opCase, gaps, {});
    run(placed);
    return placed.outputs();
}

Fault checkResults(const OpCase& opCase, const std::vector<Matrix>& expected, const RunCase& run) {
    for (const Gaps gaps : {Gaps::None, Gaps::Odd, Gaps::Aligned}) {
        if (Fault fault = checkPlacement(opCase, expected, run, gaps, {})) {
            return fault;
        }
        for (const Alias& alias : opCase.allowedAliases) {
            if (Fault fault = checkPlacement(opCase, expected, run, gaps, {&alias, 1})) {
                return fault;
            }
        }
    }
    return std::nullopt;
}

Fault checkRepeatable(const OpCase& opCase, const RunCase& first, const RunCase& second) {
    const std::vector<Matrix> one = resultsOf(opCase, first, Gaps::Aligned);
    const std::vector<Matrix> other = resultsOf(opCase, second, Gaps::Aligned);
    const bool areSame = std::ranges::equal(one, other, {}, &Matrix::values, &Matrix::values);
    return areSame ? Fault() : "two runs give different bits";
}

Fault checkPropagation(const OpCase& opCase, const RunCase& run) {
    for (std::size_t input = 0; input < opCase.inputs.size(); ++input) {
        if (Fault fault = checkPoison(opCase, input, kNaN, run)) {
            return fault;
        }
    }
    if (opCase.kind == OpKind::Route) {
        return checkPoison(withMostLogitsNaN(opCase), 0, kNaN, run);
    }
    if (opCase.forward == nullptr) {
        return std::nullopt;
    }
    const Fault fault = checkPoison(opCase, opCase.incomingInput, kInfinity, run);
    return fault ? fault : checkPoison(opCase, opCase.incomingInput, -kInfinity, run);
}

Fault checkFiniteDifferences(const OpCase& backward, const RunCase& run) {
    const std::vector<Matrix> gradients =
        run ? resultsOf(backward, run) : runReference(withExactForwardResult(backward));
    std::mt19937 generator(2);
    for (std::size_t output = 0; output < gradients.size(); ++output) {
        Matrix direction = gradients[output];
        std::ranges::generate(direction.values, [&] { return 0x1p-31 * generator() - 1; });
        const double measured = measureSlope(backward, backward.withRespectTo[output], direction);
        const double claimed =
            weightedChange(direction, backward.outputs[output], gradients[output]);
        const double limit =
            kTolerance * backward.conditioning * std::max(std::abs(measured), 1.0) +
            (run ? roundingAllowance(backward, gradients[output]) : 0);
        if (std::isnan(claimed) || std::abs(claimed - measured) > limit) {
            return fmt::format("output {} gives a slope of {:.9g}, and finite differences {:.9g}",
                               output, claimed, measured);
        }
    }
    return std::nullopt;
}

bool isSmall(const OpCase& opCase) {
    return std::ranges::all_of(opCase.inputs,
                               [](const Matrix& input) { return input.values.size() < 5000; });
}

OpCase withSixteenBitWeights(OpCase attention) {
    attention.conditioning += 2 * unitRoundoff(attention.inputs[0].type) / kTolerance;
    return attention;
}

} // namespace weft::selftest
