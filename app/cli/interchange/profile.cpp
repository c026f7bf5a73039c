#include "app/cli/interchange/profile.h"

#include "app/cli/report.h"
#include "app/cli/status_line.h"
#include "core/base/units.h"
#include "core/profile/breakdown.h"
#include "core/profile/profile_reader.h"

#include <fmt/core.h>

namespace weft::cli {
namespace {

struct ProfileArguments {
    std::vector<std::filesystem::path> traces;
    std::filesystem::path plan;
    std::optional<std::int64_t> step;
    std::size_t top = 10;
};

struct ProfileFindings {
    Profile profile;
    ProfileBreakdown measured;
    std::optional<PlannedBreakdown> planned;
};

Profile readShowingProgress(const std::vector<std::filesystem::path>& traces) {
    const StatusLine status;
    ProfileReading reading;
    reading.onProgress = [&](double share) { status.show("reading: " + formatPercent(share)); };
    return readProfile(traces, reading);
}

std::span<const NameTotal> longest(const std::vector<NameTotal>& totals, std::size_t count) {
    return std::span(totals).first(std::min(totals.size(), count));
}

OrderedJson splitToJson(const TimeSplit& split, OrderedJson json = OrderedJson::object()) {
    json["step_seconds"] = split.stepSeconds();
    for (const TimeUse use : allValues<TimeUse>()) {
        json[fmt::format("{}_seconds", nameOf(use))] = split.seconds[use];
    }
    json["overlapped_communication_seconds"] = split.overlappedSeconds;
    return json;
}

OrderedJson totalsToJson(std::span<const NameTotal> totals, bool withExposure) {
    OrderedJson list = OrderedJson::array();
    for (const auto& [name, calls, seconds, exposedSeconds] : totals) {
        list.push_back({{"name", name}, {"calls", calls}, {"seconds", seconds}});
        if (withExposure) {
            list.back()["exposed_seconds"] = exposedSeconds;
        }
    }
    return list;
}

OrderedJson rankToJson(const RankSplit& row, const Profile& profile) {
    const RankProfile& rank = *std::ranges::find(profile.ranks, row.rank, &RankProfile::rank);
    OrderedJson json = splitToJson(row.mean, {{"rank", rank.rank},
                                              {"file", rank.file},
                                              {"host", rank.host},
                                              {"clock_offset_seconds", rank.clockOffsetSeconds}});
    for (const auto& [step, split] : row.steps) {
        json["steps"].push_back(
            splitToJson(split, {{"step", step ? OrderedJson(*step) : nullptr}}));
    }
    return json;
}

OrderedJson findingsToJson(const ProfileFindings& findings, std::size_t top) {
    const auto& [profile, measured, planned] = findings;
    OrderedJson json{{"origin", nameOf(profile.origin)}, {"mean", splitToJson(measured.mean)}};
    for (const RankSplit& row : measured.ranks) {
        json["ranks"].push_back(rankToJson(row, profile));
    }
    json["kernels"] = totalsToJson(longest(measured.kernels, top), false);
    json["collectives"] = totalsToJson(longest(measured.collectives, top), true);
    if (planned) {
        json["simulated"] = splitToJson(planned->mean);
        for (const PlannedBreakdown::Stage& stage : planned->stages) {
            for (const int row : stage.rows) {
                json["ranks"][row]["simulated"] = splitToJson(stage.split, {{"stage", stage.name}});
            }
        }
    }
    return json;
}

void printSplit(std::string_view label, const TimeSplit& split) {
    fmt::print("  {:<22} {:>10}", label, formatSeconds(split.stepSeconds()));
    for (const double seconds : split.seconds) {
        fmt::print(" {:>10}", formatSeconds(seconds));
    }
    fmt::print(" {:>12}\n", formatSeconds(split.overlappedSeconds));
}

void printSplits(const ProfileFindings& findings) {
    const auto& [profile, measured, planned] = findings;
    const auto printRank = [](const RankSplit& row) {
        printSplit(fmt::format("rank {}", row.rank), row.mean);
    };
    fmt::print("\n  {:<22} {:>10} {:>10} {:>10} {:>10} {:>10} {:>12}\n", "", "step", "compute",
               "exposed", "copies", "idle", "overlapped");
    if (!planned || planned->stages.empty()) {
        std::ranges::for_each(measured.ranks, printRank);
    } else {
        for (const PlannedBreakdown::Stage& stage : planned->stages) {
            for (const int row : stage.rows) {
                printRank(measured.ranks[row]);
            }
            printSplit("  " + stage.name + ", simulated", stage.split);
        }
    }
    printSplit("mean", measured.mean);
    if (planned) {
        printSplit("  simulated", planned->mean);
    }
    fmt::print("Exposed and overlapped are communication, with its waits for other ranks.\n");
}

/// On one line that a terminal shows as it is.
std::string printableName(std::string name) {
    constexpr std::size_t kMostBytes = 90;
    std::ranges::replace_if(name, [](unsigned char byte) { return byte < ' '; }, ' ');
    return name.size() > kMostBytes ? name.substr(0, kMostBytes) + "..." : name;
}

void printTotals(std::string_view title, std::span<const NameTotal> totals, bool withExposure) {
    const auto print = [withExposure](std::string_view time, std::string_view exposed,
                                      std::string_view calls, std::string_view name) {
        fmt::print("  {:>10} {:>10} {:>8}  {}\n", time, withExposure ? exposed : "", calls, name);
    };
    if (!totals.empty()) {
        fmt::print("\n{}, in a step of the mean rank:\n", title);
        print("time", "exposed", "calls", "name");
    }
    for (const NameTotal& total : totals) {
        print(formatSeconds(total.seconds), formatSeconds(total.exposedSeconds), total.callsText(),
              printableName(total.name));
    }
}

void printProfile(const ProfileFindings& findings, const ProfileArguments& arguments) {
    const Profile& profile = findings.profile;
    fmt::print("{}; {}; {}\n", printableName(describe(profile)), nameOf(profile.origin),
               describeSteps(profile, arguments.step));
    printSplits(findings);
    printTotals("Kernels", longest(findings.measured.kernels, arguments.top), false);
    printTotals("Collectives", longest(findings.measured.collectives, arguments.top), true);
}

ExitStatus profileCommand(const ProfileArguments& arguments, bool json) {
    const Study study = arguments.plan.empty() ? Study{} : studyFile(arguments.plan);
    if (!arguments.plan.empty() && !study.prediction) {
        return refuse({arguments.plan, json}, study.diagnostics);
    }
    ProfileFindings findings{readShowingProgress(arguments.traces)};
    findings.measured = breakDown(findings.profile, arguments.step);
    Diagnostics diagnostics = findings.profile.diagnostics;
    if (study.prediction) {
        findings.planned = breakDownBeside(study, findings.profile, findings.measured);
        if (const std::optional<Diagnostic>& mismatch = findings.planned->mismatch) {
            diagnostics.warning(mismatch->field, mismatch->message, mismatch->remedy);
        }
    }
    printDiagnostics(diagnostics);
    if (json) {
        printJson(findingsToJson(findings, arguments.top), true, diagnostics);
    } else {
        printProfile(findings, arguments);
    }
    return ExitStatus::Done;
}

} // namespace

void addProfileCommand(CommandSet& commands) {
    const auto arguments = std::make_shared<ProfileArguments>();
    CLI::App* app = commands.addCommand(
        "profile", "Break PyTorch profiler traces down by rank, beside a plan's simulation.",
        "Work that runs side by side counts once.\n"
        "Example: weft profile outputs/profile_trace/iteration_10 --plan plan.json",
        [&commands, arguments] { return profileCommand(*arguments, commands.planOptions().json); });
    app->add_option("TRACE", arguments->traces,
                    "A .json or .json.gz for each rank, or their folder")
        ->required()
        ->type_name("PATH");
    app->add_option("--plan", arguments->plan, "Show its simulated step by the same rules")
        ->type_name("FILE");
    app->add_option("--step", arguments->step, "One ProfilerStep; by default the mean of all");
    addCount(app, "--top", arguments->top, 1'000'000,
             "How many kernels and collectives to list; by default 10");
    commands.addJsonFlag(app);
}

} // namespace weft::cli
