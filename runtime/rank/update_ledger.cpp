#include "runtime/rank/update_ledger.h"

#include <fmt/core.h>

namespace weft {

UpdateLedger::UpdateLedger(const Job& job, const Program& program, const TrainingProgress& start)
    : m_start(start),
      m_updatesPerStep(std::int64_t{program.updatesPerStep} * program.epochs),
      m_skippedSteps(start.skippedSteps),
      m_scaler(lossScalingOf(job.plan.training)) {
    if (m_scaler && start.lossScale) {
        m_scaler->restore(*start.lossScale);
    }
}

bool UpdateLedger::wouldDiverge(const StepTotals& totals) const {
    const bool canSkip = m_scaler && !m_scaler->isAtFloor();
    return !std::isfinite(totals.loss) || (!std::isfinite(totals.squaredGradientNorm) && !canSkip);
}

std::optional<Divergence> UpdateLedger::conclude(StepFinished& step) {
    const bool hasOverflowed = !std::isfinite(step.gradientNorm);
    if (!std::isfinite(step.loss) || (hasOverflowed && !m_scaler)) {
        // The sign of a NaN means nothing.
        return Divergence{fmt::format("at step {} the loss is {} and the gradient norm is {}.",
                                      step.step, std::abs(step.loss), std::abs(step.gradientNorm)),
                          m_scaler
                              ? "Lower optimizer.lr, or use bf16, whose activations can pass 65504."
                              : "Lower optimizer.lr, or check the starting weights."};
    }
    if (hasOverflowed && m_scaler->isAtFloor()) {
        return Divergence{
            fmt::format("at step {} the gradients overflow with the loss scale at its minimum, {}.",
                        step.step, step.lossScale),
            "Use bf16, or lower optimizer.lr or training.loss_scale.minimum."};
    }
    // The optimiser's kernel has seen the same norm, and has already left everything as it was.
    step.skipped = hasOverflowed;
    if (hasOverflowed) {
        ++m_skippedSteps;
        m_scaler->noteOverflow();
    } else if (m_scaler) {
        m_scaler->noteCleanStep();
    }
    return std::nullopt;
}

TrainingProgress UpdateLedger::progressAfter(std::int64_t step) const {
    return {.steps = step,
            .skippedSteps = m_skippedSteps,
            .updates = updatesAfter(step),
            .lossScale = m_scaler ? std::optional(m_scaler->state()) : std::nullopt};
}

std::int64_t UpdateLedger::updatesAfter(std::int64_t step) const {
    const std::int64_t ownSkipped = m_skippedSteps - m_start.skippedSteps;
    return m_start.updates + (step - m_start.steps - ownSkipped) * m_updatesPerStep;
}

} // namespace weft
