#include "core/model/rotary_table.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace weft {
namespace {

/// Llama 3 slows the pairs that turn rarely in the original context, leaves those that turn
/// often, and blends in between.
double scaled(double radiansPerPosition, const RopeScaling& scaling) {
    const double turns = static_cast<double>(scaling.originalPositions) * radiansPerPosition /
                         (2 * std::numbers::pi);
    const double kept = std::clamp((turns - scaling.lowFrequencyFactor) /
                                       (scaling.highFrequencyFactor - scaling.lowFrequencyFactor),
                                   0.0, 1.0);
    return std::lerp(radiansPerPosition / scaling.factor, radiansPerPosition, kept);
}

} // namespace

void fillRotaryTable(const ModelShape& model, std::span<float> table) {
    const std::int64_t pairs = model.headDim / 2;
    const std::int64_t positions = std::ssize(table) / model.headDim;
    for (std::int64_t pair = 0; pair < pairs; ++pair) {
        double radiansPerPosition =
            std::pow(model.ropeTheta, -static_cast<double>(pair) / static_cast<double>(pairs));
        if (model.ropeScaling) {
            radiansPerPosition = scaled(radiansPerPosition, *model.ropeScaling);
        }
        for (std::int64_t position = 0; position < positions; ++position) {
            const double angle = static_cast<double>(position) * radiansPerPosition;
            table[position * model.headDim + pair] = static_cast<float>(std::cos(angle));
            table[position * model.headDim + pairs + pair] = static_cast<float>(std::sin(angle));
        }
    }
}

} // namespace weft
