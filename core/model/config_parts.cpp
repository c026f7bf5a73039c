#include "core/model/config_parts.h"

#include <cmath>

namespace weft {
namespace {

ConfigSettings rotarySection(const ConfigSettings& config) {
    return config.section(config.has("rope_scaling") ? "rope_scaling" : "rope_parameters");
}

} // namespace

ModelPlan readUsualSizes(const ConfigSettings& config) {
    return {
        .layers = config.require<std::int64_t>("num_hidden_layers"),
        .hidden = config.require<std::int64_t>("hidden_size"),
        .heads = config.require<std::int64_t>("num_attention_heads"),
        .ffnHidden = config.require<std::int64_t>("intermediate_size"),
        .vocab = config.require<std::int64_t>("vocab_size"),
        .tiedEmbeddings = config.get<bool>("tie_word_embeddings"),
    };
}

std::optional<double> rotarySetting(const ConfigSettings& config, const std::string& key,
                                    const std::string& olderKey) {
    const ConfigSettings rope = rotarySection(config);
    return rope.has(key) ? rope.get<double>(key)
                         : config.get<double>(config.has(key) ? key : olderKey);
}

void readRotary(const ConfigSettings& config, ModelPlan& model) {
    const ConfigSettings rope = rotarySection(config);
    model.ropeTheta = rotarySetting(config, "rope_theta", "rotary_emb_base");
    for (const ConfigSettings* settings : {&config, &rope}) {
        if (!model.rotaryFraction &&
            settings->get<double>("partial_rotary_factor").value_or(1) != 1) {
            settings->refuseSetting("partial_rotary_factor", "1");
        }
    }
    const std::string kindKey = !rope.has("rope_type") && rope.has("type") ? "type" : "rope_type";
    if (rope.has("factor")) {
        rope.require<std::string>(kindKey);
    }
    rope.supportOnly(kindKey, std::vector<std::string>{"default", "llama3"});
    if (rope.get<std::string>(kindKey) == "llama3") {
        model.ropeFactor = rope.require<double>("factor");
        model.ropeLowFrequencyFactor = rope.require<double>("low_freq_factor");
        model.ropeHighFrequencyFactor = rope.require<double>("high_freq_factor");
        model.ropeOriginalPositions =
            rope.require<std::int64_t>("original_max_position_embeddings");
    }
}

OrderedJson configOfClass(const std::string& className, const std::string& type) {
    return {{"architectures", OrderedJson::array({className})}, {"model_type", type}};
}

OrderedJson withUsualSizes(OrderedJson config, const ModelShape& model,
                           std::int64_t contextLength) {
    config.update({{"num_hidden_layers", model.layers},
                   {"hidden_size", model.hidden},
                   {"num_attention_heads", model.heads},
                   {"intermediate_size", model.ffnHidden},
                   {"max_position_embeddings", contextLength}});
    if (const std::optional<RopeScaling>& scaling = model.ropeScaling) {
        const auto stretched = std::llround(scaling->factor * scaling->originalPositions);
        config["max_position_embeddings"] = std::max<std::int64_t>(contextLength, stretched);
        config["rope_scaling"] = {{"rope_type", "llama3"},
                                  {"factor", scaling->factor},
                                  {"low_freq_factor", scaling->lowFrequencyFactor},
                                  {"high_freq_factor", scaling->highFrequencyFactor},
                                  {"original_max_position_embeddings", scaling->originalPositions}};
    }
    return config;
}

} // namespace weft
