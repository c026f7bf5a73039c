#include "core/base/files.h"
#include "core/base/json.h"
#include "core/base/units.h"
#include "core/base/words.h"
#include "core/interchange/importer.h"
#include "core/plan/fields.h"
#include "core/plan/job.h"
#include "core/plan/plan_file.h"
#include "core/plan/ranges.h"

#include <fmt/format.h>

#include <sstream>

namespace weft {
namespace {

constexpr std::string_view kUsualDevice = "h100-sxm";

SourceFormat formatOfJson(const Json& document) {
    constexpr std::pair<std::string_view, SourceFormat> kTellingKeys[] = {
        {"weft", SourceFormat::Plan},
        {"model_type", SourceFormat::HuggingFace},
        {"architectures", SourceFormat::HuggingFace},
        {"zero_optimization", SourceFormat::DeepSpeed},
        {"train_batch_size", SourceFormat::DeepSpeed},
        {"train_micro_batch_size_per_gpu", SourceFormat::DeepSpeed},
        {"gradient_accumulation_steps", SourceFormat::DeepSpeed},
        {"bf16", SourceFormat::DeepSpeed},
        {"fp16", SourceFormat::DeepSpeed}};
    for (const auto& [telling, format] : kTellingKeys) {
        for (const auto& item : document.items()) {
            if (normalised(item.key()) == telling) {
                return format;
            }
        }
    }
    throw InputError(
        "this JSON is no Hugging Face config, DeepSpeed config or plan",
        "They have the keys model_type, train_batch_size or zero_optimization, and weft.");
}

/// Text copied from a chat or a page comes in a Markdown fence. Lines keep their numbers.
std::string withoutFences(const std::string& text) {
    std::string kept;
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) {
        kept += (line.starts_with("```") ? "" : line) + (lines.eof() ? "" : "\n");
    }
    return kept;
}

SourceFormat formatOf(const Source& source) {
    if (std::ssize(source.text) > kMaxSourceBytes) {
        throw InputError("it is over the limit of " + formatBytes(kMaxSourceBytes),
                         "Check that this is the right text.");
    }
    const std::string text = normalised(source.text);
    if (text.empty()) {
        throw InputError("it is empty", "Give a launch script or a JSON config.");
    }
    return text.starts_with('{') ? formatOfJson(parseJson(source.text)) : SourceFormat::Megatron;
}

void importPlan(const Source& source, Importer& importer) {
    importer.plan = parsePlan(source.text, importer.result.diagnostics).value_or(Plan{});
    importer.plan.folder = source.folder;
    // The readers that follow compute with these sizes.
    if (importer.hasSource(SourceFormat::Megatron) || importer.hasSource(SourceFormat::DeepSpeed)) {
        for (const char* section : {"model", "cluster", "mesh", "training"}) {
            checkRanges(importer.plan, section, importer.result.diagnostics);
        }
    }
}

void chooseDevice(Importer& importer) {
    ClusterPlan& cluster = importer.plan.cluster;
    if (importer.options.device) {
        cluster = {.device = *importer.options.device,
                   .nodes = cluster.nodes,
                   .devicesPerNode = cluster.devicesPerNode};
    } else if (!importer.hasSource(SourceFormat::Plan)) {
        cluster.device = kUsualDevice;
        importer.assume("cluster.device", "nothing says which GPU it is");
    }
}

void withdraw(Remarks& assumed, std::string_view key) {
    const std::string start = fmt::format("{} = ", key);
    std::erase_if(assumed, [&](const Remark& each) { return each.setting.starts_with(start); });
}

/// Reports a refusal under the source's name.
bool attempt(const Source& source, Diagnostics& diagnostics, const std::function<void()>& read) {
    try {
        read();
    } catch (const InputError& error) {
        const std::string message = error.what();
        diagnostics.error(
            {}, message.starts_with(source.name + ": ") ? message : source.name + ": " + message,
            error.remedy());
    }
    return !diagnostics.hasErrors();
}

} // namespace

std::string_view describe(SourceFormat format) {
    constexpr EnumArray<SourceFormat, std::string_view> kDescriptions{
        {"a Weft plan", "a Hugging Face config", "a Megatron launch", "a DeepSpeed config"}};
    return kDescriptions[format];
}

Source loadSource(const std::filesystem::path& path) {
    std::error_code reportedOnOpening;
    const std::filesystem::path file =
        is_directory(path, reportedOnOpening) ? path / "config.json" : path;
    return {file.string(), readText(file, kMaxSourceBytes),
            absolute(file).parent_path().lexically_normal()};
}

Imported importSources(std::vector<Source> sources, const ImportOptions& options) {
    Imported result;
    EnumArray<SourceFormat, const Source*> byFormat;
    for (Source& source : sources) {
        source.text = withoutFences(source.text);
        attempt(source, result.diagnostics, [&] {
            const SourceFormat format = formatOf(source);
            if (const Source* other = std::exchange(byFormat[format], &source)) {
                throw InputError(
                    fmt::format("this is {}, and so is {}", describe(format), other->name),
                    "Give one of each kind. Join the parts of a script into one file.");
            }
            result.sourceNames[format] = source.name;
        });
    }
    if (result.diagnostics.hasErrors()) {
        return result;
    }
    constexpr EnumArray<SourceFormat, void (*)(const Source&, Importer&)> kReaders{
        {importPlan, importHuggingFace, importMegatron, importDeepSpeed}};
    Importer importer{options, {}, result};
    for (const SourceFormat format : allValues<SourceFormat>()) {
        const Source* source = byFormat[format];
        if (source != nullptr &&
            !attempt(*source, result.diagnostics, [&] { kReaders[format](*source, importer); })) {
            return {.diagnostics = result.diagnostics, .sourceNames = result.sourceNames};
        }
        if (format == SourceFormat::Plan) {
            chooseDevice(importer);
        }
    }
    resolve(importer.plan, Host::detect(), result.diagnostics);
    result.plan = std::move(importer.plan);
    return result;
}

void Importer::carry(std::string setting, std::string_view key) {
    withdraw(result.assumed, key);
    result.carried.push_back({std::move(setting), std::string(key)});
}

void Importer::assume(std::string_view key, std::string reason) {
    withdraw(result.assumed, key);
    std::vector<std::string> items;
    for (const Scalar& scalar : findField(key)->get(plan)) {
        items.push_back(toText(scalar));
    }
    result.assumed.push_back(
        {fmt::format("{} = {}", key, fmt::join(items, " and ")), std::move(reason)});
}

void Importer::drop(std::string setting, std::string reason) {
    result.dropped.push_back({std::move(setting), std::move(reason)});
}

void Importer::setDeviceCount(std::int64_t devices, std::int64_t perNode) {
    plan.cluster.devicesPerNode = std::min(devices, perNode);
    plan.cluster.nodes = (devices + perNode - 1) / perNode;
}

std::string asSetting(std::string_view text) {
    const std::string quoted = quote(text);
    return quoted.substr(1, quoted.size() - 2) == text ? std::string(text) : quoted;
}

} // namespace weft
