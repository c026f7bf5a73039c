#include "runtime/remote/run_list.h"

#include "core/plan/plan_file.h"
#include "core/trace/run_follower.h"
#include "runtime/launch/run_index.h"
#include "runtime/remote/log_ends.h"
#include "runtime/remote/target.h"

#include <map>

namespace weft::remote {

std::string ListedRun::state() const {
    if (status != RunStatus::Running || hasStarted) {
        return std::string(nameOf(status));
    }
    if (!queue || queue->state == "RUNNING") {
        return "starting";
    }
    return queue->reason.empty() ? "queued" : "queued (" + queue->reason + ")";
}

ListedRun glanceAt(const RunFolder& folder) {
    if (!folder.holdsRun()) {
        throw InputError(folder.path.string() + " holds no run",
                         "Name a run's folder. weft runs lists them.");
    }
    const std::optional<Origin> origin = originOf(folder);
    // Asked first: whatever a supervisor wrote before it left is then in the log.
    const bool mayGoOn = folder.mayGoOn();
    const InputFile log(folder.events());
    ListedRun run{.folder = folder,
                  .target = origin ? origin->target : std::string(kThisMachine),
                  .queue = queueStateOf(folder)};
    if (const std::optional<RunStarted> started = startOf(log)) {
        run.hasStarted = true;
        run.steps = started->steps;
        run.date = started->date;
    } else if (Diagnostics unread; const auto plan = loadPlan(folder.plan(), unread)) {
        run.steps = plan->training.steps;
    }
    if (const std::optional<StepFinished> step = lastStepOf(log)) {
        run.step = step->step;
        run.loss = step->loss;
    }
    if (const std::optional<RunEnded> ending = endingOf(log)) {
        run.status = ending->status;
        run.reason = ending->reason;
        // Slurm is not asked again, so its last word would be stale.
        run.queue = run.queue ? std::optional(QueueState{run.queue->job}) : std::nullopt;
    } else if (!mayGoOn) {
        run.status = RunStatus::Failed;
        run.reason = kSupervisorWasKilled;
    }
    return run;
}

std::vector<ListedRun> listRuns() {
    std::vector<ListedRun> runs;
    for (const RunFolder& folder : rememberedRuns()) {
        try {
            if (folder.holdsRun()) {
                runs.push_back(glanceAt(folder));
            }
        } catch (const InputError& error) {
            runs.push_back(
                {.folder = folder, .status = RunStatus::Failed, .problem = error.what()});
        }
    }
    return runs;
}

std::vector<ListedRun> refreshRuns(const Caller& caller) {
    std::vector<ListedRun> runs = listRuns();
    std::map<std::string, std::string> unreachable;
    for (ListedRun& run : runs) {
        if (run.status != RunStatus::Running || !isMirror(run.folder)) {
            continue;
        }
        try {
            if (unreachable.contains(run.target)) {
                run.problem = unreachable[run.target];
                continue;
            }
            MirrorFollower(run.folder).catchUp(caller);
            run = glanceAt(run.folder);
        } catch (const Cancelled&) {
            throw;
        } catch (const Unreachable& error) {
            run.problem = unreachable[run.target] = error.what();
        } catch (const std::runtime_error& error) {
            run.problem = error.what();
        }
    }
    return runs;
}

} // namespace weft::remote
