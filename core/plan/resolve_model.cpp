#include "core/plan/resolve_model.h"

#include "core/base/words.h"
#include "core/checkpoint/checkpoint.h"
#include "core/model/hub_cache.h"
#include "core/model/hugging_face.h"
#include "core/model/presets.h"
#include "core/plan/fields.h"
#include "core/plan/job.h"

#include <fmt/core.h>

namespace weft {
namespace {

void warnOfIdleKeys(const Plan& plan, Family family, Diagnostics& diagnostics) {
    for (const Field& field : planFields()) {
        if (!isReadBy(family, field.path) && field.isGivenIn(plan)) {
            diagnostics.warning(field.path, fmt::format("{} does not read it", nameOf(family)),
                                "Remove the key, or use another family.");
        }
    }
}

/// What model.from gives. A checkpoint's own plan says what a config cannot, and all of it for a
/// model that transformers does not have. Throws InputError.
ModelPlan readModelSource(const Plan& plan) {
    const std::filesystem::path source = locateModel(plan, plan.model.from.value());
    if (!isCheckpoint(source)) {
        return readHuggingFaceConfig(source);
    }
    ModelPlan saved = Checkpoint(source).plan().model;
    if (std::error_code absent; !exists(source / kConfigFile, absent)) {
        return saved;
    }
    ModelPlan model = readHuggingFaceConfig(source);
    model.logAttentionBlock = saved.logAttentionBlock;
    model.partlySliding = saved.partlySliding ? saved.partlySliding : model.partlySliding;
    return model;
}

ModelShape resolveFromConfig(const Plan& plan, Diagnostics& diagnostics) {
    for (const Field& field : planFields()) {
        if (field.path.starts_with("model.") && field.path != "model.from" &&
            field.path != "model.log_attention_block" && field.isGivenIn(plan)) {
            diagnostics.error(field.path, "model.from already gives the whole shape",
                              "Remove one of the two.");
        }
    }
    if (const auto named = hubModelOf(plan, *plan.model.from); named && !named->cachedSnapshot()) {
        if (!diagnostics.hasErrorIn("model.from")) {
            diagnostics.error("model.from",
                              fmt::format("{} is no folder here, and no model in the hub's cache",
                                          quote(named->id)),
                              "Correct the path, or download the model.");
        }
        return {};
    }
    Plan explicitPlan = plan;
    try {
        explicitPlan.model = readModelSource(plan);
        if (plan.model.logAttentionBlock) {
            explicitPlan.model.logAttentionBlock = plan.model.logAttentionBlock;
        }
    } catch (const InputError& error) {
        diagnostics.error("model.from", error);
        return {};
    }
    Diagnostics inConfig;
    ModelShape shape = resolveShape(explicitPlan, inConfig);
    for (const Diagnostic& found : inConfig.all()) {
        if (!found.field.starts_with("model")) {
            diagnostics.error(found.field, found.message, found.remedy);
            continue;
        }
        diagnostics.error("model.from",
                          fmt::format("in the config, read as {}: {}", found.field, found.message),
                          found.remedy);
    }
    return shape;
}

ModelShape resolveFromPreset(const Plan& plan, Diagnostics& diagnostics) {
    const ModelPlan* preset = findPreset(*plan.model.preset);
    if (preset == nullptr) {
        diagnostics.error("model.preset", "unknown model " + quote(*plan.model.preset),
                          "Choose " + listOf(presetIds()) + ".");
        return {};
    }
    Plan explicitPlan = plan;
    explicitPlan.model = *preset;
    for (const Field& field : planFields()) {
        if (field.path.starts_with("model.") && field.isGivenIn(plan)) {
            field.set(explicitPlan, field.get(plan));
        }
    }
    return resolveShape(explicitPlan, diagnostics);
}

} // namespace

bool isPartlySliding(const Plan& plan) {
    return (plan.model.from ? readModelSource(plan) : plan.model).partlySliding == true;
}

ModelShape resolveKnownSizes(const Plan& plan, Diagnostics& diagnostics) {
    const ModelPlan& given = plan.model;
    const auto resolver = given.preset ? resolveFromPreset : resolveShape;
    ModelShape shape = (given.from ? resolveFromConfig : resolver)(plan, diagnostics);
    if (given.from || given.preset ? shape.layers > 0 : given.family.has_value()) {
        warnOfIdleKeys(plan, shape.family, diagnostics);
    }
    return shape;
}

std::optional<ModelShape> resolveModel(const Plan& plan, Diagnostics& diagnostics) {
    const ModelShape shape = resolveKnownSizes(plan, diagnostics);
    return diagnostics.hasErrorIn("model") ? std::nullopt : std::optional(shape);
}

} // namespace weft
