#pragma once

#include "core/calibration/shared_calibration.h"
#include "core/graph/data_type.h"
#include "core/graph/op_kind.h"
#include "core/graph/reshard.h"

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace weft {

/// Where some measurements come from, in words for people.
struct MeasurementOrigin {
    std::string by;
    std::string on;
    std::string at;

    bool operator==(const MeasurementOrigin&) const = default;
};

/// A kernel of some size, as long as it takes within a step.
struct KernelSample {
    double flops = 0;
    double bytes = 0;
    double seconds = 0;

    auto operator<=>(const KernelSample&) const = default;
};

struct KernelName {
    OpKind op = OpKind::Zero;
    DataType element = DataType::Float32;

    auto operator<=>(const KernelName&) const = default;
};

/// No table is empty.
using KernelTables = std::map<KernelName, std::vector<KernelSample>>;

/// What Weft's runtime does with one rank's equipment.
struct KernelSet {
    MeasurementOrigin origin;
    int threads = 1;
    KernelTables tables;
    /// What a collective or a transfer costs a step beyond its own time: waking the streams on both
    /// sides of it, and waiting for the last rank.
    std::optional<double> handoffSeconds;
    std::optional<double> overlapCost; ///< As DeviceSpec has it.

    bool operator==(const KernelSet&) const = default;
};

struct LinkSample {
    double bytes = 0; ///< Of the whole array, as nccl-tests counts them.
    double seconds = 0;

    auto operator<=>(const LinkSample&) const = default;
};

/// Ascending in size, with each size once.
using LinkCurve = std::vector<LinkSample>;

/// Collectives among ranks that are spread evenly over some nodes.
struct LinkSet {
    MeasurementOrigin origin;
    int ranks = 2;
    int nodes = 1;
    std::map<Conversion, LinkCurve> curves; ///< None is empty.

    bool operator==(const LinkSet&) const = default;
};

struct LinkBasis;

/// The plan's `calibration`.
struct Calibration {
    std::string device; ///< Its id in the catalogue.
    std::vector<KernelSet> kernels;
    std::vector<LinkSet> links;
    /// Only in the copy that a cluster is given, which holds what applies to it and no more.
    std::shared_ptr<const LinkBasis> basis;

    bool operator==(const Calibration& other) const {
        return device == other.device && kernels == other.kernels && links == other.links;
    }
};

/// How unlike two kernels are in size: 0 if alike, and about 0.5 if one is twice the other.
double squaredDistance(const KernelSample& one, const KernelSample& other);

/// Adds those of `others` that are of a size which `tables` lacks.
void fillGaps(KernelTables& tables, const KernelTables& others);

/// `fresh`, and what it does not replace of `earlier`. Nothing is kept of another device.
SharedCalibration merged(const SharedCalibration& earlier, Calibration fresh);

/// Of any list in a plan's `calibration`: pricing looks through all of them for each kernel.
inline constexpr std::size_t kMostCalibrationEntries = 1024;

/// The limit that the groups together are past, if any: "more than 1,024 groups".
std::optional<std::string> excessOf(const std::vector<LinkSet>& links);

double withDigits(double number, int digits);
/// Four digits of a time, which is more than can be measured.
double roundedSeconds(double seconds);

/// "312 kernel times with 1 thread a rank", "all_reduce among 8 ranks on 1 node".
std::string describe(const KernelSet& kernels, bool isOnCpu);
std::string describe(const LinkSet& links);
/// "by weft calibrate on node0 (AMD EPYC) at 2026-01-31 12:00 UTC".
std::string describe(const MeasurementOrigin& origin);

} // namespace weft
