#include "app/studio/mesh/mesh_readings.h"

#include "app/studio/look/provenance.h"
#include "app/studio/look/text.h"
#include "app/studio/run/run_snapshot.h"
#include "core/base/units.h"
#include "core/sim/study.h"

#include <QObject>

#include <cmath>

namespace weft::studio {
namespace {

DeviceLink linkUnder(MeshLens lens) {
    return lens == MeshLens::Network ? DeviceLink::Network : DeviceLink::Node;
}

QString percentOf(double share) {
    return share > 0 && share < 0.0005 ? "<0.1%" : toQt(formatPercent(share));
}

QString gigabytesOf(double bytes) {
    return QString::number(bytes / 1e9, bytes >= 1e11 ? 'f' : 'g', bytes >= 1e11 ? 0 : 3);
}

std::vector<DeviceMemory> peaksOf(const RunSnapshot& run, const Job& job) {
    std::vector<DeviceMemory> peaks(job.mesh.rankCount());
    bool isSampled = false;
    for (const RankMemory& memory : run.memory) {
        if (const int rank = memory.rank.rank; rank < std::ssize(peaks)) {
            peaks[rank] = {memory.peakBytes, capacityOf(memory, job.cluster)};
            isSampled = isSampled || memory.peakBytes > 0;
        }
    }
    return isSampled ? peaks : std::vector<DeviceMemory>();
}

} // namespace

bool MeshReadings::has(MeshLens lens) const {
    return lens == MeshLens::Memory ? !memory.empty() : links.has_value();
}

double MeshReadings::shareOf(MeshLens lens, int rank) const {
    if (lens != MeshLens::Memory) {
        return links->busyShare(rank, linkUnder(lens));
    }
    const auto [bytes, capacityBytes] = memory[rank];
    return capacityBytes > 0 ? static_cast<double>(bytes) / static_cast<double>(capacityBytes) : 0;
}

int MeshReadings::highestRank(MeshLens lens, int first, int end) const {
    int highest = first;
    for (int rank = first + 1; rank < std::min(end, placed.mesh.rankCount()); ++rank) {
        highest = shareOf(lens, rank) > shareOf(lens, highest) ? rank : highest;
    }
    return highest;
}

double MeshReadings::scaleOf(MeshLens lens) const {
    constexpr double kLeastScale = 0.001;
    const double highest = std::max(shareOf(lens, highestRank(lens)), kLeastScale);
    const double notch = roundStep(highest / 5);
    return std::min(std::ceil(highest / notch) * notch, 1.0);
}

QString MeshReadings::labelOf(MeshLens lens, int rank) const {
    return lens == MeshLens::Memory ? toQt(formatBytes(memory[rank].bytes))
                                    : percentOf(shareOf(lens, rank));
}

QStringList MeshReadings::accountOf(MeshLens lens, int rank) const {
    const QString share = percentOf(shareOf(lens, rank));
    if (lens == MeshLens::Memory) {
        const QString capacity = toQt(formatBytes(memory[rank].capacityBytes));
        return {memoryName + ' ' + labelOf(lens, rank),
                shareOf(lens, rank) > 1
                    ? QObject::tr("%1 of %2: it does not fit").arg(share, capacity)
                    : QObject::tr("%1 of %2").arg(share, capacity)};
    }
    const DeviceSpec& device = placed.cluster.deviceOf(rank);
    const LinkSpec& spec = lens == MeshLens::Network ? device.betweenNodes : device.withinNode;
    const auto [sentBytes, busySeconds] = links->ranks[rank][linkUnder(lens)];
    if (busySeconds <= 0) {
        return {lens == MeshLens::Network ? QObject::tr("No traffic leaves its node")
                                          : QObject::tr("No traffic inside its node")};
    }
    return {QObject::tr("%1 busy for %2 of the step").arg(capitalised(toQt(spec.name)), share),
            QObject::tr("Sends %1 in %2")
                .arg(toQt(formatBytes(std::llround(sentBytes))), toQt(formatSeconds(busySeconds))),
            QObject::tr("%1 GB/s, of a rated %2 GB/s")
                .arg(gigabytesOf(sentBytes / busySeconds), gigabytesOf(spec.bytesPerSecond))};
}

MeshReadings simulatedReadings(const Study& study) {
    const Job& job = *study.job;
    MeshReadings readings{.source = QObject::tr("SIMULATED"),
                          .memoryName = QObject::tr("Planned arena"),
                          .placed = {job.mesh, job.cluster},
                          .links = predictLinkUse(job, *study.program, *study.prediction)};
    for (int rank = 0; rank < job.mesh.rankCount(); ++rank) {
        readings.memory.push_back(
            {study.program->ofRank(rank).arenaBytes(), job.cluster.deviceOf(rank).memoryBytes});
    }
    return readings;
}

MeshReadings measuredReadings(const Study& study, const RunSnapshot& run,
                              const MeshReadings* earlier) {
    const Job& job = *study.job;
    MeshReadings readings{.provenance = Provenance::Measured,
                          .source = measuredOn(run.venue()).toUpper(),
                          .memoryName = run.isOnGpus() ? QObject::tr("Peak, by the driver,")
                                                       : QObject::tr("Peak resident"),
                          .placed = {job.mesh, job.cluster},
                          .memory = peaksOf(run, job),
                          .linkNote = whyNoStepIsMeasured(run)};
    if (run.measuredStep.empty()) {
        return readings;
    }
    std::vector<const RankTimeline*> timelines;
    timelines.reserve(run.measuredStep.size());
    for (const auto& measured : run.measuredStep) {
        timelines.push_back(&measured->timeline);
    }
    readings.step = run.measuredStep.front()->step;
    readings.links = earlier != nullptr && earlier->step == readings.step
                         ? earlier->links
                         : measureLinkUse(job, *study.program, timelines);
    readings.linkNote =
        readings.links
            ? QObject::tr("step %1").arg(toQt(formatCount(readings.step)))
            : QObject::tr("Its timelines are not of the program that its plan now compiles to. "
                          "Run the plan again.");
    return readings;
}

} // namespace weft::studio
