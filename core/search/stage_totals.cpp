#include "core/search/stage_totals.h"

#include "core/plan/stack_profile.h"
#include "core/schedule/named.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace weft::search {
namespace {

struct PricedBlock {
    const Block& block;
    const PassPrice& pass;
    const StatePrice& state;
    bool holdsState = true; ///< A tied head does not, on the embedding's row.
    bool isTied = false;    ///< To a copy on another row.
};

/// Adds up the time of one stage.
class TimeAdder {
public:
    TimeAdder(StageTotals& stage, const PipelineTotals& pipeline, int zero, bool listsCalls)
        : m_stage(stage), m_pipeline(pipeline), m_zero(zero), m_listsCalls(listsCalls) {}

    void addForward(const PricedBlock& block) {
        const PassPrice& pass = block.pass;
        addCall(CellKind::Forward, block, Pass::Forward, pass.forwardSeconds);
        add(m_stage.spent, pass.spent);
        if (block.holdsState) {
            addState(block);
        }
        m_stage.gatheredForwardSeconds =
            std::max(m_stage.gatheredForwardSeconds, m_stage.gatherSeconds) + pass.forwardSeconds;
        m_laterGradientSeconds +=
            block.state.openSeconds + (m_pipeline.splitsBackward
                                           ? pass.weightSeconds
                                           : pass.recomputeSeconds + pass.gradientSeconds);
    }

    /// The blocks come last first.
    void addBackward(const PricedBlock& block) {
        const CellKind cell = m_pipeline.gradientCell();
        addCall(cell, block, Pass::Recompute, block.pass.recomputeSeconds);
        if (m_pipeline.splitsBackward) {
            addCall(cell, block, Pass::InputGradient, block.pass.gradientSeconds);
            addCall(CellKind::WeightGradient, block, Pass::WeightGradient,
                    block.pass.weightSeconds);
        } else {
            addCall(cell, block, Pass::Backward, block.pass.gradientSeconds);
        }
    }

private:
    void addCall(CellKind kind, const PricedBlock& block, Pass pass, double seconds) {
        if (seconds == 0) {
            return;
        }
        const StatePrice& state = block.state;
        const bool gathers = m_zero == 3 && block.pass.readsWeights[pass];
        const bool scatters = pass == Pass::WeightGradient || pass == Pass::Backward;
        const ShardedCall call{block.block.owner,
                               block.block.graph,
                               pass != Pass::Recompute,
                               scatters ? state.openSeconds : 0,
                               seconds,
                               gathers ? state.gatherSeconds : 0,
                               scatters ? state.scatterSeconds : 0};
        CellTotals& cell = m_stage.cells[kind];
        if (m_listsCalls) {
            cell.calls.push_back(call);
        }
        double gatherSeconds = 0;
        if (std::optional<int>& gathered = m_gatheredOwners[kind]; call.gatherSeconds > 0) {
            gatherSeconds = gathered.value_or(call.owner) == call.owner ? 0 : call.gatherSeconds;
            gathered = call.owner;
        }
        const double exposed = m_pipeline.trafficOverlaps ? 0 : 1;
        // What precedes the first call that reads the cell's input does not wait for it.
        double& early = cell.bodySeconds == 0 ? cell.leadSeconds : cell.bodySeconds;
        early += std::exchange(cell.trailSeconds, exposed * call.scatterSeconds) +
                 exposed * gatherSeconds + call.openSeconds;
        (call.needsInput ? cell.bodySeconds : early) += seconds;
        const double trafficSeconds = gatherSeconds + call.scatterSeconds;
        cell.trafficSeconds += (1 - exposed) * trafficSeconds;
        m_stage.spent[Cost::DataTraffic] += call.openSeconds + exposed * trafficSeconds;
    }

    void addState(const PricedBlock& block) {
        const StatePrice& state = block.state;
        m_stage.updateSeconds += state.updateSeconds;
        m_stage.tieSeconds += block.isTied ? state.tieSeconds : 0;
        m_stage.startSeconds += state.clearSeconds;
        if (m_zero < 3) {
            (m_pipeline.trafficOverlaps ? m_stage.gatherSeconds : m_stage.startSeconds) +=
                state.gatherSeconds;
        }
        if (!m_pipeline.trafficOverlaps) {
            m_stage.finishSeconds += state.reduceSeconds;
            return;
        }
        // This block's reduction and those of the blocks before it follow its gradient in turn,
        // while only those blocks are left to compute.
        m_stage.reduceSeconds += state.reduceSeconds;
        m_scatterSeconds += state.scatterSeconds;
        m_stage.reduceTailSeconds =
            std::max(m_stage.reduceTailSeconds,
                     m_stage.reduceSeconds + m_scatterSeconds - m_laterGradientSeconds);
    }

