#pragma once

#include "core/program/program.h"
#include "core/trace/run_event.h"
#include "runtime/rank/loss_scaler.h"

namespace weft {

/// Why training cannot go on.
struct Divergence {
    std::string symptom;
    std::string remedy;
};

/// Which steps have updated the weights, and the loss scale that follows from that. Every rank has
/// one. They stay alike because each sees the same loss and norm.
class UpdateLedger {
public:
    UpdateLedger(const Job& job, const Program& program, const TrainingProgress& start);

    bool wouldDiverge(const StepTotals& totals) const;
    /// Marks the step as skipped if it was, and moves the loss scale on.
    std::optional<Divergence> conclude(StepFinished& step);

    double lossScale() const { return m_scaler ? m_scaler->scale() : 1; }
    /// With the skips so far, and without the position in the data.
    TrainingProgress progressAfter(std::int64_t step) const;
    std::int64_t updatesAfter(std::int64_t step) const;
    std::int64_t skippedSteps() const { return m_skippedSteps; }

private:
    TrainingProgress m_start;
    std::int64_t m_updatesPerStep;
    std::int64_t m_skippedSteps;
    std::optional<LossScaler> m_scaler;
};

} // namespace weft
