#include "app/cli/run.h"

#include "app/cli/interruptions.h"
#include "app/cli/preference_report.h"
#include "app/cli/progress.h"
#include "app/cli/remote/commands.h"
#include "app/cli/remote/terminal.h"
#include "core/base/units.h"
#include "core/base/words.h"
#include "runtime/launch/launch.h"
#include "runtime/launch/mpirun.h"
#include "runtime/launch/run_index.h"
#include "runtime/launch/supervisor.h"
#include "runtime/remote/run_list.h"
#include "runtime/remote/shell_text.h"
#include "runtime/remote/target.h"

#include <fmt/core.h>

namespace weft::cli {
namespace {

void printOutcome(const RunOutline& record, const RunFolder& folder, const Prediction* prediction) {
    fmt::print("{} after {}{}\n", nameOf(record.status), counted(record.lastStep(), "step"),
               record.resumed ? fmt::format(", {} of them in this run",
                                            formatCount(std::ssize(record.ownMarks())))
                              : "");
    if (const std::span<const StepMark> steps = record.ownMarks(); !steps.empty()) {
        fmt::print("  loss  {:.4f} to {:.4f}\n", steps.front().loss, steps.back().loss);
        if (!record.validations.empty()) {
            const ValidationMeasured& last = record.validations.back();
            fmt::print("        {:.4f} in validation after step {}, {}\n", last.loss, last.step,
                       meaningOf(last));
        }
        printPreferences(record, prediction);
        fmt::print(
            "  step  {} measured on {} (median){}\n", formatSeconds(record.medianStepSeconds()),
            processorOf(record.started.value_or(RunStarted{}).venue),
            prediction != nullptr ? ", " + formatSeconds(prediction->stepSeconds) + " simulated"
                                  : "");
    }
    fmt::print("  run   {}\n", folder.path.string());
    const std::filesystem::path saved = folder.checkpoint(record.checkpointStep);
    if (record.checkpointStep > 0 && remote::isMirror(folder) && !exists(saved)) {
        fmt::print("  saved step {} on the target; weft fetch brings it here\n",
                   record.checkpointStep);
    } else if (record.checkpointStep > 0) {
        fmt::print("  saved {}\n", saved.string());
    }
}

std::string localScript(const RunFolder& folder, const Job& job, Venue venue) {
    const Command mpirun = mpirunCommand(folder, job.mesh.rankCount(), venue, false);
    return fmt::format("#!/bin/sh\nexport {}\nexec {} {}\n", remote::shellWords(mpirun.environment),
                       remote::shellWord(mpirun.program.string()),
                       remote::shellWords(mpirun.arguments));
}

} // namespace

RunFolder folderFor(const PlanOptions& options, const RunOptions& run) {
    return run.out.empty() ? freshRunFolder("runs", options.file.stem().string())
                           : RunFolder{run.out};
}

std::optional<Resumption> resumptionFor(const RunOptions& run, const Job& job,
                                        Diagnostics& diagnostics) {
    try {
        Resumption resumption({*run.resume, run.restartsData});
        resumption.check(job, diagnostics);
        return resumption;
    } catch (const InputError& error) {
        diagnostics.error("--resume", error);
        return std::nullopt;
    }
}

void offerScript(const std::string& script, const PlanOptions& options, const RunOptions& run,
                 const Diagnostics& diagnostics) {
    try {
        if (!run.script.empty()) {
            writeAtomically(run.script, script);
        }
    } catch (const std::system_error& error) {
        throw InputError(fmt::format("--save-script: {}", error.what()),
                         "Name a file in a folder that you may write to.");
    }
    if (run.isDryRun && options.json) {
        printJson({{"script", script}}, true, diagnostics);
    } else if (run.isDryRun) {
        printDiagnostics(diagnostics);
        fmt::print("{}", script);
    }
}

ExitStatus reportRun(const RunOutline& record, const RunFolder& folder,
                     const Prediction* prediction, bool json, Diagnostics diagnostics) {
    const bool hasFailed = record.status == RunStatus::Failed;
    if (hasFailed) {
        diagnostics.error({}, record.reason, {});
        fmt::print(stderr, "{}\n", toText(diagnostics.all().back()));
    }
    if (json) {
        OrderedJson result = OrderedJson::parse(toSummaryJson(record));
        result["folder"] = folder.path.string();
        printJson(result, !hasFailed, diagnostics);
    } else {
        printOutcome(record, folder, prediction);
    }
    return hasFailed ? ExitStatus::Failed : ExitStatus::Done;
}

ExitStatus reportDetached(const RunFolder& folder, bool json, const Diagnostics& diagnostics) {
    const remote::ListedRun run = remote::glanceAt(folder);
    if (json) {
        printJson(toJson(run), true, diagnostics);
    } else {
        fmt::print(
            "the run goes on by itself, on {0}{1}\n  weft follow {2}\n  weft stop {2}\n",
            run.target, run.queue ? " as job " + run.queue->job : "",
            remote::shellWord(
                ((folder.path.string().starts_with('-') ? "." : "") / folder.path).string()));
    }
    return ExitStatus::Done;
}

ExitStatus runCommand(const PlanOptions& options, const RunOptions& run,
                      std::optional<Venue> venue) {
    if (run.target && normalised(*run.target) != remote::kThisMachine) {
        return runOnTarget(options, run, venue);
    }
    auto [study, diagnostics, destination] = studyForRunning(options.file, venue);
    if (run.resume && !diagnostics.hasErrors() && remote::isMirror({*run.resume})) {
        remote::fetchRun({*run.resume}, remote::Checkpoints::Latest, terminalCaller());
    }
    std::optional<Resumption> resumption =
        run.resume && study.job ? resumptionFor(run, *study.job, diagnostics) : std::nullopt;
    if (diagnostics.hasErrors()) {
        return refuse(options, diagnostics);
    }
    const RunFolder folder = folderFor(options, run);
    offerScript(localScript(folder, *study.job, destination.venue), options, run, diagnostics);
    if (run.isDryRun) {
        return ExitStatus::Done;
    }
    Progress progress;
    const Supervision supervision{[&](const RunEvent& event) { progress.show(event); },
                                  catchInterruptions(), destination};
    try {
        createRunFolder(*study.job, *study.program, folder, resumption ? &*resumption : nullptr);
        // An earlier run that is still going may now remove its checkpoint.
        resumption.reset();
    } catch (const InputError& error) {
        diagnostics.error("--out", error);
        return refuse(options, diagnostics);
    }
    writeRuntimeOptions(folder, run.runtime);
    // The run's own log repeats what preflight advised.
    printDiagnostics(run.detaches ? diagnostics : study.diagnostics);
    fmt::print(stderr, "{}\n", headline(study));
    if (run.detaches) {
        startDetached(folder, destination.venue);
        return reportDetached(folder, options.json, diagnostics);
    }
    rememberRun(folder);
    return reportRun(supervise(folder, supervision), folder, &*study.prediction, options.json,
                     diagnostics);
}

} // namespace weft::cli
