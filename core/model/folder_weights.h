#pragma once

#include "core/model/model.h"
#include "core/model/safetensors.h"
#include "core/model/shard_tiles.h"

namespace weft {

/// The weights in a Hugging Face model folder, under any of the names that they go by.
class FolderWeights {
public:
    /// Throws InputError unless the folder holds every parameter of `model` at its shape, and no
    /// other. It may lack an addition.
    FolderWeights(std::filesystem::path folder, const Model& model);

    bool holds(const Block& owner, const Parameter& parameter) const;
    /// `values` starts with the tile's first element.
    void read(const Block& owner, const Parameter& parameter, const Tile& tile,
              std::span<float> values) const;

private:
    const StoredTensor* find(const std::string& name) const;
    const StoredTensor& stored(const std::string& name) const;
    void checkStored(const Block& owner, const Parameter& parameter) const;

    std::filesystem::path m_folder;
    StoredTensors m_tensors;
};

/// That of the tensor which Hugging Face makes of the parameter's pieces of that name.
std::vector<std::int64_t> huggingFaceShape(const Parameter& parameter, const std::string& name);

/// Whether it is a tensor that ends a language model, and `model` ends in another head instead.
bool isReplacedHead(std::string_view name, const Model& model);

/// Qwen's name for a tensor of Mixtral's experts. Any other name stays as it is.
std::string asQwenNamesIt(std::string name);

} // namespace weft
