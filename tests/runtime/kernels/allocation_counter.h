#pragma once

#include <atomic>
#include <cstdlib>

// Replaces glibc's malloc, which operator new calls too. Include in one file of a program.
// The sanitizers replace malloc themselves, so under them the count stays at zero.

namespace weft::test {
inline std::atomic<long> mallocCalls = 0;
} // namespace weft::test

#if defined(__GLIBC__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
// NOLINTBEGIN(readability-identifier-naming, misc-definitions-in-headers)
extern "C" void* __libc_malloc(std::size_t size);

extern "C" void* malloc(std::size_t size) noexcept {
    ++weft::test::mallocCalls;
    return __libc_malloc(size);
}
// NOLINTEND(readability-identifier-naming, misc-definitions-in-headers)
#endif
