#pragma once

#include <cstdint>
#include <string_view>

// Counter-based random numbers: a value depends on its key alone, never on who draws it or in
// what order, so every layout draws the same.

namespace weft {

/// SplitMix64's finaliser, applied to `key` advanced by `counter`.
constexpr std::uint64_t mixed(std::uint64_t key, std::uint64_t counter) {
    std::uint64_t bits = key + (counter + 1) * 0x9E3779B97F4A7C15;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
    return bits ^ (bits >> 31);
}

constexpr std::uint64_t keyFor(std::uint64_t seed, std::string_view name) {
    for (const char letter : name) {
        seed = mixed(seed, static_cast<unsigned char>(letter));
    }
    return seed;
}

} // namespace weft
