#pragma once

#include "core/checkpoint/manifest.h"
#include "core/plan/job.h"

#include <algorithm>

namespace weft {

/// Keeps fp16's gradients as large as they can be without overflowing, by Megatron's rule: halve
/// the scale once `hysteresis` steps have overflowed, and at each further one; double it, and
/// forgive them, after `window` clean steps in a row.
class LossScaler {
public:
    explicit LossScaler(const LossScaling& settings)
        : m_settings(settings), m_state{.scale = settings.initial} {}

    double scale() const { return m_state.scale; }
    /// Whether an overflow would leave nothing more to try.
    bool isAtFloor() const { return scale() <= m_settings.minimum; }

    const LossScaleState& state() const { return m_state; }
    void restore(const LossScaleState& state) {
        m_state = state;
        m_state.scale = std::max(state.scale, m_settings.minimum);
    }

    void noteOverflow() {
        m_state.cleanSteps = 0;
        if (++m_state.overflows >= m_settings.hysteresis) {
            m_state.scale = std::max(scale() / 2, m_settings.minimum);
        }
    }

    void noteCleanStep() {
        if (++m_state.cleanSteps >= m_settings.window) {
            m_state = {.scale = std::min(2 * scale(), LossScaling::kLargest)};
        }
    }

private:
    LossScaling m_settings;
    LossScaleState m_state;
};

} // namespace weft
