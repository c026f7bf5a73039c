#pragma once

#include "core/program/block_costs.h"
#include "core/schedule/generators/generators.h"
#include "core/schedule/partition.h"

#include <functional>
#include <map>

namespace weft {

/// The blocks of each stage. What precedes the layers joins the first, and what follows the last.
std::vector<std::vector<int>> blocksByStage(const Model& model,
                                            const std::vector<std::int64_t>& layersPerStage);

/// Without its stages, whose memory is to be counted in layers.
PartitionProblem layersToSplit(const std::vector<Block>& blocks,
                               const std::function<StageCosts(int graph)>& costsOf);

/// A split of the model, priced in seconds and bytes.
struct Stages {
    std::vector<std::int64_t> layers;
    PipelineCosts costs;
    std::vector<double> stateBytes;
};

/// Splits a job's model into stages, by the cost model.
class StageLayout {
public:
    StageLayout(const Job& job, const Model& model, const RoutineLibrary& library);

    const PipelineSize& size() const { return m_size; }
    int stageCount() const;
    double scratchBytes() const;

    Stages stagesOf(const std::vector<std::int64_t>& layers) const;
    /// The plan's split, or else the one whose slowest stage is fastest; for other stacks, an even
    /// one.
    Stages firstChoice() const;
    /// The same among those with at most so many layers on each stage. Empty if there is none.
    std::optional<Stages> fastestWithin(const std::vector<std::int64_t>& mostLayers) const;

private:
    const std::vector<BlockCosts>& blocksOn(int stage) const;
    /// How many microbatches of a round each replica of the stage takes.
    double turnsOf(int stage) const;
    double secondsOfRound(int stage) const;

    const Job& m_job;
    const Model& m_model;
    PipelineSize m_size;
    std::vector<int> m_rows; ///< By stage.
    std::map<std::string, std::vector<BlockCosts>>
        m_blocks;                                  ///< By the id of a device, then by graph.
    std::vector<std::vector<double>> m_stateBytes; ///< By row, then by graph.
    double m_latencySeconds;
};

} // namespace weft
