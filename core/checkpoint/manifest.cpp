#include "core/checkpoint/manifest.h"

#include "core/base/diagnostic.h"
#include "core/base/json_record.h"
#include "core/base/words.h"

#include <fmt/core.h>

#include <set>

namespace weft {
namespace {

constexpr std::int64_t kMaxManifestBytes = 64 << 20;
/// With as many files as a manifest has room for, their sum stays within 64 bits.
constexpr std::int64_t kMaxShardBytes = std::int64_t{1} << 42;
constexpr std::int64_t kMaxSavedCount = std::int64_t{1} << 50;
constexpr const char* kVersionKey = "weft_checkpoint";
constexpr const char* kChecksumKey = "xxh3";

/// Over sorted keys and no white space, so that new line endings do no harm.
std::string checksumOfValues(Json document) {
    document.erase(kChecksumKey);
    Checksum checksum;
    checksum.add(document.dump());
    return checksum.text();
}

TrainingProgress progressFrom(JsonRecord& record) {
    const std::int64_t steps = record.integer("step", 0, kMaxSavedCount);
    const Json* data = record.find("data");
    TrainingProgress progress{.steps = steps,
                              .skippedSteps = record.integer("skipped_steps", 0, steps),
                              .updates = record.integer("updates", 0, kMaxSavedCount),
                              .dataPosition = data != nullptr ? data->dump() : "null"};
    if (const Json* saved = record.find("loss_scale")) {
        JsonRecord scale(*saved);
        progress.lossScale = {scale.number("scale", 1e-30, 1e30),
                              scale.integer("overflows", 0, kMaxSavedCount),
                              scale.integer("clean_steps", 0, kMaxSavedCount)};
    }
    return progress;
}

std::vector<ListedFile> listedFilesFrom(const Json& list) {
    std::vector<ListedFile> files;
    std::set<std::string> names;
    for (const Json& entry : list) {
        JsonRecord record(entry);
        const std::string name = record.text("name");
        if (!isPlainFileName(name)) {
            throw InputError(quote(name) + " is no file of its own folder", {});
        }
        if (name == kManifestFile || !names.insert(name).second) {
            throw InputError(quote(name) + " is listed once too often", {});
        }
        files.push_back(
            {name, record.integer("bytes", 0, kMaxShardBytes), record.text(kChecksumKey)});
    }
    return files;
}

Manifest manifestFrom(const Json& document) {
    JsonRecord record(document);
    Manifest manifest{.version = static_cast<int>(record.integer(kVersionKey, 1, INT32_MAX))};
    if (manifest.version > kCheckpointVersion) {
        return manifest;
    }
    manifest.files = listedFilesFrom(record.require("files"));
    manifest.progress = progressFrom(record);
    manifest.modelSource = record.text("model_source");
    if (checksumOfValues(document) != record.text(kChecksumKey)) {
        throw InputError("the text does not match its own checksum", {});
    }
    return manifest;
}

} // namespace

std::int64_t Manifest::bytes() const {
    std::int64_t total = 0;
    for (const ListedFile& file : files) {
        total += file.bytes;
    }
    return total;
}

std::string toJson(const Manifest& manifest) {
    const TrainingProgress& progress = manifest.progress;
    OrderedJson document{{kVersionKey, manifest.version},
                         {"step", progress.steps},
                         {"skipped_steps", progress.skippedSteps},
                         {"updates", progress.updates},
                         {"loss_scale", nullptr},
                         {"data", OrderedJson::parse(progress.dataPosition)},
                         {"model_source", manifest.modelSource.string()},
                         {"files", OrderedJson::array()}};
    if (const std::optional<LossScaleState>& state = progress.lossScale) {
        document["loss_scale"] = {{"scale", state->scale},
                                  {"overflows", state->overflows},
                                  {"clean_steps", state->cleanSteps}};
    }
    for (const ListedFile& file : manifest.files) {
        document["files"].push_back(
            {{"name", file.name}, {"bytes", file.bytes}, {kChecksumKey, file.checksum}});
    }
    const std::string checksum = checksumOfValues(Json::parse(toText(document)));
    document[kChecksumKey] = checksum;
    return toText(document, 2) + "\n";
}

Manifest readManifest(const std::filesystem::path& file) {
    const Json document = readJson(file, kMaxManifestBytes);
    try {
        return manifestFrom(document);
    } catch (const InputError& error) {
        throw InputError(fmt::format("in {}, {}", kManifestFile, error.what()), error.remedy());
    }
}

} // namespace weft
