#include "core/search/finding.h"

#include "core/search/settings.h"

namespace weft::search {
namespace {

constexpr std::int64_t kWorkOfCompiling = 3'000;
/// For each cell of a table that is searched for.
constexpr std::int64_t kWorkOfOrdering = 40;

} // namespace

Finding findingOf(Plan plan, const Study& study) {
    const Prediction& prediction = *study.prediction;
    Finding finding{
        .plan = std::move(plan),
        .stepSeconds = prediction.stepSeconds,
        .tokensPerSecond = prediction.tokensPerSecond,
        .mfu = prediction.mfu,
        .spent = breakdownOf(study),
        .peakBytes = prediction.peakBytes,
        .capacityBytes = prediction.capacityBytes,
        .plannedBytes = prediction.ranks[prediction.fullestRank].plannedBytes,
        .layersPerStage = study.program->layersPerStage,
        .isTight = isTightFit(*study.job, prediction),
    };
    for (const RankPrediction& rank : prediction.ranks) {
        finding.bytesByRank.push_back(static_cast<double>(totalOf(rank.plannedBytes)));
    }
    return finding;
}

std::optional<Finding> Judge::simulate(const Plan& plan) {
    const Study result = study(plan, m_host);
    m_work += kWorkOfCompiling;
    if (!result.prediction) {
        return std::nullopt;
    }
    for (const RankProgram& rank : result.program->ranks) {
        m_work += std::ssize(rank.train);
    }
    if (const ScheduleKind kind = plan.pipeline.schedule;
        kind == ScheduleKind::Auto || traitsOf(kind).narrowV) {
        m_work += kWorkOfOrdering * cellCount(result.program->schedule);
    }
    return m_findings.emplace_back(findingOf(plan, result));
}

} // namespace weft::search
