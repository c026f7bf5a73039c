#include "core/schedule/partition.h"

#include <algorithm>

namespace weft {
namespace {

constexpr double kImpossible = std::numeric_limits<double>::infinity();
constexpr double kRoundingFactor = 1 + 1e-12;

Load operator+(const Load& left, const Load& right) {
    return {left.time + right.time, left.stateMemory + right.stateMemory,
            left.memoryPerMicrobatch + right.memoryPerMicrobatch};
}

/// What a stage has before any layer.
Load fixedLoadOf(const PartitionProblem& problem, std::size_t stage) {
    return (stage == 0 ? problem.embedding : Load{}) +
           (stage + 1 == problem.stages.size() ? problem.loss : Load{});
}

StageLoad weigh(const Load& load, const StageRoom& room) {
    return {load.time / room.speed,
            load.stateMemory + room.microbatches * load.memoryPerMicrobatch};
}

struct Best {
    double score = kImpossible;
    int lastStageLayers = 0;
};

/// By stage and count of layers, the best way to put that many on the stages up to there. `extend`
/// gives a score from that of the stages before and a stage's time, and must not fall as either
/// grows.
template <class Extend>
std::vector<std::vector<Best>> solve(const PartitionProblem& problem, double mostTime,
                                     const Extend& extend) {
    const int layers = static_cast<int>(problem.layers.size());
    const std::size_t stages = problem.stages.size();
    std::vector best(stages, std::vector<Best>(layers + 1));
    int reached = 0; // The most layers that the stages before can take.
    for (std::size_t stage = 0; stage < stages; ++stage) {
        const int reachedBefore = reached;
        const bool isEnd = stage == 0 || stage + 1 == stages;
        const int fewest = isEnd && !problem.endsNeedLayers ? 0 : 1;
        // Each middle stage, before this one or after it, has a layer.
        const int before = std::max(0, static_cast<int>(stage) - 1);
        const int after = std::max(0, static_cast<int>(stages - stage) - 2);
        for (int end = before; end <= layers - after; ++end) {
            Best& found = best[stage][end];
            Load load = fixedLoadOf(problem, stage);
            for (int count = 0; count <= end - before; ++count) {
                load = count > 0 ? load + problem.layers[end - count] : load;
                const auto [time, memory] = weigh(load, problem.stages[stage]);
                if (time > mostTime || memory > problem.stages[stage].memory * kRoundingFactor ||
                    extend(0, time) > found.score * kRoundingFactor) {
                    break;
                }
                const double score = stage > 0 ? best[stage - 1][end - count].score
                                               : (count == end ? 0 : kImpossible);
                if (count >= fewest && score != kImpossible &&
                    extend(score, time) <= found.score * kRoundingFactor) {
                    found = {extend(score, time), count};
                }
            }
            if (found.score != kImpossible) {
                reached = end;
            } else if (end > reachedBefore) {
                break;
            }
        }
    }
    return best;
}

/// The slowest stage of an even split, if that fits. The best split's is no slower.
double slowestOfEvenSplit(const PartitionProblem& problem) {
    const std::size_t layers = problem.layers.size();
    const std::size_t stages = problem.stages.size();
    if (layers < stages) {
        return kImpossible;
    }
    std::vector<std::int64_t> counts(stages, static_cast<std::int64_t>(layers / stages));
    std::fill_n(counts.begin(), layers % stages, counts.back() + 1);
    const std::vector<StageLoad> loads = loadsOf(problem, counts);
    const bool fits = std::ranges::equal(loads, problem.stages, std::less_equal{},
                                         &StageLoad::memory, &StageRoom::memory);
    return fits ? std::ranges::max(loads, {}, &StageLoad::time).time * kRoundingFactor
                : kImpossible;
}

} // namespace

std::optional<std::vector<std::int64_t>> partitionLayers(const PartitionProblem& problem) {
    const auto slower = [](double before, double time) { return std::max(before, time); };
    const double slowest = solve(problem, slowestOfEvenSplit(problem), slower).back().back().score;
    if (slowest == kImpossible) {
        return std::nullopt;
    }
    const auto addSquare = [](double before, double time) { return before + time * time; };
    const auto evenest = solve(problem, slowest * kRoundingFactor, addSquare);
    std::vector<std::int64_t> counts(problem.stages.size());
    std::size_t left = problem.layers.size();
    for (std::size_t stage = counts.size(); stage-- > 0;) {
        counts[stage] = evenest[stage][left].lastStageLayers;
        left -= counts[stage];
    }
    return counts;
}

std::vector<StageLoad> loadsOf(const PartitionProblem& problem,
                               const std::vector<std::int64_t>& layersPerStage) {
    std::vector<StageLoad> loads;
    auto layer = problem.layers.begin();
    for (std::size_t stage = 0; stage < layersPerStage.size(); ++stage) {
        Load load = fixedLoadOf(problem, stage);
        for (std::int64_t count = 0; count < layersPerStage[stage]; ++count) {
            load = load + *layer++;
        }
        loads.push_back(weigh(load, problem.stages[stage]));
    }
    return loads;
}

} // namespace weft
