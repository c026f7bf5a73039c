#pragma once

#include "core/cluster/host.h"
#include "core/plan/plan.h"
#include "runtime/remote/caller.h"
#include "runtime/remote/target.h"

namespace weft::remote {

// Whatever a host says of itself is held to these.
inline constexpr int kMostCoresOfHost = 1 << 16;
inline constexpr std::int64_t kMostBytesOfHost = std::int64_t{1} << 60;

struct SurveyedGpu {
    std::string name;
    std::int64_t memoryBytes = 0; ///< 0 where Slurm's word is all there is.
};

/// A port that is up.
struct SurveyedLink {
    std::string name;
    Network network = Network::Ethernet;
    double gbitPerSecond = 0;
};

struct SurveyedHost {
    std::string name;
    std::optional<int> slots; ///< As the target gives them.
    Host resources;
    std::vector<SurveyedGpu> gpus;
    std::vector<SurveyedLink> links;
    std::string topology; ///< What `nvidia-smi topo -m` printed.
    std::string architecture;
    /// On the disk of the target's folder. Empty where that cannot be written.
    std::optional<std::int64_t> freeDiskBytes;
    std::string weftVersion; ///< Of the site's own, if the target names one and it runs.
    std::string weft;        ///< Where that is.
    std::string mpirun;      ///< Where the one that goes with it is.
    bool isRoot = false;
};

/// What "Test connection" finds. Nothing is written on any host.
struct Survey {
    TargetKind kind = TargetKind::Ssh;
    SurveyedHost head; ///< The first host, or the login node.
    /// Those that would run ranks and that answered. For Slurm, the partition's nodes.
    std::vector<SurveyedHost> hosts;
    std::string folder;      ///< The target's, made absolute.
    Diagnostics diagnostics; ///< An error for each host that does not answer or lacks something.
};

/// A head that cannot be reached is an error in the result, and is not thrown.
Survey survey(const Target& target, const Caller& caller);

/// "64 cores, 512 GiB, 8 x NVIDIA H100 80GB HBM3, 4 x 400 Gbit/s infiniband".
std::string describe(const SurveyedHost& host);

/// The plan with its cluster as surveyed. Says in notes what it set.
Plan withSurvey(Plan plan, const Survey& survey, Diagnostics& diagnostics);

} // namespace weft::remote
