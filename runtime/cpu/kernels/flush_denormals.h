#pragma once

#include <cstdint>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace weft::cpu {

/// While it lives, this thread takes numbers below 1.2e-38 as zero. Sharp softmaxes and decaying
/// moments produce them, and many processors are a hundred times slower on them.
class FlushDenormals {
public:
    FlushDenormals() : m_saved(readControl()) { writeControl(m_saved | kFlushBits); }
    ~FlushDenormals() { writeControl(m_saved); }
    FlushDenormals(const FlushDenormals&) = delete;
    FlushDenormals& operator=(const FlushDenormals&) = delete;

private:
#if defined(__x86_64__)
    static constexpr std::uint64_t kFlushBits = 0x8040; // MXCSR.FTZ and MXCSR.DAZ
    static std::uint64_t readControl() { return _mm_getcsr(); }
    static void writeControl(std::uint64_t bits) { _mm_setcsr(static_cast<unsigned>(bits)); }
#elif defined(__aarch64__)
    static constexpr std::uint64_t kFlushBits = 1 << 24; // FPCR.FZ
    static std::uint64_t readControl() {
        std::uint64_t bits = 0;
        asm volatile("mrs %0, fpcr" : "=r"(bits));
        return bits;
    }
    static void writeControl(std::uint64_t bits) { asm volatile("msr fpcr, %0" : : "r"(bits)); }
#else
    static constexpr std::uint64_t kFlushBits = 0;
    static std::uint64_t readControl() { return 0; }
    static void writeControl(std::uint64_t /*bits*/) {}
#endif

    std::uint64_t m_saved;
};

} // namespace weft::cpu
