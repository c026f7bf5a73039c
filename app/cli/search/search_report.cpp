#include "app/cli/search/search_report.h"

#include "core/base/units.h"
#include "core/plan/plan_file.h"
#include "core/search/reasons.h"

#include <fmt/format.h>

namespace weft::cli {
namespace {

using namespace search;

constexpr std::size_t kShownMeshes = 5;

const Finding* winnerOf(const Result& result) {
    return result.plans.empty() ? nullptr : &result.plans.front();
}

OrderedJson withPlan(const Finding& finding) {
    OrderedJson json{{"plan", OrderedJson::parse(toJson(finding.plan))}};
    json.update(figuresToJson(finding));
    return json;
}

template <class Value>
OrderedJson orNull(const std::optional<Value>& value) {
    return value ? OrderedJson(*value) : OrderedJson();
}

OrderedJson verdictToJson(const MeshVerdict& verdict, const Finding* winner) {
    const auto [pp, dp, tp, cp, ep] = verdict.mesh;
    return {{"mesh", {{"pp", pp}, {"dp", dp}, {"tp", tp}, {"cp", cp}, {"ep", ep}}},
            {"least_seconds", orNull(verdict.leastSeconds)},
            {"too_slow", verdict.tally.tooSlow},
            {"too_large", verdict.tally.tooLarge},
            {"simulated", verdict.tally.simulated},
            {"why", whyItLoses(verdict, winner)}};
}

std::string measuredText(const SearchReport& report, std::size_t place) {
    if (place >= report.trials.size()) {
        return "-";
    }
    const std::optional<double> seconds = report.trials[place].stepSeconds;
    return seconds ? formatSeconds(*seconds) : "failed";
}

void printPlans(const SearchReport& report) {
    const std::vector<Finding>& plans = report.result.plans;
    std::vector<std::vector<std::string>> rows{
        {"#", "step", "MFU", "memory", "mesh", "schedule", "sharding", "micro", "recompute"}};
    std::vector<std::string> reasons;
    for (const std::size_t place : report.order()) {
        const auto& found = plans[place];
        const std::string number = std::to_string(rows.size());
        rows.push_back({number, formatSeconds(found.stepSeconds), formatPercent(found.mfu),
                        formatBytes(found.peakBytes), describe(found.plan.mesh),
                        describeOrder(found.plan), describeSharding(found.plan),
                        std::to_string(found.plan.training.microBatch),
                        describeRecomputation(found.plan)});
        if (!report.trials.empty()) {
            rows.back().insert(rows.back().begin() + 1, measuredText(report, place));
        }
        reasons.push_back(fmt::format("  {:>2}  {}{}\n", number, verdictAt(plans, place),
                                      place == 0 ? ": " + describeSpending(found.spent) : ""));
    }
    if (report.trials.empty()) {
        fmt::print("\nSimulated, best first:\n");
        printColumns(rows, "rrrrlllrl");
    } else {
        fmt::print("\nBest first. Trials are measured on {}, and the rest is simulated:\n",
                   processorOf(report.trials.front().venue));
        rows.front().insert(rows.front().begin() + 1, "trial");
        printColumns(rows, "rrrrrlllrl");
    }
    fmt::print("\nAgainst the fastest in simulation:\n{}", fmt::join(reasons, ""));
}

void printOtherMeshes(const Result& result) {
    std::vector<std::vector<std::string>> rows;
    std::int64_t unshown = 0;
    for (const MeshVerdict& verdict : result.meshes) {
        const auto meshOf = [](const Finding& found) { return settingsOf(found.plan).mesh; };
        if (std::ranges::count(result.plans, verdict.mesh, meshOf) > 0) {
            continue;
        }
        if (rows.size() < kShownMeshes) {
            rows.push_back({describe(verdict.mesh), whyItLoses(verdict, winnerOf(result))});
        } else {
            ++unshown;
        }
    }
    if (!rows.empty()) {
        fmt::print("\nThe nearest meshes that are not listed{}:\n",
                   unshown > 0 ? fmt::format(" (--json has {} more)", unshown) : "");
        printColumns(rows, "ll");
    }
}

} // namespace

OrderedJson searchToJson(const SearchReport& report) {
    const Result& result = report.result;
    const Finding* winner = winnerOf(result);
    OrderedJson json{{"evaluated", result.tally.total()},
                     {"too_slow", result.tally.tooSlow},
                     {"too_large", result.tally.tooLarge},
                     {"simulated", result.tally.simulated},
                     {"ending", nameOf(result.ending)},
                     {"untried_seconds", orNull(result.untriedSeconds)},
                     {"plans", OrderedJson::array()},
                     {"given", result.given ? figuresToJson(*result.given) : OrderedJson()},
                     {"meshes", OrderedJson::array()}};
    for (const std::size_t place : report.order()) {
        OrderedJson entry = withPlan(result.plans[place]);
        entry["why"] = verdictAt(result.plans, place);
        entry["tight"] = result.plans[place].isTight;
        if (place < report.trials.size()) {
            entry["measured_seconds"] = orNull(report.trials[place].stepSeconds);
            entry["measured_on"] = nameOf(report.trials[place].venue);
        }
        json["plans"].push_back(entry);
    }
    for (const MeshVerdict& verdict : result.meshes) {
        json["meshes"].push_back(verdictToJson(verdict, winner));
    }
    if (const std::optional<search::Shortfall>& shortfall = result.shortfall) {
        const auto ofPlan = [](const std::optional<Finding>& found) {
            return found ? withPlan(*found) : OrderedJson();
        };
        json["shortfall"] = {{"least_bytes", static_cast<std::int64_t>(shortfall->leastBytes)},
                             {"leanest", ofPlan(shortfall->leanest)},
                             {"on_more_nodes", ofPlan(shortfall->onMoreNodes)}};
    }
    return json;
}

void printSearch(const SearchReport& report) {
    const Result& result = report.result;
    fmt::print("{}\n", summaryOf(result));
    if (const Finding* winner = winnerOf(result)) {
        printPlans(report);
        if (result.given) {
            fmt::print("\nThe given plan, at {}: {}\n", formatSeconds(result.given->stepSeconds),
                       whyItLoses(*result.given, *winner));
        }
    }
    printOtherMeshes(result);
}

} // namespace weft::cli
