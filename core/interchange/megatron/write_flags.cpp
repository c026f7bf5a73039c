#include "core/interchange/megatron/write_flags.h"

#include "core/interchange/megatron/decay_styles.h"
#include "core/interchange/megatron/stage_layout.h"
#include "core/model/family.h"
#include "core/plan/learning_rate.h"
#include "core/plan/resolve_optimizer.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace weft::megatron {
namespace {

template <class Value>
void set(FlagLines& lines, std::string_view name, const Value& value) {
    lines.push_back(fmt::format("--{} {}", name, value));
}

void turnOn(FlagLines& lines, std::string_view name, bool isOn = true) {
    if (isOn) {
        lines.push_back(fmt::format("--{}", name));
    }
}

void addOptimizer(FlagLines& lines, Exporter& exporter) {
    const Plan& plan = exporter.job.plan;
    const OptimizerPlan& optimizer = plan.optimizer;
    set(lines, "lr", optimizer.learningRate);
    set(lines, "lr-decay-style", kDecayStyles[optimizer.schedule]);
    if (optimizer.warmupSteps > 0) {
        set(lines, "lr-warmup-iters", optimizer.warmupSteps);
    }
    if (optimizer.schedule != RateSchedule::Constant) {
        set(lines, "min-lr", optimizer.minimumRate.value_or(0));
    }
    const std::int64_t decaySteps =
        isReadBy(optimizer, "optimizer.decay_steps") ? decayStepsOf(plan) : plan.training.steps;
    // Megatron wants a step after the warm-up, even where the run ends before it.
    if (const std::int64_t steps = std::max(decaySteps, optimizer.warmupSteps + 1);
        steps != plan.training.steps) {
        set(lines, "lr-decay-iters", steps);
    }
    if (optimizer.schedule == RateSchedule::WarmStableDecay) {
        set(lines, "lr-wsd-decay-style", "linear");
        set(lines, "lr-wsd-decay-iters", cooldownStepsOf(plan));
    }
    exporter.overrideDefault("the learning rate", "it decays linearly by default");
    if (optimizer.kind == OptimizerKind::Sgd) {
        set(lines, "optimizer", "sgd");
        set(lines, "sgd-momentum", optimizer.momentum.value_or(0));
        exporter.overrideDefault("SGD",
                                 "by default the momentum is 0.9, and the weight decay 0.01");
    } else {
        set(lines, "adam-beta1", optimizer.betas[0]);
        set(lines, "adam-beta2", optimizer.betas[1]);
        set(lines, "adam-eps", optimizer.epsilon);
        exporter.overrideDefault("AdamW", "by default beta2 is 0.999, and the weight decay 0.01");
    }
    set(lines, "weight-decay", optimizer.weightDecay);
    set(lines, "clip-grad", optimizer.clipNorm);
}

void addRotary(FlagLines& lines, Exporter& exporter) {
    const ModelShape& model = exporter.job.model;
    set(lines, "position-embedding-type", "rope");
    set(lines, "rotary-base", std::llround(model.ropeTheta));
    if (model.ropeTheta != std::round(model.ropeTheta)) {
        exporter.cannotExpress("model.rope_theta", "it is rounded to a whole number");
    }
    if (model.rotaryDim < model.headDim) {
        // Megatron rounds the product down, so the share must not fall just short.
        const auto width = static_cast<double>(model.headDim);
        const double share = static_cast<double>(model.rotaryDim) / width;
        set(lines, "rotary-percent",
            share * width < static_cast<double>(model.rotaryDim) ? std::nextafter(share, 1.0)
                                                                 : share);
    }
    if (const std::optional<RopeScaling>& scaling = model.ropeScaling) {
        const RopeScaling usual;
        turnOn(lines, "use-rope-scaling");
        set(lines, "rope-scaling-factor", scaling->factor);
        if (scaling->lowFrequencyFactor != usual.lowFrequencyFactor ||
            scaling->highFrequencyFactor != usual.highFrequencyFactor ||
            scaling->originalPositions != usual.originalPositions) {
            exporter.cannotExpress("model.rope_scaling",
                                   "all but its factor are fixed at Llama 3's values");
        }
    }
}

void addExperts(FlagLines& lines, Exporter& exporter) {
    const ModelShape& model = exporter.job.model;
    const TrainingPlan& training = exporter.job.plan.training;
    set(lines, "num-experts", model.experts);
    set(lines, "moe-ffn-hidden-size", model.ffnHidden);
    set(lines, "moe-router-topk", model.topK);
    set(lines, "moe-token-dispatcher-type", "alltoall");
    const bool balances = training.balancingLoss > 0;
    set(lines, "moe-router-load-balancing-type", balances ? "seq_aux_loss" : "none");
    if (balances) {
        set(lines, "moe-aux-loss-coeff", *training.balancingLoss);
    }
    if (training.capacityFactor) {
        set(lines, "moe-expert-capacity-factor", *training.capacityFactor);
        set(lines, "moe-token-drop-policy", "position");
        exporter.cannotExpress(
            "training.capacity_factor",
            "capacity is counted over a rank's microbatch, and not each sequence");
    }
    if (model.topK == 1) {
        turnOn(lines, "moe-router-pre-softmax");
        exporter.cannotExpress("model.top_k 1",
                               "the one expert is weighted by its probability, and not by 1");
    }
}

void addStages(FlagLines& lines, Exporter& exporter) {
    const std::vector<std::int64_t>& split = exporter.program.layersPerStage;
    const std::int64_t pp = exporter.size(Axis::Pipeline);
    const std::int64_t microbatches = exporter.job.microbatches;
    const bool interleaves = exporter.chunks() > 1;
    exporter.runsSchedule(interleaves ? ScheduleKind::Interleaved
                                      : ScheduleKind::OneForwardOneBackward);
    if (std::ranges::count(split, split[0]) != std::ssize(split)) {
        set(lines, "pipeline-model-parallel-layout", "'" + toStageLayout(split) + "'");
    } else if (interleaves) {
        set(lines, "num-layers-per-virtual-pipeline-stage", split[0]);
    }
    if (interleaves && microbatches < pp) {
        const std::int64_t batch = exporter.job.plan.training.globalBatch / microbatches * pp;
        exporter.refuse(
            "training.global_batch",
            fmt::format(
                "interleaves no fewer microbatches than the {} pipeline ranks, and there are {}",
                pp, microbatches),
            fmt::format("Use {}, or the schedule 1f1b.", batch));
    } else if (interleaves && microbatches % pp != 0) {
        const std::int64_t group = microbatchGroupSize(microbatches, pp);
        set(lines, "microbatch-group-size-per-virtual-pipeline-stage", group);
        if (microbatches % (microbatches / pp) != 0) {
            exporter.cannotExpress("groups of unequal size",
                                   fmt::format("microbatches are interleaved {} at a time", group));
        }
    }
}

void addZero(FlagLines& lines, Exporter& exporter) {
    const ShardingPlan& sharding = exporter.job.plan.sharding;
    turnOn(lines, "use-distributed-optimizer", sharding.zero > 0);
    if (sharding.zero > 1) {
        turnOn(lines, "use-megatron-fsdp");
        set(lines, "data-parallel-sharding-strategy",
            sharding.zero == 2 ? "optim_grads" : "optim_grads_params");
        set(lines, "ckpt-format", "fsdp_dtensor");
    }
    const std::int64_t copies =
        exporter.size(Axis::Data) * exporter.size(Axis::Context) / exporter.shardCount();
    if (sharding.zero > 0 && copies > 1) {
        set(lines, "num-distributed-optimizer-instances", copies);
        if (exporter.size(Axis::Data) * exporter.size(Axis::Context) / exporter.size(Axis::Expert) %
                copies !=
            0) {
            exporter.refuse(
                "sharding.hybrid",
                fmt::format(
                    "needs a copy of every expert in each of the {} groups that share state",
                    copies),
                "Remove the key, or lower mesh.ep.");
        }
    }
    turnOn(lines, "overlap-grad-reduce", sharding.overlap);
    turnOn(lines, "overlap-param-gather", sharding.overlap && sharding.zero > 0);
}

} // namespace

