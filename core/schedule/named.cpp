#include "core/schedule/named.h"

#include "core/base/check.h"
#include "core/base/units.h"
#include "core/schedule/timing.h"

#include <fmt/core.h>

namespace weft {
namespace {

using Part = SizeFault::Part;

double mostHeld(const std::vector<ScheduleTable>& tables, const PipelineCosts& costs) {
    double peak = 0;
    for (const ScheduleTable& table : tables) {
        for (const Row& row : table.rows) {
            peak = std::max(peak, peakMemory(row, costs));
        }
    }
    return peak;
}

} // namespace

const ScheduleTraits& traitsOf(ScheduleKind kind) {
    static const EnumArray<ScheduleKind, ScheduleTraits> kTraits{{
#define WEFT_SCHEDULE(Kind, function, name) schedules::function(),
#include "core/schedule/schedules.def"
    }};
    return kTraits[kind];
}

std::string_view describe(UpdateRule rule) {
    constexpr std::array<std::string_view, 4> kSentences{
        "It trains as one device does.",
        "Each stage updates after every microbatch, with a gradient that is as many updates old as "
        "there are stages after it.",
        "Each step's gradient is taken at the weights from one update before.",
        "Each stage updates by itself, and a backward sees newer weights than its forward did, so "
        "the gradient is inexact."};
    return kSentences[static_cast<std::size_t>(rule)];
}

int weightVersions(UpdateRule rule, int rank, int ranks) {
    if (rule == UpdateRule::Stashed) {
        return ranks - rank;
    }
    return rule == UpdateRule::DoubleBuffered ? 2 : 1;
}

std::optional<SizeFault> findSizeFault(ScheduleKind kind, const PipelineSize& size) {
    const ScheduleTraits& traits = traitsOf(kind);
    const auto fault = [&](Part part, const std::string& need, int found, int nearest) {
        return SizeFault{part, fmt::format("{} needs {}, not {}", nameOf(kind), need, found),
                         nearest};
    };
    if (traits.fixedChunks > 0 && size.chunks != traits.fixedChunks) {
        return fault(Part::Chunks, counted(traits.fixedChunks, "chunk"), size.chunks,
                     traits.fixedChunks);
    }
    if (traits.isTwoWay && size.ranks % 2 != 0) {
        return fault(Part::Ranks, "an even number of pipeline ranks", size.ranks, size.ranks + 1);
    }
    if (const int least = std::max(1, traits.leastMicrobatchesPerRank * size.ranks);
        size.microbatches < least) {
        return fault(
            Part::Microbatches,
            fmt::format("at least {} microbatches on {}", least, counted(size.ranks, "rank")),
            size.microbatches, least);
    }
    if (traits.isTwoWay && size.microbatches % 2 != 0) {
        return fault(Part::Microbatches, "an even number of microbatches", size.microbatches,
                     size.microbatches + 1);
    }
    return std::nullopt;
}

ScheduleTable buildSchedule(ScheduleKind kind, const PipelineSize& size, const PipelineCosts& costs,
                            Effort effort) {
    const ScheduleTraits& traits = traitsOf(kind);
    if (traits.narrowV) {
        // The repeated block settles the memory. Within that, its warm-up and drain are tightened.
        const std::vector<ScheduleTable> repeated = repeatVBlocks(size, *traits.narrowV);
        return improve(repeated, costs, std::vector(size.ranks, mostHeld(repeated, costs)),
                       effort.half());
    }
    WEFT_CHECK(traits.row != nullptr);
    ScheduleTable table{size.stages(), size.microbatches * size.slices, {}, size.slices};
    for (int rank = 0; rank < size.ranks; ++rank) {
        table.rows.push_back(traits.row(rank, size));
    }
    return table;
}

std::vector<ScheduleTable> narrowVBeginnings(ScheduleKind kind, const PipelineSize& size) {
    // By then the first block has long ended, and the rest only repeat.
    const int enough = std::min(size.microbatches, 2 * size.ranks + 4);
    return repeatVBlocks({size.ranks, enough, size.chunks}, traitsOf(kind).narrowV.value());
}

double narrowVMemory(ScheduleKind kind, const PipelineSize& size, const PipelineCosts& costs) {
    return mostHeld(narrowVBeginnings(kind, size), costs);
}

std::vector<int> ranksOfStages(ScheduleKind kind, const PipelineSize& size) {
    const bool isV = traitsOf(kind).fixedChunks == 2;
    std::vector<int> ranks(size.stages());
    for (int stage = 0; stage < size.stages(); ++stage) {
        ranks[stage] = isV ? std::min(stage, size.stages() - 1 - stage) : stage % size.ranks;
    }
    return ranks;
}

PipelineCosts unitCosts(const PipelineSize& size) {
    return {std::vector(size.stages(), stageCosts(1, 1, 1, 1.0 / size.chunks / size.slices))};
}

} // namespace weft
