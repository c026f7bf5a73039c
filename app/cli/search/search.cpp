#include "app/cli/fetching.h"
#include "app/cli/interruptions.h"
#include "app/cli/report.h"
#include "app/cli/search/search_report.h"
#include "app/cli/status_line.h"
#include "core/plan/plan_file.h"
#include "core/search/reasons.h"

#include <fmt/core.h>

#include <chrono>

namespace weft::cli {
namespace {

/// Drawn ten times a second at most.
class SearchBar {
public:
    void show(const search::Progress& progress) {
        constexpr int kBarWidth = 16;
        if (const auto now = std::chrono::steady_clock::now(); now >= m_due) {
            m_due = now + std::chrono::milliseconds(100);
            const auto done = static_cast<std::size_t>(progress.share * kBarWidth);
            m_status.show(
                fmt::format("[{:-<{}}] {}", std::string(done, '#'), kBarWidth, describe(progress)));
        }
    }

private:
    StatusLine m_status;
    std::chrono::steady_clock::time_point m_due;
};

std::optional<search::Request> readRequest(const PlanOptions& options, const SearchOptions& asked,
                                           Diagnostics& diagnostics) {
    const std::optional<Plan> plan = openPlan(options.file, diagnostics);
    if (!plan) {
        return std::nullopt;
    }
    search::Request request{.plan = *plan,
                            .places = std::max(asked.top, asked.trials),
                            .seed = static_cast<std::uint64_t>(asked.seed)};
    if (asked.isUnlimited) {
        request.mostWork.reset();
    }
    for (const std::string& pin : asked.pins) {
        try {
            addPin(request.pins, request.plan, pin);
        } catch (const InputError& error) {
            diagnostics.error("--pin", error);
        }
    }
    std::error_code unknown;
    if (const std::filesystem::path& out = asked.out;
        !out.empty() &&
        (is_directory(out, unknown) || !is_directory(absolute(out).parent_path(), unknown))) {
        diagnostics.error("--out", fmt::format("cannot write a file at {}", out.string()),
                          "Name a file in a folder that exists.");
    }
    return diagnostics.hasErrors() ? std::nullopt : std::optional(request);
}

void runTrials(SearchReport& report, int count, const std::function<bool()>& isStopAsked,
               Diagnostics& diagnostics) {
    const StatusLine status;
    const std::vector<search::Finding>& plans = report.result.plans;
    const std::size_t finalists = std::min<std::size_t>(count, plans.size());
    for (std::size_t place = 0; place < finalists && !isStopAsked(); ++place) {
        status.show(fmt::format("Trial {} of {}", place + 1, finalists));
        const search::TrialRun trial =
            search::runTrial(plans[place].plan, Host::detect(), isStopAsked);
        if (trial.stepSeconds || !isStopAsked()) {
            report.trials.push_back(trial);
        }
    }
    adviseOnTrials(report.trials, plans, diagnostics);
}

} // namespace

ExitStatus searchCommand(const PlanOptions& options, const SearchOptions& asked) {
    Diagnostics diagnostics;
    const std::optional<search::Request> request = readRequest(options, asked, diagnostics);
    if (!request) {
        return refuse(options, diagnostics);
    }
    const auto isStopAsked = [requests = catchInterruptions()] { return requests() > 0; };
    std::optional<search::Result> result = [&] {
        SearchBar bar;
        return searchPlans(*request, Host::detect(), diagnostics,
                           {[&](const search::Progress& now) { bar.show(now); }, isStopAsked});
    }();
    if (!result) {
        return refuse(options, diagnostics);
    }
    SearchReport report{std::move(*result)};
    runTrials(report, asked.trials, isStopAsked, diagnostics);

    const std::vector<search::Finding>& plans = report.result.plans;
    if (const std::optional<search::Shortfall>& shortfall = report.result.shortfall) {
        diagnostics.error({}, "no plan fits", describe(*shortfall));
    } else if (plans.empty()) {
        diagnostics.error({}, "the search was stopped before it found a plan that fits", {});
    } else if (!asked.out.empty()) {
        try {
            savePlan(plans[report.order().front()].plan, asked.out);
        } catch (const std::system_error& error) {
            diagnostics.error("--out", error.what(), "Name another file.");
        }
    }
    if (options.json) {
        printJson(searchToJson(report), !diagnostics.hasErrors(), diagnostics);
    } else {
        printSearch(report);
    }
    std::fflush(stdout);
    printDiagnostics(diagnostics);
    return diagnostics.hasErrors() ? ExitStatus::Failed : ExitStatus::Done;
}

} // namespace weft::cli
