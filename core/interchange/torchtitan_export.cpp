#include "core/interchange/exporter.h"
#include "core/plan/learning_rate.h"
#include "core/plan/resolve_optimizer.h"

#include <fmt/format.h>

#include <map>
#include <numeric>

namespace weft {
namespace {

constexpr std::string_view kRecipe = R"py(
from dataclasses import replace

from torchtitan.components.data import ConcatThenSplitPackingConfig, GrainDataLoader
from torchtitan.components.data.text_datasets import DATASETS
from torchtitan.components.loss import CrossEntropyLoss
from torchtitan.components.optim import AdamW, LRSchedulersContainer, Optim, OptimizersContainer
from torchtitan.config import DebugConfig, TrainingConfig
from torchtitan.config.parallelism import ParallelismConfig
{imports}from torchtitan.trainer import Trainer

SEQ_LEN = {sequenceLength}


{model}

def config() -> Trainer.Config:
    parallelism = ParallelismConfig(
        {parallelism},
    )
    model = build_model(parallelism)
    adamw = AdamW.Config(
        pattern=".*", lr={rate}, betas=({betas}), eps={epsilon}, weight_decay={decay}
    )
    trainer = Trainer.Config(
        model=model,
        parallelism=parallelism,
        loss=CrossEntropyLoss.Config(global_vocab_size=model.vocab_size),
        training=TrainingConfig(
            max_context_length=SEQ_LEN,
            num_tokens_per_microbatch_per_dp_rank={microBatch} * SEQ_LEN,
            num_tokens_per_train_step={globalBatch} * SEQ_LEN,
            steps={steps},
            mixed_precision_param="{precision}",
            disable_cuda_graphs=True,
        ),
        optim=Optim.Config(
            optimizer=OptimizersContainer.Config(
                optimizers=[{optimizers}]
            ),
            lr_scheduler=LRSchedulersContainer.Config({scheduler}),
            max_norm={clipNorm},
        ),
        activation_remat={recompute},
        debug=DebugConfig(seed={seed}),
        hf_assets_path="./assets/hf",
        dataloader=GrainDataLoader.Config(
            dataset=ConcatThenSplitPackingConfig(dataset=DATASETS["c4"])
        ),
        checkpointer=None,
    )
{ending})py";

constexpr std::string_view kContextImports =
    R"py(from torchtitan.config.transform import ContextParallelTransform, apply_transforms
from torchtitan.distributed.context_parallel import HeadTailCPLoadBalancer
from torchtitan.models.common.attention import FlexInnerAttention
from torchtitan.models.common.attention.cp_attention import AllGatherKVFlexInnerAttention
)py";

/// The degree is set last, since the config is checked as it is made, before the transform.
constexpr std::string_view kContextEnding =
    R"py(    parallelism.context_parallel_degree = {}
    parallelism.context_parallel_load_balancer = HeadTailCPLoadBalancer.Config()
    gather_keys = {{FlexInnerAttention: AllGatherKVFlexInnerAttention}}
    return apply_transforms(trainer, [ContextParallelTransform(inner_attention_map=gather_keys)])
)py";

using Arguments = std::vector<std::string>;

void refuseForTorchTitan(Exporter& exporter) {
    const ModelShape& model = exporter.job.model;
    const std::int64_t tp = exporter.size(Axis::Tensor);
    if (exporter.job.plan.training.precision == Precision::Float16) {
        exporter.refuse("training.precision", "has no fp16", "Use bf16.");
    }
    if (model.tiedEmbeddings && exporter.size(Axis::Pipeline) > 1) {
        exporter.refuse("model.tied_embeddings", "refuses tied weights in a pipeline",
                        "Set it to false, or mesh.pp to 1.");
    }
    if (model.kvHeads % tp != 0) {
        exporter.refuse(
            "mesh.tp",
            fmt::format("needs tp {} to divide the {} key-value heads", tp, model.kvHeads),
            "Choose a tp that does.");
    }
    if (const std::int64_t spread = exporter.size(Axis::Expert) * tp; model.experts % spread != 0) {
        exporter.refuse(
            "mesh.ep",
            fmt::format("spreads whole experts over ep x tp = {} ranks, and there are {}", spread,
                        model.experts),
            "Lower mesh.ep or mesh.tp.");
    }
}

