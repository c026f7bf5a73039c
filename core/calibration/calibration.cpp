#include "core/calibration/calibration.h"

#include "core/base/units.h"
#include "core/base/words.h"
#include "core/calibration/bandwidth.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace weft {
namespace {

/// Sizes within about a third of each other run at the same rate.
constexpr double kAlikeSquaredDistance = 0.08;
/// Calibrating again and again does not grow a plan without end.
constexpr std::size_t kMostSamplesToFillUpTo = 32;

void keepKernels(const KernelSet& earlier, std::vector<KernelSet>& sets) {
    const auto fresh = std::ranges::find(sets, earlier.threads, &KernelSet::threads);
    if (fresh == sets.end()) {
        sets.push_back(earlier);
    } else if (fresh->origin.on == earlier.origin.on) {
        fillGaps(fresh->tables, earlier.tables);
        fresh->handoffSeconds =
            fresh->handoffSeconds ? fresh->handoffSeconds : earlier.handoffSeconds;
        fresh->overlapCost = fresh->overlapCost ? fresh->overlapCost : earlier.overlapCost;
    }
}

void keepLinks(LinkSet earlier, std::vector<LinkSet>& sets) {
    for (const LinkSet& fresh : sets) {
        if (fresh.ranks == earlier.ranks && fresh.nodes == earlier.nodes) {
            std::erase_if(earlier.curves,
                          [&](const auto& curve) { return fresh.curves.contains(curve.first); });
        }
    }
    if (!earlier.curves.empty()) {
        sets.push_back(std::move(earlier));
    }
}

} // namespace

bool SharedCalibration::operator==(const SharedCalibration& other) const {
    return measurements == other.measurements ||
           (measurements && other.measurements && *measurements == *other.measurements);
}

double squaredDistance(const KernelSample& one, const KernelSample& other) {
    const double inBytes = std::log((one.bytes + 1) / (other.bytes + 1));
    const double inFlops = std::log((one.flops + 1) / (other.flops + 1));
    return one.flops > 0 ? (inBytes * inBytes + inFlops * inFlops) / 2 : inBytes * inBytes;
}

void fillGaps(KernelTables& tables, const KernelTables& others) {
    for (const auto& [name, samples] : others) {
        std::vector<KernelSample>& table = tables[name];
        for (const KernelSample& sample : samples) {
            const auto isAlike = [&](const KernelSample& known) {
                return squaredDistance(known, sample) < kAlikeSquaredDistance;
            };
            if (table.size() < kMostSamplesToFillUpTo && std::ranges::none_of(table, isAlike)) {
                table.push_back(sample);
            }
        }
        std::ranges::sort(table);
    }
}

SharedCalibration merged(const SharedCalibration& earlier, Calibration fresh) {
    if (earlier.measurements && earlier.measurements->device == fresh.device) {
        for (const KernelSet& kernels : earlier.measurements->kernels) {
            keepKernels(kernels, fresh.kernels);
        }
        for (const LinkSet& links : earlier.measurements->links) {
            keepLinks(links, fresh.links);
        }
    }
    std::ranges::stable_sort(fresh.kernels, {}, &KernelSet::threads);
    std::ranges::stable_sort(fresh.links, {},
                             [](const LinkSet& set) { return std::pair(set.nodes, set.ranks); });
    return {std::make_shared<const Calibration>(std::move(fresh))};
}

std::optional<std::string> excessOf(const std::vector<LinkSet>& links) {
    // Each group's route is worked out rank by rank.
    constexpr std::int64_t kMostRanksInAll = 1 << 22;
    std::int64_t ranks = 0;
    for (const LinkSet& set : links) {
        ranks += set.ranks;
    }
    if (links.size() > kMostCalibrationEntries) {
        return "more than " + counted(kMostCalibrationEntries, "group");
    }
    if (ranks > kMostRanksInAll) {
        return fmt::format("more than {} in all its groups", counted(kMostRanksInAll, "rank"));
    }
    return std::nullopt;
}

double withDigits(double number, int digits) {
    const std::string text = fmt::format("{:.{}g}", number, digits);
    std::from_chars(text.data(), text.data() + text.size(), number);
    return number;
}

double roundedSeconds(double seconds) {
    constexpr double kLeastMicroseconds = 1e-3;
    return withDigits(std::max(seconds * 1e6, kLeastMicroseconds), 4) / 1e6;
}

std::string describe(const KernelSet& kernels, bool isOnCpu) {
    std::int64_t samples = 0;
    for (const auto& [name, table] : kernels.tables) {
        samples += std::ssize(table);
    }
    return counted(samples, "kernel time") +
           (isOnCpu ? fmt::format(" with {} a rank", counted(kernels.threads, "thread")) : "");
}

std::string describe(const LinkSet& links) {
    constexpr std::size_t kMostNamed = 2;
    std::vector<std::string> names;
    names.reserve(links.curves.size());
    for (const auto& [kind, curve] : links.curves) {
        names.emplace_back(collectiveName(kind));
    }
    return fmt::format("{} among {} on {}",
                       names.size() > kMostNamed ? counted(std::ssize(names), "collective")
                                                 : listOf(names, "and"),
                       counted(links.ranks, "rank"), counted(links.nodes, "node"));
}

std::string describe(const MeasurementOrigin& origin) {
    std::string text;
    for (const auto& [word, value] :
         {std::pair("by", origin.by), {"on", origin.on}, {"at", origin.at}}) {
        if (!value.empty()) {
            text += fmt::format("{}{} {}", text.empty() ? "" : " ", word, value);
        }
    }
    // It is the user's text, and goes to a terminal.
    std::ranges::replace_if(text, [](unsigned char letter) { return letter < ' '; }, ' ');
    return text;
}

} // namespace weft
