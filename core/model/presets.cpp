#include "core/model/presets.h"

#include "core/base/check.h"
#include "core/base/embedded.h"
#include "core/base/json.h"
#include "core/plan/plan_file.h"

#include <map>

namespace weft {

std::span<const EmbeddedFile> modelFiles();

namespace {

OrderedJson presetEntries() {
    return OrderedJson::parse(modelFiles().front().text);
}

/// An entry is the model section of a plan, and is read as one.
std::map<std::string, ModelPlan, std::less<>> readPresets() {
    std::map<std::string, ModelPlan, std::less<>> presets;
    const OrderedJson entries = presetEntries();
    for (const auto& [id, model] : entries.items()) {
        Diagnostics diagnostics;
        const std::optional<Plan> plan =
            parsePlan(toText(OrderedJson{{"weft", kPlanVersion}, {"model", model}}), diagnostics);
        if (diagnostics.hasErrors()) {
            brokenInvariant("models.json, " + id + ": " + toText(diagnostics.firstError()));
        }
        presets[id] = plan->model;
    }
    return presets;
}

} // namespace

// Apart from the shapes, since the plan's reader needs these and they need the reader.
const std::vector<std::string>& presetIds() {
    static const std::vector<std::string> ids = [] {
        std::vector<std::string> keys;
        const OrderedJson entries = presetEntries();
        for (const auto& entry : entries.items()) {
            keys.push_back(entry.key());
        }
        return keys;
    }();
    return ids;
}

const ModelPlan* findPreset(std::string_view id) {
    static const auto presets = readPresets();
    const auto found = presets.find(id);
    return found == presets.end() ? nullptr : &found->second;
}

} // namespace weft
