#include "core/plan/job.h"

#include "core/base/units.h"
#include "core/base/words.h"
#include "core/model/hub_cache.h"
#include "core/plan/objective.h"
#include "core/plan/ranges.h"
#include "core/plan/resolve_data.h"
#include "core/plan/resolve_model.h"
#include "core/plan/resolve_optimizer.h"
#include "core/plan/resolve_pipeline.h"
#include "core/plan/resolve_sharding.h"
#include "core/plan/resolve_weights.h"
#include "core/plan/stack_gaps.h"
#include "core/plan/stack_profile.h"
#include "core/plan/step_size.h"

#include <fmt/core.h>

#include <utility>

// The checks that relate one section of a plan to another.

namespace weft {
namespace {

/// "mesh.dp to 24", and the batch that it needs if the plan's will not do.
std::string settingDp(const TrainingPlan& training, int dp) {
    const std::int64_t round = dp * std::clamp<std::int64_t>(training.microBatch, 1, INT32_MAX);
    return training.globalBatch % round == 0
               ? fmt::format("mesh.dp to {}", dp)
               : fmt::format("mesh.dp to {} (and global_batch to a multiple of {})", dp, round);
}

void checkDeviceCount(const Plan& plan, const Cluster& cluster, const Mesh& mesh,
                      Diagnostics& diagnostics) {
    const int ranks = mesh.rankCount();
    const int devices = cluster.deviceCount();
    const int ranksPerReplica = ranks / mesh.size(Axis::Data);
    const int fillingDp = plan.mesh.stageDevices
                              ? 0
                              : std::min(devices, kMaxRanks) / ranksPerReplica /
                                    mesh.size(Axis::Expert) * mesh.size(Axis::Expert);
    const std::string counts =
        fmt::format("{} is {}, and {} of {} {} {}", describe(plan.mesh), counted(ranks, "rank"),
                    counted(cluster.nodes, "node"), cluster.devicesPerNode,
                    cluster.nodes == 1 ? "has" : "have", counted(devices, "device"));
    if (ranks > devices) {
        const int nodes = (ranks + cluster.devicesPerNode - 1) / cluster.devicesPerNode;
        MeshPlan withoutReplicas = plan.mesh;
        withoutReplicas.dp = 0;
        diagnostics.error(
            "cluster.nodes", counts,
            fmt::format("Set cluster.nodes to {}, or {}.", nodes,
                        fillingDp > 0
                            ? settingDp(plan.training, fillingDp)
                            : fmt::format("shrink {}", largestAxisField(withoutReplicas))));
    } else if (fillingDp > mesh.size(Axis::Data)) {
        const int used = fillingDp * ranksPerReplica;
        diagnostics.warning("mesh.dp", counts,
                            fmt::format("Set {} to {}.", settingDp(plan.training, fillingDp),
                                        used == devices ? "fill the cluster"
                                                        : fmt::format("use {} of them", used)));
    }
}

void checkTensorGroupsStayInNodes(const Cluster& cluster, const Mesh& mesh,
                                  Diagnostics& diagnostics) {
    const int tp = mesh.size(Axis::Tensor);
    const int blockOfRanks = tp * mesh.stride(Axis::Tensor);
    if (tp > 1 && mesh.rankCount() > cluster.devicesPerNode &&
        cluster.devicesPerNode % blockOfRanks != 0) {
        diagnostics.warning(
            mesh.stride(Axis::Tensor) > 1 ? "mesh.order" : "mesh.tp",
            fmt::format(
                "tensor groups of {} cross nodes of {}, so each layer waits for the network", tp,
                counted(cluster.devicesPerNode, "device")),
            "Put tp first in mesh.order, at a size that divides the node.");
    }
}

/// The count of microbatches, or 0 if the batch does not divide.
std::int64_t checkBatch(const Plan& plan, Diagnostics& diagnostics) {
    const TrainingPlan& training = plan.training;
    const std::int64_t round = plan.mesh.abreast() * training.microBatch;
    if (training.globalBatch % round == 0) {
        return training.globalBatch / round;
    }
    const std::int64_t below = training.globalBatch / round * round;
    const std::string abreast =
        plan.mesh.stageDevices ? fmt::format("{} (the fewest that each stage's replicas can share)",
                                             plan.mesh.abreast())
                               : fmt::format("dp {}", plan.mesh.dp);
    diagnostics.error("training.global_batch",
                      fmt::format("{} is not a multiple of {} x micro_batch {} = {}",
                                  training.globalBatch, abreast, training.microBatch, round),
                      below > 0 ? fmt::format("Use {} or {}.", below, below + round)
                                : fmt::format("Use {}, or lower {}micro_batch.", round,
                                              plan.mesh.stageDevices ? "" : "dp or "));
    return 0;
}

void checkSequence(const Plan& plan, const ModelShape& model, Diagnostics& diagnostics) {
    const std::int64_t length = plan.training.sequenceLength;
    if (model.hasPositionTable() && length > model.maxPositions) {
        diagnostics.error("training.seq_len",
                          fmt::format("{} tokens are more than the model's {} positions", length,
                                      model.maxPositions),
                          fmt::format("Use at most {}{}.", model.maxPositions,
                                      plan.model.from ? "" : ", or raise model.max_positions"));
    }
}

void checkLossScaling(const Plan& plan, Diagnostics& diagnostics) {
    const std::optional<LossScaling> scaling = lossScalingOf(plan.training);
    if (scaling && scaling->initial < scaling->minimum &&
        areSound({"training.loss_scale"}, diagnostics)) {
        diagnostics.error(
            "training.loss_scale.initial",
            fmt::format("{} is below the minimum, {}", scaling->initial, scaling->minimum),
            "Raise it, or lower training.loss_scale.minimum.");
    }
    for (const Field& field : planFields()) {
        if (!scaling && field.path.starts_with("training.loss_scale.") && field.isGivenIn(plan)) {
            diagnostics.warning(field.path,
                                fmt::format("{} needs no loss scale, so this has no effect",
                                            nameOf(plan.training.precision)),
                                "Remove the key, or set training.precision to fp16.");
        }
    }
}

/// An MLP's sample is one row, of its own synthetic data.
Plan withRowsAsSamples(Plan plan, Diagnostics& diagnostics) {
    const std::int64_t length = std::exchange(plan.training.sequenceLength, 1);
    if (length != 1 && length != TrainingPlan().sequenceLength) {
        diagnostics.warning("training.seq_len", "a sample of mlp is one row, so this has no effect",
                            "Remove the key. Batches count rows.");
    }
    for (const Field& field : planFields()) {
        const bool isAboutText = field.path.starts_with("data.") && field.path != "data.shuffle";
        if (isAboutText && field.get(plan) != field.get({})) {
            diagnostics.warning(field.path,
                                "mlp trains on rows drawn from the seed, so this has no effect",
                                "Remove the key.");
        }
    }
    plan.data = {};
    return plan;
}

void noteWholeTiedWeights(const Job& job, Diagnostics& diagnostics) {
    if (job.mesh.isUneven() && job.plan.sharding.zero > 0 && job.model.tiedEmbeddings) {
        diagnostics.note(
            "sharding.zero",
            "weights that both ends of an uneven mesh hold, as the tied embedding is, stay whole",
            "Set model.tied_embeddings to false to shard them too.");
    }
}

void warnOfUnshardedHybrid(const Job& job, Diagnostics& diagnostics) {
    const std::int64_t replicas = job.plan.mesh.abreast() * job.plan.mesh.cp;
    if (job.plan.sharding.zero > 0 && replicas > 1 && job.mesh.shardLimit(WeightKind::Dense) == 1) {
        diagnostics.warning(
            "sharding.hybrid",
            fmt::format("no group of replicas stays inside a node of {}, so ZeRO shards nothing",
                        counted(job.cluster.devicesPerNode, "device")),
            "Remove the key, or lower tp so that a node holds several replicas.");
    }
}

} // namespace

std::optional<LossScaling> lossScalingOf(const TrainingPlan& training) {
    if (training.precision != Precision::Float16) {
        return std::nullopt;
    }
    const LossScaling usual;
    return LossScaling{
        training.initialLossScale.value_or(usual.initial),
        training.minimumLossScale.value_or(usual.minimum),
        training.lossScaleWindow.value_or(usual.window),
        training.lossScaleHysteresis.value_or(usual.hysteresis),
    };
}

Job Job::withSequenceLength(std::int64_t tokens) const {
    Job shorter = *this;
    shorter.plan.training.sequenceLength = tokens;
    return shorter;
}

Job Job::serving() const {
    Job served = *this;
    served.onlyServes = true;
    return served;
}

const DeviceSpec& Job::deviceOfRow(int row) const {
    return rowDevices.empty() ? cluster.device : rowDevices[row];
}

std::int64_t Job::mostTokenSlices() const {
    return kMaxBlockPasses / (std::int64_t{microbatches} * mesh.roundSize() * mostBlocksOf(model));
}

std::optional<Job> resolve(const Plan& written, const Host& host, Diagnostics& diagnostics) {
    const ModelShape model = resolveKnownSizes(written, diagnostics);
    const Plan plan =
        model.family == Family::Mlp ? withRowsAsSamples(written, diagnostics) : written;
    const std::optional<Cluster> cluster = resolveCluster(plan, host, diagnostics);
    const std::optional<Mesh> mesh = resolveMesh(plan, diagnostics);
    for (const auto* section : {"sharding", "pipeline", "training", "optimizer", "data", "adapter",
                                "quantization", "pruning", "objective"}) {
        checkRanges(plan, section, diagnostics);
    }
    // A field that is wrong by itself silences the checks below; their own errors do not.
    const Diagnostics byThemselves = diagnostics;
    if (cluster && mesh) {
        checkDeviceCount(plan, *cluster, *mesh, diagnostics);
        checkTensorGroupsStayInNodes(*cluster, *mesh, diagnostics);
    }
    checkSharding(plan, model, cluster ? cluster->devicesPerNode : 1, byThemselves, diagnostics);
    const bool slicesTokens = plan.pipeline.schedule == ScheduleKind::TeraPipe;
    std::int64_t microbatches = 0;
    if (areSound({"mesh.dp", "mesh.stage_devices", "training.global_batch", "training.micro_batch"},
                 byThemselves)) {
        microbatches =
            checkBatch(plan, diagnostics) * (slicesTokens ? plan.training.microBatch : 1);
    }
    if (areSound({"training.seq_len", "model.family"}, byThemselves)) {
        checkSequence(plan, model, diagnostics);
        if (mesh && microbatches > 0) {
            checkStepSize(plan, model, mesh->size(Axis::Data), diagnostics);
        }
    }
    ResolvedPipeline pipeline =
        resolvePipeline(plan, model, microbatches, byThemselves, diagnostics);
    checkOptimizer(plan, byThemselves, diagnostics);
    checkDataKeys(plan, byThemselves, diagnostics);
    checkLossScaling(plan, diagnostics);
    checkWeightKeys(plan, diagnostics);
    std::optional<Scorer> scorer = resolveObjective(plan, model, byThemselves, diagnostics);
    for (const StackGap& gap : gapsOfStack(plan)) {
        diagnostics.warning(gap.field,
                            fmt::format("{} does not have {}, so it is priced as Weft does it",
                                        nameOf(plan.stack), gap.feature),
                            "Change the key, or set stack to weft.");
    }
    if (diagnostics.hasErrors()) {
        return std::nullopt;
    }
    Job job{plan,
            model,
            std::nullopt,
            *cluster,
            *mesh,
            static_cast<int>(microbatches),
            pipeline.chunks,
            std::move(pipeline.customTable)};
    job.scorer = std::move(scorer);
    if (plan.sharding.hybrid) {
        keepShardsInNodes(job.mesh, job.cluster);
        warnOfUnshardedHybrid(job, diagnostics);
    }
    if (plan.cluster.nodeDevices) {
        job.rowDevices = weakestByRow(job.cluster, job.mesh);
    }
    noteWholeTiedWeights(job, diagnostics);
    job.plan.sharding.overlap = plan.sharding.overlap && profileOf(plan.stack).overlapsReplicas;
    if (slicesTokens) {
        job.plan.training.microBatch = 1;
    }
    if (plan.model.from) {
        job.weightsFolder = weightsFolderOf(plan, *plan.model.from);
    }
    checkWeightsOfModel(job, diagnostics);
    return diagnostics.hasErrors() ? std::nullopt : std::optional(std::move(job));
}

} // namespace weft
