#include "core/analysis/run_analysis.h"
#include "core/analysis/step_trace.h"
#include "core/analysis/wording.h"
#include "core/plan/plan_file.h"
#include "core/profile/chrome_trace.h"
#include "core/report/report.h"
#include "core/sim/study.h"
#include "core/trace/run_follower.h"
#include "core/trace/run_record.h"
#include "runtime/remote/run_list.h"
#include "tests/readers/format.h"

namespace weft::readers::event_log {
namespace {

constexpr Host kMachine{.cores = 2, .memoryBytes = std::int64_t{1} << 30};
constexpr std::string_view kPlan = R"({"weft": 1, "model": {"family": "mlp", "widths": [4, 4, 4]},
  "mesh": {"pp": 2}, "training": {"global_batch": 1, "micro_batch": 1}})";

/// Whatever the command line and the studio make of a run's folder.
std::string read(const std::filesystem::path& file) {
    const RunFolder folder{file.parent_path()};
    writeFile(folder.plan(), kPlan);
    const RunRecord record = readRun(folder);
    std::string digest = toSummaryJson(record);
    digest += record.death ? weft::describe(*record.death) : "";
    digest += record.hang ? weft::describe(*record.hang) : "";
    remote::glanceAt(folder);
    runReport(folder, kMachine);
    const analysis::RunAnalysis analysed = analysis::analyseRun(folder, kMachine);
    digest += verdictOn(analysed.gap()) + summaryOf(analysed.criticalPath());
    writeChromeTrace(readTracedSteps(folder), [&](std::string_view text) { digest += text; });
    return digest;
}

std::string sample(std::int64_t steps) {
    constexpr int kStepsPerTimeline = 20;
    Diagnostics none;
    const Study planned = study(parsePlan(kPlan, none).value(), kMachine);
    const Prediction& prediction = planned.prediction.value();
    std::string log;
    const auto add = [&log](const RunEvent& event) { log += toJsonLine(event); };
    add(RunStarted{.device = "cpu", .ranks = 2, .steps = steps, .tokensPerStep = 1});
    add(RankReady{.rank = 1, .pipelineRank = 1, .plannedBytes = 4096, .host = "node1"});
    add(RankDied{.rank = 1, .host = "node1", .signal = 9, .instruction = "start-up"});
    add(RunRestarted{.reason = "rank 1 died."});
    for (std::int64_t step = 1; step <= steps; ++step) {
        const double seconds = prediction.stepSeconds * (2 + 0.01 * (step % 7));
        add(StepFinished{step, 1.0 / step, 0.5, 1e-3, seconds, 3 * step * prediction.stepSeconds});
        if (step % kStepsPerTimeline != 2) {
            continue;
        }
        for (const RankPrediction& rank : prediction.ranks) {
            add(TimelineMeasured{step, rank.timeline});
            add(MemorySampled{rank.timeline.rank, step * seconds, 1 << 20, 1 << 21});
        }
    }
    add(ValidationMeasured{steps, 0.25, 64, 0.1});
    add(ExpertLoadMeasured{steps, {{3, 5}}, {1}});
    add(StragglerFlagged{1, steps, 1.5});
    add(HangDetected{
        2, {1}, {{0, "node0", RankState::Waiting, steps, "send", {{"send", "", {1}}}}}});
    add(RunEnded{RunStatus::Failed, "it hung"});
    return log;
}

Format describe() {
    return {.name = "event_log",
            .fileName = "events.jsonl",
            .isEdited = true,
            .read = read,
            .sample = sample,
            .usualCount = 10'000,
            .excesses = {
                {"an endless line",
                 [](const std::filesystem::path& file) {
                     writeFile(file, sample(3));
                     resize_file(file, std::uintmax_t{8} << 30);
                 },
                 "over the limit of 128 MiB"},
                {"ranks",
                 [](const std::filesystem::path& file) {
                     writeFile(file, toJsonLine(RunStarted{.ranks = kMostRanksInLog + 1}));
                 },
                 "over the limit of 131,072"},
                {"restarts",
                 [](const std::filesystem::path& file) {
                     writeFile(file, repeated(toJsonLine(RunRestarted{}), 1001));
                 },
                 "line 1,001 goes over the limit of 1,000 restarts"},
            }};
}

const Listed kListed(describe);

} // namespace
} // namespace weft::readers::event_log
