#include "runtime/launch/resumption.h"

#include "core/checkpoint/objective_changes.h"
#include "core/checkpoint/plan_changes.h"
#include "core/checkpoint/shelf.h"
#include "core/plan/plan_file.h"
#include "core/trace/run_follower.h"
#include "core/trace/run_record.h"
#include "runtime/data/fingerprint.h"
#include "runtime/data/sample_stream.h"
#include "runtime/launch/manual.h"

#include <fmt/core.h>

namespace weft {
namespace {

/// Whether it would have saved a checkpoint if it had gone on. Its start is then all that there is
/// to resume from.
bool endedBeforeSaving(const RunFolder& run) {
    std::error_code absent;
    if (!exists(run.output(), absent) || latestCheckpoint(run)) {
        return false;
    }
    Diagnostics unread;
    const std::optional<Plan> plan = loadPlan(run.plan(), unread);
    const RunOutline record = run.holdsRun() ? readOutline(run) : RunOutline{};
    return plan && plan->training.keepCheckpoints > 0 && record.checkpointStep == 0 &&
           record.status != RunStatus::Finished && !run.isSupervised();
}

/// The steps and validations of a run up to a step, from its log or what was to begin that.
RunRecord historyOf(const RunFolder& run, std::int64_t lastStep) {
    RunRecord history;
    const std::filesystem::path log = run.holdsRun() ? run.events() : run.inherited();
    if (std::error_code absent; exists(log, absent)) {
        RunFollower(run, log).catchUp([&](RunEvent event) { history.apply(std::move(event)); });
    }
    // To go back to a checkpoint voids the same, whether to resume or to restart.
    history.apply(RunRestarted{.step = lastStep});
    return history;
}

/// A checkpoint's files never change, so two runs can share them.
void linkOrCopy(const std::filesystem::path& from, const std::filesystem::path& to) {
    std::error_code isOnOtherDisk;
    create_hard_link(canonical(from), to, isOnOtherDisk);
    if (isOnOtherDisk) {
        copy_file(from, to);
        flushToDisk(to);
    }
}

DataPosition positionIn(const Checkpoint& checkpoint) {
    return dataPositionFromJson(Json::parse(checkpoint.manifest().progress.dataPosition));
}

bool isInManual(const DataPosition& position) {
    return position.sources.size() == 1 &&
           position.sources.front().name == RunFolder{}.manual().filename();
}

} // namespace

Resumption::Resumption(ResumeRequest request, const ByteCounter& count)
    : m_request(std::move(request)) {
    if (endedBeforeSaving({m_request.from})) {
        m_run = {m_request.from};
        return;
    }
    m_checkpoint.emplace(m_request.from);
    m_checkpoint->verify(Contents::Everything, count);
    m_run = runOfCheckpoint(m_checkpoint->folder());
}

std::optional<std::filesystem::path> Resumption::manual() const {
    std::error_code absent;
    return m_run && exists(m_run->manual(), absent) ? std::optional(absolute(m_run->manual()))
                                                    : std::nullopt;
}

bool Resumption::getsAnotherManual(const Plan& plan) const {
    if (!m_checkpoint || !trainsOnManual(plan) || manual()) {
        return false;
    }
    const DataPosition position = positionIn(*m_checkpoint);
    return isInManual(position) &&
           position.sources.front().fingerprint != fingerprintOfText(manualFor(plan));
}

DataPosition Resumption::positionFor(const Plan& plan) const {
    const DataPosition position = positionIn(*m_checkpoint);
    const bool restarts = m_request.restartsData || getsAnotherManual(plan);
    return restarts ? DataPosition{.samples = position.samples} : position;
}

void Resumption::check(const Job& job, Diagnostics& diagnostics) const {
    try {
        checkChanges(job, diagnostics);
        if (!m_checkpoint || diagnostics.hasErrors()) {
            return;
        }
        Job withData = job;
        if (trainsOnManual(job.plan)) {
            withData.plan.data.path = manual();
        }
        const DataPosition position = positionFor(job.plan);
        if (!trainsOnManual(withData.plan)) {
            SampleStream(withData, DataUse::Training).seek(position);
        } else if (!position.sources.empty() && !isInManual(position)) {
            throw InputError(fmt::format("the run read {}, and the plan names no data",
                                         position.sources.front().name),
                             {});
        }
    } catch (const InputError& error) {
        diagnostics.error("data", error.what(),
                          "Give the plan the data as it was, or read the new data from its start "
                          "with --restart-data.");
    }
}

void Resumption::checkChanges(const Job& job, Diagnostics& diagnostics) const {
    if (!m_checkpoint) {
        diagnostics.warning("training.checkpoint_every",
                            fmt::format("{} ended before its first checkpoint, so training starts "
                                        "again from step 1",
                                        m_request.from.string()),
                            "Set training.checkpoint_every to lose less to a crash.");
        return;
    }
    checkPlanChanges(m_checkpoint->plan(), m_checkpoint->manifest().progress, planToSave(job),
                     diagnostics);
    checkObjectiveChanges(*m_checkpoint, job, diagnostics);
    if (getsAnotherManual(job.plan)) {
        diagnostics.warning(
            "data",
            "the checkpoint trained on the manual of another release, so the run reads this "
            "release's from its start",
            "To read on in the same text, set data.path to the earlier run's manual.txt.");
    }
}

std::string Resumption::inheritedLog(const Job& job) const {
    Diagnostics advice;
    checkChanges(job, advice);
    std::string lines;
    if (m_checkpoint) {
        lines = toJsonLine(RunResumed{step(), weakly_canonical(absolute(m_checkpoint->folder()))});
    }
    for (const Diagnostic& each : advice.all()) {
        lines += toJsonLine(Message{
            each.severity, fmt::format("{}: {}. {}", each.field, each.message, each.remedy)});
    }
    const RunRecord history = m_run ? historyOf(*m_run, step()) : RunRecord{};
    for (StepFinished earlier : history.steps) {
        earlier.elapsedSeconds -= history.steps.back().elapsedSeconds;
        lines += toJsonLine(earlier);
    }
    for (const ValidationMeasured& earlier : history.validations) {
        lines += toJsonLine(earlier);
    }
    return lines;
}

void Resumption::handOver(const Job& job, const RunFolder& folder) const {
    writeAtomically(folder.inherited(), inheritedLog(job));
    if (!m_checkpoint) {
        return;
    }
    Manifest manifest = m_checkpoint->manifest();
    manifest.progress.dataPosition = toText(toJson(positionFor(job.plan)));
    const std::filesystem::path draft = draftOf(folder, step());
    try {
        create_directories(draft);
        for (const ListedFile& file : manifest.files) {
            linkOrCopy(m_checkpoint->folder() / file.name, draft / file.name);
        }
        publishCheckpoint(folder, manifest);
    } catch (const std::system_error&) {
        discardDrafts(folder);
        throw;
    }
}

} // namespace weft
