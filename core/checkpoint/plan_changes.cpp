#include "core/checkpoint/plan_changes.h"

#include "core/plan/fields.h"
#include "core/plan/learning_rate.h"
#include "core/plan/plan_file.h"
#include "core/plan/resolve_model.h"
#include "core/plan/resolve_weights.h"

#include <fmt/format.h>

namespace weft {
namespace {

std::string valueText(const Field& field, const Plan& plan) {
    std::vector<std::string> items;
    for (const Scalar& scalar : field.get(plan)) {
        items.push_back(toText(scalar));
    }
    const std::string text = fmt::format("{}", fmt::join(items, ", "));
    return items.empty() ? "not set" : (field.isList ? "[" + text + "]" : text);
}

std::optional<std::string> changeOf(std::string_view key, const Plan& saved, const Plan& resumed) {
    const Field& field = *findField(key);
    if (field.get(saved) == field.get(resumed)) {
        return std::nullopt;
    }
    return fmt::format("it is {}, and was {} for the checkpoint", valueText(field, resumed),
                       valueText(field, saved));
}

void checkSameModel(const Plan& saved, const Plan& resumed, Diagnostics& diagnostics) {
    const bool isSameFamily = saved.model.family == resumed.model.family;
    for (const Field& field : planFields()) {
        const bool counts =
            isSameFamily ? field.path.starts_with("model.") : field.path == "model.family";
        if (const auto change = counts ? changeOf(field.path, saved, resumed) : std::nullopt) {
            diagnostics.error(field.path, *change,
                              fmt::format("A run resumes with the same model. Set it to {}.",
                                          valueText(field, saved)));
        }
    }
}

/// These decide which weights there are, which are trained, and what the saved ones are rounded to.
void checkSameWeights(const Plan& saved, const Plan& resumed, Diagnostics& diagnostics) {
    for (const Field& field : planFields()) {
        const bool isQuantization = field.path.starts_with("quantization.");
        const bool counts = isQuantization || field.path.starts_with("adapter.") ||
                            field.path.starts_with("pruning.");
        const auto change = counts ? changeOf(field.path, saved, resumed) : std::nullopt;
        if (change && isQuantization && !saved.adapter.isUsed()) {
            diagnostics.note(field.path, *change, "The run goes on with the new value.");
        } else if (change) {
            diagnostics.error(field.path, *change,
                              "Change it back, or start a new run from the weights alone by "
                              "naming the checkpoint's folder as model.from.");
        }
    }
}

void checkSameOptimizer(const Plan& saved, const Plan& resumed, Diagnostics& diagnostics) {
    const char* key =
        saved.optimizer.kind != resumed.optimizer.kind ? "optimizer.name" : "optimizer.momentum";
    if (saved.optimizer.moments() != resumed.optimizer.moments()) {
        diagnostics.error(key, *changeOf(key, saved, resumed) + ", whose state is of another kind",
                          "Change it back, or start a new run from the weights alone by naming "
                          "the checkpoint's folder as model.from.");
    }
}

void noteRateCurve(const Plan& saved, const TrainingProgress& progress, const Plan& resumed,
                   Diagnostics& diagnostics) {
    constexpr std::int64_t kPointsCompared = 1000;
    const std::int64_t last = std::max(progress.steps, saved.training.steps - 1);
    for (std::int64_t point = 0; point <= kPointsCompared; ++point) {
        const std::int64_t done =
            progress.steps + (last - progress.steps) * point / kPointsCompared;
        const double before = learningRateAfter(saved, done - progress.skippedSteps);
        const double now = learningRateAfter(resumed, done - progress.skippedSteps);
        if (now != before) {
            const bool followsSteps =
                !resumed.optimizer.decaySteps && saved.optimizer == resumed.optimizer;
            diagnostics.note(
                "optimizer",
                fmt::format("the learning-rate curve has changed: step {} has a rate of {:.6g}, "
                            "where the checkpoint's plan gave {:.6g}",
                            done + 1, now, before),
                followsSteps ? fmt::format("To keep the curve, set optimizer.decay_steps to {}.",
                                           decayStepsOf(saved))
                             : "The run follows the new curve from where it stands.");
            return;
        }
    }
}

} // namespace

Plan planToSave(const Job& job) {
    Plan plan = withAbsolutePaths(job.plan);
    plan.calibration = {};
    plan.model = spelledOut(job.model);
    if (plan.model.slidingWindow && isPartlySliding(job.plan)) {
        plan.model.partlySliding = true;
    }
    return plan;
}

void checkAdapterIsKept(const Checkpoint& checkpoint, const Plan& plan) {
    const Plan saved = withWeightDefaults(checkpoint.plan());
    if (!saved.adapter.isUsed()) {
        return;
    }
    for (const char* key : {"adapter.rank", "adapter.alpha", "adapter.targets"}) {
        if (const auto change = changeOf(key, saved, withWeightDefaults(plan))) {
            throw InputError(
                fmt::format("{}: {} {}", key, *change, checkpoint.folder().string()),
                "Merge that into its model first, with weft export --to hugging-face. For "
                "model.from, the plan may have the same adapter instead.");
        }
    }
}

void checkPlanChanges(const Plan& saved, const TrainingProgress& progress, const Plan& resumed,
                      Diagnostics& diagnostics) {
    checkSameModel(saved, resumed, diagnostics);
    checkSameOptimizer(saved, resumed, diagnostics);
    checkSameWeights(withWeightDefaults(saved), withWeightDefaults(resumed), diagnostics);
    const std::string remedy = fmt::format("Raise it above {} to train on.", progress.steps);
    if (resumed.training.steps < progress.steps) {
        diagnostics.error("training.steps",
                          fmt::format("it is {}, and the checkpoint is already at step {}",
                                      resumed.training.steps, progress.steps),
                          remedy);
    }
    if (diagnostics.hasErrors()) {
        return;
    }
    if (resumed.training.steps == progress.steps) {
        diagnostics.warning("training.steps",
                            "the checkpoint is of the last step, so nothing is left to train",
                            remedy);
        return;
    }
    noteRateCurve(saved, progress, resumed, diagnostics);
    for (const char* key :
         {"training.global_batch", "training.seed", "training.precision", "training.dropout",
          "training.capacity_factor", "training.balancing_loss", "optimizer.name",
          "optimizer.betas", "optimizer.eps", "optimizer.momentum", "optimizer.weight_decay",
          "optimizer.clip_norm"}) {
        if (const auto change = changeOf(key, saved, resumed)) {
            diagnostics.note(key, *change, "The run goes on with the new value.");
        }
    }
}

} // namespace weft
