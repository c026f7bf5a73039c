#include "runtime/launch/supervisor.h"

#include "core/base/files.h"
#include "core/base/units.h"
#include "core/checkpoint/saved_tensors.h"
#include "core/checkpoint/shelf.h"
#include "core/plan/plan_file.h"
#include "core/trace/run_follower.h"
#include "core/trace/run_options.h"
#include "core/trace/run_record.h"
#include "runtime/clock.h"
#include "runtime/data/data_checks.h"
#include "runtime/launch/faults/inquest.h"
#include "runtime/launch/launch.h"
#include "runtime/launch/machine.h"
#include "runtime/launch/mpirun.h"
#include "runtime/launch/stop_deadline.h"

#include <fmt/core.h>
#include <sys/file.h>

#include <algorithm>
#include <thread>

namespace weft {
namespace {

constexpr auto kPollPause = std::chrono::milliseconds(20);
constexpr auto kTimeForMpirunToEnd = std::chrono::seconds(2);

Job loadJob(const RunFolder& folder, const Host& host) {
    Diagnostics diagnostics;
    const std::optional<Plan> plan = loadPlan(folder.plan(), diagnostics);
    const std::optional<Job> job = plan ? resolve(*plan, host, diagnostics) : std::nullopt;
    if (!job) {
        const Diagnostic& first = diagnostics.firstError();
        throw InputError(first.message, first.remedy);
    }
    return *job;
}

/// Where that cannot be found out, more than any run needs.
double freeBytesAt(const RunFolder& folder) {
    std::error_code unknown;
    return static_cast<double>(space(folder.path, unknown).available);
}

void adviseOnDisk(const Job& job, const RunFolder& folder, Diagnostics& advice) {
    const TrainingPlan& training = job.plan.training;
    const std::int64_t periodic =
        training.checkpointEvery > 0 ? (training.steps - 1) / training.checkpointEvery : 0;
    const std::int64_t atOnce = 1 + std::min(periodic, training.keepCheckpoints);
    const std::int64_t each = checkpointBytes(job, buildModel(job));
    const double freeBytes = freeBytesAt(folder);
    if (training.keepCheckpoints > 0 && freeBytes < static_cast<double>(atOnce) * each) {
        advice.warning("training.keep_checkpoints",
                       fmt::format("the run needs room for {} of {}, and its disk has {} free",
                                   counted(atOnce, "checkpoint"), formatBytes(each),
                                   formatBytes(std::llround(freeBytes))),
                       "Make room before it saves, or it will fail then.");
    }
}

class Supervisor {
public:
    Supervisor(const RunFolder& folder, const Supervision& supervision)
        : m_folder(folder),
          m_supervision(supervision),
          m_options(readRuntimeOptions(folder.options())),
          m_lock(folder.output()),
          m_follower(folder) {}

