#include "core/interchange/model_export.h"

#include "core/base/json.h"
#include "core/interchange/adapter_export.h"
#include "core/interchange/adapter_merger.h"
#include "core/interchange/model_tensors.h"
#include "core/model/adapter.h"
#include "core/model/float_formats.h"
#include "core/model/folder_weights.h"
#include "core/model/hugging_face_writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace weft {
namespace {

constexpr std::int64_t kMostSettingsBytes = 16 << 20;
constexpr const char* kTokenizerFile = "tokenizer.json";
constexpr const char* kTokenizerSettings = "tokenizer_config.json";
constexpr std::array kTokenizerCompanions{
    "special_tokens_map.json", "added_tokens.json",  "vocab.json", "merges.txt",
    "tokenizer.model",         "chat_template.jinja"};

Job jobOfModelIn(const Checkpoint& checkpoint) {
    const Plan saved = checkpoint.plan();
    const Plan modelAlone{
        .model = saved.model, .training = {.sequenceLength = 1}, .adapter = saved.adapter};
    Diagnostics diagnostics;
    const std::optional<Job> job = resolve(modelAlone, Host{}, diagnostics);
    if (!job) {
        checkpoint.refuseAsDamaged(
            fmt::format("in {}, {}", kPlanFile, diagnostics.firstError().message));
    }
    return *job;
}

void refuseUnlessEmpty(const std::filesystem::path& folder) {
    if (exists(folder) && (!is_directory(folder) || !is_empty(folder))) {
        throw InputError(folder.string() +
                             " is not an empty folder, and an export never overwrites",
                         "Choose a new or empty folder.");
    }
}

/// transformers' class for a reward model is its classifier of sequences, with one label.
void makeClassifier(Json& config) {
    for (Json& name : config["architectures"]) {
        const std::string given = name.is_string() ? name.get<std::string>() : "";
        const std::size_t head =
            std::min({given.rfind("For"), given.rfind("LMHead"), given.rfind("Model")});
        name = given.substr(0, head) + "ForSequenceClassification";
    }
    config["id2label"] = {{"0", "LABEL_0"}};
    config["label2id"] = {{"LABEL_0", 0}};
    config.erase("num_labels");
}

/// A checkpoint may come from anyone, and its plan may name any file of this machine.
bool holdsATokenizer(const std::filesystem::path& file) {
    constexpr std::int64_t kMostTokenizerBytes = 128 << 20;
    try {
        const Json json = readJson(file, kMostTokenizerBytes);
        return json.contains("model") && json.at("model").contains("vocab");
    } catch (const InputError&) {
        return false;
    }
}

Json readSettings(const std::filesystem::path& file) {
    Json settings = readJson(file, kMostSettingsBytes);
    if (!settings.is_object()) {
        throw InputError(
            fmt::format("{} is {}, and must be an object", file.string(), describe(settings)),
            "Copy the file again from its model.");
    }
    return settings;
}

class ModelExporter {
public:
    ModelExporter(const Checkpoint& checkpoint, std::filesystem::path folder,
                  const ModelExportOptions& options)
        : m_checkpoint(checkpoint),
          m_folder(std::move(folder)),
          m_options(options),
          m_job(jobOfModelIn(checkpoint)),
          m_givesRewards(checkpoint.plan().objective.is(Objective::Reward)),
          m_model(buildModel(m_job, m_givesRewards ? HeadResult::Scores : HeadResult::Logits)),
          m_element(kElements[options.precision]) {}

