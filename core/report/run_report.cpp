#include "core/analysis/run_analysis.h"
#include "core/analysis/wording.h"
#include "core/base/units.h"
#include "core/report/plan_report.h"
#include "core/report/report.h"
#include "core/trace/run_outline.h"

#include <fmt/core.h>

#include <set>

namespace weft::report {
namespace {

using analysis::Cause;
using analysis::Gap;
using analysis::RunAnalysis;

constexpr std::size_t kMostRunRows = 8;

/// The parts of a run's page. Those that need its plan are empty if that cannot be simulated.
class RunPage {
public:
    RunPage(const RunFolder& folder, const Host& host) : m_record(readOutline(folder)) {
        const std::filesystem::path path = weakly_canonical(folder.path / "");
        m_name = (path.has_filename() ? path : path.parent_path()).filename().string();
        try {
            m_analysis.emplace(analysis::analyseRun(folder, host));
        } catch (const InputError& error) {
            m_problems.push_back(
                {Severity::Warning,
                 {},
                 std::string("the run is not set against its plan: ") + error.what(),
                 error.remedy()});
        }
    }

    std::string html() const {
        const Markup top = status() + measuredFigures();
        const Markup charts = sideBySide(loss(), memory());
        if (!m_analysis) {
            return page(m_name, top + problems() + charts);
        }
        const std::optional<std::string>& name = study().job->plan.name;
        return page(name ? *name + " · " + m_name : m_name,
                    summaryOf(study()) + top + simulatedFigures(study()) + problems() +
                        sideBySide(gapSplit(), offenders()) + timeline() + charts +
                        planListing(study()));
    }

private:
    const Study& study() const { return *m_analysis->study(); }
    const Gap& gap() const { return m_analysis->gap(); }
    bool isOnGpus() const { return m_started.venue != Venue::Cpu; }
    ProfileOrigin origin() const {
        return isOnGpus() ? ProfileOrigin::MeasuredOnGpu : ProfileOrigin::MeasuredOnCpu;
    }
    std::int64_t peakOf(const RankRecord& rank) const {
        return isOnGpus() ? rank.peakGpuBytes : rank.peakResidentBytes;
    }
    int fullestRank() const {
        const auto peak = [this](const RankRecord& rank) { return peakOf(rank); };
        return static_cast<int>(std::ranges::max_element(m_record.ranks, {}, peak) -
                                m_record.ranks.begin());
    }

    Markup status() const {
        std::string line =
            fmt::format("{} at step {} of {}", nameOf(m_record.status),
                        formatCount(m_record.lastStep()), formatCount(m_started.steps));
        for (const std::string& part : {m_started.date, m_started.machine}) {
            line += part.empty() ? "" : " · " + part;
        }
        return paragraph(line, "muted");
    }

    Markup problems() const {
        std::vector<Diagnostic> all;
        if (m_record.status == RunStatus::Failed) {
            all.push_back({Severity::Error, {}, m_record.reason});
        }
        all.insert(all.end(), m_problems.begin(), m_problems.end());
        if (m_analysis) {
            all.insert(all.end(), gap().caveats.all().begin(), gap().caveats.all().end());
        }
        return listOfProblems(all);
    }

    Markup measuredFigures() const {
        const double seconds = m_record.medianStepSeconds();
        if (seconds <= 0 || m_record.ranks.empty()) {
            return {};
        }
        std::vector<Figure> figures{
            {"Step time", formatSeconds(seconds), "the median"},
            {"Throughput", formatRoughCount(static_cast<double>(m_started.tokensPerStep) / seconds),
             fmt::format("{} a second", m_analysis ? samplesOf(study()) : "tokens")}};
        if (m_analysis) {
            const Prediction& planned = *study().prediction;
            figures.push_back({"MFU", formatPercent(planned.mfu * planned.stepSeconds / seconds),
                               "of the plan's devices"});
        }
        const std::int64_t peakBytes = peakOf(m_record.ranks[fullestRank()]);
        figures.push_back({isOnGpus() ? "Peak GPU memory" : "Peak resident memory",
                           peakBytes > 0 ? formatBytes(peakBytes) : "–",
                           fmt::format("on rank {}", fullestRank())});
        const StepMark& first = m_record.marks.front();
        figures.push_back({"Loss", fmt::format("{:.5g}", m_record.marks.back().loss),
                           fmt::format("from {:.5g} at step {}", first.loss, first.step)});
        return figureStrip(origin(), counted(m_started.ranks, "rank"), figures);
    }

    Markup gapSplit() const {
        double largest = 0;
        for (const Cause cause : allValues<Cause>()) {
            largest = std::max(largest, std::abs(gap().secondsOf(cause)));
        }
        std::vector<std::vector<Markup>> rows;
        for (const Cause cause : allValues<Cause>()) {
            const double change = gap().secondsOf(cause);
            const bool isKnown = gap().isSplit() || cause == Cause::Unexplained;
            if (isKnown && (gap().predicted[cause] != 0 || gap().measured[cause] != 0)) {
                const double reach = largest > 0 ? change / largest / 2 : 0;
                rows.push_back(
                    {text(titleOf(cause)), text(analysis::formatPart(gap().predicted[cause])),
                     text(analysis::formatPart(gap().measured[cause])),
                     text(analysis::formatChange(change)),
                     smallBar(0.5, 0.5 + reach, change > 0 ? "lost" : "saved", origin())});
            }
        }
        const auto bold = [](const std::string& plain) { return element("b", {}, text(plain)); };
        rows.push_back({bold("Step"),
                        bold(formatSeconds(gap().predictedSeconds)),
                        bold(formatSeconds(gap().measuredSeconds)),
                        bold(analysis::formatChange(gap().seconds())),
                        {}});
        return section("Plan against run", {ProfileOrigin::Simulated, origin()},
                       table({"Cause", "Simulated", "Measured", "Gap", ""}, rows));
    }

