#include "core/base/words.h"
#include "core/interchange/exporter.h"
#include "core/model/family.h"
#include "core/program/schedule_export.h"

#include <fmt/format.h>

#include <numeric>

namespace weft {
namespace {

void refuseUnevenPipelines(Exporter& exporter) {
    if (exporter.job.mesh.isUneven()) {
        exporter.refuse("mesh.stage_devices", "gives every stage the same number of replicas",
                        "Use pp and dp.");
    } else if (std::ssize(exporter.program.layersPerStage) % exporter.size(Axis::Pipeline) != 0) {
        exporter.refuse("pipeline.order", "gives every rank the same number of stages",
                        "Choose a named schedule.");
    }
}

/// Without them it would be another training altogether.
void refuseChangedWeights(Exporter& exporter) {
    const Plan& plan = exporter.job.plan;
    const std::tuple<bool, const char*, const char*> candidates[] = {
        {plan.adapter.isUsed(), "adapter", "an adapter"},
        {plan.quantization.weights || plan.quantization.activations, "quantization",
         "quantisation"},
        {plan.pruning.isUsed(), "pruning", "pruning"},
        {!plan.objective.is(Objective::NextToken), "objective", "preference training"},
    };
    for (const auto& [applies, section, feature] : candidates) {
        if (applies) {
            exporter.refuse(
                section, fmt::format("gets no setting from Weft for {}", feature),
                "Remove the section, to export next-token training of the whole model.");
        }
    }
}

bool hasUsualLayouts(const ShardingPlan& sharding) {
    const ShardingPlan usual;
    return sharding.vocabulary == usual.vocabulary &&
           std::ranges::all_of(allValues<MatmulSite>(), [&](MatmulSite site) {
               return sharding.splitAt(site) == usual.splitAt(site);
           });
}

void listWhatNoTargetHas(Exporter& exporter) {
    const Plan& plan = exporter.job.plan;
    const Stack nearest =
        exporter.target == ExportTarget::Megatron ? Stack::MegatronCore : Stack::PyTorchFsdp;
    const std::pair<bool, Remark> candidates[] = {
        {plan.stack != nearest && exporter.target != ExportTarget::DeepSpeed,
         {fmt::format("stack {}", nameOf(plan.stack)),
          fmt::format("to predict this run, set it to {}", nameOf(nearest))}},
        {exporter.job.weightsFolder.has_value(), {"model.from", "its weights are not loaded"}},
        {plan.mesh.tp > 1 && !hasUsualLayouts(plan.sharding),
         {"sharding.layouts", "every block is cut in Megatron's way"}},
        {plan.pipeline.recomputePerStage.has_value(),
         {"pipeline.recompute_per_stage", "every stage follows training.recompute"}},
        {plan.optimizer.kind == OptimizerKind::AdamW8Bit,
         {"optimizer.name adamw8bit", "AdamW keeps its moments in fp32, which takes more memory"}},
        {plan.pipeline.splitBackward,
         {"pipeline.split_backward", "the schedule decides whether backward is split"}},
        {plan.pipeline.streamPerMicrobatch,
         {"pipeline.stream_per_microbatch", "all microbatches share a stream"}},
        {exporter.gpusPerNode() <
             std::min(exporter.job.cluster.devicesPerNode, exporter.job.mesh.rankCount()),
         {"cluster.devices_per_node",
          fmt::format("the ranks do not fill whole nodes, so each node gets {}",
                      exporter.gpusPerNode())}},
    };
    for (const auto& [applies, remark] : candidates) {
        if (applies) {
            exporter.result.unexpressed.push_back(remark);
        }
    }
}

} // namespace

TargetDescription describe(ExportTarget target) {
    constexpr EnumArray<ExportTarget, TargetDescription> kDescriptions{{{
        {"Megatron Core 0.21.0", "pretrain.sh"},
        {"DeepSpeed 0.20.3", "ds_config.json"},
        {"torchtitan 0.4.0", "recipe.py"},
        {"PyTorch's schedule CSV", "order.csv"},
    }}};
    return kDescriptions[target];
}

Exported exportPlan(const Study& study, ExportTarget target) {
    if (target == ExportTarget::PyTorchCsv) {
        return {toTorchCsv(*study.job, *study.program, CsvForm::ComputeOnly)};
    }
    Exporter exporter{*study.job, *study.program, target};
    refuseUnevenPipelines(exporter);
    refuseChangedWeights(exporter);
    if (const Family family = study.job->model.family;
        definitionOf(family).lineage == Lineage::None && target != ExportTarget::DeepSpeed) {
        exporter.refuse("model.family", fmt::format("has no layer like that of {}", nameOf(family)),
                        "Export to deepspeed, or choose another family.");
    }
    if (!exporter.result.refusals.hasErrors()) {
        constexpr EnumArray<ExportTarget, std::string (*)(Exporter&)> kWriters{
            {writeMegatron, writeDeepSpeed, writeTorchTitan}};
        listWhatNoTargetHas(exporter);
        if (exporter.size(Axis::Pipeline) == 1) {
            exporter.runsSchedule(ScheduleKind::OneForwardOneBackward);
        }
        exporter.result.text = kWriters[target](exporter);
    }
    return exporter.result.refusals.hasErrors() ? Exported{.refusals = exporter.result.refusals}
                                                : exporter.result;
}

std::int64_t Exporter::gpusPerNode() const {
    const int ranks = job.mesh.rankCount();
    return ranks <= job.cluster.devicesPerNode ? ranks
                                               : std::gcd(ranks, job.cluster.devicesPerNode);
}

std::int64_t Exporter::shardCount() const {
    return std::gcd(size(Axis::Data) * size(Axis::Context), job.mesh.shardLimit(WeightKind::Dense));
}

bool Exporter::hasOrder(std::vector<Axis> order) const {
    std::erase_if(order, [this](Axis axis) { return size(axis) == 1; });
    return std::ranges::is_sorted(order, {}, [this](Axis axis) { return job.mesh.stride(axis); });
}

void Exporter::refuse(std::string_view field, std::string_view message, std::string remedy) {
    result.refusals.error(field, fmt::format("{} {}", describe(target).product, message),
                          std::move(remedy));
}

void Exporter::cannotExpress(std::string setting, std::string reason) {
    result.unexpressed.push_back({std::move(setting), std::move(reason)});
}

void Exporter::overrideDefault(std::string setting, std::string reason) {
    result.overridden.push_back({std::move(setting), std::move(reason)});
}

void Exporter::runsSchedule(ScheduleKind kind) {
    if (kind != job.plan.pipeline.schedule) {
        cannotExpress(fmt::format("pipeline.schedule {}", nameOf(job.plan.pipeline.schedule)),
                      fmt::format("the same stages run under {}, so time and memory will differ",
                                  nameOf(kind)));
    }
}

std::string Exporter::header(std::string_view howToLaunch) const {
    std::string text = fmt::format("# {}, exported by Weft for {}.\n# {}\n",
                                   job.plan.name ? quote(*job.plan.name) : "A plan",
                                   describe(target).product, howToLaunch);
    text += "#\n# Defaults that are overridden, since they would change the run:\n" +
            toText(result.overridden, "#   ");
    text += "#\n# What cannot be expressed:\n" + toText(result.unexpressed, "#   ");
    return text;
}

} // namespace weft
