#include "core/model/safetensors.h"

#include "core/base/diagnostic.h"
#include "core/base/half.h"
#include "core/base/json.h"
#include "core/base/units.h"
#include "core/base/words.h"

#include <fmt/core.h>

#include <set>

namespace weft {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors is little-endian");

/// The format's own limit.
constexpr std::int64_t kMaxHeaderBytes = 100'000'000;
constexpr std::int64_t kLengthBytes = sizeof(std::uint64_t);

[[noreturn]] void refuseDamaged(const InputFile& file, const std::string& what) {
    throw InputError(file.path().string() + ": " + what,
                     "Download the file again. If it came from git, run git lfs pull.");
}

std::string readHeader(const InputFile& file) {
    std::uint64_t length = 0;
    if (file.sizeBytes() >= kLengthBytes) {
        file.read(0, &length, kLengthBytes);
    }
    const std::int64_t room = std::min(file.sizeBytes() - kLengthBytes, kMaxHeaderBytes);
    if (length == 0 || length > static_cast<std::uint64_t>(room)) {
        refuseDamaged(file, fmt::format("its {} do not start with a safetensors header",
                                        counted(file.sizeBytes(), "byte")));
    }
    std::string header(length, '\0');
    file.read(kLengthBytes, header.data(), std::ssize(header));
    return header;
}

StoredTensor readEntry(const std::shared_ptr<const InputFile>& file, const std::string& name,
                       const Json& entry, std::int64_t dataStart) {
    const std::int64_t begin = entry.at("data_offsets").at(0);
    const std::int64_t end = entry.at("data_offsets").at(1);
    const std::int64_t dataBytes = file->sizeBytes() - dataStart;
    if (begin < 0 || end < begin || end > dataBytes) {
        refuseDamaged(*file, fmt::format("{} lies at bytes {} to {}, and the data has {}",
                                         quote(name), begin, end, dataBytes));
    }
    return {file, name, entry.at("dtype"), entry.at("shape"), dataStart + begin, end - begin};
}

/// True for a broken link too, so that opening it can say what is wrong.
bool isListed(const std::filesystem::path& file) {
    std::error_code absent;
    return exists(symlink_status(file, absent));
}

std::set<std::string> readIndex(const std::filesystem::path& index) {
    const Json document = readJson(index, kMaxHeaderBytes);
    if (!document.contains("weight_map")) {
        throw InputError(index.string() + " has no weight_map", "Download the model again.");
    }
    std::set<std::string> names;
    for (const Json& name : document["weight_map"]) {
        if (!name.is_string() || name.get<std::string>().find('/') != std::string::npos) {
            throw InputError(fmt::format("{} lists {}, which is no file of its own folder",
                                         index.string(), describe(name)),
                             "Keep the shards beside the index, and list them by name.");
        }
        names.insert(name.get<std::string>());
    }
    return names;
}

} // namespace

void StoredTensor::checkReadable() const {
    if (type != "F32" && type != "BF16" && type != "F16") {
        throw InputError(
            fmt::format("{}: {} is stored as {}", file->path().string(), quote(name), quote(type)),
            "Save the model in F32, BF16 or F16.");
    }
    double expectedBytes = type == "F32" ? 4 : 2;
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
    std::vector<std::uint16_t> narrow(values.size());
    file->read(offsetBytes + first * 2, narrow.data(), std::ssize(narrow) * 2);
    std::ranges::transform(narrow, values.begin(), type == "BF16" ? fromBFloat16 : fromFloat16);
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
    StoredTensors tensors;
    for (const auto& [name, entry] : header.items()) {
        try {
            if (name != "__metadata__") {
                tensors[name] = readEntry(input, name, entry, kLengthBytes + std::ssize(text));
            }
        } catch (const Json::exception&) {
            refuseDamaged(*input, quote(name) + " lacks a dtype, a shape or data_offsets");
        }
    }
    return tensors;
}

StoredTensors openModelFolder(const std::filesystem::path& folder) {
    if (const std::filesystem::path whole = folder / "model.safetensors"; isListed(whole)) {
        return openSafetensors(whole);
    }
    const std::filesystem::path index = folder / "model.safetensors.index.json";
    if (!isListed(index)) {
        throw InputError(folder.string() + " has no model.safetensors, and no index of shards",
                         "Save the weights as safetensors, or name the config.json itself to "
                         "start from random weights.");
    }
    StoredTensors tensors;
    for (const std::string& name : readIndex(index)) {
        tensors.merge(openSafetensors(folder / name));
    }
    return tensors;
}

void writeSafetensors(const std::filesystem::path& file, std::span<const TensorToStore> tensors) {
    OrderedJson header = OrderedJson::object();
    std::size_t offset = 0;
    for (const TensorToStore& tensor : tensors) {
        const std::size_t end = offset + tensor.values.size_bytes();
        header[tensor.name] = {
            {"dtype", "F32"}, {"shape", tensor.shape}, {"data_offsets", {offset, end}}};
        offset = end;
    }
    std::string text = toText(header);
    text.resize((text.size() + kLengthBytes - 1) / kLengthBytes * kLengthBytes, ' ');
    const std::uint64_t length = text.size();
    std::filesystem::remove(file);
    AppendFile output(file);
    output.append({reinterpret_cast<const char*>(&length), sizeof length});
    output.append(text);
    for (const TensorToStore& tensor : tensors) {
        output.append(
            {reinterpret_cast<const char*>(tensor.values.data()), tensor.values.size_bytes()});
    }
}

} // namespace weft
