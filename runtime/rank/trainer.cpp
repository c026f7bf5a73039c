#include "runtime/rank/trainer.h"

#include "core/base/files.h"
#include "core/plan/learning_rate.h"
#include "runtime/clock.h"
#include "runtime/mpi/gather.h"
#include "runtime/rank/divergence.h"
#include "runtime/rank/rank_state.h"
#include "runtime/watch/guard.h"
#include "runtime/watch/replica_check.h"
#include "runtime/watch/traffic_check.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cmath>
#include <set>

namespace weft {
namespace {

/// Clocks drift apart, so they are aligned again before a timeline if this long has passed.
constexpr double kLeastAlignmentGapSeconds = 10;

/// A GPU device has a time limit of its own, which knows only this rank's side of a hang. So it
/// comes second, unless the plan has asked for it sooner.
double deviceTimeoutSeconds(const Briefing& briefing) {
    constexpr double kSecondsForReports = 30;
    const std::optional<double> asked = briefing.plan().cluster.timeoutSeconds;
    const bool isSooner = asked && briefing.options().hangSeconds > asked;
    return isSooner ? *asked : briefing.hangSeconds() + kSecondsForReports;
}

FeedStart feedStartAt(const TrainingProgress& progress) {
    if (progress.steps == 0) {
        return {};
    }
    return {progress.steps, dataPositionFromJson(Json::parse(progress.dataPosition))};
}

} // namespace

StepInput makeStepInput(const Job& job, const Program& program, const SampleFeed& feed) {
    const int microbatches = job.microbatches * job.mesh.roundSize() + program.lookahead();
    return {
        .values = {.learningRate = job.plan.optimizer.learningRate,
                   .tokenWeight =
                       program.updatesPerStep / static_cast<double>(job.tokensPerStep())},
        .samples = std::vector<std::int32_t>(microbatches * feed.wordsPerMicrobatch()),
        .microbatches = microbatches,
        .samplesAbreast = job.mesh.size(Axis::Data) * job.plan.training.microBatch,
    };
}

Trainer::Trainer(const mpi::Session& session, const Briefing& briefing, const Job& job,
                 const Program& program, Venue venue)
    : m_rank(session.rank()),
      m_folder(briefing.folder()),
      m_options(briefing.options()),
      m_stopRequest(m_folder, m_rank),
      m_job(job),
      m_program(program),
      m_courier(session, m_folder),
      m_clock(session),
      m_originSeconds(m_clock.toOwn(agree({m_clock.fromOwn(nowSeconds())}).stepStartSeconds) -
                      briefing.earlierSeconds()),
      m_start(briefing.start()),
      m_chooser(m_options.telemetry, m_start.steps, job.plan.training.steps, m_originSeconds),
      m_feedStart(feedStartAt(m_start)),
      m_ledger(job, program, m_start),
      m_feed(job, m_rank, m_feedStart),
      m_input(makeStepInput(job, program, m_feed)),
      m_equipment(equip(session, program, venue, job.cluster.threadsPerRank,
                        deviceTimeoutSeconds(briefing), m_options.debugChecks)),
      m_device(*m_equipment.device),
      m_executor(program, m_rank, m_device,
                 std::max(m_input.samples.size(), ActRunner::mostSampleWords(job, program))),
      m_validator(job, program, m_rank, m_executor),
      m_checkpointer(m_folder, m_courier, job, program, m_rank),
      m_telemetry(session, m_folder, program, m_device,
                  {m_executor.timerCount(), job.model.layers, job.model.experts}, m_originSeconds,
                  m_options.logMebibytes << 20),
      m_expertLoad(job.model.expertLoadSize()) {
    m_unsettledTimes.reserve(m_executor.timerCount());
}

void Trainer::announce() {
    m_telemetry.post(RankReady{
        .rank = m_rank,
        .pipelineRank = m_job.mesh.coordinate(m_rank, Axis::Pipeline),
        .processId = ::getpid(),
        .threads = m_job.cluster.threadsPerRank,
        .plannedBytes = m_program.ofRank(m_rank).arenaBytes(),
        .arenaBytes = m_device.arenaBytes(),
        .gpu = m_equipment.gpuIndex,
        .gpuName = m_equipment.gpu.name,
        .gpuCapacityBytes = m_equipment.gpu.memoryBytes,
        .host = ownHostName(),
    });
    postAlignment();
    // Most ranks have the same to say, and the log hears it once.
    std::set<std::string> said;
    for (const std::string& note : mpi::gatherTexts(m_device.notes())) {
        if (m_rank == 0 && said.insert(note).second) {
            m_telemetry.post(Message{Severity::Note, note});
        }
    }
}

void Trainer::loadState() {
    m_preparer = Preparer::forJob({m_job, m_program, m_rank, m_executor, m_device});
    if (m_start.steps == 0) {
        initialiseState(m_job, m_program, m_rank, m_device);
        return;
    }
    const CheckpointReader saved(m_courier, m_folder.checkpoint(m_start.steps), m_program.model);
    restoreState(saved, m_start.steps, m_job, m_program, m_rank, m_device);
    saved.close();
}

void Trainer::train(bool takeSnapshots) {
    announce();
    loadState();
    StopRequest::listenToSignals();
    if (!agree({.stop = m_stopRequest.hasCome()}).stop &&
        m_start.steps < m_job.plan.training.steps) {
        if (m_program.rule == UpdateRule::Synchronous) {
            trainInStep(takeSnapshots);
        } else {
            trainWithoutFlush(takeSnapshots);
        }
    }
    if (m_divergence) {
        reportDivergence();
    }
    ownStatus().phase = RankPhase::Ending;
}

void Trainer::trainInStep(bool takeSnapshots) {
    bool isOver = false;
    setScrutiny(m_chooser.dueFor(m_start.steps + 1));
    for (std::int64_t number = m_start.steps + 1; !isOver; ++number) {
        OwnStep step = runStep(number);
        const Agreement agreed = agree(proposalAfter(step, number + 1));
        step.seconds.end = nowSeconds();
        if (agreed.hasDiverged && !m_ledger.wouldDiverge(step.totals)) {
            // Only damage gives ranks different totals, and they must still stop together.
            step.totals.loss = std::numeric_limits<double>::quiet_NaN();
        }
        const bool isSound = report(step, step.totals);
        isOver = !isSound || agreed.stop || number == m_job.plan.training.steps;
        if (const Scrutiny scrutiny = isOver ? m_chooser.dueAtEnd() : step.scrutiny;
            scrutiny != Scrutiny::None) {
            m_executor.readExpertLoad(m_expertLoad);
            postDetails(number, scrutiny, m_executor.times(), agreed);
        }
        setScrutiny(agreed.scrutiny);
        m_realigns = agreed.realigns;
        if (takeSnapshots && (number == 1 || isOver)) {
            snapshot(number);
        }
        if (!isSound || !followUp(number, isOver)) {
            return;
        }
    }
}

void Trainer::trainWithoutFlush(bool takeSnapshots) {
    std::optional<OwnStep> unsettled;
    bool hasFailed = false;
    bool isOver = false;
    const auto settle = [&] {
        if (!unsettled) {
            return;
        }
        const Agreement agreed = m_tally.finish();
        hasFailed = hasFailed || !report(*unsettled, m_tally.totals());
        if (unsettled->scrutiny != Scrutiny::None) {
            postDetails(unsettled->number, unsettled->scrutiny, m_unsettledTimes, agreed);
        }
        setScrutiny(agreed.scrutiny);
        m_realigns = m_realigns || agreed.realigns;
        isOver = isOver || agreed.stop || hasFailed;
        unsettled.reset();
    };

    prepareInput(m_start.steps + 1);
    setScrutiny(Scrutiny::None);
    m_executor.prime(m_input);
    setScrutiny(m_chooser.dueFor(m_start.steps + 1));
    for (std::int64_t number = m_start.steps + 1; !isOver; ++number) {
        const OwnStep step = runStep(number);
        isOver = number == m_job.plan.training.steps;
        settle();
        m_executor.readExpertLoad(m_expertLoad);
        m_tally.start(proposalAfter(step, number + 2), m_control);
        m_tally.addUp(step.totals, m_expertLoad, m_control);
        unsettled = step;
        if (step.scrutiny != Scrutiny::None) {
            const std::span<const Interval> times = m_executor.times();
            m_unsettledTimes.assign(times.begin(), times.end());
        }
        if (takeSnapshots && (number == 1 || isOver)) {
            snapshot(number);
        }
        if (isOver || m_checkpointer.isDueAfter(number, false)) {
            settle();
        }
        if (hasFailed || !followUp(number, isOver)) {
            return;
        }
    }
}

void Trainer::prepareInput(std::int64_t step) {
    m_input.earlierSteps = step - 1;
    m_input.values.step = 1 + m_ledger.updatesAfter(step - 1);
    m_input.values.lossScale = m_ledger.lossScale();
    m_input.values.learningRate = learningRateAfter(m_job.plan, step - 1 - m_ledger.skippedSteps());
    RankStatus& status = ownStatus();
    status.step = step;
    status.begin(Stream::Compute, "reading the step's data");
    std::int64_t targets = m_feed.load(step, m_input.samples);
    status.end(Stream::Compute);
    // The wait for the first samples is still part of starting up.
    status.phase = RankPhase::Training;
    m_input.values.firstSample =
        m_feedStart.position.samples + (step - 1 - m_start.steps) * m_job.plan.training.globalBatch;
    targets = m_preparer ? m_preparer->prepare(m_input, targets) : targets;
    m_input.values.tokenWeight = m_program.updatesPerStep / std::max<double>(targets, 1);
    m_input.values.targetShare = static_cast<double>(targets) / m_job.tokensPerStep();
}

Trainer::OwnStep Trainer::runStep(std::int64_t step) {
    const double startSeconds = nowSeconds();
    prepareInput(step);
    const StepTotals totals = m_executor.train(m_input);
    const PreferenceFigures figures =
        m_preparer ? m_preparer->conclude(totals) : PreferenceFigures();
    const double endSeconds = nowSeconds();
    m_chooser.noteStep(m_scrutiny, endSeconds);
    return {step,   {startSeconds, endSeconds}, m_input.values.learningRate, totals, m_scrutiny,
            figures};
}

Agreement Trainer::proposalAfter(const OwnStep& step, std::int64_t stepToTime) const {
    const Scrutiny scrutiny = m_chooser.dueFor(stepToTime);
    return {.stepStartSeconds = m_clock.fromOwn(step.seconds.start),
            .stop = m_stopRequest.hasCome(),
            .scrutiny = scrutiny,
            .realigns = scrutiny >= Scrutiny::Timeline && !m_clock.isOwn() &&
                        m_clock.secondsSinceAligned() > kLeastAlignmentGapSeconds,
            .hasDiverged = m_ledger.wouldDiverge(step.totals)};
}

Agreement Trainer::agree(const Agreement& ours) {
    m_tally.start(ours, m_control);
    return m_tally.finish();
}

bool Trainer::report(const OwnStep& step, const StepTotals& totals) {
    const double updates = m_program.updatesPerStep;
    StepFinished finished{
        .step = step.number,
        .loss = totals.loss / m_program.lossCopies() / updates,
        .gradientNorm = std::sqrt(totals.squaredGradientNorm / updates) / m_input.values.lossScale,
        .learningRate = step.learningRate,
        .seconds = step.seconds.length(),
        .elapsedSeconds = step.seconds.end - m_originSeconds,
        .lossScale = m_input.values.lossScale,
        .balancingLoss = totals.balancingLoss / updates,
        .preference = step.preference,
    };
    m_divergence = m_ledger.conclude(finished);
    if (m_rank == 0 && !m_divergence) {
        m_telemetry.post(finished);
    }
    return !m_divergence;
}

void Trainer::reportDivergence() {
    const std::string origin = locateDivergence(m_program, m_rank, m_device, m_input, m_control);
    if (m_rank == 0) {
        m_telemetry.post(
            Message{Severity::Error, fmt::format("{} {}{}{}", m_divergence->symptom, origin,
                                                 origin.empty() ? "" : " ", m_divergence->remedy)});
    }
}

bool Trainer::followUp(std::int64_t step, bool isLast) {
    if ((m_options.debugChecks && !passesDebugChecks(step)) || !checkpoint(step, isLast)) {
        return false;
    }
    validate(step);
    recordResponses(step, isLast);
    if (std::exchange(m_realigns, false)) {
        m_clock.align();
        postAlignment();
    }
    return true;
}

bool Trainer::passesDebugChecks(std::int64_t step) {
    std::optional<std::string> difference;
    if (m_equipment.checksums) {
        difference = compareEnds(std::exchange(*m_equipment.checksums, {}), m_rank);
    }
    if (!difference) {
        difference = compareReplicas(m_program, m_rank, m_device, step);
    }
    if (difference && m_rank == 0) {
        m_telemetry.post(Message{
            Severity::Error,
            fmt::format("after step {}, {}. Check those ranks' hardware with weft selftest.", step,
                        *difference)});
    }
    return !difference;
}

bool Trainer::checkpoint(std::int64_t step, bool isLast) {
    if (!m_checkpointer.isDueAfter(step, isLast)) {
        return true;
    }
    ownStatus().phase = RankPhase::Saving;
    // A run that resumes from it takes the steps before it from the log.
    m_telemetry.flush();
    TrainingProgress progress = m_ledger.progressAfter(step);
    progress.dataPosition = toText(toJson(m_feed.positionAfter(step)));
    const RunEvent outcome = m_checkpointer.save(progress, m_device);
    if (m_rank == 0) {
        m_telemetry.post(outcome);
    }
    ownStatus().phase = RankPhase::Training;
    return std::holds_alternative<CheckpointSaved>(outcome);
}

void Trainer::setScrutiny(Scrutiny scrutiny) {
    m_scrutiny = scrutiny;
    m_input.isTimed = scrutiny != Scrutiny::None;
}

void Trainer::postDetails(std::int64_t step, Scrutiny scrutiny, std::span<const Interval> times,
                          const Agreement& agreed) {
    m_telemetry.postTimes(step, scrutiny, times, m_clock.toOwn(agreed.stepStartSeconds));
    if (m_rank == 0 && !m_expertLoad.empty() && scrutiny >= Scrutiny::Timeline) {
        m_telemetry.postExpertLoad(step, scrutiny, m_expertLoad);
    }
}

void Trainer::postAlignment() {
    if (!m_clock.isOwn()) {
        m_telemetry.post(m_clock.alignment());
    }
}

void Trainer::validate(std::int64_t step) {
    ownStatus().phase = RankPhase::Validating;
    if (const auto measured = m_validator.afterStep(step, m_preparer.get());
        measured && m_rank == 0) {
        m_telemetry.post(*measured);
    }
    ownStatus().phase = RankPhase::Training;
}

void Trainer::recordResponses(std::int64_t step, bool isLast) {
    constexpr std::int64_t kTimesInRun = 10;
    const std::int64_t gap = std::max<std::int64_t>(1, m_job.plan.training.steps / kTimesInRun);
    if (m_rank == 0 && m_job.plan.objective.is(Objective::Rlhf) &&
        (step == 1 || step % gap == 0 || isLast)) {
        AppendFile(m_folder.path / kResponsesFile).append(m_preparer->describeResponses(step));
    }
}

void Trainer::snapshot(std::int64_t step) {
    writeSnapshot(m_program, m_rank, m_device, m_folder.snapshot(m_rank, step));
}

} // namespace weft