/// PyTorch's name for the plan's schedule, or for the nearest that it has.
std::string_view chooseSchedule(Exporter& exporter) {
    using enum ScheduleKind;
    const std::map<ScheduleKind, std::string_view> names{
        {GPipe, "GPipe"},
        {OneForwardOneBackward, "1F1B"},
        {Interleaved, "Interleaved1F1B"},
        {LoopedBreadthFirst, "LoopedBFS"},
        {InterleavedZeroBubble, "InterleavedZeroBubble"},
        {ZeroBubbleV, "ZBVZeroBubble"},
        {DualPipeV, "DualPipeV"}};
    ScheduleKind kind = exporter.job.plan.pipeline.schedule;
    if (kind == VHalf || kind == VMin) {
        kind = ZeroBubbleV;
    } else if (!names.contains(kind)) {
        kind = exporter.chunks() > 1 ? Interleaved : OneForwardOneBackward;
    }
    exporter.runsSchedule(kind);

    const std::int64_t pp = exporter.size(Axis::Pipeline);
    const std::int64_t microbatches = exporter.job.microbatches;
    const std::int64_t rounds = std::max<std::int64_t>(1, microbatches / pp);
    const bool hasTooFew = kind == OneForwardOneBackward && microbatches < pp;
    const bool hasRaggedRounds =
        (kind == Interleaved || kind == InterleavedZeroBubble) && microbatches % rounds != 0;
    if (hasTooFew || hasRaggedRounds) {
        const std::int64_t batch =
            exporter.job.plan.training.globalBatch / microbatches * rounds * pp;
        exporter.refuse("training.global_batch",
                        fmt::format("cannot run {} with {} microbatches on {} pipeline ranks",
                                    names.at(kind), microbatches, pp),
                        fmt::format("Use {}, which makes {}.", batch, rounds * pp));
    }
    return names.at(kind);
}

void addPipeline(Arguments& arguments, Exporter& exporter) {
    const std::vector<std::int64_t>& split = exporter.program.layersPerStage;
    std::string parts;
    std::int64_t first = 0;
    for (const std::int64_t& layers : split) {
        parts +=
            fmt::format("            [{}*(f\"layers.{{i}}\" for i in range({}, {})){}],\n",
                        &layers == &split.front() ? R"("tok_embeddings", )" : "", first,
                        first + layers, &layers == &split.back() ? R"(, "norm", "lm_head")" : "");
        first += layers;
    }
    arguments.push_back(fmt::format("pipeline_parallel_schedule=\"{}\"", chooseSchedule(exporter)));
    arguments.push_back(fmt::format("num_pp_microbatches={}", exporter.job.microbatches));
    arguments.push_back("pipeline_parallel_module_fqns_per_model_part=[\n" + parts + "        ]");
    exporter.overrideDefault("the stages",
                             "by default the first and the last each have a layer less");
}

/// FSDP always shards over the context ranks, and experts are spread within its shards.
std::int64_t chooseShards(Exporter& exporter) {
    const ShardingPlan& sharding = exporter.job.plan.sharding;
    const std::int64_t cp = exporter.size(Axis::Context);
    const std::int64_t wanted = sharding.zero > 0 ? exporter.shardCount() : 1;
    const std::int64_t shards =
        std::lcm(wanted / std::gcd(wanted, cp), exporter.size(Axis::Expert));
    if (shards * cp != wanted) {
        exporter.cannotExpress(
            fmt::format("sharding.zero {}", sharding.zero),
            fmt::format("cp and ep lie within FSDP's shards, so state is sharded {} ways",
                        shards * cp));
    } else if (sharding.zero == 1 && wanted > 1) {
        exporter.cannotExpress("sharding.zero 1", "FSDP shards gradients too");
    }
    if (!sharding.overlap) {
        exporter.cannotExpress("sharding.overlap false", "FSDP always overlaps");
    }
    return shards;
}

Arguments parallelismArguments(Exporter& exporter) {
    using enum Axis;
    const ShardingPlan& sharding = exporter.job.plan.sharding;
    const std::int64_t shards = chooseShards(exporter);
    const std::int64_t tp = exporter.size(Tensor);
    Arguments arguments{
        fmt::format("data_parallel_replicate_degree={}", exporter.size(Data) / shards),
        fmt::format("data_parallel_shard_degree={}", shards),
        fmt::format("fsdp_reshard_after_forward=\"{}\"", sharding.zero == 3 ? "always" : "never"),
        fmt::format("tensor_parallel_degree={}", tp),
        fmt::format("enable_sequence_parallel={}", sharding.sequenceParallel ? "True" : "False"),
        fmt::format("pipeline_parallel_degree={}", exporter.size(Pipeline)),
    };
    exporter.overrideDefault(
        "sharding", "by default it is ZeRO-3 over all replicas, with sequence parallelism");
    if (exporter.size(Pipeline) > 1) {
        addPipeline(arguments, exporter);
    }
    if (exporter.size(Context) > 1) {
        exporter.cannotExpress("ring attention", "keys and values are gathered whole");
    }
    if (exporter.job.model.experts > 0) {
        arguments.push_back(fmt::format("expert_parallel_degree={}", exporter.size(Expert) * tp));
    }
    return arguments;
}

