#include "core/model/hugging_face.h"

#include "core/base/diagnostic.h"
#include "core/base/words.h"
#include "core/model/config_settings.h"
#include "core/model/family.h"

#include <fmt/core.h>

#include <algorithm>

namespace weft {
namespace {

/// Keys by which configs of any type ask for what no family has.
constexpr std::pair<const char*, std::string_view> kMissingFeatures[] = {
    {"kv_lora_rank", "multi-head latent attention"},
    {"n_shared_experts", "shared experts"},
    {"num_shared_experts", "shared experts"},
    {"shared_expert_intermediate_size", "shared experts"},
    {"first_k_dense_replace", "dense layers among those with experts"},
    {"mlp_only_layers", "dense layers among those with experts"},
    {"num_nextn_predict_layers", "multi-token prediction"},
    {"attn_logit_softcapping", "soft-capping of attention's scores"},
    {"final_logit_softcapping", "soft-capping of the logits"},
    {"query_pre_attn_scalar", "a scale of its own for attention"},
    {"attention_chunk_size", "chunked attention"},
    {"use_bidirectional_attention", "attention that is not causal"},
    {"is_encoder_decoder", "an encoder"},
};

void refuseMissingFeatures(const ConfigSettings& config) {
    if (config.has("text_config")) {
        config.refuse(
            "this is a multimodal model, whose text_config is only one of its parts",
            "To plan for the language model alone, save text_config as a file of its own.");
    }
    std::vector<std::string> features;
    for (const auto& [key, feature] : kMissingFeatures) {
        if (config.turnsOn(key)) {
            features.push_back(fmt::format("{} ({})", feature, key));
        }
    }
    if (!features.empty()) {
        config.refuse(fmt::format("{} has {}, which this release cannot build",
                                  quote(config.require<std::string>("model_type")),
                                  listOf(features, "and")),
                      "For a rough plan, write the nearest shape into the plan by hand.");
    }
}

void refuseOtherHeads(const ConfigSettings& config) {
    const bool hasOneLabel = config.get<std::int64_t>("num_labels") == 1 ||
                             config.section("id2label").keys(false).size() == 1;
    for (const std::string& name : config.names("architectures")) {
        const bool givesRewards = hasOneLabel && name.ends_with("forsequenceclassification");
        if (!name.ends_with("forcausallm") && !name.ends_with("model") && !givesRewards) {
            config.refuse(fmt::format("architectures has {}, and Weft builds only causal language "
                                      "models, and reward models with one label",
                                      quote(name)),
                          "Use the config of the base model.");
        }
    }
    config.supportOnly("is_causal", true);
}

ModelPlan readModel(const ConfigSettings& config) {
    const auto given = config.require<std::string>("model_type");
    refuseMissingFeatures(config);
    std::vector<std::string> types;
    for (const Family family : allValues<Family>()) {
        for (const ConfigType& type : definitionOf(family).configTypes) {
            if (type.name == given) {
                refuseOtherHeads(config);
                ModelPlan model = type.read(config);
                model.family = family;
                return model;
            }
            types.emplace_back(type.name);
        }
    }
    std::ranges::sort(types);
    config.refuseSetting("model_type", listOf(types));
}

} // namespace

HuggingFaceConfig parseHuggingFaceConfig(std::string_view text, const std::string& source) {
    const ConfigSettings config(parseJson(text), source);
    return {readModel(config), config.get<std::int64_t>("max_position_embeddings"),
            config.keys(true), config.keys(false)};
}

ModelPlan readHuggingFaceConfig(const std::filesystem::path& fileOrFolder) {
    std::error_code reportedOnOpening;
    if (!exists(fileOrFolder, reportedOnOpening)) {
        throw InputError(
            fileOrFolder.string() + " does not exist",
            "Name a config.json, a model folder, or a model of the hub as OWNER/NAME.");
    }
    if (fileOrFolder.extension() == ".safetensors") {
        throw InputError(fileOrFolder.string() + " holds weights, and not the model's shape",
                         "Name the folder that it is in.");
    }
    const std::filesystem::path file =
        is_directory(fileOrFolder, reportedOnOpening) ? fileOrFolder / "config.json" : fileOrFolder;
    return readModel({readJson(file, kMaxConfigBytes), file.string()});
}

} // namespace weft
