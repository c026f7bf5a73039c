// Prints the most fp32 FLOP/s that one core gives, from multiply-adds that touch no memory.

#include <algorithm>
#include <chrono>
#include <cstdio>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tests/bench/fma_peak.cpp"
#include <hwy/foreach_target.h>

#include "runtime/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

/// Enough independent sums to hide the latency of two units, and few enough for 16 registers.
constexpr int kSums = 12;
constexpr std::int64_t kRounds = 4'000'000;

double multiplyAddFlops() {
    static volatile float opaque = 0.5F;
    const Vector factor = splat(opaque);
    Vector sums[kSums];
    HWY_UNROLL(12)
    for (Vector& sum : sums) {
        sum = splat(opaque);
    }
    for (std::int64_t round = 0; round < kRounds; ++round) {
        HWY_UNROLL(12)
        for (Vector& sum : sums) {
            sum = hn::MulAdd(sum, factor, factor);
        }
    }
    HWY_UNROLL(12)
    for (const Vector& sum : sums) {
        opaque = hn::GetLane(hn::SumOfLanes(kFloats, sum)) / (2 * kLanes);
    }
    return 2.0 * kLanes * kSums * kRounds;
}

} // namespace
} // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

HWY_EXPORT(multiplyAddFlops);

static double measureFlopsPerSecond() {
    const auto start = std::chrono::steady_clock::now();
    const double flops = HWY_DYNAMIC_DISPATCH(multiplyAddFlops)();
    return flops / std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

} // namespace weft::cpu

int main() {
    // Some seconds' worth, so that a busy neighbour on a shared core leaves one turn alone.
    constexpr int kTurns = 500;
    double best = 0;
    for (int turn = 0; turn < kTurns; ++turn) {
        best = std::max(best, weft::cpu::measureFlopsPerSecond());
    }
    std::printf("%.0f\n", best);
}
#endif
