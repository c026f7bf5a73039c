#pragma once

#include "core/model/shape.h"

namespace weft {

/// The config.json by which transformers 4 or 5 builds the same model. Throws InputError if it has
/// no class for that shape.
std::string toHuggingFaceConfig(const ModelShape& model, std::int64_t contextLength);

/// Throws InputError for a mask that no config can name.
void requireAttentionOfTransformers(const ModelShape& model);

} // namespace weft
