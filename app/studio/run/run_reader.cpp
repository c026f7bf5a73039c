#include "app/studio/run/run_reader.h"

#include "app/studio/look/text.h"
#include "core/base/files.h"
#include "core/base/units.h"
#include "core/checkpoint/shelf.h"

#include <map>

namespace weft::studio {
namespace {

constexpr qsizetype kMostLogLines = 5000;
constexpr std::int64_t kMostOutputBytes = 1 << 18;
/// As many as a banner has room for. The log has the rest.
constexpr std::size_t kMostWarnings = 4;

/// An event's line in the log; empty for those that only the charts show.
struct LogLine {
    std::int64_t earlierSteps = 0;

    QString operator()(const ClockAligned&) const { return {}; }
    QString operator()(const MemorySampled&) const { return {}; }
    QString operator()(const TimelineMeasured&) const { return {}; }
    QString operator()(const ExpertLoadMeasured&) const { return {}; }

    QString operator()(const RunStarted& event) const {
        return QObject::tr("started %1 for %2")
            .arg(toQt(counted(event.ranks, "rank")), toQt(counted(event.steps, "step")));
    }
    QString operator()(const RunResumed& event) const {
        return QObject::tr("resumed after step %1, from %2").arg(event.step).arg(toQt(event.from));
    }
    QString operator()(const RankReady& event) const {
        const QString equipment =
            event.gpu >= 0 ? QObject::tr("GPU %1 (%2)").arg(event.gpu).arg(toQt(event.gpuName))
                           : toQt(counted(event.threads, "thread"));
        const QString place = event.host.empty() ? "" : QObject::tr(" on ") + toQt(event.host);
        return QObject::tr("rank %1").arg(event.rank) + place +
               QObject::tr(": pid %1, %2, arena %3")
                   .arg(event.processId)
                   .arg(equipment, toQt(formatBytes(event.arenaBytes)));
    }
    QString operator()(const StepFinished& event) const {
        if (event.step <= earlierSteps) {
            return {};
        }
        if (event.skipped) {
            return QObject::tr("step %1  skipped: overflow at loss scale %2")
                .arg(event.step)
                .arg(event.lossScale, 0, 'g', 13);
        }
        return QObject::tr("step %1  loss %2  norm %3  %4")
            .arg(event.step)
            .arg(event.loss, 0, 'f', 4)
            .arg(event.gradientNorm, 0, 'f', 3)
            .arg(toQt(formatSeconds(event.seconds)));
    }
    QString operator()(const ValidationMeasured& event) const {
        if (event.step <= earlierSteps) {
            return {};
        }
        if (event.accuracy) {
            return QObject::tr("step %1  validation %2  accuracy %3")
                .arg(event.step)
                .arg(event.loss, 0, 'f', 4)
                .arg(toQt(formatPercent(*event.accuracy)));
        }
        return QObject::tr("step %1  validation %2  perplexity %3")
            .arg(event.step)
            .arg(event.loss, 0, 'f', 4)
            .arg(event.perplexity(), 0, 'f', 2);
    }
    QString operator()(const CheckpointSaved& event) const {
        return QObject::tr("step %1  saved %2 in %3")
            .arg(event.step)
            .arg(toQt(formatBytes(event.bytes)), toQt(formatSeconds(event.seconds)));
    }
    QString operator()(const Message& event) const {
        return toQt(nameOf(event.severity)) + ": " + toQt(event.text);
    }
    QString operator()(const RankDied& event) const { return toQt(describe(event)); }
    QString operator()(const HangDetected& event) const { return toQt(describe(event)); }
    QString operator()(const StragglerFlagged& event) const { return toQt(describe(event)); }
    QString operator()(const RunRestarted& event) const { return toQt(describe(event)); }
    QString operator()(const RunEnded& event) const {
        return QObject::tr("ended: %1")
            .arg(toQt(event.reason.empty() ? nameOf(event.status) : event.reason));
    }
};

std::vector<GpuUse> gpusOf(const std::vector<RankMemory>& ranks, Venue venue) {
    const bool hasSeveralHosts = std::ranges::any_of(
        ranks, [&](const RankMemory& memory) { return memory.rank.host != ranks[0].rank.host; });
    // An index is among the GPUs that a rank can see, so under Slurm each rank may have "GPU 0".
    // Over NCCL no two share one.
    std::map<std::tuple<std::string, int, int>, std::size_t> places;
    std::vector<GpuUse> gpus;
    for (std::size_t index = 0; index < ranks.size(); ++index) {
        const RankReady& rank = ranks[index].rank;
        if (rank.gpu < 0) {
            continue;
        }
        const auto [place, isNew] = places.try_emplace(
            {rank.host, rank.gpu, venue == Venue::Gpu ? rank.rank : 0}, gpus.size());
        if (isNew) {
            const QString host = hasSeveralHosts ? QObject::tr(" on ") + toQt(rank.host) : "";
            gpus.push_back({QObject::tr("GPU %1").arg(rank.gpu) + host, index});
        }
        GpuUse& gpu = gpus[place->second];
        gpu.ranks.push_back(rank.rank);
        gpu.plannedBytes += rank.plannedBytes;
        gpu.ownBytes += ranks[index].ownGpuBytes;
        gpu.peakDriverBytes = std::max(gpu.peakDriverBytes, ranks[index].peakBytes);
    }
    return gpus;
}

} // namespace

bool RunReader::catchUp(const std::stop_token& cancellation) {
    do {
        read();
    } while (!m_follower.isCaughtUp() && !hasEnded() && !cancellation.stop_requested());
    return std::exchange(m_hasNews, false);
}

void RunReader::read() {
    std::vector<RunEvent> events = m_follower.poll();
    readOutput();
    for (RunEvent& event : events) {
        if (const QString line = std::visit(LogLine{m_outline.earlierSteps()}, event);
            !line.isEmpty()) {
            m_log << line;
        }
        take(std::move(event));
    }
    m_log.remove(0, std::max<qsizetype>(m_log.size() - kMostLogLines, 0));
    m_hasNews = m_hasNews || !events.empty() || !m_log.isEmpty();
}

void RunReader::take(RunEvent event) {
    m_steps.apply(event);
    m_timelines.add(event);
    if (const auto* sample = std::get_if<MemorySampled>(&event)) {
        takeSample(*sample);
    } else if (const auto* message = std::get_if<Message>(&event)) {
        takeMessage(*message);
    } else if (const auto* measured = std::get_if<TimelineMeasured>(&event)) {
        const std::int64_t step = measured->step;
        m_outline.note(std::move(event));
        keepIfComplete(step);
    } else if (!std::holds_alternative<StepFinished>(event)) {
        m_outline.note(std::move(event));
    }
}

void RunReader::takeSample(const MemorySampled& sample) {
    if (sample.rank < 0 || sample.rank >= std::ssize(m_outline.ranks)) {
        return;
    }
    m_memory.resize(m_outline.ranks.size());
    RankMemory& memory = m_memory[sample.rank];
    const bool isOnGpu = m_outline.started->venue != Venue::Cpu;
    memory.elapsedSeconds.appendAscending(sample.elapsedSeconds);
    memory.bytes.append(
        static_cast<double>(isOnGpu ? sample.gpuDriverBytes : sample.residentBytes));
    memory.peakBytes =
        std::max(memory.peakBytes, isOnGpu ? sample.gpuDriverBytes : sample.peakResidentBytes);
    memory.ownGpuBytes = std::max(memory.ownGpuBytes, sample.gpuBytes);
}

void RunReader::takeMessage(const Message& message) {
    if (message.severity != Severity::Warning) {
        return;
    }
    std::erase(m_warnings, message.text);
    m_warnings.push_back(message.text);
    if (m_warnings.size() > kMostWarnings) {
        m_warnings.erase(m_warnings.begin());
    }
}

RunSnapshot RunReader::snapshot() const {
    RunSnapshot snapshot{.started = m_outline.started,
                         .resumed = m_outline.resumed,
                         .status = m_outline.status,
                         .reason = m_outline.reason,
                         .warnings = m_warnings,
                         .firstStep = m_steps.first(),
                         .lastStep = m_steps.last(),
                         .medianStepSeconds = m_steps.medianSeconds(),
                         .metrics = m_steps.metrics(),
                         .checkpointSteps = checkpointSteps(m_folder),
                         .savedStep = m_outline.checkpointStep,
                         .expertLoad = m_outline.expertLoad,
                         .timeline = m_timelines.section(),
                         .measuredStep = m_measuredStep,
                         .death = m_outline.death,
                         .hang = m_outline.hang};
    if (!m_outline.restarts.empty()) {
        snapshot.lastRestart = m_outline.restarts.back();
    }
    if (!m_outline.validations.empty()) {
        snapshot.lastValidation = m_outline.validations.back();
    }
    for (std::size_t index = 0; index < m_outline.ranks.size(); ++index) {
        const RankRecord& rank = m_outline.ranks[index];
        if (rank.ready) {
            snapshot.memory.push_back(index < m_memory.size() ? m_memory[index] : RankMemory());
            snapshot.memory.back().rank = *rank.ready;
        }
        snapshot.hosts.push_back(rank.ready ? rank.ready->host : "");
        if (rank.straggler) {
            snapshot.stragglers.push_back(*rank.straggler);
        }
    }
    snapshot.gpus = gpusOf(snapshot.memory, snapshot.venue());
    return snapshot;
}

void RunReader::readOutput() {
    QByteArray wholeLines;
    try {
        const InputFile output(m_folder.output());
        const std::int64_t sizeBytes = output.sizeBytes();
        m_outputOffsetBytes =
            std::clamp(m_outputOffsetBytes, sizeBytes - kMostOutputBytes, sizeBytes);
        wholeLines.resize(sizeBytes - m_outputOffsetBytes);
        output.read(m_outputOffsetBytes, wholeLines.data(), wholeLines.size());
    } catch (const InputError&) {
        // A run can be understood without it.
        return;
    }
    wholeLines.truncate(wholeLines.lastIndexOf('\n') + 1);
    m_outputOffsetBytes += wholeLines.size();
    m_log << QString::fromUtf8(wholeLines).split('\n', Qt::SkipEmptyParts);
}

void RunReader::keepIfComplete(std::int64_t step) {
    const auto isAtStep = [step](const RankRecord& rank) {
        return rank.timeline && rank.timeline->step == step;
    };
    if (!std::ranges::all_of(m_outline.ranks, isAtStep)) {
        return;
    }
    m_measuredStep.clear();
    for (const RankRecord& rank : m_outline.ranks) {
        m_measuredStep.push_back(rank.timeline);
    }
}

} // namespace weft::studio
