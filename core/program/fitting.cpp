#include "core/program/fitting.h"

#include "core/plan/stack_profile.h"
#include "core/program/lowering.h"
#include "core/schedule/search/search.h"
#include "core/schedule/timing.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ranges>

namespace weft {
namespace {

using enum ScheduleKind;

constexpr int kMostSplitsTried = 32;
constexpr int kMostSearches = 5;
/// An arena can be this much above the peak of live bytes.
constexpr double kErrorOfEstimate = 0.1;

/// The replicas of a row need the same, but for the buffers of their transfers.
std::int64_t arenaBytesOfRow(const Program& program, int row) {
    const std::span replicas =
        std::span(program.ranks).subspan(program.mesh.firstOfRow(row), program.mesh.widthOf(row));
    return std::ranges::max_element(replicas, {}, &RankProgram::arenaBytes)->arenaBytes();
}

std::int64_t excessBytes(const Job& job, const Program& program, int row) {
    return std::max<std::int64_t>(0,
                                  arenaBytesOfRow(program, row) - job.deviceOfRow(row).memoryBytes);
}

bool fits(const Job& job, const Program& program) {
    return std::ranges::all_of(std::views::iota(0, job.mesh.rowCount()),
                               [&](int row) { return excessBytes(job, program, row) == 0; });
}

/// By row.
std::vector<std::int64_t> arenasOf(const Program& program) {
    std::vector<std::int64_t> arenas(program.schedule.ranks());
    for (int row = 0; row < std::ssize(arenas); ++row) {
        arenas[row] = arenaBytesOfRow(program, row);
    }
    return arenas;
}

/// Of the fullest row.
double fullnessOf(const Job& job, const std::vector<std::int64_t>& arenas) {
    double fullness = 0;
    for (int row = 0; row < std::ssize(arenas); ++row) {
        fullness = std::max(fullness, static_cast<double>(arenas[row]) /
                                          static_cast<double>(job.deviceOfRow(row).memoryBytes));
    }
    return fullness;
}

/// Those of `known`, changed by what another split does to state and activations.
std::vector<std::int64_t> likelyArenas(const Program& known, const Stages& before,
                                       const Stages& after) {
    std::vector<std::int64_t> arenas = arenasOf(known);
    for (int row = 0; row < std::ssize(arenas); ++row) {
        const auto& cells = known.schedule.rows[row];
        double change = peakMemory(cells, after.costs) - peakMemory(cells, before.costs);
        for (const int stage : stagesIn(cells)) {
            change += after.stateBytes[stage] - before.stateBytes[stage];
        }
        arenas[row] += static_cast<std::int64_t>(change);
    }
    return arenas;
}

/// Lowers the limit on the longest stage of each rank that overflows, and says whether any does. A
/// layer takes no more than its share of the whole arena, so with one stage on a rank this rules
/// out no split that fits.
bool tighten(std::vector<std::int64_t>& mostLayers, const Job& job, const ScheduleTable& table,
             const Stages& stages, const std::vector<std::int64_t>& arenas) {
    const auto layersOf = [&](int stage) { return stages.layers[stage]; };
    bool overflows = false;
    for (int row = 0; row < table.ranks(); ++row) {
        if (const std::int64_t excess = arenas[row] - job.deviceOfRow(row).memoryBytes;
            excess > 0) {
            const int stage = std::ranges::max(stagesIn(table.rows[row]), {}, layersOf);
            const double share = static_cast<double>(excess) / static_cast<double>(arenas[row]);
            const auto shed =
                std::max<std::int64_t>(1, static_cast<std::int64_t>(share * layersOf(stage)));
            mostLayers[stage] = std::min(mostLayers[stage], layersOf(stage) - shed);
            overflows = true;
        }
    }
    return overflows;
}

/// For any schedule but `auto`.
Program withFittingSplit(const Job& job) {
    Lowering lowering(job);
    const StageLayout& layout = lowering.layout();
    const auto lower = [&](const Stages& stages) {
        return lowering.lower(stages, job.customTable
                                          ? *job.customTable
                                          : buildSchedule(job.plan.pipeline.schedule, layout.size(),
                                                          stages.costs, kQuick));
    };
    const Stages first = layout.firstChoice();
    Program fastest = lower(first);
    std::vector mostLayers(layout.stageCount(), job.model.layers);
    if (job.plan.pipeline.layersPerStage || !profileOf(job.plan.stack).balancesStages ||
        !tighten(mostLayers, job, fastest.schedule, first, arenasOf(fastest))) {
        return fastest;
    }
    // With several stages on a rank it takes many tries, most of which an estimate can rule out.
    const bool estimates = layout.stageCount() > job.mesh.rowCount();
    std::optional<Stages> nearestMiss;
    double nearestFullness = 1 + kErrorOfEstimate;
    for (int tried = 1; tried < kMostSplitsTried; ++tried) {
        const std::optional<Stages> stages = layout.fastestWithin(mostLayers);
        if (!stages) {
            break;
        }
        if (const std::vector<std::int64_t> likely = likelyArenas(fastest, first, *stages);
            estimates && tighten(mostLayers, job, fastest.schedule, *stages, likely)) {
            if (const double fullness = fullnessOf(job, likely); fullness < nearestFullness) {
                nearestMiss = stages;
                nearestFullness = fullness;
            }
            continue;
        }
        Program program = lower(*stages);
        if (!tighten(mostLayers, job, program.schedule, *stages, arenasOf(program))) {
            return program;
        }
    }
    if (nearestMiss) {
        if (Program program = lower(*nearestMiss); fits(job, program)) {
            return program;
        }
    }
    return fastest;
}

/// Searches for orders on one split.
class OrderSearch {
public:
    explicit OrderSearch(const Job& job)
        : m_lowering(job),
          m_size(m_lowering.layout().size()),
          m_stages(m_lowering.layout().firstChoice()) {
        for (const StageCosts& stage : m_stages.costs.stages) {
            m_microbatchBytes += mostHeldBy(stage) / m_size.ranks;
        }
    }

