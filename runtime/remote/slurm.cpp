#include "runtime/remote/slurm.h"

#include "core/base/units.h"
#include "core/base/words.h"
#include "core/cluster/mesh.h"
#include "runtime/launch/process.h"
#include "runtime/launch/programs.h"
#include "runtime/remote/shell_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace weft::remote {
namespace {

constexpr int kMostWarningSeconds = 65535;
constexpr int kMostGpusOfNode = 1024;

/// "minutes", "minutes:seconds" or "hours:minutes:seconds"; or "days-" and then hours first.
std::optional<std::int64_t> secondsOfTimeLimit(const std::string& text) {
    constexpr std::size_t kLongest = 16;
    const std::vector<std::string> parts = splitAtAny(text, "-:");
    const auto dashes = std::ranges::count(text, '-');
    const auto colons = std::ranges::count(text, ':');
    if (text.size() > kLongest || text.find_first_not_of("0123456789-:") != text.npos ||
        std::ssize(parts) != dashes + colons + 1 || dashes > 1 || colons > 2 ||
        (dashes == 1 && text.find('-') > text.find(':'))) {
        return std::nullopt;
    }
    constexpr std::array<std::int64_t, 4> kUnitSeconds{86400, 3600, 60, 1};
    std::size_t unit = dashes == 1 ? 0 : (colons == 2 ? 1 : 2);
    std::int64_t seconds = 0;
    for (const std::string& part : parts) {
        seconds += std::stoll(part) * kUnitSeconds.at(unit++);
    }
    return seconds;
}

void checkTimeLimit(const SlurmSettings& settings, Diagnostics& diagnostics) {
    const std::string limit = normalised(settings.timeLimit);
    if (limit.empty() || limit == "unlimited" || limit == "infinite") {
        return;
    }
    const std::optional<std::int64_t> seconds = secondsOfTimeLimit(limit);
    if (!seconds) {
        diagnostics.error("time_limit", quote(settings.timeLimit) + " is not a time for sbatch",
                          "Write minutes, HOURS:MINUTES:SECONDS or DAYS-HOURS.");
    } else if (*seconds > 0 && *seconds <= settings.warningSeconds) {
        diagnostics.error("time_limit",
                          fmt::format("it is {} s, and the run is told to stop {} s before that",
                                      *seconds, settings.warningSeconds),
                          "Raise it, or lower warning_seconds.");
    }
}

/// From "gpu:h100:8(S:0-1),shard:32" or "gpu:4".
std::vector<SurveyedGpu> gpusOfResources(const std::string& resources, const std::string& type) {
    std::vector<SurveyedGpu> gpus;
    for (const std::string& resource : splitAtAny(resources, ",")) {
        const std::vector<std::string> parts =
            splitAtAny(resource.substr(0, resource.find('(')), ":");
        if (parts.size() < 2 || parts.front() != "gpu") {
            continue;
        }
        constexpr std::size_t kLongestType = 64;
        const std::string name = parts.size() > 2 ? parts[1].substr(0, kLongestType) : "GPU";
        if (type.empty() || normalised(type) == normalised(name)) {
            const std::int64_t count = countIn(parts.back(), kMostGpusOfNode - std::ssize(gpus));
            gpus.insert(gpus.end(), count, {name});
        }
    }
    return gpus;
}

/// By the short form of its state, which may have a mark after it.
bool takesJobs(std::string_view state) {
    return std::ranges::none_of(std::array{"down", "drain", "drng", "fail", "futr", "inval"},
                                [state](const char* out) { return state.starts_with(out); });
}

} // namespace

