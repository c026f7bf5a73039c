#include "core/interchange/importer.h"
#include "core/model/hugging_face.h"
#include "core/model/model.h"

#include <algorithm>

namespace weft {
namespace {

constexpr std::int64_t kUsualSequenceLength = 4096;

/// Why a key that bears on training is not taken; empty for any other.
std::string_view reasonToDropKey(const std::string& key) {
    constexpr std::pair<std::string_view, std::string_view> kReasons[] = {
        {"drop", "dropout is set by training.dropout"},
        {"initializer_range", "Weft draws its own starting weights"},
        {"router_", "a router's loss is set by training.balancing_loss"},
        {"quantization_config", "the plan is for the model before it was quantised"},
        {"auto_map",
         "the model is built as transformers builds its type, and not by its own code"}};
    for (const auto& [part, reason] : kReasons) {
        if (key.find(part) != std::string::npos) {
            return reason;
        }
    }
    return {};
}

/// The fewest whole nodes, by powers of two, on which sharded state fills under half the memory.
std::int64_t gpusToHold(const Plan& plan) {
    constexpr double kStateBytesPerParameter = 18;
    Diagnostics reportedLater;
    const std::optional<Job> job = resolve(plan, Host{}, reportedLater);
    std::int64_t gpus = kUsualGpusPerNode;
    // CPU ranks share one machine's memory, so more of them would hold no more.
    if (job && !job->cluster.device.isHostProcessor) {
        const double stateBytes =
            kStateBytesPerParameter * static_cast<double>(buildModel(*job).parameterCount());
        const auto memoryBytes = static_cast<double>(job->cluster.device.memoryBytes);
        while (gpus < kMaxRanks && 2 * stateBytes > static_cast<double>(gpus) * memoryBytes) {
            gpus *= 2;
        }
    }
    return gpus;
}

/// A config says nothing of how to train, so this is plain FSDP.
void startLayout(const HuggingFaceConfig& config, Importer& importer) {
    const std::string reason = "a config holds only the model, so this is a place to start";
    Plan& plan = importer.plan;
    plan.training.sequenceLength =
        std::min({config.contextLength.value_or(kUsualSequenceLength),
                  config.model.maxPositions.value_or(kUsualSequenceLength),
                  config.model.slidingWindow.value_or(kUsualSequenceLength), kUsualSequenceLength});
    plan.stack = Stack::PyTorchFsdp;
    plan.training.precision = Precision::BFloat16;
    plan.mesh.dp = importer.options.gpus ? *importer.options.gpus : gpusToHold(plan);
    plan.training.globalBatch = plan.mesh.dp;
    plan.training.recompute = plan.mesh.dp > kUsualGpusPerNode ? Recompute::Full : Recompute::None;
    plan.sharding.zero = 3;
    importer.setDeviceCount(plan.mesh.dp, kUsualGpusPerNode);
    for (const char* key : {"stack", "mesh.dp", "sharding.zero", "training.seq_len",
                            "training.global_batch", "training.precision", "training.recompute"}) {
        importer.assume(key, reason);
    }
}

} // namespace

void importHuggingFace(const Source& source, Importer& importer) {
    const HuggingFaceConfig config = parseHuggingFaceConfig(source.text, source.name);
    importer.plan.model = config.model;
    importer.plan.pipeline.layersPerStage.reset();
    importer.plan.pipeline.recomputePerStage.reset();
    for (const std::string& key : config.readKeys) {
        importer.carry(key, "model");
    }
    for (const std::string& key : config.unreadKeys) {
        if (const std::string_view reason = reasonToDropKey(key); !reason.empty()) {
            importer.drop(asSetting(key), std::string(reason));
        } else {
            importer.result.routine.push_back(
                {asSetting(key), "no part of this type of model's shape"});
        }
    }
    if (!importer.hasSource(SourceFormat::Plan) && !importer.hasSource(SourceFormat::Megatron)) {
        startLayout(config, importer);
    }
}

} // namespace weft
