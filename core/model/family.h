#pragma once

#include "core/model/model.h"

#include <nlohmann/json_fwd.hpp>

namespace weft {

class BlockBuilder;
class ConfigSettings;

/// The layer that Megatron and torchtitan build in a family's place.
enum class Lineage : std::uint8_t {
    None,  ///< Exports to them refuse the family.
    Gpt,   ///< Layer norms, biases, and a plain feed-forward.
    Llama, ///< RMS norms, no biases, and SwiGLU.
};

/// The blocks that set a transformer apart. Its token embedding, its head and its backward pass are
/// not its own.
struct TransformerBlocks {
    /// Maps the block's input to its output.
    using Body = ValueId (*)(BlockBuilder& block, const Job& job, ValueId input);

    /// Hugging Face's names for the blocks; a layer's number follows its own.
    EnumArray<BlockKind, std::string_view> prefixes;
    Body positions = nullptr; ///< Null for rotary positions, which attention applies.
    Body layer = nullptr;
    Body finalNorm = nullptr;
};

/// A `model_type` of Hugging Face's, and how its config.json becomes a plan's keys.
struct ConfigType {
    std::string_view name;
    /// Throws InputError over any setting that would make it another model than the family's.
    ModelPlan (*read)(const ConfigSettings& config) = nullptr;
};

/// All that Weft knows of one architecture. families.def lists them.
struct FamilyDefinition {
    /// A key that any family lists is read only by those that list it.
    std::vector<std::string_view> ownKeys;
    /// For the keys that a plan leaves out, where the usual default will not do.
    ModelPlan defaults;
    /// Whether queries, keys and values are each as wide as the residual stream.
    bool hasPlainHeads = false;
    Lineage lineage = Lineage::None;

    TransformerBlocks blocks;
    /// In place of `blocks`, for a model that has no tokens.
    Model (*buildWhole)(const Job& job) = nullptr;

    std::vector<ConfigType> configTypes;
    /// The config.json of a shape, but for its vocabulary. Null if transformers has no class for
    /// the family; throws InputError if it has none for that shape.
    nlohmann::ordered_json (*writeConfig)(const ModelShape& model,
                                          std::int64_t contextLength) = nullptr;

    bool learnsPositions() const { return blocks.positions != nullptr; }
};

const FamilyDefinition& definitionOf(Family family);

#define WEFT_FAMILY(Kind, function, name) FamilyDefinition function();
#include "core/model/families.def"

} // namespace weft