    /// Whether memory may have cost the last result any time.
    bool wasCramped() const { return m_wasCramped; }

    Program run() {
        const std::optional<double> asked = m_lowering.job().plan.pipeline.memoryLimit;
        return asked ? withinMicrobatches(*asked) : withinDevice();
    }

private:
    static double mostHeldBy(const StageCosts& stage) {
        return std::max(stage.heldAfterForward, stage.heldAfterInputGradient);
    }

    /// The most that each rank comes to, wherever the search puts the stages.
    std::vector<double> mostByRank(const auto& bytesOfStage) const {
        std::vector<double> most(m_size.ranks);
        for (const std::vector<int>& ranks : placementsFor(m_size)) {
            std::vector<double> sums(m_size.ranks);
            for (int stage = 0; stage < m_size.stages(); ++stage) {
                sums[ranks[stage]] += bytesOfStage(stage);
            }
            std::ranges::transform(most, sums, most.begin(), std::ranges::max);
        }
        return most;
    }

    Program withinMicrobatches(double limit) {
        const double least = leastMemory(m_size, m_stages.costs);
        if (limit * m_microbatchBytes * (1 + kMemorySlack) < least) {
            const double needed = std::ceil(100 * least / m_microbatchBytes) / 100;
            throw InputError(
                fmt::format(
                    "no order fits in {}, since the fullest rank needs {} for one microbatch",
                    limit, needed),
                fmt::format("Use {} or more.", needed));
        }
        return search(std::vector(m_size.ranks, std::max(least, limit * m_microbatchBytes)));
    }

    Program withinDevice() {
        const Job& job = m_lowering.job();
        const std::vector<double> least =
            mostByRank([&](int stage) { return mostHeldBy(m_stages.costs.stages[stage]); });
        const std::vector<double> state =
            mostByRank([&](int stage) { return m_stages.stateBytes[stage]; });
        // ZB-H2's memory is enough for no bubble at all, so more would be wasted.
        const double useful = 2.0 * m_size.ranks * m_microbatchBytes;
        std::vector<double> limits(m_size.ranks);
        for (int rank = 0; rank < m_size.ranks; ++rank) {
            const double capacity = static_cast<double>(job.deviceOfRow(rank).memoryBytes) -
                                    m_lowering.layout().scratchBytes();
            limits[rank] = std::max(least[rank], std::min(useful, capacity - state[rank]));
        }
        Program program = search(limits);
        // The search counts live bytes, and an arena needs more.
        for (int tried = 1; tried < kMostSearches && !fits(job, program); ++tried) {
            const std::vector<double> before = limits;
            for (int rank = 0; rank < m_size.ranks; ++rank) {
                if (const auto excess = static_cast<double>(excessBytes(job, program, rank));
                    excess > 0) {
                    const double held = peakMemory(program.schedule.rows[rank], m_stages.costs);
                    limits[rank] = std::max(least[rank], held - tried * excess);
                }
            }
            if (limits == before) {
                break;
            }
            program = search(limits);
        }
        m_wasCramped = std::ranges::min(limits) < useful || !fits(job, program);
        return program;
    }

