#pragma once

#include "core/base/diagnostic.h"
#include "core/base/units.h"

namespace weft::shell {

/// Bounds the time that following a script takes, which its size does not: functions call each
/// other, and `eval` makes more script.
class Effort {
public:
    static constexpr std::int64_t kMaxSteps = 1 << 21;

    /// Throws InputError past the limit.
    void spend(std::size_t steps) {
        m_steps += static_cast<std::int64_t>(steps);
        if (m_steps > kMaxSteps) {
            throw InputError("following it takes more than " + counted(kMaxSteps, "step"),
                             "Import the list of arguments that it launches.");
        }
    }

    /// One step, and more for a long text.
    void spendOnBytes(std::size_t bytes) {
        constexpr std::size_t kBytesPerStep = 32;
        spend(1 + bytes / kBytesPerStep);
    }

private:
    std::int64_t m_steps = 0;
};

} // namespace weft::shell
