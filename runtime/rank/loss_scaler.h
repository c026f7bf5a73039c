#pragma once

#include "core/plan/job.h"

#include <algorithm>

namespace weft {

/// Keeps fp16's gradients as large as they can be without overflowing, by Megatron's rule: halve
/// the scale once `hysteresis` steps have overflowed, and at each further one; double it, and
/// forgive them, after `window` clean steps in a row.
///
/// Every rank has one. They stay alike because each sees the same norm, summed over all ranks.
class LossScaler {
public:
    explicit LossScaler(const LossScaling& settings)
        : m_settings(settings), m_scale(settings.initial) {}

    double scale() const { return m_scale; }
    /// Whether an overflow would leave nothing more to try.
    bool isAtFloor() const { return m_scale <= m_settings.minimum; }

    void noteOverflow() {
        m_cleanSteps = 0;
        if (++m_overflows >= m_settings.hysteresis) {
            m_scale = std::max(m_scale / 2, m_settings.minimum);
        }
    }

    void noteCleanStep() {
        if (++m_cleanSteps == m_settings.window) {
            m_cleanSteps = 0;
            m_overflows = 0;
            m_scale = std::min(2 * m_scale, LossScaling::kLargest);
        }
    }

private:
    LossScaling m_settings;
    double m_scale;
    std::int64_t m_overflows = 0;
    std::int64_t m_cleanSteps = 0;
};

} // namespace weft
