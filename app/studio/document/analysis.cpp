#include "app/studio/document/analysis.h"

#include "app/studio/document/plan_document.h"
#include "app/studio/timeline/indexed_timeline.h"
#include "core/plan/fields.h"
#include "core/plan/learning_rate.h"
#include "core/plan/resolve_shape.h"
#include "core/plan/resolve_weights.h"

namespace weft::studio {
namespace {

void writeIn(Plan& plan, const ModelShape& shape) {
    const Plan whole{.model = spelledOut(shape)};
    for (const Field& field : planFields()) {
        if (field.path.starts_with("model.") && field.isGivenIn(whole)) {
            field.set(plan, field.get(whole));
        }
    }
}

void writeIn(ClusterPlan& plan, const Cluster& cluster) {
    constexpr double kBytesPerGbit = 1e9 / 8;
    plan.devicesPerNode = cluster.devicesPerNode;
    plan.intraNodeGbPerSecond = cluster.device.withinNode.bytesPerSecond / 1e9;
    plan.networkCards = plan.networkCards.value_or(cluster.devicesPerNode);
    if (const DeviceEntry* entry = findDeviceEntry(cluster.device.id)) {
        plan.intraNodeLink = plan.intraNodeLink.value_or(entry->nodeLink);
        plan.network = plan.network.value_or(entry->network);
    }
    plan.interNodeGbitPerNode =
        cluster.device.betweenNodes.bytesPerSecond * cluster.devicesPerNode / kBytesPerGbit;
    if (cluster.device.isHostProcessor) {
        plan.threadsPerRank = cluster.threadsPerRank;
    } else {
        plan.timeoutSeconds = plan.timeoutSeconds.value_or(kDefaultTimeoutSeconds);
    }
}

void writeIn(TrainingPlan& plan, const LossScaling& scaling) {
    plan.initialLossScale = scaling.initial;
    plan.minimumLossScale = scaling.minimum;
    plan.lossScaleWindow = scaling.window;
    plan.lossScaleHysteresis = scaling.hysteresis;
}

void writeInRateSchedule(Plan& plan) {
    OptimizerPlan& optimizer = plan.optimizer;
    optimizer.momentum = optimizer.momentum.value_or(0);
    optimizer.minimumRate = optimizer.minimumRate.value_or(0);
    optimizer.decaySteps = decayStepsOf(plan);
    optimizer.cooldownSteps = cooldownStepsOf(plan);
}

void writeIn(PipelinePlan& plan, const Program& program) {
    plan.layersPerStage = program.layersPerStage;
    plan.chunks = program.schedule.stages / program.schedule.ranks();
    plan.tokenSlices = program.tokenSlices;
    plan.updateEvery = plan.updateEvery.value_or(1);
}

TimelineSection predictedSection(const Analysis& analysis) {
    TimelineSection section{.namesRanks = analysis.job().mesh.isUneven()};
    for (const RankPrediction& rank : analysis.prediction().ranks) {
        section.capacityBytes.push_back(rank.capacityBytes);
        section.rows.push_back(std::make_shared<IndexedTimeline>(rank.timeline));
    }
    return section;
}

} // namespace

Study studyOf(const Draft& draft, const Host& host) {
    // Whatever the reader made of an unread entry, the plan without it is another plan.
    Diagnostics unread;
    for (const Diagnostic& entry : draft.unread) {
        unread.error(entry.field, entry.message, entry.remedy);
    }
    try {
        return study(draft.plan, host, unread);
    } catch (const std::bad_alloc&) {
        unread.error({}, "this machine ran out of memory while simulating the plan",
                     "Use fewer microbatches or layers.");
        return {.diagnostics = unread};
    }
}

std::shared_ptr<const Analysis> analyse(const Draft& draft, const Host& host) {
    auto analysis = std::make_shared<Analysis>();
    analysis->study = std::make_shared<Study>(studyOf(draft, host));
    analysis->resolved = withWeightDefaults(draft.plan);

    for (const MatmulSite site : allValues<MatmulSite>()) {
        analysis->resolved.sharding.*kSplitOverrides[site] = draft.plan.sharding.splitAt(site);
    }
    Diagnostics reportedElsewhere;
    analysis->model = resolveModel(draft.plan, reportedElsewhere);
    if (analysis->model) {
        writeIn(analysis->resolved, *analysis->model);
    }
    if (const auto cluster = resolveCluster(draft.plan, host, reportedElsewhere)) {
        writeIn(analysis->resolved.cluster, *cluster);
    }
    if (const auto scaling = lossScalingOf(draft.plan.training)) {
        writeIn(analysis->resolved.training, *scaling);
    }
    if (analysis->isSound()) {
        writeInRateSchedule(analysis->resolved);
        writeIn(analysis->resolved.pipeline, analysis->program());
        analysis->orderTiming =
            timeSchedule(analysis->program().schedule, analysis->program().costs);
        analysis->timeline = predictedSection(*analysis);
    }
    return analysis;
}

} // namespace weft::studio
