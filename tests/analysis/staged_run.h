#pragma once

#include "core/analysis/run_analysis.h"
#include "tests/support/plans.h"

#include <functional>

namespace weft::test {

/// A log counts whole nanoseconds, and a path has thousands of tasks.
inline constexpr double kRounding = 1e-6;

/// What an instruction takes on a rank, given what the cost model says.
using StagedCost = std::function<double(int rank, const Instruction&, double simulatedSeconds)>;

inline bool isKernel(const Instruction& instruction) {
    return std::holds_alternative<Kernel>(instruction.action);
}

/// The folder of a run that never happened, whose steps have chosen costs. They are timed by the
/// simulator's own replay, which shares nothing with the analysis.
class StagedRun {
public:
    explicit StagedRun(const Plan& plan);

    const std::shared_ptr<const Study>& study() const { return m_study; }

    /// A synchronous step.
    std::vector<RankTimeline> play(const StagedCost& cost) const;
    /// Appends a step that ends `tailSeconds` after its last span. Returns its length.
    double addStep(const std::vector<RankTimeline>& timelines, double tailSeconds = 0);
    /// A warm-up that is three times as slow, and three steps. Returns their length.
    double addSteps(const StagedCost& cost, double tailSeconds = 0);
    /// Of that length, with whatever timelines.
    void addStep(double seconds, const std::vector<RankTimeline>& timelines);
    void add(const RunEvent& event);

    RunStarted& started() { return m_started; }
    /// Writes the log, and closes it.
    RunFolder folder() const;
    analysis::RunAnalysis analyse(std::optional<std::int64_t> onlyStep = {}) const;

private:
    TemporaryFolder m_folder;
    std::shared_ptr<const Study> m_study;
    RunStarted m_started;
    std::string m_log;
    std::int64_t m_steps = 0;
    double m_elapsedSeconds = 0;
};

/// Four layers on so many stages and replicas, and eight microbatches for each replica.
Plan stagedPlan(int stages, int replicas, ScheduleKind = ScheduleKind::OneForwardOneBackward);

inline double asSimulated(int /*rank*/, const Instruction& /*instruction*/, double seconds) {
    return seconds;
}

analysis::Timelines shared(const std::vector<RankTimeline>& timelines);

/// A layer's forward takes 1 ms and its backward 2 ms, and nothing else takes any time.
double textbookCost(int rank, const Instruction& instruction, double simulatedSeconds);

/// The simulated costs, but for one rank's kernels.
StagedCost withSlowRank(int slowRank, double slowdown);

} // namespace weft::test
