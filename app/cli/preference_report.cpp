#include "app/cli/preference_report.h"

#include "core/base/units.h"
#include "core/trace/step_phases.h"

#include <fmt/core.h>

namespace weft::cli {
namespace {

StepPhases phasesOf(const Prediction& prediction) {
    StepPhases phases;
    for (const RankPrediction& rank : prediction.ranks) {
        phases.add(rank.timeline);
    }
    return phases;
}

/// On the rank that is fullest.
std::int64_t frozenBytesOf(const Study& study, std::size_t model) {
    const RankProgram& rank = study.program->ranks[study.prediction->fullestRank];
    std::int64_t bytes = 0;
    for (const ParameterState& state : rank.frozenParameters[model]) {
        bytes += rank.buffers[state.buffers[Region::Weights]].bytes;
    }
    return bytes;
}

std::string_view roleOf(const FrozenModel& model, const Plan& plan) {
    if (model.firstUse == ActKind::Reference) {
        return "reference";
    }
    return plan.objective.judgePrompt ? "judge" : "reward_model";
}

} // namespace

std::string leadingFiguresOf(const PreferenceFigures& figures) {
    if (figures.reward) {
        return fmt::format("  reward {:.3f}  kl {:.3f}", *figures.reward,
                           figures.divergence.value_or(0));
    }
    return figures.accuracy ? fmt::format("  margin {:.3f}  accuracy {:.2f}",
                                          figures.list().front().value, *figures.accuracy)
                            : "";
}

std::string meaningOf(const ValidationMeasured& validation) {
    return validation.accuracy ? "accuracy " + formatPercent(*validation.accuracy)
                               : fmt::format("perplexity {:.2f}", validation.perplexity());
}

void printPreferences(const RunOutline& record, const Prediction* prediction) {
    const std::vector<ObjectiveFigure> first = record.firstPreference.list();
    const PreferenceFigures& last = record.latestPreference;
    for (std::size_t index = 0; index < std::min(first.size(), last.list().size()); ++index) {
        const auto& [name, value] = first[index];
        fmt::print("        {} {:.4f} to {:.4f}{}\n", name, value, last.list()[index].value,
                   name == "reward" && last.isModelLabelled ? ", model-labelled" : "");
    }
    StepPhases measured;
    for (const RankRecord& rank : record.ranks) {
        if (rank.timeline) {
            measured.add(rank.timeline->timeline);
        }
    }
    for (const StepPhase phase : allValues<StepPhase>()) {
        if (measured.areSeveral() && measured.has(phase)) {
            fmt::print("  phase {} {} in the last step that was timed{}\n", nameOf(phase),
                       formatSeconds(measured.secondsOf(phase)),
                       prediction != nullptr
                           ? fmt::format(", {} simulated",
                                         formatSeconds(phasesOf(*prediction).secondsOf(phase)))
                           : "");
        }
    }
}

void printPhases(const Study& study) {
    const StepPhases phases = phasesOf(*study.prediction);
    const auto row = [](std::string_view label, const std::string& value,
                        const std::string& basis) {
        fmt::print("  {:<12} {:<16} {}\n", label, value, basis);
    };
    for (const StepPhase phase : allValues<StepPhase>()) {
        if (phases.areSeveral() && phases.has(phase)) {
            const double seconds = phases.secondsOf(phase);
            row(nameOf(phase), formatSeconds(seconds),
                formatPercent(seconds / study.prediction->stepSeconds) + " of the step");
        }
    }
    const std::vector<FrozenModel>& frozen = study.program->frozenModels;
    for (std::size_t index = 0; index < frozen.size(); ++index) {
        row(roleOf(frozen[index], study.job->plan), formatBytes(frozenBytesOf(study, index)),
            fmt::format("of the peak: {} frozen parameters",
                        formatCount(frozen[index].model.parameterCount())));
    }
}

void addPhases(OrderedJson& json, const Study& study) {
    const StepPhases phases = phasesOf(*study.prediction);
    for (const StepPhase phase : allValues<StepPhase>()) {
        if (phases.areSeveral() && phases.has(phase)) {
            json["phase_seconds"][std::string(nameOf(phase))] = phases.secondsOf(phase);
        }
    }
    const std::vector<FrozenModel>& frozen = study.program->frozenModels;
    for (std::size_t index = 0; index < frozen.size(); ++index) {
        json["frozen_bytes"][std::string(roleOf(frozen[index], study.job->plan))] =
            frozenBytesOf(study, index);
    }
}

} // namespace weft::cli
