#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace weft::cpu {

/// A rank's one allocation. All of it is resident from the start, so a step takes no page fault,
/// and it starts out as NaNs, so a read of what nothing wrote shows in the loss.
class Arena {
public:
    /// Throws std::runtime_error.
    explicit Arena(std::int64_t bytes);
    Arena(const Arena&) = delete;
    Arena& operator=(const Arena&) = delete;
    ~Arena();

    std::span<std::byte> bytes() const { return m_bytes; }

private:
    std::span<std::byte> m_bytes;
};

} // namespace weft::cpu
