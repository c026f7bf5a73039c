#include "core/model/safetensors.h"

#include "core/base/diagnostic.h"
#include "core/base/json.h"
#include "core/base/units.h"
#include "core/base/words.h"
#include "core/model/float_formats.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>

namespace weft {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors is little-endian");

/// The format's own limit.
constexpr std::int64_t kMaxHeaderBytes = 100'000'000;
constexpr std::int64_t kLengthBytes = sizeof(std::uint64_t);
/// A trillion parameters in experts, with a scale for each matrix, are about 140,000.
constexpr std::int64_t kMaxTensors = 1 << 19;
constexpr std::size_t kLongestTensorName = 512;
constexpr std::size_t kMaxDimensions = 64;

[[noreturn]] void refuseDamaged(const InputFile& file, const std::string& what) {
    throw InputError(file.path().string() + ": " + what,
                     "Download the file again. If it came from git, run git lfs pull.");
}

std::string readHeader(const InputFile& file) {
    std::uint64_t length = 0;
    if (file.sizeBytes() >= kLengthBytes) {
        file.read(0, &length, kLengthBytes);
    }
    if (length == 0 || length > static_cast<std::uint64_t>(file.sizeBytes() - kLengthBytes)) {
        refuseDamaged(file, fmt::format("its {} do not start with a safetensors header",
                                        counted(file.sizeBytes(), "byte")));
    }
    if (length > kMaxHeaderBytes) {
        refuseDamaged(file, fmt::format("its header has {} bytes, and the format's limit is {}",
                                        formatCount(static_cast<std::int64_t>(length)),
                                        formatCount(kMaxHeaderBytes)));
    }
    std::string header(length, '\0');
    file.read(kLengthBytes, header.data(), std::ssize(header));
    return header;
}

/// Empty unless the entry has a short list of sizes under that key.
std::optional<std::vector<std::int64_t>> sizesIn(const Json& entry, const char* key) {
    const auto list = entry.find(key);
    if (list == entry.end() || !list->is_array() || list->size() > kMaxDimensions) {
        return std::nullopt;
    }
    std::vector<std::int64_t> sizes;
    for (const Json& item : *list) {
        if (sizes.emplace_back(asInteger(item).value_or(-1)) < 0) {
            return std::nullopt;
        }
    }
    return sizes;
}

StoredTensor readEntry(const std::shared_ptr<const InputFile>& file, const std::string& name,
                       const Json& entry, std::int64_t dataStart) {
    if (name.size() > kLongestTensorName) {
        refuseDamaged(*file, fmt::format("the name {} is over the limit of {} bytes", quote(name),
                                         kLongestTensorName));
    }
    const auto shape = sizesIn(entry, "shape");
    const auto offsets = sizesIn(entry, "data_offsets");
    const auto type = entry.find("dtype");
    if (!shape || !offsets || offsets->size() != 2 || type == entry.end() || !type->is_string()) {
        refuseDamaged(*file, fmt::format("{} lacks a dtype, a shape of up to {} whole numbers, or "
                                         "two data_offsets",
                                         quote(name), kMaxDimensions));
    }
    const std::int64_t begin = offsets->front();
    const std::int64_t end = offsets->back();
    const std::int64_t dataBytes = file->sizeBytes() - dataStart;
    if (end < begin || end > dataBytes) {
        refuseDamaged(*file, fmt::format("{} lies at bytes {} to {}, and the data has {}",
                                         quote(name), begin, end, dataBytes));
    }
    return {file, name, type->get<std::string>(), *shape, dataStart + begin, end - begin};
}

/// True for a broken link too, so that opening it can say what is wrong.
bool isListed(const std::filesystem::path& file) {
    std::error_code absent;
    return exists(symlink_status(file, absent));
}

} // namespace

void StoredTensor::checkReadable() const {
    const FloatFormat* format = findFloatFormat(type);
    if (format == nullptr) {
        throw InputError(
            fmt::format("{}: {} is stored as {}", file->path().string(), quote(name), quote(type)),
            "Save the model in F64, F32, BF16, F16 or an 8-bit float without scales.");
    }
    auto expectedBytes = static_cast<double>(format->bytes);
    for (const std::int64_t extent : shape) {
        expectedBytes *= static_cast<double>(extent);
    }
    if (expectedBytes != static_cast<double>(bytes)) {
        refuseDamaged(*file, fmt::format("{} has {} bytes, and its shape needs {:.0f}", quote(name),
                                         bytes, expectedBytes));
    }
}

