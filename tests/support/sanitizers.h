#pragma once

namespace weft::test {

/// A sanitizer replaces malloc and keeps records of its own, so memory cannot be measured under it.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr bool kIsSanitized = true;
#else
inline constexpr bool kIsSanitized = false;
#endif

} // namespace weft::test