    StageTotals& m_stage;
    const PipelineTotals& m_pipeline;
    int m_zero;
    bool m_listsCalls;
    EnumArray<CellKind, std::optional<int>> m_gatheredOwners;
    double m_laterGradientSeconds = 0;
    double m_scatterSeconds = 0;
};

/// Adds up the memory of one stage, whose blocks come last first.
class MemoryAdder {
public:
    MemoryAdder(StageTotals& stage, const PipelineTotals& pipeline, bool hasArena)
        : m_stage(stage), m_pipeline(pipeline), m_hasArena(hasArena) {}

    void add(const PricedBlock& block) {
        const PassPrice& pass = block.pass;
        const StatePrice& state = block.state;
        double workingBytes = pass.gradientBytes;
        if (m_hasArena) {
            addLasting(block);
        } else {
            m_stage.lastingScratchBytes = state.workspaceBytes;
            workingBytes += pass.gradientScratchBytes +
                            (pass.readsWeights[Pass::Backward] ? state.gatheredBytes : 0) +
                            (m_pipeline.splitsBackward ? 0 : state.unreducedBytes);
        }
        const double freedBytes =
            m_stage.heldAfterForwardBytes - m_stage.heldAfterInputGradientBytes;
        m_stage.backwardBytes = std::max(m_stage.backwardBytes, workingBytes - freedBytes);
        m_stage.heldAfterForwardBytes += pass.heldAfterForwardBytes;
        m_stage.heldAfterInputGradientBytes += pass.heldAfterInputGradientBytes;
        m_stage.stateBytes += block.holdsState ? state.bytes : 0;
        m_stage.asCompiled.heldAfterForward += pass.asCompiled.heldAfterForward;
        m_stage.asCompiled.heldAfterInputGradient += pass.asCompiled.heldAfterInputGradient;
    }

private:
    void addLasting(const PricedBlock& block) {
        m_stage.lastingScratchBytes =
            std::max(m_stage.lastingScratchBytes, block.pass.mostScratchBytes);
        // Of two like blocks in a row, one is in use while the other is on its way.
        const bool isPaired = std::exchange(m_lastGraph, block.block.graph) == block.block.graph;
        const double slots = isPaired && m_pipeline.trafficOverlaps ? 2 : 1;
        double& lasting = block.block.kind == BlockKind::Layer ? m_stage.lastingLayerBytes
                                                               : m_stage.lastingEndBytes;
        lasting =
            std::max(lasting, slots * (block.state.gatheredBytes + block.state.unreducedBytes));
    }

    StageTotals& m_stage;
    const PipelineTotals& m_pipeline;
    bool m_hasArena;
    int m_lastGraph = -1;
};

/// What makes two stages cost the same: the graphs of their first and last blocks, the count of
/// them, their place, and the prices of their passes.
using Likeness = std::tuple<int, int, int, int, const PassPrices*>;

/// Where each stage's blocks end.
std::vector<int> endsOfStages(const std::vector<Block>& blocks,
                              const std::vector<std::int64_t>& layers) {
    int end = static_cast<int>(std::ranges::find(blocks, BlockKind::Layer, &Block::kind) -
                               blocks.begin());
    std::vector<int> ends;
    ends.reserve(layers.size());
    for (const std::int64_t count : layers) {
        ends.push_back(end += static_cast<int>(count));
    }
    ends.back() = static_cast<int>(blocks.size());
    return ends;
}

double shortestCellSeconds(const PipelineTotals& pipeline) {
    double shortest = HUGE_VAL;
    for (const StageTotals& stage : pipeline.stages) {
        for (const CellTotals& cell : stage.cells) {
            shortest = cell.bodySeconds > 0 ? std::min(shortest, cell.bodySeconds) : shortest;
        }
    }
    return shortest;
}

/// A send that does not block still slows the cell beside it.
void addHops(PipelineTotals& pipeline, double hopSeconds, bool sendsBlock) {
    const double sendSeconds =
        sendsBlock ? hopSeconds
                   : pipeline.overlapCost * std::min(hopSeconds, shortestCellSeconds(pipeline));
    std::vector<StageTotals>& stages = pipeline.stages;
    for (std::size_t stage = 1; stage < stages.size(); ++stage) {
        if (stages[stage].row == stages[stage - 1].row) {
            continue;
        }
        stages[stage].hopSeconds = hopSeconds;
        for (const auto& [sender, cell] :
             {std::pair(stage - 1, CellKind::Forward), std::pair(stage, pipeline.gradientCell())}) {
            stages[sender].cells[cell].sendSeconds = sendSeconds;
            stages[sender].spent[Cost::PipelineTraffic] += sendSeconds;
        }
    }
}

} // namespace

