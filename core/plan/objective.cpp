#include "core/plan/objective.h"

#include "core/base/units.h"
#include "core/model/hub_cache.h"
#include "core/plan/ranges.h"
#include "core/plan/resolve_model.h"
#include "core/plan/resolve_sharding.h"
#include "core/plan/step_size.h"
#include "core/schedule/named.h"

#include <fmt/core.h>

namespace weft {
namespace {

/// Each is a call of the step, and has a span on its timeline.
constexpr std::int64_t kMaxDecodePasses = 1 << 19;

std::int64_t marksIn(std::string_view text, std::string_view mark) {
    std::int64_t count = 0;
    for (auto at = text.find(mark); at != std::string_view::npos; at = text.find(mark, at + 1)) {
        ++count;
    }
    return count;
}

/// No token is shorter than a byte.
std::int64_t roomForJudge(const Plan& plan, const RlhfSettings& settings) {
    const std::string& text = *plan.objective.judgePrompt;
    std::int64_t tokens = std::ssize(text);
    for (const auto& [mark, most] : {std::pair{kPromptMark, settings.promptTokens},
                                     {kResponseMark, settings.responseTokens},
                                     {kOtherResponseMark, settings.responseTokens}}) {
        tokens += marksIn(text, mark) * (most - std::ssize(mark));
    }
    const std::int64_t unit = std::max<std::int64_t>(1, plan.mesh.tp);
    return (tokens + unit - 1) / unit * unit;
}

Objective readerOfKey(std::string_view path) {
    return path == "objective.beta" ? Objective::Dpo : Objective::Rlhf;
}

void warnOfIdleObjectiveKeys(const Plan& plan, Diagnostics& diagnostics) {
    for (const Field& field : planFields()) {
        if (!isReadBy(plan.objective, field.path) && field.isGivenIn(plan)) {
            diagnostics.warning(field.path,
                                fmt::format("{} does not read it", nameOf(plan.objective.chosen())),
                                fmt::format("Remove the key, or set objective.kind to {}.",
                                            nameOf(readerOfKey(field.path))));
        }
    }
}

/// A feature of the plan that an objective cannot have.
struct ObjectiveClash {
    bool applies = false;
    std::string_view field;
    std::string_view reason;
    std::string_view remedy;
};

void refuseClashes(const Plan& plan, const ModelShape& model, Diagnostics& diagnostics) {
    const bool generates = plan.objective.is(Objective::Rlhf);
    const TrainingPlan& training = plan.training;
    const ObjectiveClash clashes[] = {
        {model.family == Family::Mlp, "objective.kind", "needs tokens, and mlp has none",
         "Use a transformer's family, or remove the key."},
        {plan.stack != Stack::Weft, "stack", "is priced only as Weft runs it",
         "Set stack to weft."},
        {plan.mesh.cp > 1, "mesh.cp", "needs each sequence whole on a rank, which cp cuts",
         "Set cp to 1. For long sequences use sequence_parallel or recompute."},
        {plan.pipeline.schedule == ScheduleKind::TeraPipe, "pipeline.schedule",
         "needs whole sequences, which terapipe slices", "Use 1f1b or another schedule."},
        {traitsOf(plan.pipeline.schedule).rule != UpdateRule::Synchronous, "pipeline.schedule",
         "needs the pipeline to drain after each step, which an asynchronous one never does",
         "Use 1f1b or another synchronous schedule."},
        {generates && plan.data.validation, "data.validation", "has no loss on fixed data",
         "Remove the key, and watch the reward and the KL."},
        {generates && plan.mesh.stageDevices, "mesh.stage_devices",
         "keeps a sequence's keys and values on one rank of each stage", "Use pp and dp."},
        {generates && training.dropout > 0, "training.dropout",
         "must train the policy that drew the responses, which has no dropout", "Remove the key."},
        {generates && model.experts > 0 && training.capacityFactor, "training.capacity_factor",
         "must train the policy that drew the responses, which drops no token", "Remove the key."},
        {generates && plan.objective.epochs > 1 && training.precision == Precision::Float16,
         "objective.epochs", "cannot skip one of a step's several updates when fp16 overflows",
         "Use bf16, or one epoch."},
    };
    for (const auto& [applies, field, reason, remedy] : clashes) {
        if (applies) {
            diagnostics.error(field, fmt::format("{} {}", nameOf(plan.objective.chosen()), reason),
                              std::string(remedy));
        }
    }
}

void checkPairBatches(const TrainingPlan& training, Diagnostics& diagnostics) {
    if (training.microBatch % 2 != 0) {
        diagnostics.error(
            "training.micro_batch",
            fmt::format("it counts sequences, and {} cannot hold whole pairs", training.microBatch),
            fmt::format("Use an even number, such as {}.", training.microBatch + 1));
    }
}

void checkResponses(const Plan& plan, const ModelShape& model, Diagnostics& diagnostics) {
    const RlhfSettings settings = rlhfSettingsOf(plan);
    const TrainingPlan& training = plan.training;
    if (settings.promptTokens < 1) {
        diagnostics.error("objective.response_tokens",
                          fmt::format("{} leave no room for a prompt in a seq_len of {}",
                                      counted(settings.responseTokens, "token"),
                                      training.sequenceLength),
                          "Lower it, or raise training.seq_len.");
    } else if (const std::int64_t passes = settings.responseTokens * model.layers;
               passes > kMaxDecodePasses) {
        diagnostics.error("objective.response_tokens",
                          fmt::format("{} through {} are {} passes a step, and the limit is {}",
                                      counted(settings.responseTokens, "token"),
                                      counted(model.layers, "layer"), formatCount(passes),
                                      formatCount(kMaxDecodePasses)),
                          fmt::format("Use at most {}.", kMaxDecodePasses / model.layers));
    }
    if (training.globalBatch % settings.groupSize != 0) {
        diagnostics.error("objective.group_size",
                          fmt::format("groups of {} do not fill a global_batch of {} responses",
                                      settings.groupSize, training.globalBatch),
                          "Use a divisor of training.global_batch, of 2 or more.");
    }
}

void checkJudgeKeys(const ObjectivePlan& objective, Diagnostics& diagnostics) {
    if (objective.rewardModel) {
        diagnostics.error("objective.reward_model", "the plan has a judge's keys too",
                          "Keep the reward model or the judge.");
        return;
    }
    if (marksIn(objective.judgePrompt.value_or(""), kResponseMark) == 0) {
        diagnostics.error("objective.judge_prompt",
                          objective.judgePrompt ? "it has no {response}" : "the key is missing",
                          "Ask, say, \"Q: {prompt} A: {response} B: {other} The better one is\".");
    }
    const auto& answers = objective.judgeAnswers;
    if (!answers || answers->size() != 2 || answers->front() == answers->back()) {
        diagnostics.error("objective.judge_answers", "the judge needs two different answers",
                          "List the one in favour and the one against, such as [\" A\", \" B\"].");
    }
}

/// What would keep a scorer of this shape from lying over the plan's mesh beside the policy.
void checkScorerFits(const Plan& own, const ModelShape& scorer, const ModelShape& policy,
                     Diagnostics& found) {
    const std::int64_t stages = own.mesh.rows() * chunksOf(own.pipeline);
    const std::int64_t length = own.training.sequenceLength;
    checkRanges(own, "training.seq_len", found);
    if (found.hasErrors()) {
        return;
    }
    checkStepSize(own, scorer, own.mesh.dp, found);
    checkSharding(own, scorer, 1, Diagnostics(), found);
    if (scorer.family == Family::Mlp || scorer.vocab < policy.vocab) {
        found.error("model.vocab",
                    fmt::format("it has {} tokens, and must read the policy's {}", scorer.vocab,
                                policy.vocab),
                    "Use a model with the same tokenizer.");
    }
    if (scorer.layers < stages) {
        found.error("model.layers",
                    fmt::format("it has {} for {} stages", counted(scorer.layers, "layer"), stages),
                    "Lower pp or chunks.");
    }
    if (scorer.hasPositionTable() && length > scorer.maxPositions) {
        found.error("model.max_positions",
                    fmt::format("it has {} positions, and must read {} tokens", scorer.maxPositions,
                                length),
                    own.objective.judgePrompt ? "Lower objective.judge_seq_len or seq_len."
                                              : "Lower training.seq_len.");
    }
}

std::optional<Scorer> resolveScorer(const Plan& plan, const ModelShape& policy,
                                    Diagnostics& diagnostics) {
    const ObjectivePlan& objective = plan.objective;
    const RlhfSettings settings = rlhfSettingsOf(plan);
    const auto& name = settings.isJudged ? objective.judge : objective.rewardModel;
    Plan own = plan;
    own.training.sequenceLength = settings.scoredTokens;
    own.objective.epochs.reset();
    Diagnostics found;
    Scorer scorer{policy};
    if (name) {
        own.model = {.from = name};
        scorer.model = resolveKnownSizes(own, found);
    } else if (!settings.isJudged) {
        diagnostics.warning("objective.reward_model",
                            "the plan has neither this nor a judge, so it is priced with a reward "
                            "model of the policy's shape, and cannot be run",
                            "Name a reward model, or give judge_prompt and judge_answers.");
    }
    if (!found.hasErrors()) {
        own.mesh.ep = scorer.model.experts > 0 ? own.mesh.ep : 1;
        checkScorerFits(own, scorer.model, policy, found);
    }
    for (const Diagnostic& each : found.all()) {
        if (each.severity == Severity::Error) {
            const bool namesItself = each.field.starts_with("model");
            diagnostics.error(scorerField(objective),
                              namesItself ? each.message : each.field + ": " + each.message,
                              each.remedy);
        }
    }
    if (name) {
        scorer.weightsFolder = weightsFolderOf(plan, *name);
    }
    return name || !settings.isJudged ? std::optional(scorer) : std::nullopt;
}

} // namespace

RlhfSettings rlhfSettingsOf(const Plan& plan) {
    const ObjectivePlan& given = plan.objective;
    const std::int64_t length = plan.training.sequenceLength;
    const std::int64_t responseTokens = given.responseTokens.value_or((length + 1) / 2);
    RlhfSettings settings{
        .responseTokens = responseTokens,
        .promptTokens = length - responseTokens,
        .groupSize = given.groupSize.value_or(4),
        .klPenalty = given.klPenalty.value_or(0.04),
        .clip = given.clip.value_or(0.2),
        .epochs = given.epochs.value_or(1),
        .isJudged = given.judgePrompt.has_value(),
        .scoredTokens = length,
    };
    if (settings.isJudged) {
        settings.comparesResponses = marksIn(*given.judgePrompt, kOtherResponseMark) > 0;
        settings.scoredTokens = given.judgeSequenceLength.value_or(roomForJudge(plan, settings));
    }
    return settings;
}

bool isReadBy(const ObjectivePlan& objective, std::string_view path) {
    return !path.starts_with("objective.") || path == "objective.kind" ||
           objective.is(readerOfKey(path));
}

std::string_view scorerField(const ObjectivePlan& objective) {
    return objective.judgePrompt ? "objective.judge" : "objective.reward_model";
}

std::optional<Scorer> resolveObjective(const Plan& plan, const ModelShape& model,
                                       const Diagnostics& byThemselves, Diagnostics& diagnostics) {
    const ObjectivePlan& objective = plan.objective;
    if (diagnostics.hasErrorIn("objective")) {
        return std::nullopt;
    }
    warnOfIdleObjectiveKeys(plan, diagnostics);
    if (objective.is(Objective::NextToken)) {
        return std::nullopt;
    }
    refuseClashes(plan, model, diagnostics);
    if (!areSound({"training.seq_len", "training.global_batch", "training.micro_batch"},
                  byThemselves)) {
        return std::nullopt;
    }
    if (!objective.is(Objective::Rlhf)) {
        checkPairBatches(plan.training, diagnostics);
        return std::nullopt;
    }
    checkResponses(plan, model, diagnostics);
    if (objective.judge || objective.judgePrompt || objective.judgeAnswers) {
        checkJudgeKeys(objective, diagnostics);
    }
    const bool canPlace = areSound(
        {"model", "mesh", "sharding", "pipeline", "objective", "adapter.rank"}, diagnostics);
    return canPlace ? resolveScorer(plan, model, diagnostics) : std::nullopt;
}

} // namespace weft