    ExportedModel run() {
        const std::string config =
            m_options.isAdapterAlone ? peftConfigText(m_checkpoint, m_job, m_model) : configText();
        m_checkpoint.verify(Contents::Weights, [this](std::int64_t bytes) { advance(bytes); });
        const SavedTensors saved(m_checkpoint, Contents::Weights, m_model);
        const bool isNew = create_directories(m_folder);
        try {
            if (m_options.isAdapterAlone) {
                writeAdapter(saved);
            } else {
                writeWeights(saved);
                copyIfThere(m_checkpoint.manifest().modelSource / "generation_config.json");
            }
            copyTokenizer();
            // Last, so that a folder which was cut short does not load.
            writeAtomically(added(m_options.isAdapterAlone ? kPeftConfigFile : kConfigFile),
                            config);
        } catch (...) {
            std::error_code ignored;
            for (const std::string& file : m_result.files) {
                remove(m_folder / file, ignored);
            }
            if (isNew) {
                remove(m_folder, ignored);
            }
            throw;
        }
        return m_result;
    }

private:
    static constexpr EnumArray<Precision, DataType> kElements{
        {DataType::Float32, DataType::BFloat16, DataType::Float16}};

    std::filesystem::path added(const std::string& name) {
        return m_folder / m_result.files.emplace_back(name);
    }

    /// Each weight is read twice: to verify it, and to write it.
    void advance(std::int64_t bytes) {
        m_bytesRead += bytes;
        const double total = 2.0 * sizeof(float) * m_model.parameterCount();
        m_options.onProgress(std::min(1.0, m_bytesRead / total));
    }

    std::string configText() const {
        requireAttentionOfTransformers(m_job.model);
        constexpr EnumArray<Precision, const char*> kTorchNames{{"float32", "bfloat16", "float16"}};
        const std::vector<ListedFile>& files = m_checkpoint.manifest().files;
        const auto listed = std::ranges::find(files, kConfigFile, &ListedFile::name);
        if (listed != files.end()) {
            m_checkpoint.verify(*listed);
        }
        Json config = listed != files.end()
                          ? readSettings(m_checkpoint.folder() / kConfigFile)
                          : parseJson(toHuggingFaceConfig(
                                m_job.model, m_checkpoint.plan().training.sequenceLength));
        // The key of transformers 5, and of 4.
        config["dtype"] = config["torch_dtype"] = kTorchNames[m_options.precision];
        config.erase("quantization_config");
        if (m_givesRewards) {
            makeClassifier(config);
        }
        return config.dump(2) + "\n";
    }

    std::vector<std::vector<ModelTensor>> shardsOfModel() {
        std::vector<std::vector<ModelTensor>> shards;
        std::int64_t roomBytes = 0;
        for (ModelTensor& tensor : tensorsOf(m_model)) {
            if (isAdapter(*tensor.parameter)) {
                continue;
            }
            // Only Qwen has experts together with that norm.
            if (m_job.model.qkNorm) {
                tensor.heading.name = asQwenNamesIt(tensor.heading.name);
            }
            const std::int64_t bytes = tensor.heading.elements() * bytesOf(m_element);
            if (bytes > roomBytes) {
                shards.emplace_back();
                roomBytes = m_options.maxShardBytes;
            }
            roomBytes -= bytes;
            m_result.bytes += bytes;
            shards.back().push_back(std::move(tensor));
        }
        return shards;
    }

    void writeAdapter(const SavedTensors& saved) {
        std::vector<ModelTensor> tensors = tensorsOf(m_model);
        std::erase_if(tensors, [](const ModelTensor& each) { return !isAdapter(*each.parameter); });
        for (ModelTensor& tensor : tensors) {
            tensor.heading.name.insert(0, kPeftPrefix);
            m_result.bytes += tensor.heading.elements() * bytesOf(m_element);
        }
        writeShard(added(kPeftWeightsFile), tensors, std::bind_front(&SavedTensors::read, &saved));
    }

    void writeWeights(const SavedTensors& saved) {
        const std::vector<std::vector<ModelTensor>> shards = shardsOfModel();
        const AdapterMerger merger(saved, m_model, m_job.plan.adapter.scale());
        const RectangleReader merged = std::bind_front(&AdapterMerger::read, &merger);
        if (shards.size() == 1) {
            writeShard(added(kModelWeightsFile), shards.front(), merged);
            return;
        }
        Json index{{"metadata", {{"total_size", m_result.bytes}}}};
        for (std::size_t shard = 0; shard < shards.size(); ++shard) {
            const std::string name =
                fmt::format("model-{:05}-of-{:05}.safetensors", shard + 1, shards.size());
            writeShard(added(name), shards[shard], merged);
            for (const ModelTensor& tensor : shards[shard]) {
                index["weight_map"][tensor.heading.name] = name;
            }
        }
        writeAtomically(added(kModelIndexFile), index.dump(2) + "\n");
    }