void checkSlurmSettings(const SlurmSettings& settings, Diagnostics& diagnostics) {
    for (const auto& [key, text] : {std::pair{"partition", settings.partition},
                                    {"account", settings.account},
                                    {"gpu_type", settings.gpuType}}) {
        if (hasControlCharacter(text)) {
            diagnostics.error(key, quote(text) + " is not one line", "Give only its name.");
        }
    }
    checkTimeLimit(settings, diagnostics);
    if (settings.warningSeconds < 1 || settings.warningSeconds > kMostWarningSeconds) {
        diagnostics.error("warning_seconds", fmt::format("it is {}", settings.warningSeconds),
                          fmt::format("Slurm takes 1 to {}.", kMostWarningSeconds));
    }
    if (const int gpus = settings.gpusPerNode.value_or(1); gpus < 1 || gpus > kMostGpusOfNode) {
        diagnostics.error("gpus_per_node", fmt::format("it is {}", gpus),
                          fmt::format("Use 1 to {}, or leave it to the plan.", kMostGpusOfNode));
    }
    for (const std::string& option : settings.options) {
        if (!option.starts_with("--") || hasControlCharacter(option) ||
            option.find(' ') < option.find('=')) {
            diagnostics.error("sbatch_options", quote(option) + " is not one long option",
                              "Write it as --qos=high or --exclusive.");
        }
    }
}

std::string nodeListCommand(const SlurmSettings& settings) {
    return "sinfo --noheader --Node --exact --format='%N|%P|%c|%m|%t|%G'" +
           (settings.partition.empty() ? "" : " --partition=" + shellWord(settings.partition));
}

std::vector<SurveyedHost> nodesIn(std::string_view listing, const SlurmSettings& settings) {
    constexpr std::size_t kColumns = 6;
    std::vector<SurveyedHost> nodes;
    std::set<std::string> seen;
    std::int64_t gpus = 0;
    for (const std::string& line : splitAtAny(listing, "\r\n")) {
        const std::vector<std::string> columns = splitAtAny(line, "|");
        const bool isWanted = columns.size() == kColumns &&
                              (!settings.partition.empty() || columns[1].ends_with('*'));
        if (!isWanted || !takesJobs(columns[4]) || !seen.insert(columns[0]).second) {
            continue;
        }
        const auto cores = static_cast<int>(countIn(columns[2], kMostCoresOfHost));
        nodes.push_back(
            {.name = columns[0],
             .resources = {std::max(1, cores), countIn(columns[3], kMostBytesOfHost >> 20) << 20},
             .gpus = gpusOfResources(columns[5], settings.gpuType)});
        gpus += std::ssize(nodes.back().gpus);
        if (std::ssize(nodes) + gpus > kMaxRanks) {
            throw InputError(fmt::format("sinfo lists more than the limit of {} nodes and GPUs",
                                         formatCount(kMaxRanks)),
                             "Name a smaller partition, or a gpu_type.");
        }
    }
    return nodes;
}

std::string sbatchLine(std::string_view option) {
    if (isMadeOf(option, "-_=:@/.,+%")) {
        return fmt::format("#SBATCH {}\n", option);
    }
    std::string escaped;
    for (const char letter : option) {
        escaped +=
            letter == '"' || letter == '\\' ? std::string{'\\', letter} : std::string{letter};
    }
    return fmt::format("#SBATCH \"{}\"\n", escaped);
}

QueueState queueStateIn(std::string_view listing, const std::string& job) {
    for (const std::string& line : splitAtAny(listing, "\r\n")) {
        if (const auto columns = splitAtAny(line, "|");
            columns.size() == 3 && columns[0] == "job") {
            return {job, columns[1], columns[2] == "None" ? "" : columns[2]};
        }
    }
    return {job};
}

QueueState askQueue(const std::string& job) {
    constexpr double kSecondsToAnswer = 60;
    Command squeue{findOnPath({"squeue"}, "Load Slurm in the target's set-up lines."),
                   {"--noheader", "--states=all", "--format=job|%T|%r", "--jobs=" + job}};
    if (const char* sitePath = std::getenv("WEFT_SITE_LIBRARY_PATH")) {
        squeue.environment.push_back(fmt::format("LD_LIBRARY_PATH={}", sitePath));
    }
    try {
        return queueStateIn(outputOf(squeue, kSecondsToAnswer), job);
    } catch (const std::runtime_error& error) {
        if (std::string_view(error.what()).find("Invalid job id") == std::string_view::npos) {
            throw;
        }
    }
    return {job};
}

bool isOver(const QueueState& queue) {
    static const std::set<std::string> kFinalStates{
        "",          "BOOT_FAIL",     "CANCELLED", "COMPLETED", "DEADLINE", "FAILED",
        "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "REVOKED",   "TIMEOUT"};
    return kFinalStates.contains(queue.state);
}

} // namespace weft::remote
