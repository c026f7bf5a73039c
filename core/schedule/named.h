#pragma once

#include "core/plan/plan.h"
#include "core/schedule/costs.h"
#include "core/schedule/generators/generators.h"
#include "core/schedule/search/improve.h"

namespace weft {

const ScheduleTraits& traitsOf(ScheduleKind kind);

/// How an asynchronous rule departs from one device's training, in a sentence.
std::string_view describe(UpdateRule rule);

/// How many versions of its weights a rank keeps.
int weightVersions(UpdateRule rule, int rank, int ranks);

/// Why a schedule does not exist at some size.
struct SizeFault {
    enum class Part : std::uint8_t { Ranks, Microbatches, Chunks };

    Part part = Part::Ranks;
    std::string message;
    int nearest = 0; ///< The closest value of that part which works.
};

std::optional<SizeFault> findSizeFault(ScheduleKind kind, const PipelineSize& size);

/// Any kind but Auto and Custom, at a size without a fault. An asynchronous one is given as a run
/// of one step. Only V-Half and V-Min look at the costs, and spend any of the effort.
ScheduleTable buildSchedule(ScheduleKind kind, const PipelineSize& size, const PipelineCosts& costs,
                            Effort effort);

/// The tables that V-Half or V-Min is tightened from, with enough of the microbatches to show all
/// that they ever hold.
std::vector<ScheduleTable> narrowVBeginnings(ScheduleKind kind, const PipelineSize& size);

/// What no rank of V-Half or V-Min holds more than.
double narrowVMemory(ScheduleKind kind, const PipelineSize& size, const PipelineCosts& costs);

/// The rank of each stage. For a two-way schedule it is that of the first copy.
std::vector<int> ranksOfStages(ScheduleKind kind, const PipelineSize& size);

/// Every cell takes 1, and a rank's chunks hold 1 together.
PipelineCosts unitCosts(const PipelineSize& size);

} // namespace weft
