#include "core/interchange/adapter_export.h"

#include "core/base/json.h"
#include "core/model/adapter.h"
#include "core/model/family.h"
#include "core/model/safetensors.h"

#include <fmt/core.h>

#include <algorithm>

namespace weft {
namespace {

constexpr const char* kMergeInstead = "Export the whole model with --to hugging-face";

void checkPeftCanLoad(const Checkpoint& checkpoint, const Job& job, const Model& model) {
    const std::string folder = checkpoint.folder().string();
    if (!job.plan.adapter.isUsed()) {
        throw InputError(fmt::format("{} was trained without an adapter", folder),
                         fmt::format("{}.", kMergeInstead));
    }
    if (definitionOf(job.model.family).writeConfig == nullptr) {
        throw InputError(
            fmt::format("model.family: transformers has no model like {} for PEFT to adapt",
                        nameOf(job.model.family)),
            "Read the weights from the checkpoint's own safetensors.");
    }
    for (const Graph& graph : model.graphs) {
        for (const Parameter& parameter : graph.parameters) {
            if (isAdapter(parameter) && parameter.name.find(".experts.") != std::string::npos) {
                throw InputError(
                    fmt::format("{} adapts each expert by itself, and PEFT has no module for one",
                                folder),
                    fmt::format("{}, or keep adapter.targets to attention.", kMergeInstead));
            }
            if (parameter.isAddition && !isAdapter(parameter)) {
                throw InputError(fmt::format("{} has also trained its {}, which is no part of an "
                                             "adapter",
                                             folder, graph.name),
                                 fmt::format("{}.", kMergeInstead));
            }
        }
    }
}

} // namespace

std::optional<std::filesystem::path> baseModelOf(const Checkpoint& checkpoint) {
    const std::filesystem::path& source = checkpoint.manifest().modelSource;
    std::error_code absent;
    const bool hasWeights =
        exists(source / kModelWeightsFile, absent) || exists(source / kModelIndexFile, absent);
    return source.is_absolute() && hasWeights ? std::optional(source) : std::nullopt;
}

std::string peftConfigText(const Checkpoint& checkpoint, const Job& job, const Model& model) {
    checkPeftCanLoad(checkpoint, job, model);
    const std::optional<std::filesystem::path> base = baseModelOf(checkpoint);
    const Graph& layer = model.graphOf(BlockKind::Layer);
    const OrderedJson config{
        {"peft_type", "LORA"},
        {"task_type", "CAUSAL_LM"},
        {"base_model_name_or_path", base ? OrderedJson(base->string()) : OrderedJson()},
        {"r", job.plan.adapter.rankInUse()},
        {"lora_alpha", job.plan.adapter.alphaInUse()},
        {"lora_dropout", 0.0},
        {"target_modules", adaptedModules(layer)},
        {"fan_in_fan_out",
         std::ranges::any_of(layer.parameters, &Parameter::transposedInCheckpoint)},
        {"bias", "none"},
        {"inference_mode", true},
    };
    return toText(config, 2) + "\n";
}

} // namespace weft
