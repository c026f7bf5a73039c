#include "core/search/breakdown.h"

#include "core/graph/recompute.h"
#include "core/program/block_routines.h"
#include "core/schedule/timing.h"
#include "core/sim/step_parts.h"

#include <algorithm>
#include <numeric>

namespace weft::search {
namespace {

/// The wait for the host's launches counts with the work that it launches.
Cost costOf(const Stint& stint, Cost work) {
    switch (stint.part) {
    case StepPart::TensorTraffic:
        return Cost::TensorTraffic;
    case StepPart::ContextTraffic:
        return Cost::ContextTraffic;
    case StepPart::ExpertTraffic:
        return Cost::ExpertTraffic;
    case StepPart::ReplicaTraffic:
        return Cost::DataTraffic;
    default:
        // Other stacks recompute inside the backward.
        return stint.kernel != nullptr && stint.kernel->name.ends_with(kRecomputedSuffix)
                   ? Cost::Recomputation
                   : work;
    }
}

std::optional<CellKind> cellOf(Activity activity) {
    constexpr std::array kCells{CellKind::Forward, CellKind::InputGradient,
                                CellKind::WeightGradient, CellKind::Backward};
    return activity <= Activity::Backward ? std::optional(kCells[static_cast<int>(activity)])
                                          : std::nullopt;
}

/// Adds up the compute streams of a program.
class WorkAccount {
public:
    explicit WorkAccount(const Study& study)
        : m_program(*study.program), m_costs{std::vector<StageCosts>(m_program.schedule.stages)} {
        for (int rank = 0; rank < std::ssize(m_program.ranks); ++rank) {
            RoutinePricer pricer(*study.job, m_program, rank);
            addRank(rank, pricer);
        }
    }

    const Breakdown& spent() const { return m_spent; }

    /// How long the average rank idles in the order.
    double idleSeconds(double latencySeconds) {
        m_costs.latency = latencySeconds;
        return timeSchedule(m_program.schedule, m_costs).makespan - m_cellSeconds;
    }

private:
    void addRank(int rank, RoutinePricer& pricer) {
        const int width = m_program.mesh.widthOf(m_program.mesh.rowOf(rank));
        const double share = 1.0 / static_cast<double>(m_program.ranks.size());
        std::vector<std::optional<Breakdown>> prices(m_program.routines.size());
        for (const Call& call : m_program.ranks[rank].train) {
            const Routine& routine = m_program.routines[call.routine];
            if (routine.stream != Stream::Compute) {
                continue;
            }
            const std::optional<CellKind> cell = cellOf(call.purpose.activity);
            std::optional<Breakdown>& price = prices[call.routine];
            if (!price) {
                const bool repeats = routine.name.ends_with(nameOf(Duty::Recompute));
                const Cost work = repeats ? Cost::Recomputation : Cost::Kernels;
                price = pricer.priceOf(call.routine, cell ? work : Cost::Update);
            }
            add(m_spent, *price, share);
            if (cell) {
                const double seconds = secondsOf(*price);
                m_cellSeconds += share * seconds;
                m_costs.stages[call.purpose.stage].time[*cell] +=
                    seconds / width / m_program.schedule.microbatches;
            }
        }
    }

    const Program& m_program;
    PipelineCosts m_costs;
    Breakdown m_spent;
    double m_cellSeconds = 0;
};

} // namespace

void add(Breakdown& sum, const Breakdown& part, double times) {
    for (const Cost cost : allValues<Cost>()) {
        sum[cost] += times * part[cost];
    }
}

double secondsOf(const Breakdown& spent) {
    return std::reduce(spent.begin(), spent.end());
}

RoutinePricer::RoutinePricer(const Job& job, const Program& program, int pipelineRank)
    : m_program(program),
      m_pricer(pricerOfStage(job, program, job.mesh.moved(0, Axis::Pipeline, pipelineRank))) {}

Breakdown RoutinePricer::priceOf(int routine, Cost work) {
    Breakdown spent;
    for (const Stint& stint :
         stintsOf({.routine = routine}, m_program.routines[routine], m_pricer)) {
        spent[costOf(stint, work)] += stint.seconds;
    }
    return spent;
}

double RoutinePricer::secondsOfRoutine(int routine) {
    return m_pricer.profileOf({.routine = routine}).seconds;
}

Breakdown breakdownOf(const Study& study) {
    const Program& program = *study.program;
    WorkAccount account(study);
    Breakdown spent = account.spent();
    double leftSeconds = std::max(0.0, study.prediction->stepSeconds - secondsOf(spent));
    const auto charge = [&](Cost cost, double seconds) {
        seconds = std::clamp(seconds, 0.0, leftSeconds);
        spent[cost] += seconds;
        leftSeconds -= seconds;
    };
    const bool isPipelined = program.schedule.ranks() > 1;
    if (isPipelined) {
        const double bubbleSeconds = account.idleSeconds(0);
        charge(Cost::Bubble, bubbleSeconds);
        charge(Cost::PipelineTraffic, account.idleSeconds(program.costs.latency) - bubbleSeconds);
    }
    const MeshPlan& mesh = study.job->plan.mesh;
    const Cost withoutReplicas = isPipelined ? Cost::PipelineTraffic : Cost::Update;
    charge(mesh.abreast() * mesh.cp > 1 ? Cost::DataTraffic : withoutReplicas, leftSeconds);
    return spent;
}

} // namespace weft::search
