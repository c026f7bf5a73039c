#pragma once

#include <chrono>

namespace weft {

/// Seconds on a clock that never steps back, and that all processes of one machine share.
inline double nowSeconds() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch())
        .count();
}

} // namespace weft
