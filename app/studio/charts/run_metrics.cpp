#include "app/studio/charts/run_metrics.h"

namespace weft::studio {

void RunMetrics::apply(const RunEvent& event) {
    if (const auto* step = std::get_if<StepFinished>(&event)) {
        addStep(*step);
    } else if (const auto* validation = std::get_if<ValidationMeasured>(&event)) {
        addValidation(*validation);
    } else if (const auto* sample = std::get_if<MemorySampled>(&event)) {
        addMemory(*sample);
    } else if (const auto* restart = std::get_if<RunRestarted>(&event)) {
        forgetAfter(restart->step);
    } else if (const auto* resumed = std::get_if<RunResumed>(&event)) {
        m_earlierSteps = resumed->step;
    } else if (const auto* started = std::get_if<RunStarted>(&event)) {
        m_tokensPerStep = static_cast<double>(started->tokensPerStep);
        m_isOnGpus = started->venue != Venue::Cpu;
    }
}

const Series& RunMetrics::positions(Metric metric, Progress by) const {
    if (metric == Metric::Memory) {
        return m_samples[by];
    }
    return metric == Metric::ValidationLoss ? m_validations[by] : m_steps[by];
}

std::optional<StepFinished> RunMetrics::lastStep() const {
    if (m_values[Metric::Loss].isEmpty()) {
        return std::nullopt;
    }
    const auto lastOf = [this](Metric metric) {
        return m_values[metric].isEmpty() ? std::nullopt : std::optional(m_values[metric].back());
    };
    StepFinished step{.step = std::llround(m_steps[Progress::Step].back()),
                      .loss = *lastOf(Metric::Loss),
                      .gradientNorm = *lastOf(Metric::GradientNorm),
                      .learningRate = *lastOf(Metric::LearningRate),
                      .seconds = *lastOf(Metric::StepSeconds),
                      .elapsedSeconds = m_steps[Progress::Time].back(),
                      .lossScale = *lastOf(Metric::LossScale)};
    PreferenceFigures& figures = step.preference;
    figures.rejectedReward = lastOf(Metric::RejectedReward);
    figures.accuracy = lastOf(Metric::Accuracy);
    figures.divergence = lastOf(Metric::Divergence);
    (figures.accuracy ? figures.chosenReward : figures.reward) = lastOf(Metric::Reward);
    return step;
}

void RunMetrics::addStep(const StepFinished& step) {
    addPosition(m_steps, static_cast<double>(step.step), step.elapsedSeconds);
    m_values[Metric::Loss].append(step.loss);
    m_values[Metric::GradientNorm].append(step.gradientNorm);
    m_values[Metric::LearningRate].append(step.learningRate);
    m_values[Metric::LossScale].append(step.lossScale);
    m_values[Metric::StepSeconds].append(step.seconds);
    if (const PreferenceFigures& figures = step.preference; figures.reward && figures.divergence) {
        m_values[Metric::Reward].append(*figures.reward);
        m_values[Metric::Divergence].append(*figures.divergence);
    } else if (figures.chosenReward && figures.rejectedReward && figures.accuracy) {
        m_values[Metric::Reward].append(*figures.chosenReward);
        m_values[Metric::RejectedReward].append(*figures.rejectedReward);
        m_values[Metric::Margin].append(*figures.chosenReward - *figures.rejectedReward);
        m_values[Metric::Accuracy].append(*figures.accuracy);
    }
    // The earlier run may have had another batch, and other hardware.
    m_values[Metric::TokensPerSecond].append(step.step > m_earlierSteps
                                                 ? m_tokensPerStep / step.seconds
                                                 : std::numeric_limits<double>::quiet_NaN());
}

void RunMetrics::addValidation(const ValidationMeasured& validation) {
    const auto step = static_cast<double>(validation.step);
    const std::int64_t done = m_steps[Progress::Step].countUpTo(step);
    addPosition(m_validations, step, done > 0 ? m_steps[Progress::Time][done - 1] : 0);
    m_values[Metric::ValidationLoss].append(validation.loss);
}

void RunMetrics::addMemory(const MemorySampled& sample) {
    const auto bytes =
        static_cast<double>(m_isOnGpus ? sample.gpuDriverBytes : sample.residentBytes);
    Series& memory = m_values[Metric::Memory];
    if (!memory.isEmpty() && sample.rank != m_fullestRank && bytes <= memory.back()) {
        return;
    }
    m_fullestRank = sample.rank;
    const Series& steps = m_steps[Progress::Step];
    addPosition(m_samples, steps.isEmpty() ? 0 : steps.back(), sample.elapsedSeconds);
    memory.append(bytes);
}

void RunMetrics::addPosition(Positions& positions, double step, double seconds) const {
    positions[Progress::Step].appendAscending(step);
    positions[Progress::Tokens].appendAscending(step * m_tokensPerStep);
    positions[Progress::Time].appendAscending(seconds);
}

void RunMetrics::forgetAfter(std::int64_t step) {
    for (Positions* positions : {&m_steps, &m_validations, &m_samples}) {
        const std::int64_t kept = (*positions)[Progress::Step].countUpTo(static_cast<double>(step));
        for (Series& series : *positions) {
            series.truncate(kept);
        }
    }
    for (const Metric metric : allValues<Metric>()) {
        m_values[metric].truncate(
            std::min(m_values[metric].size(), positions(metric, Progress::Step).size()));
    }
}

} // namespace weft::studio