void listWhatTorchTitanLacks(Exporter& exporter) {
    using enum Axis;
    const Plan& plan = exporter.job.plan;
    const bool hasExperts = exporter.job.model.experts > 0;
    const std::pair<bool, Remark> candidates[] = {
        {true,
         {"data",
          "it trains on C4, attending within each document; put a tokenizer in hf_assets_path"}},
        {plan.optimizer.kind == OptimizerKind::Sgd, {"optimizer.name sgd", "it trains with AdamW"}},
        {plan.optimizer.schedule == RateSchedule::InverseRoot,
         {"optimizer.schedule inverse_sqrt", "the rate stays at its peak"}},
        {plan.optimizer.warmupSteps > 0,
         {"optimizer.warmup_steps", "the warm-up is a step ahead, and so never has a rate of 0"}},
        {plan.training.dropout > 0, {"training.dropout", "its models have none"}},
        {hasExperts && exporter.size(Tensor) > 1,
         {"experts cut by tp", "whole experts are spread over ep x tp ranks"}},
        {hasExperts && plan.training.capacityFactor,
         {"training.capacity_factor", "no token is dropped"}},
        {plan.sharding.tensorOverlap && exporter.size(Tensor) > 1,
         {"sharding.tp_overlap", "collectives and matmuls take turns"}},
        {plan.training.attention == AttentionKind::Standard,
         {"training.attention standard", "attention is fused"}},
        {plan.training.recompute == Recompute::Selective,
         {"training.recompute selective", "torchtitan's own policy chooses what is kept"}},
        {!exporter.hasOrder({Tensor, Context, Data, Pipeline}),
         {"mesh.order", "the order is tp, cp, dp, pp"}},
    };
    for (const auto& [applies, remark] : candidates) {
        if (applies) {
            exporter.result.unexpressed.push_back(remark);
        }
    }
}

std::string schedulerArguments(const Exporter& exporter) {
    const Plan& plan = exporter.job.plan;
    const OptimizerPlan& optimizer = plan.optimizer;
    std::string text = fmt::format("warmup_steps={}", optimizer.warmupSteps);
    if (!isReadBy(optimizer, "optimizer.decay_steps")) {
        return text + ", min_lr_factor=1.0";
    }
    const double least = optimizer.minimumRate.value_or(0);
    text += fmt::format(", total_steps={}, min_lr_factor={:#}", decayStepsOf(plan),
                        least > 0 ? least / optimizer.learningRate : 0);
    if (optimizer.schedule == RateSchedule::WarmStableDecay) {
        return text +
               fmt::format(", decay_ratio={} / {}", cooldownStepsOf(plan), decayStepsOf(plan));
    }
    return text + fmt::format(", decay_type=\"{}\"", nameOf(optimizer.schedule));
}

/// A pattern must match something on every stage, and an embedding alone has no norm.
std::string_view chooseOptimizers(Exporter& exporter) {
    if (exporter.program.layersPerStage.front() == 0) {
        exporter.cannotExpress("optimizer.weight_decay",
                               "norms decay too, since the first stage has none to set apart");
        return "adamw";
    }
    exporter.overrideDefault("weight decay", "by default norms decay too");
    return R"(replace(adamw, pattern="norm", weight_decay=0.0), adamw)";
}

} // namespace

std::string writeTorchTitan(Exporter& exporter) {
    using fmt::arg;
    refuseForTorchTitan(exporter);
    listWhatTorchTitanLacks(exporter);
    const TrainingPlan& training = exporter.job.plan.training;
    const OptimizerPlan& optimizer = exporter.job.plan.optimizer;
    TorchTitanModel model = writeTorchTitanModel(exporter);
    const bool splitsContext = exporter.size(Axis::Context) > 1;
    model.imports += splitsContext ? kContextImports : "";
    std::string recompute = "None";
    if (training.recompute != Recompute::None) {
        const std::string policy = training.recompute == Recompute::Full
                                       ? "FullActivationRematConfig"
                                       : "DefaultActivationRematConfig";
        model.imports += "from torchtitan.distributed.activation_remat import " + policy + "\n";
        recompute = policy + "()";
    }
    exporter.overrideDefault("the learning rate",
                             "by default it warms up for 200 steps, and then decays");
    exporter.overrideDefault("recomputation", "it is selective by default");
    const std::string recipe = fmt::format(
        kRecipe, arg("imports", model.imports), arg("sequenceLength", training.sequenceLength),
        arg("model", model.function),
        arg("parallelism",
            fmt::format("{}", fmt::join(parallelismArguments(exporter), ",\n        "))),
        arg("rate", optimizer.learningRate),
        arg("betas", fmt::format("{:#}, {:#}", optimizer.betas[0], optimizer.betas[1])),
        arg("epsilon", optimizer.epsilon), arg("decay", optimizer.weightDecay),
        arg("microBatch", training.microBatch), arg("globalBatch", training.globalBatch),
        arg("steps", training.steps),
        arg("precision", training.precision == Precision::Float32 ? "float32" : "bfloat16"),
        arg("optimizers", chooseOptimizers(exporter)),
        arg("clipNorm",
            optimizer.clipNorm > 0 ? fmt::format("{}", optimizer.clipNorm) : "float(\"inf\")"),
        arg("scheduler", schedulerArguments(exporter)), arg("recompute", recompute),
        arg("seed", training.seed),
        arg("ending", splitsContext ? fmt::format(kContextEnding, exporter.size(Axis::Context))
                                    : "    return trainer\n"));
    return exporter.header(fmt::format(
               "Save it as recipe.py, and run:\n#   torchrun --nnodes {} --nproc_per_node {} -m "
               "torchtitan.train --module recipe --config config",
               exporter.nodes(), exporter.gpusPerNode())) +
           recipe;
}

} // namespace weft
