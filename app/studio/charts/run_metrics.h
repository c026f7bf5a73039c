#pragma once

#include "app/studio/charts/series.h"
#include "core/trace/run_event.h"

namespace weft::studio {

/// What a run's charts can go by.
enum class Progress : std::uint8_t { Step, Tokens, Time };

enum class Metric : std::uint8_t {
    Loss,
    GradientNorm,
    LearningRate,
    LossScale,
    StepSeconds,
    TokensPerSecond, ///< Not a number for steps taken over from an earlier run.
    ValidationLoss,
    Memory, ///< Of the fullest rank: resident bytes, or on a GPU the driver's count.
    // These are empty unless the objective has them.
    Reward, ///< Of a response, or of a chosen answer.
    RejectedReward,
    Margin,
    Accuracy,
    Divergence,
};

} // namespace weft::studio

namespace weft {
WEFT_ENUM_NAMES(studio::Progress, "step", "tokens", "time");
WEFT_ENUM_NAMES(studio::Metric, "loss", "gradient_norm", "learning_rate", "loss_scale", "seconds",
                "tokens_per_second", "validation_loss", "memory", "reward", "rejected_reward",
                "margin", "accuracy", "kl");
} // namespace weft

namespace weft::studio {

/// A run's curves, as far as its events have told them. To take an event or make a copy costs no
/// time in proportion to the run's length.
class RunMetrics {
public:
    void apply(const RunEvent& event);

    const Series& values(Metric metric) const { return m_values[metric]; }
    /// Where each of those values lies.
    const Series& positions(Metric metric, Progress by) const;
    /// The latest step, as far as the curves have its figures.
    std::optional<StepFinished> lastStep() const;

private:
    using Positions = EnumArray<Progress, Series>;

    void addStep(const StepFinished& step);
    void addValidation(const ValidationMeasured& validation);
    void addMemory(const MemorySampled& sample);
    void addPosition(Positions& positions, double step, double seconds) const;
    void forgetAfter(std::int64_t step);

    EnumArray<Metric, Series> m_values;
    Positions m_steps;
    Positions m_validations;
    Positions m_samples;
    double m_tokensPerStep = 0;
    std::int64_t m_earlierSteps = 0;
    bool m_isOnGpus = false;
    int m_fullestRank = -1;
};

} // namespace weft::studio
