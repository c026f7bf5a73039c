#pragma once

#include "core/base/json.h"
#include "core/sim/study.h"
#include "core/trace/run_outline.h"

// What the command line says of preference training. Each says nothing of another objective.

namespace weft::cli {

/// "  reward 0.412  kl 0.003": the two that a line of progress has room for.
std::string leadingFiguresOf(const PreferenceFigures& figures);

/// "perplexity 12.30", or for pairs "accuracy 81.2%".
std::string meaningOf(const ValidationMeasured& validation);

/// The figures of a run's first step and its last, and the phases of the last that was timed.
void printPreferences(const RunOutline& record, const Prediction* prediction);

/// The phases of a simulated step, and the frozen models' weights.
void printPhases(const Study& study);
void addPhases(OrderedJson& json, const Study& study);

} // namespace weft::cli
