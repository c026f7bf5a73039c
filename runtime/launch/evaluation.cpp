#include "core/base/files.h"
#include "core/base/units.h"
#include "runtime/data/data_checks.h"
#include "runtime/data/data_file.h"
#include "runtime/inference/choices.h"
#include "runtime/inference/forward_plans.h"
#include "runtime/launch/inference_ranks.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

namespace weft {
namespace {

void requireNumber(double loss) {
    if (!std::isfinite(loss)) {
        throw std::runtime_error(fmt::format(
            "the loss is {}. Check the weights, or use bf16 or fp32 in place of fp16", loss));
    }
}

/// Its only data is the file to measure.
Plan planToMeasure(const OpenedModel& model, const LossRequest& request) {
    Plan plan = planForLoss(model.job);
    plan.data.path.reset();
    plan.data.mix.reset();
    plan.data.weights.reset();
    if (request.file) {
        plan.data.validation = absolute(*request.file);
    } else if (!plan.data.validation) {
        throw InputError("data.validation: the plan has nothing to measure",
                         "Name a file there, or with --data or --choices.");
    }
    return plan;
}

/// A context and one of its choices, as LoadTokens reads them: only the choice's are targets.
struct Candidate {
    std::vector<std::int32_t> words;
    EnumArray<ChoiceLength, std::size_t> lengths;
};

std::vector<Candidate> candidatesOf(const OpenedModel& model, const Question& question) {
    std::vector<std::int32_t> context = tokensOfOpening(model, question.context);
    std::ranges::transform(context, context.begin(), std::bit_not{});
    std::vector<Candidate> candidates;
    for (std::size_t choice = 0; choice < question.choices.size(); ++choice) {
        const std::vector<std::int32_t> own = tokensOfText(model, question.continuation(choice));
        std::vector<std::int32_t> words = context;
        words.insert(words.end(), own.begin(), own.end());
        const ModelShape& shape = model.job.model;
        if (shape.hasPositionTable() && std::ssize(words) - 1 > shape.maxPositions) {
            throw InputError(fmt::format("with choice {} it has {}, and the model has {}", choice,
                                         counted(std::ssize(words), "token"),
                                         counted(shape.maxPositions, "position")),
                             "Shorten it, or leave it out.");
        }
        candidates.push_back({words, {{1, own.size(), question.choices[choice].size()}}});
    }
    return candidates;
}

/// Of all the questions, one after another.
std::vector<Candidate> allCandidates(const OpenedModel& model, const std::filesystem::path& file,
                                     const std::vector<Question>& questions) {
    std::vector<Candidate> all;
    for (const Question& question : questions) {
        try {
            std::ranges::move(candidatesOf(model, question), std::back_inserter(all));
        } catch (const InputError& error) {
            throw InputError(
                fmt::format("{}, line {}: {}", file.string(), question.line, error.what()),
                error.remedy());
        }
    }
    return all;
}

void writeSequences(const InferenceRanks& ranks, const std::vector<Candidate>& candidates) {
    constexpr std::int32_t kPadding = ~0;
    AppendFile file(ranks.folder().sequences());
    for (const Candidate& candidate : candidates) {
        std::vector<std::int32_t> row = candidate.words;
        row.resize(ranks.job().plan.training.sequenceLength + 1, kPadding);
        file.append(asBytes<std::int32_t>(row));
    }
}

/// The first, of any that tie.
int bestChoice(std::span<const double> logLikelihoods, std::span<const Candidate> candidates,
               ChoiceLength length) {
    std::vector<double> scores(logLikelihoods.size());
    for (std::size_t choice = 0; choice < scores.size(); ++choice) {
        scores[choice] =
            logLikelihoods[choice] / static_cast<double>(candidates[choice].lengths[length]);
    }
    return static_cast<int>(std::ranges::max_element(scores) - scores.begin());
}

ChoiceScores tallyChoices(const std::vector<Question>& questions,
                          std::span<const Candidate> candidates,
                          std::span<const double> logLikelihoods) {
    ChoiceScores scores;
    for (const Question& question : questions) {
        const std::span own = logLikelihoods.first(question.choices.size());
        scores.logLikelihoods.emplace_back(own.begin(), own.end());
        for (const ChoiceLength length : allValues<ChoiceLength>()) {
            scores.accuracy[length] +=
                bestChoice(own, candidates, length) == question.answer ? 1 : 0;
        }
        candidates = candidates.subspan(own.size());
        logLikelihoods = logLikelihoods.subspan(own.size());
    }
    for (double& right : scores.accuracy) {
        right /= static_cast<double>(questions.size());
    }
    return scores;
}

} // namespace

void checkLossRequest(const OpenedModel& model, const LossRequest& request,
                      Diagnostics& diagnostics) {
    Diagnostics found;
    const Plan plan = planToMeasure(model, request);
    checkDataFiles(plan, found);
    for (const auto& [severity, key, message, remedy] : found.all()) {
        const std::string field = request.file && key == "data.validation" ? "--data" : key;
        if (severity == Severity::Error) {
            diagnostics.error(field, message, remedy);
        } else if (key == "data.validation") {
            diagnostics.warning(field, message, remedy);
        }
    }
    if (!found.hasErrors() && !identifyDataFile(plan, plan.data.validation.value()).holdsIds()) {
        adviseOnTokenizer(model, diagnostics);
    }
}

std::optional<TextLoss> measureLoss(const OpenedModel& model, const LossRequest& request,
                                    const std::function<void(const TextLoss&)>& onProgress,
                                    const StopRequested& isStopped) {
    const Plan plan = planToMeasure(model, request);
    const std::int64_t batchesInOne =
        model.job.plan.training.globalBatch / plan.training.globalBatch;
    InferenceRanks ranks(model, plan,
                         LossErrand{request.mostBatches
                                        ? *request.mostBatches * batchesInOne
                                        : std::numeric_limits<std::int64_t>::max()});
    TextLoss result;
    const auto onBatch = [&](const LossSum& sum) {
        requireNumber(sum.loss);
        result = {sum.mean(), sum.targets};
        onProgress(result);
    };
    return ranks.run<LossSum>(onBatch, isStopped) ? std::optional(result) : std::nullopt;
}

std::optional<ChoiceScores> scoreChoices(const OpenedModel& model,
                                         const std::filesystem::path& file,
                                         const std::function<void(double)>& onProgress,
                                         const StopRequested& isStopped) {
    const std::vector<Question> questions = readQuestions(file);
    const std::vector<Candidate> candidates = allCandidates(model, file, questions);
    std::int64_t longest = 1;
    for (const Candidate& candidate : candidates) {
        longest = std::max(longest, std::ssize(candidate.words) - 1);
    }
    InferenceRanks ranks(model, planForScoring(model.job, longest),
                         ScoringErrand{std::ssize(candidates)},
                         "Leave out the longest questions, or use a smaller model.");
    writeSequences(ranks, candidates);
    std::vector<double> logLikelihoods;
    const auto onLoss = [&](const double& loss) {
        requireNumber(loss);
        logLikelihoods.push_back(-loss);
        onProgress(static_cast<double>(logLikelihoods.size()) /
                   static_cast<double>(candidates.size()));
    };
    if (!ranks.run<double>(onLoss, isStopped)) {
        return std::nullopt;
    }
    return tallyChoices(questions, candidates, logLikelihoods);
}

} // namespace weft
