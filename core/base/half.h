#pragma once

#include <bit>
#include <cstdint>

// Conversions between fp32 and the two 16-bit formats. Widening is exact. Narrowing rounds to
// nearest even, overflows to infinity and keeps subnormals; NaN stays NaN. None of them depends
// on whether the processor flushes subnormals to zero.

namespace weft {
namespace half {

inline constexpr std::uint32_t kFloatInfinity = 0x7F80'0000;
inline constexpr std::uint32_t kFloatMagnitude = 0x7FFF'FFFF;
inline constexpr std::uint32_t kBFloat16QuietBit = 0x0040;

inline constexpr std::uint32_t kSign = 0x8000;
inline constexpr std::uint32_t kFloat16Infinity = 0x7C00;
inline constexpr std::uint32_t kFloat16NaN = 0x7E00;
inline constexpr std::uint32_t kFloat16SmallestNormal = 0x0400;

/// How many more fraction bits fp32 has than fp16, and how much larger its exponent's bias is.
inline constexpr int kExtraFractionBits = 13;
inline constexpr std::uint32_t kExtraBias = (127 - 15) << 23;

/// Drops the `count` lowest bits, rounding to nearest even.
constexpr std::uint32_t roundOff(std::uint32_t bits, int count) {
    const std::uint32_t justUnderHalf = (1U << (count - 1)) - 1;
    const std::uint32_t isOdd = (bits >> count) & 1;
    return (bits + justUnderHalf + isOdd) >> count;
}

/// The fp16 bits of a number that has no sign.
inline std::uint32_t narrowMagnitude(float size) {
    const auto bits = std::bit_cast<std::uint32_t>(size);
    if (bits > kFloatInfinity) {
        return kFloat16NaN;
    }
    if (size >= 0x1p16F) {
        return kFloat16Infinity;
    }
    if (size < 0x1p-14F) {
        // From 0.5 up, fp32's spacing is that of fp16's subnormals, so the addition rounds.
        return std::bit_cast<std::uint32_t>(size + 0.5F) - std::bit_cast<std::uint32_t>(0.5F);
    }
    return roundOff(bits - kExtraBias, kExtraFractionBits);
}

/// The value of fp16 bits that have no sign.
inline float widenMagnitude(std::uint32_t bits) {
    if (bits < kFloat16SmallestNormal) {
        return static_cast<float>(bits) * 0x1p-24F;
    }
    const std::uint32_t shifted = bits << kExtraFractionBits;
    const bool isFinite = bits < kFloat16Infinity;
    return std::bit_cast<float>(isFinite ? shifted + kExtraBias : shifted | kFloatInfinity);
}

} // namespace half

inline float fromBFloat16(std::uint16_t bits) {
    return std::bit_cast<float>(std::uint32_t{bits} << 16);
}

inline float fromFloat16(std::uint16_t bits) {
    const std::uint32_t sign = bits & half::kSign;
    const auto size = std::bit_cast<std::uint32_t>(half::widenMagnitude(bits ^ sign));
    return std::bit_cast<float>(sign << 16 | size);
}

inline std::uint16_t toBFloat16(float value) {
    const auto bits = std::bit_cast<std::uint32_t>(value);
    if ((bits & half::kFloatMagnitude) > half::kFloatInfinity) {
        return static_cast<std::uint16_t>(bits >> 16 | half::kBFloat16QuietBit);
    }
    return static_cast<std::uint16_t>(half::roundOff(bits, 16));
}

inline std::uint16_t toFloat16(float value) {
    const auto bits = std::bit_cast<std::uint32_t>(value);
    const auto size = std::bit_cast<float>(bits & half::kFloatMagnitude);
    return static_cast<std::uint16_t>((bits >> 16 & half::kSign) | half::narrowMagnitude(size));
}

} // namespace weft
