#include "runtime/hub/missing_parts.h"

#include "core/base/diagnostic.h"
#include "core/base/words.h"
#include "core/model/safetensors.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace weft::hub {
namespace {

/// What cannot be looked at counts as missing, and fetching it then says why.
bool isInCache(const std::filesystem::path& file) {
    std::error_code unreadable;
    return exists(file, unreadable);
}

bool holdsWeights(const std::filesystem::path& snapshot) {
    if (!isInCache(snapshot / kModelIndexFile)) {
        return isInCache(snapshot / kModelWeightsFile);
    }
    try {
        return std::ranges::all_of(
            shardsIn(snapshot / kModelIndexFile),
            [&](const std::string& name) { return isInCache(snapshot / name); });
    } catch (const InputError&) {
        return false;
    }
}

} // namespace

bool isCached(const HubModel& model, Part part) {
    const std::optional<std::filesystem::path> snapshot = model.cachedSnapshot();
    if (!snapshot || part == Part::Weights) {
        return snapshot && holdsWeights(*snapshot);
    }
    return isInCache(*snapshot / (part == Part::Config ? "config.json" : "tokenizer.json"));
}

std::vector<Need> missingParts(const Plan& plan, Use use) {
    std::vector<Need> needs;
    const auto ask = [&](std::string_view field, const auto& name, Part part) {
        const std::optional<HubModel> model = name ? hubModelOf(plan, *name) : std::nullopt;
        if (model && !isCached(*model, part)) {
            needs.push_back({field, *model, part});
        }
    };
    const auto askOfModels = [&](Part part) {
        ask("model.from", plan.model.from, part);
        if (plan.objective.is(Objective::Rlhf)) {
            ask("objective.reward_model", plan.objective.rewardModel, part);
            ask("objective.judge", plan.objective.judge, part);
        }
    };
    askOfModels(Part::Config);
    if (use >= Use::Checking) {
        ask("data.tokenizer", plan.data.tokenizer, Part::Tokenizer);
    }
    if (use == Use::Running) {
        askOfModels(Part::Weights);
    }
    return needs;
}

std::vector<std::string> shardsIn(const std::filesystem::path& index) {
    std::set<std::string> names;
    for (const auto& [tensor, name] : readModelIndex(index)) {
        if (!isHubWord(name)) {
            throw InputError(fmt::format("{} lists {}, which is no name of a file on the hub",
                                         index.string(), quote(name)),
                             "Download the model by other means, and name its folder.");
        }
        names.insert(name);
    }
    return {names.begin(), names.end()};
}

} // namespace weft::hub
