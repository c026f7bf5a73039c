#include "runtime/launch/preflight.h"

#include "core/base/units.h"
#include "core/model/initial_weights.h"
#include "runtime/data/data_checks.h"
#include "runtime/data/tokenizer.h"
#include "runtime/launch/launch.h"
#include "runtime/launch/manual.h"
#include "runtime/launch/programs.h"
#include "runtime/launch/scorer_checks.h"

#include <fmt/core.h>

namespace weft {
namespace {

/// 0 if the model is wrong, which is reported elsewhere.
std::int64_t vocabularyOf(const Plan& plan) {
    Diagnostics reportedElsewhere;
    return resolveModel(plan, reportedElsewhere).value_or(ModelShape{}).vocab;
}

std::int64_t sequenceLengthOf(const Plan& plan, const Diagnostics& diagnostics) {
    return diagnostics.hasErrorIn("training.seq_len") ? 1 : plan.training.sequenceLength;
}

void checkManual(const Plan& plan, Diagnostics& diagnostics) {
    if (plan.data.format.value_or(DataFormat::Text) != DataFormat::Text) {
        diagnostics.error("data.format",
                          "the plan names no file, and so trains on Weft's manual, which is text",
                          "Set data.path, or remove the key.");
    }
    if (diagnostics.hasErrorIn("data.tokenizer")) {
        return;
    }
    const std::unique_ptr<const Tokenizer> tokenizer = loadTokenizer(plan);
    const std::string unit = plan.data.tokenizer ? "token" : "byte";
    std::vector<std::int32_t> ids;
    tokenizer->encode(manualText(), ids);
    if (const std::int64_t length = sequenceLengthOf(plan, diagnostics);
        std::ssize(ids) <= length && plan.objective.is(Objective::NextToken)) {
        diagnostics.error("data.path",
                          fmt::format("without it the plan trains on Weft's manual, whose {} are "
                                      "fewer than one sample of {}",
                                      counted(std::ssize(ids), unit), formatCount(length + 1)),
                          "Name a longer text, or lower training.seq_len.");
    }
    const std::int64_t vocabulary = vocabularyOf(plan);
    const std::string_view field = plan.model.from ? "model.from" : "model.vocab";
    if (vocabulary > 0 && !plan.data.tokenizer && vocabulary < tokenizer->size()) {
        diagnostics.error(
            field,
            fmt::format("Weft's manual needs all 256 byte tokens, and the model has {}",
                        vocabulary),
            "Use a vocabulary of 256, or name a text with smaller bytes as data.path.");
    } else if (vocabulary > 0 && !ids.empty() && std::ranges::max(ids) >= vocabulary) {
        diagnostics.error(field,
                          fmt::format("the tokenizer gives Weft's manual ids up to {}, and the "
                                      "model has {} tokens",
                                      std::ranges::max(ids), vocabulary),
                          fmt::format("Use the model's own tokenizer, or a vocabulary of {}.",
                                      tokenizer->size()));
    }
}

void checkWeights(const Plan& plan, Diagnostics& diagnostics) {
    const Plan modelAlone{.model = plan.model,
                          .training = {.sequenceLength = 1},
                          .adapter = plan.adapter,
                          .folder = plan.folder};
    Diagnostics reportedElsewhere;
    try {
        if (std::optional<Job> job = resolve(modelAlone, Host{}, reportedElsewhere)) {
            job->plan.objective = plan.objective;
            const InitialWeights checkedOnOpening(*job, buildModel(*job));
        }
    } catch (const InputError& error) {
        diagnostics.error("model.from", error);
    }
}

/// A plan's stack and attention are refused by their own keys.
void checkKernelsExist(const Job& job, const Program& program, Diagnostics& diagnostics) {
    if (job.plan.stack != Stack::Weft || job.plan.training.attention != AttentionKind::Flash) {
        return;
    }
    for (const Graph& graph : program.model.graphs) {
        for (const Node& node : graph.nodes) {
            if (traitsOf(node.kind).isOnlyPriced) {
                diagnostics.error(
                    "model",
                    fmt::format("it needs {}, which can only be simulated", nameOf(node.kind)),
                    "Use weft simulate, or another model.");
                return;
            }
        }
    }
}

void checkIsOwnStack(const Plan& plan, Diagnostics& diagnostics) {
    if (plan.stack != Stack::Weft) {
        diagnostics.error(
            "stack",
            fmt::format("the plan predicts {}, and only weft runs here", nameOf(plan.stack)),
            "Set it to weft, or use weft export to run it there.");
    }
    if (plan.training.attention != AttentionKind::Flash) {
        diagnostics.error("training.attention", "standard attention can only be simulated",
                          "Set it to flash, which trains the same.");
    }
}

} // namespace

void checkNamedFiles(const Plan& plan, Diagnostics& diagnostics) {
    if (plan.model.from) {
        checkWeights(plan, diagnostics);
    }
    checkDataFiles(plan, diagnostics);
    checkScorerFiles(plan, diagnostics);
}

void checkTrainable(const Job& job, const Program& program, bool readsData,
                    Diagnostics& diagnostics) {
    checkIsOwnStack(job.plan, diagnostics);
    checkScorerCanRun(job.plan, diagnostics);
    if (readsData) {
        checkNamedFiles(job.plan, diagnostics);
    } else if (job.plan.model.from) {
        checkWeights(job.plan, diagnostics);
    }
    if (readsData && trainsOnManual(job.plan)) {
        checkManual(job.plan, diagnostics);
    }
    checkKernelsExist(job, program, diagnostics);
}

void preflight(const Job& job, const Program& program, const Host& host,
               const Destination& destination, Diagnostics& diagnostics) {
    preflight(job.plan, diagnostics);
    checkKernelsExist(job, program, diagnostics);
    checkDestination(job, program, host, destination, diagnostics);
}

void preflight(const Plan& plan, Diagnostics& diagnostics) {
    checkIsOwnStack(plan, diagnostics);
    checkScorerCanRun(plan, diagnostics);
    checkNamedFiles(plan, diagnostics);
    if (trainsOnManual(plan)) {
        checkManual(plan, diagnostics);
    }
    try {
        findMpirun();
        findOwnProgram("weft-rank");
    } catch (const InputError& error) {
        diagnostics.error({}, error);
    }
}

} // namespace weft
