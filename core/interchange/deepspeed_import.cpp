#include "core/base/json.h"
#include "core/base/words.h"
#include "core/interchange/importer.h"
#include "core/plan/fields.h"
#include "core/plan/ranges.h"

#include <fmt/core.h>

#include <cmath>

namespace weft {
namespace {

constexpr const char* kByDefault = "DeepSpeed's default";
/// Each value keeps a copy of the keys that lead to it.
constexpr std::size_t kMaxKeyPathBytes = 512;

/// A config's values by dotted path. Reading one removes it, so what is left was not carried over.
class DeepSpeedKeys {
public:
    DeepSpeedKeys(const Json& document, Importer& importer) : m_importer(importer) {
        add(document, {});
    }

    bool has(const std::string& path) const { return m_values.contains(path); }

    /// Hugging Face's Trainer fills these in from its own arguments.
    bool isAuto(const std::string& path) const {
        return has(path) && m_values.at(path).is_string() &&
               normalised(m_values.at(path).get<std::string>()) == "auto";
    }

    /// Empty if it is absent or "auto". It must suit the plan's `key`.
    std::optional<Json> take(const std::string& path, std::string_view key,
                             bool (*isSuitable)(const Json&), std::string_view expected) {
        if (!has(path) || isAuto(path)) {
            return std::nullopt;
        }
        const Json value = m_values.extract(path).mapped();
        if (!isSuitable(value)) {
            throw InputError(
                fmt::format("{} should be {}, and is {}", path, expected, describe(value)),
                "Correct it in the config.");
        }
        m_importer.carry(asSetting(path + " " + value.dump()), key);
        return std::optional<Json>(std::in_place, value);
    }

    std::optional<double> number(const std::string& path, std::string_view key) {
        const auto value =
            take(path, key, [](const Json& each) { return each.is_number(); }, "a number");
        return value ? std::optional(value->get<double>()) : std::nullopt;
    }

    std::optional<std::int64_t> integer(const std::string& path, std::string_view key) {
        const auto value = take(
            path, key, [](const Json& each) { return asInteger(each).has_value(); },
            "a whole number");
        const Field& field = *findField(key);
        if (value && (*value < field.minimum || *value > field.maximum)) {
            throw InputError(fmt::format("{} is {}, which is out of range", path, describe(*value)),
                             adviceOnRange(field));
        }
        return value ? asInteger(*value) : std::nullopt;
    }

    std::optional<bool> isOn(const std::string& path, std::string_view key) {
        const auto value =
            take(path, key, [](const Json& each) { return each.is_boolean(); }, "true or false");
        return value ? std::optional(value->get<bool>()) : std::nullopt;
    }

    /// Sets `target`, which the plan calls `key`, unless the config says "auto".
    void readNumber(const std::string& path, std::string_view key, double& target,
                    double byDefault) {
        if (has(path)) {
            target = number(path, key).value_or(target);
        } else {
            target = byDefault;
            m_importer.assume(key, kByDefault);
        }
    }

    const std::map<std::string, Json>& left() const { return m_values; }

private:
    void add(const Json& object, const std::string& prefix) {
        for (const auto& [key, value] : object.items()) {
            const std::string path = prefix + normalised(key);
            if (path.size() > kMaxKeyPathBytes) {
                throw InputError(
                    fmt::format("the key {}, with those around it, is over the limit of {} bytes",
                                quote(path), kMaxKeyPathBytes),
                    "Check that this is the right file.");
            }
            if (value.is_object()) {
                add(value, path + ".");
            } else if (!value.is_null() && !m_values.emplace(path, value).second) {
                throw InputError(quote(path) + " is given twice, in different spellings",
                                 "Keep the one that you mean.");
            }
        }
    }