    Markup offenders() const {
        constexpr std::size_t kMostListed = 5;
        const std::span all(gap().offenders);
        std::vector<std::vector<Markup>> rows;
        for (const analysis::Offender& offender : all.first(std::min(all.size(), kMostListed))) {
            rows.push_back(
                {text(offender.name + " ") + element("span", "muted", text(symptomOf(offender))),
                 text(analysis::formatChange(offender.seconds))});
        }
        return section("Why", {origin()},
                       paragraph(verdictOn(gap())) +
                           (rows.empty() ? Markup{} : table({"Worst offenders", "A step"}, rows)));
    }

    Markup timeline() const {
        const TimelineGroup simulated = simulatedGroup(study(), kMostRunRows);
        if (!gap().isSplit()) {
            return section("One step", {ProfileOrigin::Simulated}, timelineFigure({simulated}));
        }
        const analysis::TimedStep& step = m_analysis->shownStep();
        TimelineGroup measured{origin(), fmt::format("Measured on {} · step {} · {}",
                                                     processorOf(m_started.venue), step.number,
                                                     formatSeconds(step.seconds))};
        const std::vector<std::size_t> spread = spreadOver(step.timelines.size(), kMostRunRows);
        std::set shown(spread.begin(), spread.end());
        const int likeSimulated = simulated.memory.timeline->rank;
        shown.insert(likeSimulated);
        if (!gap().offenders.empty()) {
            shown.insert(gap().offenders.front().where.rank);
        }
        for (const std::size_t rank : shown) {
            const RankTimeline& timeline = *step.timelines.at(rank);
            const int stage = study().job->mesh.rowOf(timeline.pipelineRank);
            measured.rows.push_back({fmt::format("stage {} · rank {}", stage, rank), &timeline});
        }
        std::ranges::stable_sort(measured.rows, {},
                                 [](const TimelineRow& row) { return row.timeline->pipelineRank; });
        measured.memory = {fmt::format("rank {}", likeSimulated),
                           step.timelines.at(likeSimulated).get()};
        if (shown.size() < step.timelines.size()) {
            measured.heading +=
                fmt::format(" · {} of {} ranks", shown.size(), step.timelines.size());
        }
        return section("One step", {ProfileOrigin::Simulated, origin()},
                       timelineFigure({simulated, measured}));
    }

    Markup loss() const {
        Curve training{"training", "series0"};
        for (const StepMark& step : m_record.marks) {
            training.points.push_back({static_cast<double>(step.step), step.loss});
        }
        Curve validation{"validation", "series1"};
        for (const ValidationMeasured& measured : m_record.validations) {
            validation.points.push_back({static_cast<double>(measured.step), measured.loss});
        }
        std::string unit = "loss";
        if (m_analysis) {
            unit = study().job->model.family == Family::Mlp ? "squared error" : "nats per token";
        }
        return section("Loss", {origin()}, curveFigure({"step", unit}, {training, validation}));
    }

    Markup memory() const {
        if (m_record.ranks.empty()) {
            return {};
        }
        const RankRecord& rank = m_record.ranks[fullestRank()];
        const std::int64_t plannedBytes = rank.ready ? rank.ready->plannedBytes : 0;
        const bool isInGibibytes = std::max(plannedBytes, peakOf(rank)) >= std::int64_t{1} << 30;
        const double unitBytes = isInGibibytes ? 1 << 30 : 1 << 20;
        Curve own{isOnGpus() ? "allocated, measured" : "resident, measured", "series2"};
        Curve driver{"by the driver, measured", "series1"};
        for (const MemorySampled& sample : rank.memory) {
            const std::int64_t bytes = isOnGpus() ? sample.gpuBytes : sample.residentBytes;
            own.points.push_back({sample.elapsedSeconds, bytes / unitBytes});
            if (isOnGpus()) {
                driver.points.push_back({sample.elapsedSeconds, sample.gpuDriverBytes / unitBytes});
            }
        }
        Curve planned{"planned arena", "series0 dashed"};
        if (!own.points.empty()) {
            planned.points = {{own.points.front().x, plannedBytes / unitBytes},
                              {own.points.back().x, plannedBytes / unitBytes}};
        }
        return section(
            fmt::format("Memory of rank {}, the fullest", fullestRank()),
            {ProfileOrigin::Simulated, origin()},
            curveFigure({"seconds", isInGibibytes ? "GiB" : "MiB", true}, {own, driver, planned}));
    }

    RunOutline m_record;
    RunStarted m_started = m_record.started.value_or(RunStarted{});
    std::string m_name;
    std::optional<RunAnalysis> m_analysis;
    std::vector<Diagnostic> m_problems;
};

} // namespace
} // namespace weft::report

namespace weft {

std::string runReport(const RunFolder& folder, const Host& host) {
    return report::RunPage(folder, host).html();
}

} // namespace weft
