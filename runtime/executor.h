#pragma once

#include "runtime/device.h"

namespace weft {

/// Issues a rank's program to its device. It knows nothing of models, layouts or schedules.
class Executor {
public:
    Executor(const Program& program, int rank, Device& device);

    /// Runs one training step to its end, and allocates nothing.
    StepTotals train(const StepInput& input);

private:
    void issue(int index, const StepInput& input, int& timer);

    const Program& m_program;
    const RankProgram& m_rank;
    Device& m_device;
};

/// The timeline of a step from Device::times, counted from `originSeconds`.
RankTimeline measuredTimeline(const Program& program, int rank, std::span<const Interval> times,
                              double originSeconds);

} // namespace weft
