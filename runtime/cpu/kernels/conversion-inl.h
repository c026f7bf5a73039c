// Converts vectors between fp32 and 16 bits, as core/base/half.h does scalars. Highway includes
// this once for each target.
#if defined(WEFT_CONVERSION_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_CONVERSION_INL_H
#undef WEFT_CONVERSION_INL_H
#else
#define WEFT_CONVERSION_INL_H
#endif

#include "core/base/half.h"

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;
using Words = hn::RebindToUnsigned<Floats>;
using Halves = hn::Rebind<std::uint16_t, Floats>;
using HalfVector = hn::Vec<Halves>;

inline constexpr Floats kFloats;
inline constexpr Halves kHalves;
inline constexpr Words kWords;
inline constexpr std::int64_t kLanes = hn::MaxLanes(kFloats);

HWY_INLINE Vector widenBFloat16(HalfVector bits) {
    return hn::BitCast(kFloats, hn::ShiftLeft<16>(hn::PromoteTo(kWords, bits)));
}

HWY_INLINE HalfVector upperHalves(hn::Vec<Words> words) {
#if HWY_TARGET == HWY_AVX3 // Where this is one instruction.
    const hn::Repartition<std::uint16_t, Floats> pairs;
    const auto halves = hn::BitCast(pairs, words);
    return hn::LowerHalf(kHalves, hn::ConcatOdd(pairs, halves, halves));
#else
    return hn::TruncateTo(kHalves, hn::ShiftRight<16>(words));
#endif
}

/// Highway's own conversion truncates.
HWY_INLINE HalfVector narrowToBFloat16(Vector value) {
    const auto bits = hn::BitCast(kWords, value);
    const auto isOdd = hn::TestBit(bits, hn::Set(kWords, 1 << 16));
    const auto rounded =
        bits + hn::IfThenElse(isOdd, hn::Set(kWords, 0x8000), hn::Set(kWords, 0x7FFF));
    const auto quietNaN = bits | hn::Set(kWords, half::kBFloat16QuietBit << 16);
    const auto isNaN = hn::RebindMask(kWords, hn::IsNaN(value));
    return upperHalves(hn::IfThenElse(isNaN, quietNaN, rounded));
}

#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2 || (HWY_TARGET == HWY_NEON && HWY_ARCH_ARM_A64)
// Each is one instruction, which follows IEEE 754 and ignores the flush-to-zero mode.
inline constexpr hn::Rebind<hwy::float16_t, Floats> kFloat16s;

HWY_INLINE Vector widenFloat16(HalfVector bits) {
    return hn::PromoteTo(kFloats, hn::BitCast(kFloat16s, bits));
}

HWY_INLINE HalfVector narrowToFloat16(Vector value) {
    return hn::BitCast(kHalves, hn::DemoteTo(kFloat16s, value));
}
#else
// Highway's emulation truncates and knows no infinity, so these go lane by lane.
inline Vector widenFloat16(HalfVector bits) {
    std::array<std::uint16_t, kLanes> narrow{};
    std::array<float, kLanes> wide{};
    hn::StoreU(bits, kHalves, narrow.data());
    std::ranges::transform(narrow, wide.begin(), fromFloat16);
    return hn::LoadU(kFloats, wide.data());
}

inline HalfVector narrowToFloat16(Vector value) {
    std::array<float, kLanes> wide{};
    std::array<std::uint16_t, kLanes> narrow{};
    hn::StoreU(value, kFloats, wide.data());
    std::ranges::transform(wide, narrow.begin(), toFloat16);
    return hn::LoadU(kHalves, narrow.data());
}
#endif

} // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