    RunOutline run() {
        const Host host = Host::detect();
        const Job job = loadJob(m_folder, host);
        Command command =
            mpirunCommand(m_folder, job.mesh.rankCount(), m_supervision.destination.venue,
                          m_supervision.takeSnapshots);
        // On SIGTERM mpirun would kill its ranks within a second, before they had saved.
        command.outlastsTermination = true;
        openLog(job, host);
        RunEnded ending = launch(job, command);
        while (isWorthRestarting(ending) && prepareRestart(ending)) {
            ending = launch(job, command);
        }
        closeLog(job, ending);
        return std::move(m_run);
    }

private:
    void openLog(const Job& job, const Host& host) {
        // Followers hold the lock for an instant, and another supervisor for its whole run.
        while (::flock(m_lock.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
               !m_folder.holdsRun()) {
            std::this_thread::sleep_for(kPollPause);
        }
        if (m_folder.holdsRun()) {
            throw InputError(m_folder.path.string() + " already holds a run",
                             "Choose a new folder.");
        }
        std::string lines = toJsonLine(RunStarted{
            .device = job.cluster.device.id,
            .ranks = job.mesh.rankCount(),
            .steps = job.plan.training.steps,
            .tokensPerStep = job.tokensPerStep(),
            .oversubscribed = isOversubscribed(job, host, m_supervision.destination),
            .venue = m_supervision.destination.venue,
            .machine = describeMachine(m_supervision.destination),
            .date = currentDate(),
        });
        Diagnostics advice;
        checkDataFiles(job.plan, advice);
        adviseOnDestination(job, host, m_supervision.destination, advice);
        adviseOnDisk(job, m_folder, advice);
        for (const Diagnostic& each : advice.all()) {
            lines += toJsonLine(Message{each.severity, each.message + ". " + each.remedy});
        }
        if (exists(m_folder.inherited())) {
            lines += readText(m_folder.inherited(), InputFile(m_folder.inherited()).sizeBytes());
        }
        writeAtomically(m_folder.metrics(), {});
        writeAtomically(m_folder.events(), lines);
        remove(m_folder.inherited());
    }

    /// Starts the ranks, and returns with no process left.
    RunEnded launch(const Job& job, const Command& command) {
        m_earlierOutputBytes = InputFile(m_folder.output()).sizeBytes();
        m_inquest.emplace(m_folder, job.mesh,
                          m_options.hangSecondsFor(
                              job.plan.cluster.timeoutSeconds.value_or(kDefaultTimeoutSeconds)));
        std::optional<RunEvent> fault;
        std::optional<int> exitStatus;
        {
            ProcessTree mpirun(command);
            watch(job, mpirun);
            // Whatever becomes of the ranks from here on is the supervisor's doing.
            fault = m_inquest->verdict(m_run);
            mpirun.terminate();
            exitStatus = mpirun.awaitExit(kTimeForMpirunToEnd);
        }
        follow();
        if (fault) {
            announce(*fault);
        }
        return outcome(job, exitStatus);
    }

    /// Until the ranks have ended, or should be ended.
    void watch(const Job& job, ProcessTree& mpirun) {
        for (bool isOver = false; !isOver;) {
            // Asked first, so that all which it printed is then heard.
            isOver = mpirun.awaitExit(kPollPause).has_value();
            follow();
            m_inquest->listen();
            isOver = isOver || m_inquest->isConcluded() || isOutOfPatience(job);
        }
    }

    bool isStopRequested() const {
        return m_supervision.interruptions() > 0 || exists(m_folder.stopRequest());
    }

    /// The ranks' own errors, such as a loss that is no number, and a lack of memory would only
    /// come again.
    bool isWorthRestarting(const RunEnded& ending) const {
        return ending.status == RunStatus::Failed && findError() == nullptr &&
               !(m_run.death && m_run.death->isOutOfMemory) &&
               std::ssize(m_run.restarts) < m_options.restarts;
    }

    /// Takes the run back to its last checkpoint, or adds to `ending` why that cannot be done.
    bool prepareRestart(RunEnded& ending) {
        try {
            discardDrafts(m_folder);
            RunRestarted restart{.attempt = static_cast<int>(m_run.restarts.size()) + 1,
                                 .elapsedSeconds = m_run.elapsedSeconds,
                                 .reason = ending.reason};
            if (latestCheckpoint(m_folder)) {
                const Checkpoint checkpoint(m_folder.path);
                checkpoint.verify(Contents::Everything);
                restart.step = checkpoint.step();
            }
            append(restart);
            follow();
            const RunRecord record = readRun(m_folder);
            std::string metrics;
            for (const StepFinished& step : record.ownSteps()) {
                metrics += toMetricsLine(step);
            }
            writeAtomically(m_folder.metrics(), metrics);
            return true;
        } catch (const std::runtime_error& error) {
            ending.reason += fmt::format(" It could not be restarted: {}.", error.what());
            return false;
        }
    }

    /// Only while no rank is writing. One that was killed may have left half a line.
    void append(const RunEvent& event) {
        AppendFile(m_folder.events())
            .append((m_follower.isMidLine() ? "\n" : "") + toJsonLine(event));
    }

    void announce(const RunEvent& event) {
        try {
            append(event);
            follow();
        } catch (const std::system_error&) {
            // A full disk must not hide it from the user too.
            m_supervision.onEvent(event);
            m_run.note(event);
        }
    }

    /// Passes on a request to stop.
    bool isOutOfPatience(const Job& job) {
        if (!m_stopDeadline && isStopRequested()) {
            requestStop(m_folder);
            m_stopDeadline.emplace(job, m_folder, m_run);
            if (job.plan.training.keepCheckpoints > 0) {
                m_supervision.onEvent(
                    Message{Severity::Note, "stopping once this step has ended and is saved"});
            }
        }
        return m_stopDeadline && (m_supervision.interruptions() > 1 || m_stopDeadline->hasPassed());
    }

    void follow() {
        m_follower.catchUp([this](RunEvent event) {
            m_supervision.onEvent(event);
            m_inquest->noteEvent(event);
            m_run.note(std::move(event));
        });
    }

    const Message* findError() const {
        const auto error = std::ranges::find(m_run.messages, Severity::Error, &Message::severity);
        return error != m_run.messages.end() ? &*error : nullptr;
    }

    RunEnded outcome(const Job& job, std::optional<int> exitStatus) const {
        if (const Message* error = findError()) {
            return {RunStatus::Failed, error->text};
        }
        if (exitStatus == 0 && m_run.lastStep() == job.plan.training.steps) {
            return {RunStatus::Finished};
        }
        // A rank that was sent SIGTERM stops them all, and leaves no request.
        // So does mpirun when it is told to end a run that hangs.
        if ((exitStatus == 0 && !m_run.hang) || isStopRequested()) {
            return {RunStatus::Stopped, "stopped on request"};
        }
        // The ranks could not even have said so.
        if (constexpr double kLeastRoomBytes = 1 << 16; freeBytesAt(m_folder) < kLeastRoomBytes) {
            return {RunStatus::Failed,
                    fmt::format("no space is left on the disk that holds {}. Make room, and resume "
                                "the run.",
                                m_folder.path.string())};
        }
        if (m_run.death) {
            return {RunStatus::Failed,
                    fmt::format("{} See {}.", describe(*m_run.death), m_folder.output().string())};
        }
        return {RunStatus::Failed,
                m_run.hang ? describe(*m_run.hang)
                           : explainFailure(m_folder, exitStatus.value(), m_earlierOutputBytes)};
    }

    void closeLog(const Job& job, RunEnded ending) {
        discardDrafts(m_folder);
        const std::vector<std::int64_t> saved = checkpointSteps(m_folder);
        ending.checkpointStep = saved.empty() ? 0 : saved.back();
        const bool hasLostSteps =
            job.plan.training.keepCheckpoints > 0 && ending.checkpointStep < m_run.lastStep();
        if (ending.status == RunStatus::Stopped && hasLostSteps) {
            ending.reason += fmt::format(", and killed before step {} was saved", m_run.lastStep());
            announce(Message{Severity::Warning, "the run was " + ending.reason});
        }
        m_run.note(ending);
        try {
            writeAtomically(m_folder.summary(), toSummaryJson(m_run));
            append(ending);
        } catch (const std::system_error& error) {
            if (ending.status != RunStatus::Failed) {
                ending = {RunStatus::Failed, error.what(), ending.checkpointStep};
                m_run.note(ending);
            }
        }
        m_supervision.onEvent(ending);
    }

    const RunFolder& m_folder;
    const Supervision& m_supervision;
    RuntimeOptions m_options;
    AppendFile m_lock;
    RunFollower m_follower;
    RunOutline m_run;
    std::int64_t m_earlierOutputBytes = 0;      ///< Those of earlier launches.
    std::optional<Inquest> m_inquest;           ///< Of the latest launch.
    std::optional<StopDeadline> m_stopDeadline; ///< Set once a stop has been asked for.
};

} // namespace

RunOutline supervise(const RunFolder& folder, const Supervision& supervision) {
    return Supervisor(folder, supervision).run();
}

} // namespace weft
