#pragma once

#include "core/model/block_builder.h"
#include "core/model/config_parts.h"
#include "core/model/family.h"

/// What Llama's kin take from it.
namespace weft::llama {

/// With its norm and its residual.
ValueId attention(BlockBuilder& block, const Job& job, ValueId x);
ValueId feedForwardNorm(BlockBuilder& block, const Job& job, ValueId x);
/// Of gates and their values side by side.
ValueId gate(BlockBuilder& block, const Job& job, ValueId fused);

ModelPlan readConfig(const ConfigSettings& config);
/// Qwen has a window only on request.
std::optional<std::int64_t> qwenWindow(const ConfigSettings& config);

/// `config`, which names a class, with the keys that all those classes share.
OrderedJson withSharedKeys(OrderedJson config, const ModelShape& model, std::int64_t contextLength);
/// Throws InputError if the model has biases in its attention, beside what no class has with them.
void refuseBiasesBeside(std::string_view feature, const ModelShape& model);

} // namespace weft::llama
