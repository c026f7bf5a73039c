#pragma once

#include "core/model/config_settings.h"
#include "core/model/shape.h"

// The parts of a Hugging Face config that most families spell alike. Readers throw InputError.

namespace weft {

/// The layers, the widths, the heads, the vocabulary and its tying.
ModelPlan readUsualSizes(const ConfigSettings& config);

/// One number of the rotary settings, wherever transformers 4 or 5 keeps it. `olderKey` is the name
/// that the first configs of GPT-NeoX gave it.
std::optional<double> rotarySetting(const ConfigSettings& config, const std::string& key,
                                    const std::string& olderKey);

/// The base and any scaling. It refuses a partial rotation, unless `model` already has its
/// fraction.
void readRotary(const ConfigSettings& config, ModelPlan& model);

OrderedJson configOfClass(const std::string& className, const std::string& type);

/// `config` with the usual sizes, the context's length and any rotary scaling.
OrderedJson withUsualSizes(OrderedJson config, const ModelShape& model, std::int64_t contextLength);

} // namespace weft