    Program search(const std::vector<double>& limits) {
        SearchResult found = searchSchedule(m_size, m_stages.costs, limits, kQuick).value();
        const double makespan = timeSchedule(found.table, m_stages.costs).makespan;
        Program program = m_lowering.lower(m_stages, std::move(found.table));
        program.orderHeadroom = std::max(0.0, 1 - found.lowerBound / makespan);
        return program;
    }

    Lowering m_lowering;
    PipelineSize m_size;
    Stages m_stages;
    double m_microbatchBytes = 0; ///< On the average rank.
    bool m_wasCramped = false;
};

/// Keeps the fastest program that fits, or while none does, the fastest.
class Contest {
public:
    explicit Contest(const Job& job) : m_job(job) {}

    bool enter(Program program) {
        const std::pair merit(!fits(m_job, program),
                              timeSchedule(program.schedule, program.costs).makespan);
        const bool wins = !m_winner || merit < m_merit;
        if (wins) {
            m_winner = std::move(program);
            m_merit = merit;
        }
        return wins;
    }

    std::optional<Program>& winner() { return m_winner; }

private:
    const Job& m_job;
    std::optional<Program> m_winner;
    std::pair<bool, double> m_merit;
};

std::vector<int> chunkChoices(const Job& job) {
    const PipelinePlan& pipeline = job.plan.pipeline;
    const std::int64_t ranks = job.mesh.rowCount();
    const bool isFree =
        !pipeline.chunks && !pipeline.layersPerStage && ranks > 1 && 2 * ranks <= job.model.layers;
    return isFree ? std::vector{1, 2} : std::vector{job.chunks};
}

Job variantOf(Job job, ScheduleKind kind, int chunks) {
    job.plan.pipeline.schedule = kind;
    job.chunks = chunks;
    return job;
}

/// The search splits every backward and takes the stages as they come. In little memory a named
/// schedule may do better, by keeping its backward whole or by moving layers; the search then gets
/// its stages too.
void enterNamedSchedules(Contest& contest, const Job& job) {
    bool hasWon = false;
    for (const int chunks : chunkChoices(job)) {
        for (const ScheduleKind kind :
             {Interleaved, OneForwardOneBackward, ZeroBubbleH1, ZeroBubbleH2, InterleavedZeroBubble,
              LoopedBreadthFirst, ZeroBubbleV, DualPipeV, VHalf, VMin}) {
            const bool isOwnShape = chunks > 1 || traitsOf(kind).usualChunks == 1;
            if (isOwnShape &&
                !findSizeFault(kind, {job.mesh.rowCount(), job.microbatches, chunks})) {
                hasWon = contest.enter(withFittingSplit(variantOf(job, kind, chunks))) || hasWon;
            }
        }
    }
    if (hasWon && !job.plan.pipeline.layersPerStage) {
        const Program& named = *contest.winner();
        Job resplit = variantOf(job, Auto, named.schedule.stages / named.schedule.ranks());
        resplit.plan.pipeline.layersPerStage = named.layersPerStage;
        contest.enter(OrderSearch(resplit).run());
    }
}

Program searched(const Job& job) {
    Contest contest(job);
    bool wasCramped = false;
    for (const int chunks : chunkChoices(job)) {
        try {
            OrderSearch search(variantOf(job, Auto, chunks));
            contest.enter(search.run());
            wasCramped = wasCramped || search.wasCramped();
        } catch (const InputError&) {
            // The plan's limit may leave room for one chunk and not for two.
            if (!contest.winner()) {
                throw;
            }
        }
    }
    if (wasCramped) {
        enterNamedSchedules(contest, job);
    }
    return std::move(*contest.winner());
}

} // namespace

Program fastestThatFits(const Job& job) {
    return job.plan.pipeline.schedule == Auto ? searched(job) : withFittingSplit(job);
}

} // namespace weft