    void writeShard(const std::filesystem::path& path, const std::vector<ModelTensor>& tensors,
                    const RectangleReader& read) {
        std::vector<TensorHeading> headings(tensors.size());
        std::ranges::transform(tensors, headings.begin(), &ModelTensor::heading);
        AppendFile file(path);
        file.append(safetensorsHeader(headings, m_element));
        std::vector<std::uint16_t> rounded;
        for (const ModelTensor& tensor : tensors) {
            streamTensor(tensor, read, [&](std::span<const float> values) {
                checkRange(tensor, values);
                file.append(asChars(encoded(values, m_element, rounded)));
                advance(static_cast<std::int64_t>(values.size_bytes()));
            });
        }
        flushToDisk(path);
    }

    void checkRange(const ModelTensor& tensor, std::span<const float> values) const {
        constexpr float kLargestFloat16 = 65504;
        if (m_element != DataType::Float16) {
            return;
        }
        const float largest = std::ranges::max(values, {}, [](float x) { return std::abs(x); });
        if (std::abs(largest) > kLargestFloat16) {
            throw InputError(fmt::format("{} holds {}, and fp16 ends at {}", tensor.heading.name,
                                         largest, kLargestFloat16),
                             "Export in bf16 or fp32.");
        }
    }

    void copyIfThere(const std::filesystem::path& file, const std::string& name = {}) {
        if (std::error_code absent; file.is_absolute() && is_regular_file(file, absent)) {
            copy_file(file, added(name.empty() ? file.filename().string() : name));
        }
    }

    /// The one that the run's data went through, or else the model's own.
    void copyTokenizer() {
        const std::filesystem::path& model = m_checkpoint.manifest().modelSource;
        const std::filesystem::path named = m_checkpoint.plan().data.tokenizer.value_or(model);
        std::error_code absent;
        const std::filesystem::path file =
            is_directory(named, absent) ? named / kTokenizerFile : named;
        const std::filesystem::path source = file.parent_path();
        const std::size_t filesBefore = m_result.files.size();
        // Under another name it is not the one that its folder describes.
        const bool hasCompanions = file.filename() == kTokenizerFile;
        if (hasCompanions || holdsATokenizer(file)) {
            copyIfThere(file, kTokenizerFile);
        }
        if (hasCompanions) {
            for (const char* name : kTokenizerCompanions) {
                copyIfThere(source / name);
            }
        }
        if (m_result.files.size() == filesBefore) {
            return;
        }
        m_result.tokenizerSource = source;
        Json settings = hasCompanions && exists(source / kTokenizerSettings, absent)
                            ? readSettings(source / kTokenizerSettings)
                            : Json::object();
        // transformers would choose a class by the model's type, which suits only its own.
        if (!equivalent(source, model, absent) && !settings.contains("tokenizer_class")) {
            settings["tokenizer_class"] = "PreTrainedTokenizerFast";
        }
        writeAtomically(added(kTokenizerSettings), settings.dump(2) + "\n");
    }

    const Checkpoint& m_checkpoint;
    std::filesystem::path m_folder;
    const ModelExportOptions& m_options;
    Job m_job;
    bool m_givesRewards;
    Model m_model;
    DataType m_element;
    std::int64_t m_bytesRead = 0;
    ExportedModel m_result;
};

} // namespace

ExportedModel exportModel(const Checkpoint& checkpoint, const std::filesystem::path& folder,
                          const ModelExportOptions& options) {
    refuseUnlessEmpty(folder);
    return ModelExporter(checkpoint, folder, options).run();
}

} // namespace weft
