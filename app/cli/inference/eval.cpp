#include "app/cli/inference/commands.h"
#include "app/cli/interruptions.h"
#include "app/cli/report.h"
#include "app/cli/status_line.h"
#include "core/base/units.h"

#include <fmt/core.h>

namespace weft::cli {
namespace {

template <class Result>
Result unlessStopped(std::optional<Result> result) {
    if (!result) {
        throw std::runtime_error("the evaluation was stopped");
    }
    return std::move(*result);
}

TextLoss lossOf(const OpenedModel& model, const LossRequest& request,
                const StopRequested& isStopped) {
    const StatusLine status;
    status.show("loading the model");
    const auto show = [&](const TextLoss& soFar) {
        status.show(fmt::format("loss {:.4f} over {}", soFar.loss, counted(soFar.tokens, "token")));
    };
    return unlessStopped(measureLoss(model, request, show, isStopped));
}

ChoiceScores scoresOf(const OpenedModel& model, const std::filesystem::path& file,
                      const StopRequested& isStopped) {
    const StatusLine status;
    status.show("loading the model");
    const auto show = [&](double share) { status.show("scoring: " + formatPercent(share)); };
    return unlessStopped(scoreChoices(model, file, show, isStopped));
}

void printLoss(const TextLoss& loss) {
    fmt::print("loss        {:.6f}\nperplexity  {:.4f}\ntokens      {}\n", loss.loss,
               loss.perplexity(), formatCount(loss.tokens));
}

void printScores(const ChoiceScores& scores) {
    fmt::print("questions   {}\n", formatCount(std::ssize(scores.logLikelihoods)));
    fmt::print("accuracy    {:.2f}% by summed log-likelihood\n"
               "            {:.2f}% by log-likelihood per token\n"
               "            {:.2f}% by log-likelihood per byte\n",
               100 * scores.accuracy[ChoiceLength::None],
               100 * scores.accuracy[ChoiceLength::Tokens],
               100 * scores.accuracy[ChoiceLength::Bytes]);
}

} // namespace

ExitStatus evalCommand(const PlanOptions& options, const EvalOptions& eval) {
    Diagnostics diagnostics;
    const std::optional<OpenedModel> model = openAndFetch(eval.source, diagnostics);
    if (!model) {
        return refuse(options, diagnostics);
    }
    const bool measuresLoss = eval.loss.file || eval.loss.mostBatches || !eval.choices;
    if (measuresLoss) {
        checkLossRequest(*model, eval.loss, diagnostics);
    } else {
        adviseOnTokenizer(*model, diagnostics);
    }
    if (diagnostics.hasErrors()) {
        return refuse(options, diagnostics);
    }
    printDiagnostics(diagnostics);
    fmt::print(stderr, "{}; {} on {}\n", describeWeights(*model), describe(model->job.plan.mesh),
               nameOf(model->destination.venue));

    const StopRequested isStopped = [requests = catchInterruptions()] { return requests() > 0; };
    OrderedJson result = jsonOfModel(*model);
    if (eval.choices) {
        const ChoiceScores scores = scoresOf(*model, *eval.choices, isStopped);
        result["questions"] = scores.logLikelihoods.size();
        result["accuracy"] = scores.accuracy[ChoiceLength::None];
        result["accuracy_per_token"] = scores.accuracy[ChoiceLength::Tokens];
        result["accuracy_per_byte"] = scores.accuracy[ChoiceLength::Bytes];
        result["log_likelihoods"] = scores.logLikelihoods;
        if (!options.json) {
            printScores(scores);
        }
    }
    if (measuresLoss) {
        const TextLoss loss = lossOf(*model, eval.loss, isStopped);
        result["loss"] = loss.loss;
        result["perplexity"] = loss.perplexity();
        result["tokens"] = loss.tokens;
        if (!options.json) {
            printLoss(loss);
        }
    }
    if (options.json) {
        printJson(result, true, diagnostics);
    }
    return ExitStatus::Done;
}

} // namespace weft::cli
