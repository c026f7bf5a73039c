#include "app/studio/run/memory_chart.h"

#include "app/studio/document/analysis.h"
#include "app/studio/look/text.h"
#include "app/studio/run/run_snapshot.h"
#include "core/base/units.h"

#include <QObject>

#include <set>

namespace weft::studio {
namespace {

constexpr std::size_t kMostMemoryCurves = 8;

/// A CPU rank or a GPU.
struct MemoryHolder {
    QString name;
    QString colorName; ///< Those of one colour have the same planned bytes.
    int colorIndex = 0;
    const RankMemory* samples = nullptr;
    std::int64_t plannedBytes = 0;
    std::int64_t ownBytes = 0;
    bool isSelected = false;
};

QString nameOfPipelineRank(const Analysis* analysis, int pipelineRank) {
    const bool isKnown = analysis != nullptr && analysis->isSound() && pipelineRank >= 0 &&
                         pipelineRank < std::ssize(analysis->program().ranks);
    return isKnown ? toQt(analysis->program().nameOfRank(pipelineRank))
                   : QObject::tr("stage %1").arg(pipelineRank);
}

std::vector<MemoryHolder> holdersOf(const RunSnapshot& run, const Analysis* analysis, int rank) {
    std::vector<MemoryHolder> holders;
    if (run.isOnGpus()) {
        for (const GpuUse& gpu : run.gpus) {
            holders.push_back({gpu.name, gpu.name, static_cast<int>(holders.size()),
                               &run.memory[gpu.sampler], gpu.plannedBytes, gpu.ownBytes,
                               std::ranges::count(gpu.ranks, rank) > 0});
        }
        return holders;
    }
    for (const RankMemory& memory : run.memory) {
        holders.push_back({QObject::tr("rank %1").arg(memory.rank.rank),
                           nameOfPipelineRank(analysis, memory.rank.pipelineRank),
                           memory.rank.pipelineRank, &memory, memory.rank.plannedBytes, 0,
                           memory.rank.rank == rank});
    }
    return holders;
}

std::vector<MemoryHolder> fullestOf(std::vector<MemoryHolder> holders) {
    if (holders.size() > kMostMemoryCurves) {
        std::ranges::sort(holders, std::greater(), [](const MemoryHolder& holder) {
            return std::tuple(holder.isSelected, holder.samples->peakBytes,
                              -holder.samples->rank.rank);
        });
        holders.resize(kMostMemoryCurves);
    }
    return holders;
}

ChartData chartOfHolders(const std::vector<MemoryHolder>& holders, const Analysis& analysis,
                         Venue venue) {
    ChartData data{.startsAtZero = true,
                   .placeholder = QObject::tr("Fills in as the ranks report their memory."),
                   .source = measuredOn(venue)};
    Digest bytes;
    Digest seconds;
    Digest capacities;
    std::set<int> plannedColors;
    for (const MemoryHolder& holder : holders) {
        const QColor color = seriesColor(holder.colorIndex);
        const RankMemory& samples = *holder.samples;
        data.curves.push_back({holder.name, samples.elapsedSeconds, samples.bytes, color,
                               holder.isSelected ? CurveShape::Emphasised : CurveShape::Line});
        if (holder.ownBytes > 0) {
            data.guides.push_back({QObject::tr("%1, by Weft").arg(holder.name),
                                   static_cast<double>(holder.ownBytes), GuideKind::Allocated,
                                   color});
        }
        if (plannedColors.insert(holder.colorIndex).second) {
            data.guides.push_back({QObject::tr("%1, planned").arg(holder.colorName),
                                   static_cast<double>(holder.plannedBytes), GuideKind::Simulated,
                                   color});
        }
        bytes.add(samples.bytes.digest());
        seconds.add(samples.elapsedSeconds.digest());
        if (analysis.isSound()) {
            capacities.add(static_cast<double>(capacityOf(samples, analysis.job().cluster)));
        }
    }
    if (capacities.highest > 0) {
        const std::string least = formatBytes(std::llround(capacities.lowestPositive));
        data.guides.push_back({QObject::tr("capacity %1").arg(toQt(least)),
                               capacities.lowestPositive, GuideKind::Capacity});
    }
    data.xUnit = unitForSeconds(seconds.highest);
    data.yUnit = unitForBytes(bytes.highest);
    return data;
}

} // namespace

ChartData memoryChartOf(const RunSnapshot& run, const Analysis& analysis, int selectedRank) {
    const std::vector<MemoryHolder> all = holdersOf(run, &analysis, selectedRank);
    ChartData data = chartOfHolders(fullestOf(all), analysis, run.venue());
    if (all.size() > kMostMemoryCurves) {
        data.yUnit.name += QObject::tr(", %1 of %2").arg(kMostMemoryCurves).arg(all.size());
    }
    return data;
}

ChartData memoryChartOfRank(const RunSnapshot& run, const Analysis& analysis, int rank) {
    std::vector<MemoryHolder> holders = holdersOf(run, &analysis, rank);
    std::erase_if(holders, [](const MemoryHolder& holder) { return !holder.isSelected; });
    return chartOfHolders(holders, analysis, run.venue());
}

std::vector<LegendEntry> memoryLineKeyOf(const RunSnapshot& run) {
    const LegendEntry planned{QObject::tr("planned"), theme().mutedInk, Swatch::DashedLine};
    if (run.isOnGpus()) {
        return {{QObject::tr("driver"), theme().mutedInk, Swatch::Line},
                {QObject::tr("Weft"), theme().mutedInk, Swatch::DottedLine},
                planned};
    }
    return {{QObject::tr("resident"), theme().mutedInk, Swatch::Line}, planned};
}

std::vector<LegendEntry> memoryKeyOf(const RunSnapshot& run, const Analysis* analysis) {
    std::vector<LegendEntry> entries = memoryLineKeyOf(run);
    std::set<int> colors;
    for (const MemoryHolder& holder : fullestOf(holdersOf(run, analysis, -1))) {
        if (colors.insert(holder.colorIndex).second) {
            entries.push_back({holder.colorName, seriesColor(holder.colorIndex)});
        }
    }
    return entries;
}

} // namespace weft::studio