    std::map<std::string, Json> m_values;
    Importer& m_importer;
};

void readZero(DeepSpeedKeys& keys, Importer& importer) {
    Plan& plan = importer.plan;
    if (!keys.isAuto("zero_optimization.stage")) {
        const auto stage = keys.integer("zero_optimization.stage", "sharding.zero");
        plan.sharding.zero = stage.value_or(0);
        plan.sharding.hybrid = false;
        if (!stage) {
            importer.assume("sharding.zero", kByDefault);
        }
    }
    const std::int64_t zero = plan.sharding.zero;
    if (zero >= 2 && plan.mesh.rows() > 1) {
        throw InputError(
            fmt::format("DeepSpeed refuses ZeRO stage {} with a pipeline, and pp is {}", zero,
                        plan.mesh.rows()),
            "Set zero_optimization.stage to 1.");
    }
    const auto overlap = keys.isOn("zero_optimization.overlap_comm", "sharding.overlap");
    plan.sharding.overlap = overlap.value_or(zero == 3);
    if (!overlap) {
        importer.assume("sharding.overlap", kByDefault);
    }
    const bool isOnMegatron =
        plan.stack == Stack::MegatronClassic || plan.stack == Stack::MegatronCore;
    if (zero >= 2 || !isOnMegatron) {
        plan.stack = zero == 1 || (zero == 0 && plan.mesh.rows() > 1) ? Stack::MegatronCore
                                                                      : Stack::PyTorchFsdp;
    }
    importer.assume("stack", "DeepSpeed has no profile of its own, and this is the nearest");
}

/// Any two of the three sizes give the third, and all three give dp.
void readBatches(DeepSpeedKeys& keys, Importer& importer) {
    Plan& plan = importer.plan;
    TrainingPlan& training = plan.training;
    const std::int64_t ranksBefore = plan.mesh.dp * plan.mesh.tp;
    if (keys.has("tensor_parallel.autotp_size") &&
        keys.left().at("tensor_parallel.autotp_size") != 0) {
        plan.mesh.tp =
            keys.integer("tensor_parallel.autotp_size", "mesh.tp").value_or(plan.mesh.tp);
        plan.mesh.dp = std::max<std::int64_t>(1, ranksBefore / plan.mesh.tp);
    }
    const bool leavesStepsOpen =
        keys.isAuto("gradient_accumulation_steps") || keys.isAuto("train_batch_size");
    const auto global = keys.integer("train_batch_size", "training.global_batch");
    const auto micro = keys.integer("train_micro_batch_size_per_gpu", "training.micro_batch");
    auto steps = keys.integer("gradient_accumulation_steps", "training.global_batch");
    if (global && micro && steps) {
        if (*global % (*micro * *steps) != 0) {
            throw InputError(fmt::format("train_batch_size {} is not a multiple of the micro batch "
                                         "{} x gradient_accumulation_steps {}",
                                         *global, *micro, *steps),
                             "Make it their product with the number of replicas.");
        }
        const std::int64_t dp = *global / (*micro * *steps);
        const bool areGpusGiven =
            importer.options.gpus ||
            std::ranges::count(importer.result.carried, "cluster.nodes", &Remark::reason) > 0;
        if (areGpusGiven && dp != plan.mesh.dp) {
            throw InputError(fmt::format("train_batch_size {} is the micro batch {} x "
                                         "gradient_accumulation_steps {} on {} replicas, and the "
                                         "GPUs make {}",
                                         *global, *micro, *steps, dp, plan.mesh.dp),
                             "Change one of the three, or the number of GPUs.");
        }
        plan.mesh.dp = dp;
        importer.carry("train_batch_size over the other two", "mesh.dp");
    }
    if (!steps && !leavesStepsOpen && global.has_value() != micro.has_value()) {
        steps = 1;
    }
    training.microBatch = micro.value_or(training.microBatch);
    if (global && steps && !micro && !keys.isAuto("train_micro_batch_size_per_gpu")) {
        training.microBatch = std::max<std::int64_t>(1, *global / (*steps * plan.mesh.dp));
    }
    const std::int64_t round = training.microBatch * plan.mesh.dp;
    training.globalBatch = global.value_or(
        round * steps.value_or(std::max<std::int64_t>(1, training.globalBatch / round)));
    if (!global) {
        importer.assume("training.global_batch",
                        "the micro batch, times the steps of accumulation, times dp");
    }
    if (plan.mesh.dp * plan.mesh.tp != ranksBefore) {
        importer.setDeviceCount(
            plan.mesh.pp * plan.mesh.dp * plan.mesh.cp * plan.mesh.tp,
            std::max(plan.cluster.devicesPerNode.value_or(0), kUsualGpusPerNode));
        importer.assume("cluster.nodes", "what the config's replicas need");
    }
}

void readDeepSpeedPrecision(DeepSpeedKeys& keys, Importer& importer) {
    TrainingPlan& training = importer.plan.training;
    const std::string bf16 = keys.has("bfloat16.enabled") ? "bfloat16.enabled" : "bf16.enabled";
    const bool isBFloat16 = keys.isOn(bf16, "training.precision").value_or(false);
    const bool isFloat16 = keys.isOn("fp16.enabled", "training.precision").value_or(false);
    if (isBFloat16 && isFloat16) {
        throw InputError("fp16 and bf16 are both enabled", "Enable one of them.");
    }
    if (isBFloat16 || isFloat16) {
        training.precision = isFloat16 ? Precision::Float16 : Precision::BFloat16;
    } else if (!keys.isAuto(bf16) && !keys.isAuto("fp16.enabled")) {
        training.precision = Precision::Float32;
        importer.assume("training.precision", "neither fp16 nor bf16 is enabled");
    }
    training.initialLossScale = training.minimumLossScale = std::nullopt;
    training.lossScaleWindow = training.lossScaleHysteresis = std::nullopt;
    // DeepSpeed's defaults for these are Weft's too.
    if (training.precision == Precision::Float16) {
        if (const auto power =
                keys.number("fp16.initial_scale_power", "training.loss_scale.initial")) {
            training.initialLossScale = std::exp2(*power);
        }
        training.minimumLossScale =
            keys.number("fp16.min_loss_scale", "training.loss_scale.minimum");
        training.lossScaleWindow =
            keys.integer("fp16.loss_scale_window", "training.loss_scale.window");
        training.lossScaleHysteresis =
            keys.integer("fp16.hysteresis", "training.loss_scale.hysteresis");
    }
}

/// Takes the key if it has one of the names, which are in lower case.
std::optional<std::string> takeType(DeepSpeedKeys& keys, const std::string& path,
                                    std::string_view key, const std::vector<std::string>& names) {
    const Json type = keys.has(path) ? keys.left().at(path) : Json();
    std::string name = type.is_string() ? normalised(type.get<std::string>()) : "";
    if (std::ranges::count(names, name) == 0) {
        return std::nullopt;
    }
    keys.take(path, key, [](const Json&) { return true; }, "a name");
    return name;
}

void readDeepSpeedScheduler(DeepSpeedKeys& keys, OptimizerPlan& optimizer) {
    constexpr std::int64_t kUsualWarmup = 1000;
    constexpr double kUsualLeastShare = 1e-4;
    const auto type = takeType(keys, "scheduler.type", "optimizer.schedule",
                               {"warmuplr", "warmupdecaylr", "warmupcosinelr"});
    if (!type) {
        return;
    }
    const std::string in = "scheduler.params.";
    takeType(keys, in + "warmup_type", "optimizer.warmup_steps", {"linear"});
    optimizer.warmupSteps =
        keys.integer(in + "warmup_num_steps", "optimizer.warmup_steps")
            .value_or(keys.isAuto(in + "warmup_num_steps") ? optimizer.warmupSteps : kUsualWarmup);
    optimizer.learningRate =
        keys.number(in + "warmup_max_lr", "optimizer.lr").value_or(optimizer.learningRate);
    optimizer.schedule = type == "warmuplr" ? RateSchedule::Constant : RateSchedule::Linear;
    optimizer.decaySteps = keys.integer(in + "total_num_steps", "optimizer.decay_steps");
    optimizer.minimumRate = std::nullopt;
    optimizer.cooldownSteps = std::nullopt;
    if (type == "warmupcosinelr") {
        optimizer.schedule = RateSchedule::Cosine;
        optimizer.minimumRate =
            optimizer.learningRate *
            keys.number(in + "cos_min_ratio", "optimizer.min_lr").value_or(kUsualLeastShare);
    }
}

void readDeepSpeedOptimizer(DeepSpeedKeys& keys, Importer& importer) {
    OptimizerPlan& optimizer = importer.plan.optimizer;
    keys.readNumber("gradient_clipping", "optimizer.clip_norm", optimizer.clipNorm, 1);
    const auto type =
        takeType(keys, "optimizer.type", "optimizer.name", {"adam", "adamw", "fusedadam", "sgd"});
    if (!type) {
        return;
    }
    keys.readNumber("optimizer.params.lr", "optimizer.lr", optimizer.learningRate, 1e-3);
    keys.readNumber("optimizer.params.weight_decay", "optimizer.weight_decay",
                    optimizer.weightDecay, 0);
    optimizer.kind = type == "sgd" ? OptimizerKind::Sgd : OptimizerKind::AdamW;
    if (type == "sgd") {
        optimizer.momentum = keys.number("optimizer.params.momentum", "optimizer.momentum");
        return;
    }
    keys.readNumber("optimizer.params.eps", "optimizer.eps", optimizer.epsilon, 1e-8);
    const auto isPair = [](const Json& betas) {
        return betas.is_array() && betas.size() == 2 && betas[0].is_number() &&
               betas[1].is_number();
    };
    if (!keys.has("optimizer.params.betas")) {
        optimizer.betas = {0.9, 0.999};
        importer.assume("optimizer.betas", kByDefault);
    } else if (const auto betas =
                   keys.take("optimizer.params.betas", "optimizer.betas", isPair, "two numbers")) {
        optimizer.betas = betas->get<std::vector<double>>();
    }
}

void reportLeftKeys(const DeepSpeedKeys& keys, Importer& importer) {
    struct Reason {
        std::string_view part;
        std::string_view text;
        bool isRoutine = false;
    };
    constexpr std::string_view kLogging = "logging and checkpoints";
    constexpr Reason kReasons[] = {
        {"_comment", "a comment", true},
        {"steps_per_print", kLogging, true},
        {"wall_clock", kLogging, true},
        {"tensorboard", kLogging, true},
        {"wandb", kLogging, true},
        {"profiler", kLogging, true},
        {"on_model_save", kLogging, true},
        {"offload",
         "Weft keeps all state on the device, so the plan needs more memory and less time"},
        {"scheduler.", "the plan warms up from 0 in a line, and then follows optimizer.schedule"},
        {"optimizer.", "the plan's optimiser is plain AdamW or SGD"},
        {"fp16.", "the plan has only a dynamic loss scale, and only in fp16"},
        {"pipeline.", "DeepSpeed takes its stages from PipelineModule in your code; set mesh.pp"},
        {"activation_checkpointing.",
         "your code decides what is recomputed; set training.recompute"},
        {"zero_optimization.", "Weft sends each block's state whole, over all replicas"},
        {"", "Weft has no such setting"}};
    for (const auto& [path, value] : keys.left()) {
        const std::string setting =
            asSetting(value.is_structured() ? path : path + " " + value.dump());
        const Reason& reason = *std::ranges::find_if(kReasons, [&name = path](const Reason& each) {
            return name.find(each.part) != std::string::npos;
        });
        if (keys.isAuto(path)) {
            importer.result.assumed.push_back(
                {asSetting(path), R"("auto", so it is left to the plan)"});
        } else {
            (reason.isRoutine ? importer.result.routine : importer.result.dropped)
                .push_back({setting, std::string(reason.text)});
        }
    }
}

} // namespace

void importDeepSpeed(const Source& source, Importer& importer) {
    if (importer.plan.model == ModelPlan{}) {
        throw InputError(
            "a DeepSpeed config holds no model",
            "Import it together with a Hugging Face config, a Megatron script or a plan.");
    }
    Diagnostics ranges;
    checkRanges(importer.plan, "mesh", ranges);
    checkRanges(importer.plan, "training", ranges);
    if (ranges.hasErrors() || importer.plan.mesh.stageDevices) {
        throw InputError("the plan beneath it has an uneven mesh, or a size that is out of range",
                         "Give that plan a sound mesh of pp and dp first.");
    }
    DeepSpeedKeys keys(parseJson(source.text), importer);
    readZero(keys, importer);
    readBatches(keys, importer);
    readDeepSpeedPrecision(keys, importer);
    readDeepSpeedOptimizer(keys, importer);
    readDeepSpeedScheduler(keys, importer.plan.optimizer);
    reportLeftKeys(keys, importer);
}

} // namespace weft
