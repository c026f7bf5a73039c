#pragma once

#include "runtime/kernel_arguments.h"

#include <cstddef>
#include <cstdint>

namespace weft::cpu {

/// Starts to bring pieces of rows into the second-level cache. The processor foresees long runs of
/// memory, but not short ones that lie a row apart.
inline void prefetchRows(const void* first, std::int64_t rows, std::int64_t rowBytes,
                         std::int64_t strideBytes) {
    constexpr std::int64_t kLineBytes = 64;
    constexpr int kIntoSecondLevel = 2;
    for (std::int64_t row = 0; row < rows; ++row) {
        const std::byte* start = static_cast<const std::byte*>(first) + row * strideBytes;
        for (std::int64_t offset = 0; offset < rowBytes; offset += kLineBytes) {
            __builtin_prefetch(start + offset, 0, kIntoSecondLevel);
            asm volatile(""); // Or GCC drops the loop as having no effect.
        }
    }
}

inline void prefetch(const float* first, std::int64_t rows, std::int64_t columns,
                     std::int64_t stride) {
    constexpr std::int64_t kBytes = sizeof(float);
    prefetchRows(first, rows, columns * kBytes, stride * kBytes);
}

inline void prefetch(const TensorView& block) {
    const std::int64_t bytes = bytesOf(block.type);
    prefetchRows(block.data, block.rows, block.columns * bytes, block.rowStride * bytes);
}

} // namespace weft::cpu
