#pragma once

#include "core/base/files.h"
#include "core/graph/data_type.h"

#include <map>
#include <memory>
#include <span>
#include <vector>

namespace weft {

// A model's folder has one of these.
inline constexpr const char* kModelWeightsFile = "model.safetensors";
inline constexpr const char* kModelIndexFile = "model.safetensors.index.json";

/// A tensor in a safetensors file, read a range at a time so that no rank holds more than its own.
struct StoredTensor {
    std::shared_ptr<const InputFile> file;
    std::string name;
    std::string type; ///< As the file spells it.
    std::vector<std::int64_t> shape;
    std::int64_t offsetBytes = 0;
    std::int64_t bytes = 0;

    /// Throws InputError unless this is floating-point data of its shape's size.
    void checkReadable() const;
    /// Elements from `first` on, in row-major order, as fp32.
    void read(std::int64_t first, std::span<float> values) const;
};

using StoredTensors = std::map<std::string, StoredTensor>;

/// Reads the header. Throws InputError.
StoredTensors openSafetensors(const std::filesystem::path& file);

/// The file of each tensor, by a name that stays inside the index's folder. Throws InputError.
std::map<std::string, std::string> readModelIndex(const std::filesystem::path& index);

/// Its one file, or those that its index lists. They may be links, as in the hub's cache. Throws
/// InputError.
StoredTensors openModelFolder(const std::filesystem::path& folder);

/// Throws InputError if that is more tensors than one model may have.
void checkTensorCount(const std::filesystem::path& model, std::int64_t count);

struct TensorHeading {
    std::string name;
    std::vector<std::int64_t> shape;

    std::int64_t elements() const;
};

/// What a file holds before the data of these tensors, which then follows in their order.
std::string safetensorsHeader(std::span<const TensorHeading> tensors, DataType element);

inline std::string_view asChars(std::span<const std::byte> bytes) {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

struct TensorToStore {
    std::string name;
    std::vector<std::int64_t> shape;
    std::span<const float> values;
};

void writeSafetensors(const std::filesystem::path& file, std::span<const TensorToStore> tensors);

} // namespace weft