std::optional<PipelineTotals> totalsOf(PriceBook& prices, const Settings& settings,
                                       const StageChoices& choices, bool listsCalls) {
    const Space& space = prices.space();
    const auto [schedule, chunks] = settings.order;
    const int pp = settings.mesh.pp;
    const bool isTwoWay = traitsOf(schedule).isTwoWay;
    const bool splits = space.splitsBackward(settings.order);
    const StatePrices* states = prices.stateOf(settings);
    const PassPrices* passes = prices.passesOf(settings, splits);
    if (states == nullptr || passes == nullptr) {
        return std::nullopt;
    }
    const Footprint& footprint = prices.footprintOf(settings.mesh);
    const std::vector<Block>& blocks = prices.blocks();
    const std::vector<int> ends = endsOfStages(blocks, choices.layers);
    const std::vector<int> rows = ranksOfStages(schedule, {pp, 1, chunks});
    const bool areEndsApart = !isTwoWay && rows.front() != rows.back();
    const bool hasTiedHead = blocks.back().owner != std::ssize(blocks) - 1;

    PipelineTotals pipeline{std::vector<StageTotals>(rows.size()),
                            std::vector<std::vector<int>>(pp),
                            space.microbatchesOf(settings) / (isTwoWay ? 2 : 1),
                            splits,
                            states->overlaps,
                            space.cluster().device.overlapCost};
    const bool namesBlocks = listsCalls && settings.zero.stage >= 2;
    Likeness last;
    for (int stage = 0; stage < std::ssize(rows); ++stage) {
        const int row = pipeline.stages[stage].row = rows[stage];
        pipeline.stagesOfRow[row].push_back(stage);
        int place = footprint.placeOfRow[row];
        if (isTwoWay) {
            pipeline.stagesOfRow[pp - 1 - row].push_back(stage);
            place = footprint.placeOfRow[pp - 1 - row] == place ? place : kAnyPlace;
        }
        if (!choices.recompute.empty()) {
            Settings own = settings;
            own.recompute = choices.recompute[stage];
            passes = prices.passesOf(own, splits);
        }
        const int first = stage == 0 ? 0 : ends[stage - 1];
        const Likeness likeness{blocks[first].graph, blocks[ends[stage] - 1].graph,
                                ends[stage] - first, place, passes};
        // Listed calls name their blocks, so no two stages have the same.
        if (std::exchange(last, likeness) == likeness && !namesBlocks) {
            pipeline.stages[stage] = pipeline.stages[stage - 1];
            pipeline.stages[stage].row = row;
            continue;
        }
        const auto priced = [&](int index) {
            const Block& block = blocks[index];
            const bool isShared = hasTiedHead && block.owner == 0;
            return PricedBlock{block, pricesAt(passes->places, place)[block.graph],
                               pricesAt(states->places, place)[blocks[block.owner].graph],
                               block.owner == index || areEndsApart,
                               isTwoWay || (isShared && areEndsApart)};
        };
        TimeAdder time(pipeline.stages[stage], pipeline, settings.zero.stage, namesBlocks);
        MemoryAdder memory(pipeline.stages[stage], pipeline,
                           profileOf(space.plan().stack).plansMemory);
        for (int index = first; index < ends[stage]; ++index) {
            time.addForward(priced(index));
        }
        for (int index = ends[stage] - 1; index >= first; --index) {
            time.addBackward(priced(index));
            memory.add(priced(index));
        }
    }
    addHops(pipeline, prices.hopSeconds(settings.mesh, *passes),
            blocksOnSends(space.plan().stack, chunks));
    return pipeline;
}

} // namespace weft::search
