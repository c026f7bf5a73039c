#pragma once

#include "core/calibration/shared_calibration.h"
#include "core/cluster/link_kind.h"
#include "core/cluster/mesh.h"
#include "core/plan/model_plan.h"
#include "core/plan/objective_plan.h"
#include "core/plan/weight_plans.h"
#include "core/schedule/schedule_kind.h"

namespace weft {

inline constexpr std::int64_t kPlanVersion = 1;

/// How one kind of block is laid over the tensor axis.
enum class ShardingPolicy : std::uint8_t { Megatron, Replicated };
WEFT_ENUM_NAMES(ShardingPolicy, "megatron", "replicated");

/// Which dimension of a matmul the tensor axis cuts. Megatron's column-parallel layer cuts the
/// outputs, and its row-parallel layer the inputs.
enum class MatmulSplit : std::uint8_t { Replicated, Tokens, Outputs, Inputs };
WEFT_ENUM_NAMES(MatmulSplit, "replicated", "tokens", "outputs", "inputs");

/// The matmuls of a layer. An MLP's layers are the last two in turn.
enum class MatmulSite : std::uint8_t { AttentionIn, AttentionOut, FeedForwardIn, FeedForwardOut };
WEFT_ENUM_NAMES(MatmulSite, "attention_in", "attention_out", "feed_forward_in", "feed_forward_out");

enum class Recompute : std::uint8_t { None, Selective, Full };
WEFT_ENUM_NAMES(Recompute, "none", "selective", "full");

enum class Precision : std::uint8_t { Float32, BFloat16, Float16 };
WEFT_ENUM_NAMES(Precision, "fp32", "bf16", "fp16");

enum class AttentionKind : std::uint8_t { Flash, Standard };
WEFT_ENUM_NAMES(AttentionKind, "flash", "standard");

enum class OptimizerKind : std::uint8_t { AdamW, Sgd, AdamW8Bit };
WEFT_ENUM_NAMES(OptimizerKind, "adamw", "sgd", "adamw8bit");

enum class RateSchedule : std::uint8_t { Constant, Linear, Cosine, InverseRoot, WarmStableDecay };
WEFT_ENUM_NAMES(RateSchedule, "constant", "linear", "cosine", "inverse_sqrt", "wsd");

enum class DataFormat : std::uint8_t { Text, JsonLines, Megatron, LlmC };
WEFT_ENUM_NAMES(DataFormat, "text", "jsonl", "megatron", "llmc");

/// The software that a prediction is for.
enum class Stack : std::uint8_t { Weft, MegatronClassic, MegatronCore, PyTorchFsdp };
WEFT_ENUM_NAMES(Stack, "weft", "megatron-classic", "megatron-core", "pytorch-fsdp");

// The sections below hold what the file says; fields.cpp describes each key. An empty optional
// stands for a default that depends on other fields, which `resolve` fills in.

struct ClusterPlan {
    std::string device = "cpu";
    std::int64_t nodes = 1;
    std::optional<std::int64_t> devicesPerNode;
    std::optional<double> interNodeGbitPerNode;
    std::optional<std::int64_t> threadsPerRank;
    std::optional<double> timeoutSeconds;
    std::optional<std::vector<std::string>> nodeDevices;
    // In place of what the catalogue says.
    std::optional<std::filesystem::path> deviceFile;
    std::optional<NodeLink> intraNodeLink;
    std::optional<double> intraNodeGbPerSecond;
    std::optional<Network> network;
    std::optional<std::int64_t> networkCards;
    std::optional<double> pricePerDeviceHour;

    const std::string& firstDevice() const {
        return nodeDevices && !nodeDevices->empty() ? nodeDevices->front() : device;
    }

    bool operator==(const ClusterPlan&) const = default;
};

struct MeshPlan {
    std::int64_t pp = 1;
    std::int64_t dp = 1;
    std::int64_t tp = 1;
    std::vector<Axis> order{Axis::Tensor, Axis::Context, Axis::Data, Axis::Pipeline};
    std::int64_t cp = 1;
    std::int64_t ep = 1;
    std::optional<std::vector<std::int64_t>> stageDevices;

    /// Of the schedule: pp, or the entries of an uneven mesh.
    std::int64_t rows() const { return stageDevices ? std::ssize(*stageDevices) : pp; }
    /// The microbatches that go through the pipeline abreast: dp, or in an uneven mesh the fewest
    /// that every stage can share evenly. It stops growing past any batch.
    std::int64_t abreast() const;

    bool operator==(const MeshPlan&) const = default;
};

struct ShardingPlan {
    ShardingPolicy attention = ShardingPolicy::Megatron;
    ShardingPolicy feedForward = ShardingPolicy::Megatron;
    ShardingPolicy vocabulary = ShardingPolicy::Megatron;
    bool overlap = true;
    std::int64_t zero = 0;
    bool hybrid = false;
    bool sequenceParallel = false;
    bool tensorOverlap = false;
    // In place of what the policies say.
    std::optional<MatmulSplit> attentionIn;
    std::optional<MatmulSplit> attentionOut;
    std::optional<MatmulSplit> feedForwardIn;
    std::optional<MatmulSplit> feedForwardOut;

