#include "app/studio/pipeline/trials.h"

#include "app/studio/document/analysis.h"
#include "app/studio/document/plan_document.h"
#include "app/studio/look/theme.h"

namespace weft::studio {
namespace {

QImage sketchOf(const Prediction& prediction) {
    constexpr int kWidth = 480;
    double endSeconds = 0;
    for (const RankPrediction& rank : prediction.ranks) {
        endSeconds = std::max(
            endSeconds, std::ranges::max(rank.timeline.spans, {}, &Span::endSeconds).endSeconds);
    }
    const auto columnOf = [&](double seconds) { return qRound(seconds / endSeconds * kWidth); };
    QImage image(kWidth, static_cast<int>(prediction.ranks.size()), QImage::Format_ARGB32);
    image.fill(Qt::transparent);
    for (const RankPrediction& rank : prediction.ranks) {
        for (const Span& span : rank.timeline.spans) {
            for (int x = columnOf(span.startSeconds);
                 span.stream == Stream::Compute && x < columnOf(span.endSeconds); ++x) {
                image.setPixelColor(x, rank.timeline.pipelineRank, colorOf(span.purpose.activity));
            }
        }
    }
    return image;
}

Trial tryOut(const Plan& plan, const Host& host) {
    const Study result = studyOf({plan, {}}, host);
    if (!result.prediction) {
        return {plan, result.diagnostics.firstError()};
    }
    const Prediction& prediction = *result.prediction;
    Traffic mostSent;
    for (const RankPrediction& rank : prediction.ranks) {
        std::ranges::transform(mostSent, rank.sentBytes, mostSent.begin(), std::ranges::max);
    }
    return {.plan = plan,
            .stepSeconds = prediction.stepSeconds,
            .bubble = prediction.bubble,
            .peakBytes = prediction.peakBytes,
            .capacityBytes = prediction.capacityBytes,
            .sentBytes = mostSent,
            .sketch = sketchOf(prediction)};
}

} // namespace

void TrialRunner::request(std::vector<Plan> plans) {
    if (plans == m_wanted) {
        return;
    }
    m_wanted = std::move(plans);
    std::erase_if(m_trials, [this](const Trial& trial) {
        return std::ranges::count(m_wanted, trial.plan) == 0;
    });
    tryNext();
    Q_EMIT changed();
}

const Trial* TrialRunner::trialOf(const Plan& plan) const {
    const auto found = std::ranges::find(m_trials, plan, &Trial::plan);
    return found == m_trials.end() ? nullptr : &*found;
}

std::vector<Plan>::const_iterator TrialRunner::firstUntried() const {
    return std::ranges::find_if(m_wanted,
                                [this](const Plan& plan) { return trialOf(plan) == nullptr; });
}

void TrialRunner::tryNext() {
    const auto next = firstUntried();
    if (m_trying.isBusy() || next == m_wanted.end()) {
        return;
    }
    m_trying.compute([plan = *next, host = m_host] { return tryOut(plan, host); },
                     [this](Trial trial) {
                         if (std::ranges::count(m_wanted, trial.plan) > 0) {
                             m_trials.push_back(std::move(trial));
                             Q_EMIT changed();
                         }
                         tryNext();
                     });
}

} // namespace weft::studio
