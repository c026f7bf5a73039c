#include "core/program/stage_layout.h"

#include "core/plan/stack_profile.h"
#include "core/schedule/named.h"

#include <algorithm>

namespace weft {
namespace {

void add(StageCosts& stage, const StageCosts& block, double times) {
    for (const CellKind kind : allValues<CellKind>()) {
        stage.time[kind] += times * block.time[kind];
    }
    stage.heldAfterForward += times * block.heldAfterForward;
    stage.heldAfterInputGradient += times * block.heldAfterInputGradient;
}

/// A row on which each stage will lie. Where rows are alike any will do, and `auto` is priced as if
/// its stages went round the rows in turn.
std::vector<int> rowsByStage(const Job& job, const PipelineSize& size) {
    std::optional<ScheduleTable> table = job.customTable;
    const ScheduleKind kind = job.plan.pipeline.schedule;
    if (!table && kind != ScheduleKind::Auto && size.chunks > 1 &&
        (job.mesh.isUneven() || !job.rowDevices.empty())) {
        table =
            buildSchedule(kind, size, {std::vector(size.stages(), stageCosts(1, 1, 1))}, kQuick);
    }
    std::vector<int> rows(table ? table->stages : size.stages());
    const std::optional<Placements> placements =
        table ? std::optional(Placements(*table)) : std::nullopt;
    for (int stage = 0; stage < std::ssize(rows); ++stage) {
        rows[stage] = placements ? placements->rankOf(stage, 0) : stage % size.ranks;
    }
    return rows;
}

/// Those that go without one are the last and then the first, which have other work.
std::vector<std::int64_t> evenSplit(std::int64_t layers, int stages) {
    std::vector split(stages, layers / stages);
    const std::int64_t spare = layers % stages;
    std::fill_n(split.end() - 1 - spare, spare, layers / stages + 1);
    return split;
}

} // namespace

std::vector<std::vector<int>> blocksByStage(const Model& model,
                                            const std::vector<std::int64_t>& layersPerStage) {
    std::vector<std::vector<int>> stages(layersPerStage.size());
    std::size_t stage = 0;
    std::int64_t room = layersPerStage.front();
    for (int block = 0; block < std::ssize(model.blocks); ++block) {
        const BlockKind kind = model.blocks[block].kind;
        if (kind == BlockKind::Layer) {
            while (room == 0) {
                room = layersPerStage[++stage];
            }
            --room;
        }
        stages[kind > BlockKind::Layer ? stages.size() - 1 : stage].push_back(block);
    }
    return stages;
}

PartitionProblem layersToSplit(const std::vector<Block>& blocks,
                               const std::function<StageCosts(int graph)>& costsOf) {
    PartitionProblem problem{.endsNeedLayers = blocks.front().kind == BlockKind::Layer};
    for (const Block& block : blocks) {
        const double seconds = costsOf(block.graph).roundTrip();
        if (block.kind == BlockKind::Layer) {
            problem.layers.push_back({.time = seconds, .stateMemory = 1});
        } else {
            (block.kind < BlockKind::Layer ? problem.embedding : problem.loss).time += seconds;
        }
    }
    return problem;
}

StageLayout::StageLayout(const Job& job, const Model& model, const RoutineLibrary& library)
    : m_job(job),
      m_model(model),
      m_size{job.mesh.rowCount(), job.microbatches, job.chunks, library.sliceCount()},
      m_rows(rowsByStage(job, m_size)),
      m_latencySeconds(priceTransfer(job, model, library)) {
    for (int row = 0; row < m_size.ranks; ++row) {
        if (const DeviceSpec& device = job.deviceOfRow(row); !m_blocks.contains(device.id)) {
            m_blocks[device.id] = priceBlocks(job, device, model, library);
        }
        if (row > 0 && !job.mesh.isUneven()) {
            m_stateBytes.push_back(m_stateBytes.front());
            continue;
        }
        std::vector<double>& ofRow = m_stateBytes.emplace_back();
        for (const Graph& graph : model.graphs) {
            ofRow.push_back(stateBytesOf(job, graph, row));
        }
    }
}

int StageLayout::stageCount() const {
    return static_cast<int>(m_rows.size());
}

const std::vector<BlockCosts>& StageLayout::blocksOn(int stage) const {
    return m_blocks.at(m_job.deviceOfRow(m_rows[stage]).id);
}

double StageLayout::turnsOf(int stage) const {
    return static_cast<double>(m_job.mesh.roundSize()) / m_job.mesh.widthOf(m_rows[stage]);
}

double StageLayout::secondsOfRound(int stage) const {
    const std::vector<BlockCosts>& costs = blocksOn(stage);
    double seconds = 0;
    for (const Block& block : m_model.blocks) {
        seconds += costs[block.graph].pass.roundTrip();
    }
    return turnsOf(stage) * seconds;
}

double StageLayout::scratchBytes() const {
    return std::ranges::max(blocksOn(0), {}, &BlockCosts::scratchBytes).scratchBytes;
}

std::optional<Stages>
StageLayout::fastestWithin(const std::vector<std::int64_t>& mostLayers) const {
    PartitionProblem problem =
        layersToSplit(m_model.blocks, [&](int graph) { return blocksOn(0)[graph].pass; });
    const double firstSeconds = secondsOfRound(0);
    for (int stage = 0; stage < stageCount(); ++stage) {
        problem.stages.push_back(
            {firstSeconds / secondsOfRound(stage), static_cast<double>(mostLayers[stage])});
    }
    const std::optional<std::vector<std::int64_t>> split = partitionLayers(problem);
    return split ? std::optional(stagesOf(*split)) : std::nullopt;
}

Stages StageLayout::firstChoice() const {
    if (const auto& given = m_job.plan.pipeline.layersPerStage) {
        return stagesOf(*given);
    }
    return profileOf(m_job.plan.stack).balancesStages
               ? fastestWithin(std::vector(stageCount(), m_job.model.layers)).value()
               : stagesOf(evenSplit(m_job.model.layers, stageCount()));
}

Stages StageLayout::stagesOf(const std::vector<std::int64_t>& layers) const {
    Stages stages{.layers = layers, .costs = {.latency = m_latencySeconds}};
    for (const std::vector<int>& blocks : blocksByStage(m_model, layers)) {
        const int index = static_cast<int>(stages.costs.stages.size());
        StageCosts& stage = stages.costs.stages.emplace_back();
        double& stateBytes = stages.stateBytes.emplace_back();
        for (const int block : blocks) {
            add(stage, blocksOn(index)[m_model.blocks[block].graph].pass, turnsOf(index));
            stateBytes += m_stateBytes[m_rows[index]][m_model.blocks[block].graph];
        }
        // An embedding alone has no input gradient, and ordering needs each cell to take some time.
        for (double& time : stage.time) {
            time = std::max(time, m_job.cluster.device.launchSeconds);
        }
    }
    return stages;
}

} // namespace weft
