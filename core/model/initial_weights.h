#pragma once

#include "core/model/model.h"
#include "core/model/safetensors.h"

namespace weft {

/// The weights that a job starts from: a checkpoint's, or drawn from the seed. An element's value
/// depends on its parameter's name and its global index, never on the layout.
class InitialWeights {
public:
    /// Throws InputError unless a checkpoint holds every parameter of `model` at its shape.
    InitialWeights(const Job& job, const Model& model);

    /// Writes the shard of the rank at `coordinates`, with zeros for padding.
    void fill(const Block& owner, const Parameter& parameter, const PerAxis& coordinates,
              std::span<float> shard) const;

private:
    const StoredTensor& stored(const std::string& name) const;
    void checkStored(const Block& owner, const Parameter& parameter) const;

    std::uint64_t m_seed;
    PerAxis m_meshSizes;
    std::optional<std::filesystem::path> m_folder;
    StoredTensors m_tensors;
};

} // namespace weft