FlagLines modelFlags(Exporter& exporter) {
    const ModelShape& model = exporter.job.model;
    FlagLines lines;
    set(lines, "num-layers", model.layers);
    set(lines, "hidden-size", model.hidden);
    set(lines, "ffn-hidden-size", model.ffnHidden);
    set(lines, "num-attention-heads", model.heads);
    set(lines, "kv-channels", model.headDim);
    if (model.kvHeads != model.heads) {
        turnOn(lines, "group-query-attention");
        set(lines, "num-query-groups", model.kvHeads);
    }
    set(lines, "max-position-embeddings",
        model.hasPositionTable() ? model.maxPositions : exporter.job.plan.training.sequenceLength);
    set(lines, "norm-epsilon", model.normEpsilon);
    turnOn(lines, "untie-embeddings-and-output-weights", !model.tiedEmbeddings);
    if (!model.hasPositionTable()) {
        addRotary(lines, exporter);
    }
    if (definitionOf(model.family).lineage == Lineage::Llama) {
        set(lines, "normalization", "RMSNorm");
        turnOn(lines, "swiglu");
        turnOn(lines, "disable-bias-linear");
        turnOn(lines, "add-qkv-bias", model.qkvBias);
        turnOn(lines, "qk-layernorm", model.qkNorm);
    } else {
        // The fused kernel is the tanh approximation.
        turnOn(lines, "no-bias-gelu-fusion", model.activation == Activation::Gelu);
    }
    if (model.experts > 0) {
        addExperts(lines, exporter);
    }
    if (model.activation == Activation::Relu) {
        exporter.cannotExpress("model.activation relu", "the model differs: it gets GELU");
    }
    if (model.attention.hidesAnyOf(exporter.job.plan.training.sequenceLength)) {
        if (model.attention.mask == AttentionMask::Window) {
            set(lines, "window-size", fmt::format("{},0", model.attention.reach - 1));
        } else {
            exporter.cannotExpress("model.log_attention_block",
                                   "the model differs: it attends to every earlier token");
        }
    }
    if (model.parallelResidual) {
        exporter.cannotExpress("model.parallel_residual",
                               "the model differs: its feed-forward follows attention");
    }
    set(lines, "hidden-dropout", fmt::format("{:#}", exporter.job.plan.training.dropout));
    set(lines, "attention-dropout", "0.0");
    exporter.overrideDefault("dropout", "0.1 by default");
    return lines;
}

