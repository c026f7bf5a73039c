#include "core/analysis/run_analysis.h"

#include "core/analysis/evidence.h"
#include "core/analysis/step_trace.h"
#include "core/base/units.h"
#include "core/base/words.h"
#include "core/plan/plan_file.h"
#include "core/sim/study.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <unordered_map>

namespace weft::analysis {
namespace {

/// With less of a step paired, its split would be a guess.
constexpr double kLeastPairedShare = 0.8;
constexpr double kNotableUnexplainedShare = 0.05;
constexpr const char* kForeignRemedy =
    "The folder's plan was edited, or another release ran it. Run it again.";

/// Null, with the reason in `caveats`, if the timelines cannot be used.
std::shared_ptr<const Evidence> evidenceOf(const std::shared_ptr<const Study>& study,
                                           const TimedSteps& steps, Diagnostics& caveats) {
    if (steps.typical.empty()) {
        caveats.warning({}, "no step was timed on every rank, so the gap cannot be split",
                        "Run it with --telemetry standard or full.");
        return nullptr;
    }
    if (const int ranks = study->program->mesh.rankCount(); ranks != steps.started.ranks) {
        caveats.warning(
            {},
            fmt::format("the run had {} and its plan has {}, so the gap cannot be split",
                        counted(steps.started.ranks, "rank"), ranks),
            kForeignRemedy);
        return nullptr;
    }
    auto evidence = std::make_shared<const Evidence>(study, steps.typical, steps.started.venue);
    if (!evidence->pairedShare) {
        return evidence;
    }
    const bool isEnough = *evidence->pairedShare >= kLeastPairedShare;
    const std::string outcome =
        isEnough ? "so the split is approximate"
                 : fmt::format("and only {} of the spans pair up, so the gap cannot be split",
                               formatPercent(*evidence->pairedShare));
    caveats.warning({}, "it ran another program than its plan now compiles to, " + outcome,
                    kForeignRemedy);
    return isEnough ? evidence : nullptr;
}

void noteHowItRan(const TimedSteps& steps, Gap& gap) {
    if (steps.damage) {
        gap.caveats.warning({}, steps.damage->message, steps.damage->remedy);
    }
    if (steps.started.oversubscribed) {
        gap.caveats.warning({},
                            "its ranks had to share cores or GPUs, which the simulation does not "
                            "know, so the gap says little about the plan",
                            "Run it where each rank has its own.");
    }
    if (gap.isSplit() && steps.isWarmUp) {
        gap.caveats.note({}, "this is the run's first step, which warms caches",
                         "Later steps are more typical.");
    } else if (gap.isSplit() && std::abs(gap.measured[Cause::Unexplained]) >
                                    kNotableUnexplainedShare * gap.measuredSeconds) {
        gap.caveats.note({}, "the timed steps are not much like the median one",
                         "Time more of them, with --telemetry full.");
    }
}

void noteStragglers(const Evidence& evidence, const TimedSteps& steps, const Job& job, Gap& gap) {
    std::vector<int> alone;
    for (int rank = 0; rank < evidence.graph.playerCount(); ++rank) {
        if (!evidence.paces->slowdownOf(rank)) {
            alone.push_back(rank);
        }
    }
    if (!alone.empty() && evidence.graph.playerCount() > 1) {
        gap.caveats.note({},
                         fmt::format("no other rank runs the kernels of {}, so a slow device there "
                                     "would count as compute",
                                     nameOfRanks(alone)),
                         "With replicas, or with the same layers on two stages, it can be told.");
    }
    const bool hasStragglers =
        std::ranges::count(gap.offenders, Cause::Stragglers, &Offender::cause) > 0;
    if (hasStragglers && job.mesh.size(Axis::Expert) > 1) {
        gap.caveats.note({}, "a rank whose experts get more tokens counts as a straggler",
                         "See the experts' load before you blame its hardware.");
    }
    for (const StragglerFlagged& flagged : steps.flagged) {
        if (!evidence.paces->isStraggler(flagged.rank)) {
            gap.caveats.note({},
                             fmt::format("rank {} was flagged as a straggler at step {}, but was "
                                         "none in the steps explained here",
                                         flagged.rank, flagged.step),
                             fmt::format("Explain step {} by itself.", steps.numbers.back()));
        }
    }
}

bool isNamedBy(std::string_view name, const WhatIf::Op& op) {
    return normalised(name).starts_with(normalised(op.prefix));
}

/// By task.
std::vector<double> speedsUnder(const WhatIf& change, const StepGraph& graph) {
    std::unordered_map<const Instruction*, double> known;
    std::vector<double> speeds;
    for (int task = 0; task < graph.size(); ++task) {
        const auto [speed, isNew] =
            known.try_emplace(graph[task].instruction,
                              graph[task].isKernel() ? change.kernelSpeed : change.linkSpeed);
        for (const WhatIf::Op& op : change.ops) {
            speed->second *= isNew && isNamedBy(opNameOf(graph[task]), op) ? op.speed : 1;
        }
        speeds.push_back(speed->second);
    }
    return speeds;
}

void checkPrefix(const WhatIf::Op& op, const std::vector<std::string>& names) {
    if (std::ranges::any_of(names, [&](const std::string& name) { return isNamedBy(name, op); })) {
        return;
    }
    std::set<std::string> kinds;
    for (const std::string& name : names) {
        kinds.insert(name.substr(0, name.find(' ')));
    }
    throw InputError(
        "no kernel or collective of the step has a name that starts with " + quote(op.prefix),
        "Their names start with " + listOf(std::vector(kinds.begin(), kinds.end())) + ".");
}

std::shared_ptr<const Study> studyOfRun(const RunFolder& folder, const Host& host) {
    Diagnostics unread;
    const std::optional<Plan> plan = loadPlan(folder.plan(), unread);
    auto studied = std::make_shared<Study>(plan ? study(*plan, host, unread) : Study{unread});
    if (!studied->prediction) {
        const Diagnostic& first = studied->diagnostics.firstError();
        throw InputError("its plan cannot be simulated: " + first.message, first.remedy);
    }
    return studied;
}

} // namespace

RunAnalysis::RunAnalysis(std::shared_ptr<const Study> study, TimedSteps steps)
    : m_study(std::move(study)),
      m_steps(std::move(steps)),
      m_gap{m_study->prediction->stepSeconds, m_steps.stepSeconds, m_steps.started.venue,
            splitPredicted(m_study)} {
    m_evidence = evidenceOf(m_study, m_steps, m_gap.caveats);
    m_gap.measured = m_evidence ? splitMeasured(*m_evidence) : m_gap.predicted;
    m_gap.measured[Cause::Unexplained] +=
        m_gap.measuredSeconds - std::reduce(m_gap.measured.begin(), m_gap.measured.end());
    if (m_evidence) {
        for (const TimedStep& step : m_steps.typical) {
            m_gap.steps.push_back(step.number);
        }
        m_gap.offenders = offendersIn(*m_evidence, m_gap.measuredSeconds);
        noteStragglers(*m_evidence, m_steps, *m_study->job, m_gap);
        // The others' timelines are now costs.
        m_steps.typical.resize(1);
    }
    noteHowItRan(m_steps, m_gap);
}

double RunAnalysis::secondsIf(const WhatIf& change) const {
    if (!m_evidence) {
        throw InputError("a what-if replays the run's timelines, and it has none that can be used",
                         "Run it again, with --telemetry standard or full.");
    }
    for (const WhatIf::Op& op : change.ops) {
        checkPrefix(op, opNames());
    }
    const std::vector<double> speeds = speedsUnder(change, m_evidence->graph);
    const double changedSeconds = m_evidence->meanLength([&](Costs& costs) {
        if (change.withoutStragglers) {
            m_evidence->cureStragglers(costs);
        }
        if (change.withoutHost) {
            costs.dropHost();
        }
        std::ranges::transform(costs.seconds, speeds, costs.seconds.begin(), std::divides{});
    });
    const double tailSeconds = change.withoutHost ? 0 : m_evidence->tailSeconds;
    // What is unexplained stays, so that to change nothing gives the median step.
    return std::max(0.0, changedSeconds + tailSeconds + m_gap.measured[Cause::Unexplained]);
}

Path RunAnalysis::criticalPath() const {
    return m_evidence ? StepTrace(*m_study->program, shownStep().timelines, lanesAt(m_gap.venue))
                            .criticalPath()
                      : Path();
}

std::vector<std::string> RunAnalysis::opNames() const {
    std::set<std::string_view> names;
    for (int task = 0; m_evidence && task < m_evidence->graph.size(); ++task) {
        names.insert(opNameOf(m_evidence->graph[task]));
    }
    return {names.begin(), names.end()};
}

RunAnalysis analyseRun(const RunFolder& folder, const Host& host,
                       std::optional<std::int64_t> onlyStep) {
    try {
        if (!folder.holdsRun()) {
            throw InputError("it holds no run",
                             "Name a folder with an events.jsonl, as weft run makes.");
        }
        TimedSteps steps = readTimedSteps(folder, onlyStep);
        return {studyOfRun(folder, host), std::move(steps)};
    } catch (const InputError& error) {
        throw InputError("cannot explain " + folder.path.string() + ": " + error.what(),
                         error.remedy());
    }
}

} // namespace weft::analysis
