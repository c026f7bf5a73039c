#include "core/base/units.h"
#include "core/interchange/megatron/flags.h"
#include "core/interchange/megatron/stage_layout.h"
#include "core/interchange/shell/arithmetic.h"
#include "core/plan/resolve_model.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace weft::megatron {
namespace {

using Names = std::initializer_list<std::string_view>;

/// From the last of the launcher's flags by those names whose value is known. "gpu:a100:8" and the
/// elastic "1:4" end in their counts.
std::optional<std::int64_t> launcherCount(const std::vector<Flag>& flags, Names names,
                                          std::string_view key, Importer& importer) {
    const Flag* last = nullptr;
    std::optional<std::int64_t> count;
    for (const Flag& flag : flags) {
        if (std::ranges::count(names, flag.name) == 0 || flag.values.empty()) {
            continue;
        }
        const std::string& value = flag.values[0];
        const auto given = shell::evaluateArithmetic(value.substr(value.rfind(':') + 1));
        if (given >= 1 && given <= kMaxRanks) {
            last = &flag;
            count = given;
        }
    }
    if (last != nullptr) {
        importer.carry(fmt::format("--{} {}", last->name, count.value()), key);
    }
    return count;
}

/// Megatron has no flag for dp: it is whatever the GPUs leave. `least` make one whole copy.
std::int64_t readGpuCount(const std::vector<Flag>& launcherFlags, std::int64_t least,
                          Importer& importer) {
    const ClusterPlan& cluster = importer.plan.cluster;
    const auto count = [&](Names names, std::string_view key) {
        return launcherCount(launcherFlags, names, key, importer);
    };
    const auto nodes = count({"nnodes", "nodes", "num-nodes"}, "cluster.nodes");
    auto launched =
        count({"nproc-per-node", "num-gpus", "gpus-per-node", "gres"}, "cluster.devices_per_node");
    // Without torchrun each task is a rank. One task on a node starts the others itself.
    if (const auto tasks =
            launched ? std::nullopt : count({"ntasks-per-node"}, "cluster.devices_per_node")) {
        const auto each = count({"gpus-per-task"}, "cluster.devices_per_node");
        launched = tasks > 1 || each ? std::optional(*tasks * each.value_or(1)) : std::nullopt;
    }
    const std::int64_t perNode =
        launched.value_or(cluster.devicesPerNode.value_or(kUsualGpusPerNode));
    const bool startsOwnRanks =
        std::ranges::count(launcherFlags, "nproc-per-node", &Flag::name) > 0;
    const auto tasks = nodes ? std::nullopt : count({"ntasks"}, "cluster.nodes");
    const bool isGiven = importer.options.gpus || nodes || tasks;
    std::int64_t gpus = importer.options.gpus.value_or(
        tasks ? *tasks * (startsOwnRanks ? perNode : 1) : nodes.value_or(cluster.nodes) * perNode);
    std::string reason =
        isGiven ? "" : "nothing says how many nodes there are, and dp is whatever the GPUs leave";
    if (gpus % least != 0) {
        if (importer.options.gpus || (isGiven && gpus > least)) {
            throw InputError(
                fmt::format("{} cannot be divided into copies of the model, which take {} each",
                            counted(gpus, "GPU"), least),
                fmt::format("Use a multiple of {}.", least));
        }
        reason = fmt::format("one copy of the model takes {}{}", counted(least, "GPU"),
                             isGiven ? fmt::format(", and the script launches only {}", gpus) : "");
        gpus = least;
    }
    if (gpus > kMaxRanks) {
        throw InputError(fmt::format("it needs {}, over the limit of {}", counted(gpus, "GPU"),
                                     formatCount(kMaxRanks)),
                         "Check the counts of nodes and GPUs, and the parallel sizes.");
    }
    importer.setDeviceCount(gpus, perNode);
    if (!reason.empty()) {
        importer.assume("cluster.nodes", reason);
        importer.assume("cluster.devices_per_node", reason);
    }
    return gpus;
}

void readMesh(Flags& flags, const std::vector<Flag>& launcherFlags, Importer& importer) {
    MeshPlan& mesh = importer.plan.mesh;
    mesh = {
        .pp = flags.integer("pipeline-model-parallel-size", "mesh.pp").value_or(1),
        .tp = flags.integer("tensor-model-parallel-size", "mesh.tp").value_or(1),
        .cp = flags.integer("context-parallel-size", "mesh.cp").value_or(1),
    };
    if (flags.isOn("use-tp-pp-dp-mapping", "mesh.order")) {
        mesh.order = {Axis::Tensor, Axis::Context, Axis::Pipeline, Axis::Data};
    }
    const std::int64_t ep = flags.integer("expert-model-parallel-size", "mesh.ep").value_or(1);
    const std::int64_t expertTp =
        flags.integer("expert-tensor-parallel-size", "mesh.tp").value_or(mesh.tp);
    const std::int64_t gpus =
        readGpuCount(launcherFlags, mesh.pp * std::lcm(mesh.tp * mesh.cp, ep * expertTp), importer);
    mesh.dp = gpus / (mesh.pp * mesh.tp * mesh.cp);
    // As many of an expert's weights on each GPU as Megatron has, where dp allows.
    mesh.ep = std::gcd(std::max<std::int64_t>(1, ep * expertTp / mesh.tp), mesh.dp);
    if (mesh.ep != ep || expertTp != mesh.tp) {
        for (const char* name : {"expert-model-parallel-size", "expert-tensor-parallel-size"}) {
            flags.drop(
                name,
                fmt::format(
                    "Weft cuts experts by tp and spreads them within dp, so the plan has ep {}",
                    mesh.ep));
        }
    }
}

void readBatch(Flags& flags, Importer& importer) {
    TrainingPlan& training = importer.plan.training;
    const auto global = flags.integer("global-batch-size", "training.global_batch");
    training.globalBatch = global.value_or(training.microBatch * importer.plan.mesh.dp);
    if (!global) {
        importer.assume("training.global_batch",
                        "Megatron's default, one microbatch for each replica");
    }
    if (const auto steps = flags.integer("train-iters", "training.steps")) {
        training.steps = *steps;
    } else if (const auto samples = flags.integer("train-samples", "training.steps, in samples")) {
        training.steps = std::max<std::int64_t>(1, *samples / training.globalBatch);
    } else {
        importer.assume("training.steps", "no flag gives it");
    }
}

void readSharding(Flags& flags, Importer& importer) {
    constexpr std::string_view kZero = "sharding.zero";
    ShardingPlan& sharding = importer.plan.sharding;
    const bool hasTensorGroups = importer.plan.mesh.tp > 1;
    sharding = {
        .overlap = flags.isOn("overlap-grad-reduce", "sharding.overlap"),
        .zero = flags.isOn("use-distributed-optimizer", kZero) ? 1 : 0,
        .hybrid =
            flags.integer("num-distributed-optimizer-instances", "sharding.hybrid").value_or(1) > 1,
        .sequenceParallel =
            flags.isOn("sequence-parallel", "sharding.sequence_parallel") && hasTensorGroups,
        .tensorOverlap = flags.isOn("tp-comm-overlap", "sharding.tp_overlap") && hasTensorGroups,
    };
    if (flags.isOn("overlap-param-gather", "sharding.overlap") != sharding.overlap &&
        sharding.zero > 0) {
        flags.dropEvenByDefault(
            "overlap-param-gather", "is off",
            "the plan overlaps both its reductions and its gathers, or neither");
    }
    if (sharding.hybrid) {
        importer.assume("sharding.hybrid",
                        "each instance of the optimiser is taken to be one node");
    }
    if (flags.isOn("use-megatron-fsdp", kZero) || flags.isOn("use-custom-fsdp", kZero)) {
        const std::vector<std::string> fromThree{"optim_grads_params", "optim_grads", "optim",
                                                 "no_shard"};
        const std::string strategy =
            flags.choice("data-parallel-sharding-strategy", kZero, fromThree);
        sharding.zero = fromThree.end() - std::ranges::find(fromThree, strategy) - 1;
    }
    if (flags.isOn("use-torch-fsdp2", kZero)) {
        sharding.zero = flags.isOn("torch-fsdp2-no-reshard-after-forward", kZero) ? 2 : 3;
        sharding.overlap = true;
    }
    // Megatron-DeepSpeed's.
    sharding.zero = flags.integer("zero-stage", kZero).value_or(sharding.zero);
}

std::int64_t sharedEvenly(std::int64_t layers, std::int64_t among, std::string_view what) {
    if (layers < 0 || (among == 0 ? layers != 0 : layers % among != 0)) {
        throw InputError(
            fmt::format("{} do not divide among {} {}, so Megatron would refuse it",
                        counted(layers, "layer"), among, what),
            "Make them divide, or give the split as --pipeline-model-parallel-layout.");
    }
    return among == 0 ? 0 : layers / among;
}

/// The layers of each stage, by every flag but the layout.
std::vector<std::int64_t> readSplit(Flags& flags, std::int64_t layers, std::int64_t pp) {
    constexpr std::string_view kKey = "pipeline.layers_per_stage";
    const auto first = flags.integer("decoder-first-pipeline-num-layers", kKey);
    const auto last = flags.integer("decoder-last-pipeline-num-layers", kKey);
    const int embedding = flags.isOn("account-for-embedding-in-pipeline-split", kKey) ? 1 : 0;
    const int loss = flags.isOn("account-for-loss-in-pipeline-split", kKey) ? 1 : 0;
    const std::int64_t between = layers + embedding + loss - first.value_or(0) - last.value_or(0);
    const std::int64_t others = pp - (first ? 1 : 0) - (last ? 1 : 0);
    if (others <= 0 && between != 0) {
        throw InputError(fmt::format("--num-layers is {}, and the first and last stages, which are "
                                     "all there are, hold {}",
                                     layers, first.value_or(0) + last.value_or(0)),
                         "Make them add up, or raise --pipeline-model-parallel-size.");
    }
    std::vector<std::int64_t> byRank(pp, sharedEvenly(between, others, "pipeline ranks"));
    byRank.front() = first.value_or(byRank.front());
    byRank.back() = last.value_or(byRank.back());

    std::int64_t chunks =
        flags.integer("num-virtual-stages-per-pipeline-rank", "pipeline.chunks").value_or(1);
    if (const auto each = flags.integer("num-layers-per-virtual-pipeline-stage", kKey)) {
        if (*each == 0 || byRank[0] % *each != 0) {
            throw InputError(
                fmt::format("a rank's {} do not divide into virtual stages of {}, so Megatron "
                            "would refuse it",
                            counted(byRank[0], "layer"), *each),
                "Make them divide, or give the split as --pipeline-model-parallel-layout.");
        }
        chunks = byRank[0] / *each;
    }
    std::vector<std::int64_t> split;
    for (std::int64_t stage = 0; stage < pp * std::max<std::int64_t>(chunks, 1); ++stage) {
        split.push_back(sharedEvenly(byRank[stage % pp], chunks, "virtual stages"));
    }
    split.front() -= embedding;
    split.back() -= loss;
    return split;
}

void readPipeline(Flags& flags, Importer& importer) {
    Plan& plan = importer.plan;
    plan.pipeline = {};
    Diagnostics reportedLater;
    const std::int64_t layers = resolveKnownSizes(plan, reportedLater).layers;
    const std::int64_t pp = plan.mesh.pp;
    const auto layout = flags.word("pipeline-model-parallel-layout", "pipeline.layers_per_stage");
    const std::vector<std::int64_t> split =
        layout ? parseStageLayout(*layout) : readSplit(flags, layers, pp);
    const std::int64_t chunks = std::ssize(split) / pp;
    if (layout || std::ranges::count(split, split[0]) != std::ssize(split)) {
        plan.pipeline.layersPerStage = split;
    }
    if (chunks > 1) {
        plan.pipeline.schedule = ScheduleKind::Interleaved;
        plan.pipeline.chunks = chunks;
        constexpr std::string_view kGroup = "microbatch-group-size-per-virtual-pipeline-stage";
        const std::int64_t microbatches =
            plan.training.globalBatch / (plan.training.microBatch * plan.mesh.dp);
        const std::int64_t own = microbatchGroupSize(std::max(microbatches, pp), pp);
        if (flags.integer(kGroup, "pipeline.schedule").value_or(pp) != own) {
            flags.dropEvenByDefault(
                kGroup, std::to_string(pp),
                fmt::format("the plan interleaves groups of about {} microbatches", own));
        }
    }
}

} // namespace

void readLayout(Flags& flags, const std::vector<Flag>& launcherFlags, Importer& importer) {
    readMesh(flags, launcherFlags, importer);
    readBatch(flags, importer);
    readSharding(flags, importer);
    readPipeline(flags, importer);
}

} // namespace weft::megatron
