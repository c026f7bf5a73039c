#include "core/analysis/timed_steps.h"

#include "core/base/words.h"
#include "core/trace/run_follower.h"
#include "core/trace/run_outline.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

namespace weft::analysis {
namespace {

constexpr std::size_t kMostTypicalSteps = 8;
/// Spares, since the median moves while the log is read.
constexpr std::size_t kKeptSteps = 2 * kMostTypicalSteps;
/// A step that is further than this share from the median is used only for want of any other.
constexpr double kMostDeviation = 0.15;

class LogReader {
public:
    explicit LogReader(std::optional<std::int64_t> onlyStep) : m_onlyStep(onlyStep) {}

    void add(RunEvent event) {
        if (const auto* restart = std::get_if<RunRestarted>(&event)) {
            m_incomplete.clear();
            m_complete.erase(m_complete.upper_bound(restart->step), m_complete.end());
            m_numbers.erase(m_numbers.upper_bound(restart->step), m_numbers.end());
        }
        if (auto* measured = std::get_if<TimelineMeasured>(&event)) {
            addTimeline(measured->step, std::move(measured->timeline));
        } else if (!std::holds_alternative<MemorySampled>(event)) {
            m_run.note(std::move(event));
        }
    }

    TimedSteps finish(const std::optional<Diagnostic>& damage) const {
        if (!m_run.started || m_run.ownMarks().empty()) {
            if (damage) {
                throw InputError("no step can be read, and " + damage->message, damage->remedy);
            }
            throw InputError("it has not ended a step", m_run.status == RunStatus::Running
                                                            ? "Wait for one."
                                                            : "See its output.log for why.");
        }
        TimedSteps result{*m_run.started, m_run.medianStepSeconds(), typicalSteps()};
        result.damage = damage;
        std::ranges::copy_if(m_numbers, std::back_inserter(result.numbers),
                             [this](std::int64_t number) { return secondsOf(number).has_value(); });
        if (m_onlyStep && result.typical.empty()) {
            throw InputError(fmt::format("step {} was not timed on every rank", *m_onlyStep),
                             remedyAmong(result.numbers));
        }
        if (!result.typical.empty()) {
            const TimedStep& first = result.typical.front();
            result.isWarmUp = isWarmUp(first.number);
            result.stepSeconds = m_onlyStep ? first.seconds : result.stepSeconds;
        }
        for (const RankRecord& rank : m_run.ranks) {
            if (rank.straggler) {
                result.flagged.push_back(*rank.straggler);
            }
        }
        return result;
    }

private:
    void addTimeline(std::int64_t step, RankTimeline timeline) {
        const int rank = timeline.rank;
        if (rank < 0 || rank >= std::ssize(m_run.ranks)) {
            return;
        }
        auto& byRank = m_incomplete[step];
        byRank[rank] = std::make_shared<const RankTimeline>(std::move(timeline));
        if (byRank.size() < m_run.ranks.size()) {
            return;
        }
        m_numbers.insert(step);
        if (m_onlyStep.value_or(step) == step) {
            Timelines& timelines = m_complete[step] = {};
            for (auto& [each, own] : byRank) {
                timelines.push_back(std::move(own));
            }
        }
        // Each rank sends its steps in order, so an earlier one that is not whole never will be.
        m_incomplete.erase(m_incomplete.begin(), m_incomplete.upper_bound(step));
        if (m_complete.size() >= 2 * kKeptSteps) {
            dropUntypical();
        }
    }

    void dropUntypical() {
        // The median of many steps hardly moves, and to find it each time would be quadratic.
        constexpr double kGrowthBetweenMedians = 1.05;
        if (m_run.marks.size() > kGrowthBetweenMedians * m_marksInMedian) {
            m_marksInMedian = m_run.marks.size();
            m_roughMedianSeconds = m_run.medianStepSeconds();
        }
        std::map<std::int64_t, Timelines> kept;
        const std::vector<TimedStep> nearest = byNearness(m_roughMedianSeconds);
        for (const TimedStep& step : nearest | std::views::take(kKeptSteps)) {
            kept.insert(m_complete.extract(step.number));
        }
        // Their own lines may be still to come.
        for (auto& [number, timelines] :
             m_complete | std::views::reverse | std::views::take(kMostTypicalSteps)) {
            if (!secondsOf(number)) {
                kept[number] = std::move(timelines);
            }
        }
        m_complete = std::move(kept);
    }

    bool isWarmUp(std::int64_t number) const { return number == m_run.earlierSteps() + 1; }

    std::optional<double> secondsOf(std::int64_t number) const {
        const std::span<const StepMark> steps = m_run.marks;
        const auto found = std::ranges::lower_bound(steps, number, {}, &StepMark::step);
        return found != steps.end() && found->step == number ? std::optional(found->seconds)
                                                             : std::nullopt;
    }

    /// To the median, the later of two first, and the warm-up last.
    std::vector<TimedStep> byNearness(double median) const {
        std::vector<TimedStep> steps;
        for (const auto& [number, timelines] : m_complete) {
            if (const std::optional<double> seconds = secondsOf(number)) {
                steps.push_back({number, *seconds, timelines});
            }
        }
        std::ranges::sort(steps, {}, [&](const TimedStep& step) {
            return std::tuple(isWarmUp(step.number), std::abs(step.seconds - median), -step.number);
        });
        return steps;
    }

    std::vector<TimedStep> typicalSteps() const {
        const double median = m_run.medianStepSeconds();
        std::vector<TimedStep> typical;
        for (TimedStep& step : byNearness(median)) {
            const bool isNear = !isWarmUp(step.number) &&
                                std::abs(step.seconds - median) <= kMostDeviation * median;
            if (typical.empty() || (isNear && typical.size() < kMostTypicalSteps)) {
                typical.push_back(std::move(step));
            }
        }
        return typical;
    }

    std::string remedyAmong(std::vector<std::int64_t> timed) const {
        constexpr std::size_t kMostNamed = 4;
        if (timed.empty()) {
            return "No step was. Run it again with --telemetry standard or full.";
        }
        std::ranges::sort(timed, {}, [this](std::int64_t each) {
            return std::abs(static_cast<double>(each) - static_cast<double>(*m_onlyStep));
        });
        timed.resize(std::min(timed.size(), kMostNamed));
        std::ranges::sort(timed);
        return "Choose one that was, such as " + listOf(timed) + ".";
    }

    std::optional<std::int64_t> m_onlyStep;
    RunOutline m_run;
    std::map<std::int64_t, std::map<int, std::shared_ptr<const RankTimeline>>> m_incomplete;
    std::map<std::int64_t, Timelines> m_complete;
    std::set<std::int64_t> m_numbers;
    double m_roughMedianSeconds = 0;
    std::size_t m_marksInMedian = 0;
};

} // namespace

TimedSteps readTimedSteps(const RunFolder& folder, std::optional<std::int64_t> onlyStep) {
    LogReader reader(onlyStep);
    const std::optional<Diagnostic> damage =
        replayLog(folder, [&reader](RunEvent event) { reader.add(std::move(event)); });
    return reader.finish(damage);
}

} // namespace weft::analysis