FlagLines parallelFlags(Exporter& exporter) {
    using enum Axis;
    const ShardingPlan& sharding = exporter.job.plan.sharding;
    FlagLines lines;
    set(lines, "tensor-model-parallel-size", exporter.size(Tensor));
    set(lines, "pipeline-model-parallel-size", exporter.size(Pipeline));
    set(lines, "context-parallel-size", exporter.size(Context));
    if (exporter.job.model.experts > 0) {
        set(lines, "expert-model-parallel-size", exporter.size(Expert));
    }
    if (!exporter.hasOrder({Tensor, Context, Data, Pipeline})) {
        // With experts, Megatron cannot put pp before dp and keep the pipelines of both the same.
        if (exporter.hasOrder({Tensor, Context, Pipeline, Data}) &&
            exporter.size(Expert) * exporter.size(Context) == 1) {
            turnOn(lines, "use-tp-pp-dp-mapping");
        } else {
            exporter.cannotExpress("mesh.order", "the order is tp, cp, dp, pp");
        }
    }
    if (exporter.size(Tensor) > 1) {
        turnOn(lines, "sequence-parallel", sharding.sequenceParallel);
        turnOn(lines, "tp-comm-overlap", sharding.tensorOverlap);
    }
    if (exporter.size(Pipeline) > 1) {
        addStages(lines, exporter);
    }
    addZero(lines, exporter);
    return lines;
}

FlagLines trainingFlags(Exporter& exporter) {
    const TrainingPlan& training = exporter.job.plan.training;
    FlagLines lines;
    set(lines, "seq-length", training.sequenceLength);
    set(lines, "micro-batch-size", training.microBatch);
    set(lines, "global-batch-size", training.globalBatch);
    set(lines, "train-iters", training.steps);
    set(lines, "seed", training.seed);
    turnOn(lines, nameOf(training.precision), training.precision != Precision::Float32);
    if (const std::optional<LossScaling> scaling = lossScalingOf(training)) {
        set(lines, "initial-loss-scale", scaling->initial);
        set(lines, "min-loss-scale", scaling->minimum);
        set(lines, "loss-scale-window", scaling->window);
        set(lines, "hysteresis", scaling->hysteresis);
        turnOn(lines, "accumulate-allreduce-grads-in-fp32");
        exporter.overrideDefault(
            "fp16", "by default the loss scale starts at 2^32, and gradients add up in 16 bits");
    }
    set(lines, "attention-backend",
        training.attention == AttentionKind::Flash ? "auto" : "unfused");
    if (training.recompute != Recompute::None) {
        set(lines, "recompute-granularity", nameOf(training.recompute));
    }
    if (training.recompute == Recompute::Full) {
        set(lines, "recompute-method", "uniform");
        set(lines, "recompute-num-layers", 1);
    } else if (training.recompute == Recompute::Selective &&
               exporter.job.plan.stack == Stack::Weft) {
        exporter.cannotExpress(
            "training.recompute selective",
            "Megatron recomputes attention, where Weft recomputes norms and activations");
    }
    addOptimizer(lines, exporter);
    if (const std::optional<double> seconds = exporter.job.plan.cluster.timeoutSeconds) {
        set(lines, "distributed-timeout-minutes", std::ceil(*seconds / 60));
    }
    return lines;
}

FlagLines dataFlags(Exporter& exporter) {
    const std::int64_t vocabulary = exporter.job.model.vocab;
    const std::int64_t tp = exporter.size(Axis::Tensor);
    FlagLines lines;
    turnOn(lines, "mock-data");
    set(lines, "tokenizer-type", "NullTokenizer");
    set(lines, "vocab-size", vocabulary);
    set(lines, "make-vocab-size-divisible-by", 1);
    set(lines, "eval-iters", 0);
    set(lines, "eval-interval", exporter.job.plan.training.steps);
    exporter.overrideDefault("the vocabulary", "by default it is padded to a multiple of 128 x tp");
    exporter.cannotExpress("data",
                           "it trains on mock data; put your own data and tokenizer in DATA_ARGS");
    if (vocabulary % tp != 0) {
        exporter.cannotExpress(
            fmt::format("model.vocab {}", vocabulary),
            fmt::format("tp pads it to {}, and the padding takes part in the softmax",
                        (vocabulary / tp + 1) * tp));
    }
    return lines;
}

} // namespace weft::megatron