void StoredTensor::read(std::int64_t first, std::span<float> values) const {
    if (type == "F32") {
        file->read(offsetBytes + first * 4, values.data(), std::ssize(values) * 4);
        return;
    }
    const FloatFormat& format = *findFloatFormat(type);
    std::vector<std::byte> stored(values.size() * format.bytes);
    file->read(offsetBytes + first * format.bytes, stored.data(), std::ssize(stored));
    format.decode(stored.data(), values);
}

StoredTensors openSafetensors(const std::filesystem::path& file) {
    const auto input = std::make_shared<const InputFile>(file);
    const std::string text = readHeader(*input);
    Json header;
    try {
        header = parseJson(text);
    } catch (const InputError& error) {
        refuseDamaged(*input, std::string("in the header, ") + error.what());
    }
    if (!header.is_object()) {
        refuseDamaged(*input, fmt::format("its header is {}, not an object", describe(header)));
    }
    header.erase("__metadata__");
    StoredTensors tensors;
    for (const auto& [name, entry] : header.items()) {
        tensors[name] = readEntry(input, name, entry, kLengthBytes + std::ssize(text));
    }
    return tensors;
}

std::map<std::string, std::string> readModelIndex(const std::filesystem::path& index) {
    const Json document = readJson(index, kMaxHeaderBytes, kMaxTensors);
    const auto map = document.find("weight_map");
    if (map == document.end() || !map->is_object()) {
        throw InputError(index.string() + " has no weight_map", "Download the model again.");
    }
    std::map<std::string, std::string> files;
    for (const auto& [tensor, name] : map->items()) {
        if (!name.is_string() || !isPlainFileName(name.get<std::string>())) {
            throw InputError(fmt::format("{} lists {}, which is no file of its own folder",
                                         index.string(), describe(name)),
                             "Keep the shards beside the index, and list them by name.");
        }
        files[tensor] = name.get<std::string>();
    }
    return files;
}

StoredTensors openModelFolder(const std::filesystem::path& folder) {
    if (isListed(folder / kModelWeightsFile)) {
        return openSafetensors(folder / kModelWeightsFile);
    }
    if (!isListed(folder / kModelIndexFile)) {
        throw InputError(folder.string() + " has no model.safetensors, and no index of shards",
                         "Save the weights as safetensors, or name the config.json itself to "
                         "start from random weights.");
    }
    const std::map<std::string, std::string> files = readModelIndex(folder / kModelIndexFile);
    std::set<std::string> opened;
    StoredTensors tensors;
    std::int64_t count = 0;
    for (const auto& [listed, file] : files) {
        if (!opened.insert(file).second) {
            continue;
        }
        for (auto& [name, tensor] : openSafetensors(folder / file)) {
            checkTensorCount(folder, ++count);
            // Where two shards hold a tensor, the index says which counts.
            if (!files.contains(name) || files.at(name) == file) {
                tensors[name] = std::move(tensor);
            }
        }
    }
    return tensors;
}

void checkTensorCount(const std::filesystem::path& model, std::int64_t count) {
    if (count > kMaxTensors) {
        throw InputError(fmt::format("{} holds more than {} tensors, which is the limit",
                                     model.string(), formatCount(kMaxTensors)),
                         "Check that this is the right model.");
    }
}

std::int64_t TensorHeading::elements() const {
    return std::reduce(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies{});
}

std::string safetensorsHeader(std::span<const TensorHeading> tensors, DataType element) {
    const FloatFormat& format = floatFormatOf(element);
    // transformers 4 refuses a file that does not say this.
    Json header{{"__metadata__", {{"format", "pt"}}}};
    std::int64_t offset = 0;
    for (const TensorHeading& tensor : tensors) {
        const std::int64_t end = offset + tensor.elements() * format.bytes;
        header[tensor.name] = {
            {"dtype", format.name}, {"shape", tensor.shape}, {"data_offsets", {offset, end}}};
        offset = end;
    }
    std::string text = header.dump();
    text.resize((text.size() + kLengthBytes - 1) / kLengthBytes * kLengthBytes, ' ');
    const std::uint64_t length = text.size();
    return std::string(asChars(std::as_bytes(std::span(&length, 1)))) + text;
}

void writeSafetensors(const std::filesystem::path& file, std::span<const TensorToStore> tensors) {
    std::vector<TensorHeading> headings;
    for (const TensorToStore& tensor : tensors) {
        headings.push_back({tensor.name, tensor.shape});
    }
    std::filesystem::remove(file);
    AppendFile output(file);
    output.append(safetensorsHeader(headings, DataType::Float32));
    for (const TensorToStore& tensor : tensors) {
        output.append(asChars(std::as_bytes(tensor.values)));
    }
}

} // namespace weft
