#include "core/model/shape.h"

#include <cmath>

namespace weft {

double ModelShape::rotaryFraction() const {
    const auto width = static_cast<double>(headDim);
    const double fraction = static_cast<double>(rotaryDim) / width;
    const bool fallsShort = static_cast<std::int64_t>(fraction * width) < rotaryDim;
    return fallsShort ? std::nextafter(fraction, 1.0) : fraction;
}

} // namespace weft