    ShardingPolicy policyAt(MatmulSite site) const {
        return site <= MatmulSite::AttentionOut ? attention : feedForward;
    }
    MatmulSplit splitAt(MatmulSite site) const;

    bool operator==(const ShardingPlan&) const = default;
};

inline constexpr EnumArray<MatmulSite, std::optional<MatmulSplit> ShardingPlan::*> kSplitOverrides{
    {&ShardingPlan::attentionIn, &ShardingPlan::attentionOut, &ShardingPlan::feedForwardIn,
     &ShardingPlan::feedForwardOut}};

struct PipelinePlan {
    ScheduleKind schedule = ScheduleKind::OneForwardOneBackward;
    std::optional<std::vector<std::int64_t>> layersPerStage;
    bool splitBackward = false;
    bool streamPerMicrobatch = false;
    std::optional<std::int64_t> chunks;
    std::optional<double> memoryLimit;
    std::optional<std::vector<std::int64_t>> tokenSlices;
    std::optional<std::int64_t> updateEvery;
    std::optional<std::vector<std::string>> order;
    std::optional<std::filesystem::path> orderFile;
    std::optional<std::vector<Recompute>> recomputePerStage;

    bool operator==(const PipelinePlan&) const = default;
};

struct TrainingPlan {
    std::int64_t sequenceLength = 128;
    std::int64_t globalBatch = 16;
    std::int64_t microBatch = 1;
    std::int64_t steps = 50;
    std::int64_t seed = 1;
    Precision precision = Precision::Float32;
    Recompute recompute = Recompute::None;
    std::optional<double> initialLossScale;
    std::optional<double> minimumLossScale;
    std::optional<std::int64_t> lossScaleWindow;
    std::optional<std::int64_t> lossScaleHysteresis;
    std::optional<double> capacityFactor;
    std::optional<double> balancingLoss;
    AttentionKind attention = AttentionKind::Flash;
    std::optional<double> tokenBudget;
    double dropout = 0;
    std::int64_t checkpointEvery = 0;
    std::int64_t keepCheckpoints = 2;
    std::optional<std::int64_t> validateEvery;
    std::optional<std::int64_t> validationBatches;

    bool operator==(const TrainingPlan&) const = default;
};

struct OptimizerPlan {
    double learningRate = 1e-3;
    std::vector<double> betas{0.9, 0.95};
    double epsilon = 1e-8;
    double weightDecay = 0.1;
    double clipNorm = 1;
    OptimizerKind kind = OptimizerKind::AdamW;
    std::optional<double> momentum;
    RateSchedule schedule = RateSchedule::Constant;
    std::int64_t warmupSteps = 0;
    std::optional<double> minimumRate;
    std::optional<std::int64_t> decaySteps;
    std::optional<std::int64_t> cooldownSteps;

    /// How many running averages it keeps of each weight.
    int moments() const { return kind == OptimizerKind::Sgd ? int{momentum > 0} : 2; }

    bool operator==(const OptimizerPlan&) const = default;
};

struct DataPlan {
    std::optional<std::filesystem::path> path; ///< Weft's own manual without this or `mix`.
    bool shuffle = false;
    std::optional<std::vector<std::filesystem::path>> mix;
    std::optional<std::vector<double>> weights;
    std::optional<DataFormat> format;
    std::optional<std::filesystem::path> tokenizer; ///< Bytes otherwise.
    std::optional<std::string> textKey;
    bool maskPrompts = false;
    std::optional<std::filesystem::path> validation;

    bool operator==(const DataPlan&) const = default;
};

/// A plan file as a value. It may be wrong in any way; `resolve` says how.
struct Plan {
    std::optional<std::string> name;
    std::optional<std::string> description;
    ModelPlan model;
    ClusterPlan cluster;
    MeshPlan mesh;
    ShardingPlan sharding;
    PipelinePlan pipeline;
    TrainingPlan training;
    OptimizerPlan optimizer;
    AdapterPlan adapter;
    QuantizationPlan quantization;
    PruningPlan pruning;
    DataPlan data;
    ObjectivePlan objective;
    Stack stack = Stack::Weft;
    SharedCalibration calibration;

    /// The schema that the user's editor checks the file against.
    std::optional<std::string> schema;
    /// Where relative paths start: the folder of the file that the plan was read from.
    std::filesystem::path folder;

    /// What the layers' matrices are rounded to, by either key that says so.
    std::optional<QuantizedWeights> quantizedWeights() const {
        return adapter.kind == AdapterKind::QLora ? QuantizedWeights::Nf4 : quantization.weights;
    }

    /// One of the plan's paths, made absolute.
    std::filesystem::path locate(const std::filesystem::path& path) const {
        return (std::filesystem::current_path() / folder / path).lexically_normal();
    }

    bool operator==(const Plan&) const = default;
};

} // namespace weft
