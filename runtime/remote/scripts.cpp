#include "runtime/remote/scripts.h"

#include "runtime/launch/mpirun.h"
#include "runtime/remote/connection.h"
#include "runtime/remote/shell_text.h"
#include "runtime/remote/slurm.h"

#include <fmt/format.h>

#include <algorithm>

namespace weft::remote {
namespace {

/// The site's own ssh and srun must not load the bundle's libraries.
constexpr std::string_view kUseSiteLibraries =
    "export LD_LIBRARY_PATH=\"${WEFT_SITE_LIBRARY_PATH-${LD_LIBRARY_PATH-}}\"";

int totalRanks(const RunLayout& layout) {
    int ranks = 0;
    for (const PlacedHost& placed : layout.placement) {
        ranks += placed.ranks;
    }
    return ranks;
}

std::string withoutUser(const std::string& host) {
    return host.substr(host.find('@') + 1);
}

bool usesSrun(const Target& target) {
    return target.kind == TargetKind::Slurm && target.mpirun.empty();
}

/// Weft's settings, and then the target's own, which so take their place.
Target withRuntimeSettings(const RunLayout& layout) {
    Target target = layout.target;
    std::vector<std::string> settings{"OMPI_MCA_mpi_yield_when_idle=1"};
    if (target.kind != TargetKind::Slurm && layout.placement.size() == 1) {
        std::ranges::copy(oneMachineSettings(), std::back_inserter(settings));
    } else if (target.kind == TargetKind::Ssh) {
        settings.insert(settings.end(), {fmt::format("OMPI_MCA_plm_rsh_agent={}", kAgentName),
                                         "OMPI_MCA_plm_rsh_no_tree_spawn=1",
                                         "OMPI_MCA_plm_rsh_pass_environ_mca_params=0",
                                         "OMPI_MCA_orte_keep_fqdn_hostnames=1", kEndRanksAtOnce});
    }
    target.environment.insert(target.environment.begin(), settings.begin(), settings.end());
    return target;
}

int coresPerTask(const RunLayout& layout) {
    // A GPU's rank has a few threads that mostly wait.
    constexpr int kMostOnGpu = 4;
    const PlacedHost& node = layout.placement.front();
    const int sharers = std::max(node.ranks, static_cast<int>(node.host.gpus.size()));
    return layout.venue == Venue::Cpu
               ? layout.threadsPerRank
               : std::clamp(node.host.resources.cores / sharers, 1, kMostOnGpu);
}

std::string batchHeader(const RunLayout& layout) {
    const SlurmSettings& slurm = layout.target.slurm;
    const PlacedHost& node = layout.placement.front();
    std::string log;
    for (const char letter : RunFolder{layout.run}.output().string()) {
        log += letter == '%' ? std::string("%%") : std::string{letter};
    }
    std::vector<std::string> options{
        "--job-name=" + layout.run.filename().string(),
        fmt::format("--nodes={}", layout.placement.size()),
        fmt::format("--ntasks={}", totalRanks(layout)),
        fmt::format("--ntasks-per-node={}", node.ranks),
        fmt::format("--cpus-per-task={}", coresPerTask(layout)),
        "--output=" + log,
        "--open-mode=append",
        "--no-requeue",
        fmt::format("--signal=B:USR1@{}", slurm.warningSeconds),
    };
    for (const auto& [flag, value] : {std::pair{"--partition=", slurm.partition},
                                      {"--account=", slurm.account},
                                      {"--time=", slurm.timeLimit}}) {
        if (!value.empty()) {
            options.push_back(flag + value);
        }
    }
    const int gpusUsed = layout.venue == Venue::Cpu
                             ? 0
                             : std::min(node.ranks, static_cast<int>(node.host.gpus.size()));
    if (const int gpus = slurm.gpusPerNode.value_or(gpusUsed); gpus > 0) {
        options.push_back(
            fmt::format("--gres=gpu:{}{}", slurm.gpuType.empty() ? "" : slurm.gpuType + ":", gpus));
    }
    options.insert(options.end(), slurm.options.begin(), slurm.options.end());
    std::string header;
    for (const std::string& option : options) {
        header += sbatchLine(option);
    }
    return header;
}

/// The supervisor asks it to end with SIGINT.
std::string srunStarter(const RunLayout& layout) {
    return fmt::format("\nown=${{LD_LIBRARY_PATH-}}\n{}\n"
                       "exec srun --mpi=pmix --ntasks={} --cpus-per-task={} --distribution=block "
                       "--kill-on-bad-exit=1 --quit-on-interrupt --export=ALL \\\n"
                       R"(  sh -c "export LD_LIBRARY_PATH=\"\$0\"; exec \"\$@\"" "$own" "$@")",
                       kUseSiteLibraries, totalRanks(layout), coresPerTask(layout));
}

std::string mpirunStarter(const RunLayout& layout) {
    std::vector<std::string> words{layout.head.mpirun.empty() ? "mpirun.openmpi"
                                                              : layout.head.mpirun};
    if (layout.target.kind != TargetKind::Slurm) {
        std::vector<std::string> hosts;
        for (const auto& [host, ranks] : layout.placement) {
            hosts.push_back(
                fmt::format("{}:{}", hosts.empty() ? "localhost" : withoutUser(host.name), ranks));
        }
        words.insert(words.end(), {"--host", fmt::format("{}", fmt::join(hosts, ","))});
    }
    words.insert(words.end(), {"--map-by", "slot", "--bind-to", "none", "-n",
                               std::to_string(totalRanks(layout))});
    if (layout.head.isRoot) {
        words.emplace_back("--allow-run-as-root");
    }
    return fmt::format(R"(exec {} "$@")", shellWords(words));
}

} // namespace

std::string startScript(const RunLayout& layout) {
    const Target& target = layout.target;
    const Spread spread = destinationOf(layout.placement, layout.venue).spread.value();
    const bool isSlurm = target.kind == TargetKind::Slurm;
    std::string script = target.setup.empty() ? "#!/bin/sh\n" : "#!/bin/bash -l\n";
    script += isSlurm ? batchHeader(layout) : "";
    script += "\n" + preambleOf(withRuntimeSettings(layout));
    script += fmt::format("\ncd {} || exit\nrun={}\n", shellWord(layout.folder.string()),
                          shellWord(layout.run.string()));
    script += isSlurm ? "" : fmt::format("PATH=$PATH:$run/{}\n", kLaunchFolder);
    script +=
        fmt::format("export {}={}\n", kRankStarterVariable,
                    shellWord(usesSrun(target) ? srunStarter(layout) : mpirunStarter(layout)));
    script += fmt::format(
        "exec {} supervise \"$run\" --on {} \\\n  --hosts {} --busiest={} --ranks {} --cores {}\n",
        shellWord(layout.weft.string()), nameOf(layout.venue), spread.hosts,
        isSlurm ? "\"$SLURMD_NODENAME\"" : shellWord(spread.busiestHost), spread.ranks,
        spread.cores);
    return script;
}

std::string agentScript(const RunLayout& layout) {
    std::string users;
    for (const PlacedHost& placed : layout.placement) {
        if (const std::string& name = placed.host.name; name != withoutUser(name)) {
            users += fmt::format("[ \"$host\" != {} ] || host={}\n", withoutUser(name), name);
        }
    }
    Target target = withRuntimeSettings(layout);
    // The other hosts have no agent, and start no daemons of their own.
    std::erase(target.environment, fmt::format("OMPI_MCA_plm_rsh_agent={}", kAgentName));
    std::string onHost = fmt::format(
        "daemon=$(cat)\n{0}mkdir -p {1} && cd {1} || exit\nexec {2} exec sh -c \"$daemon\"",
        preambleOf(target), shellWord(layout.folder.string()), shellWord(layout.weft.string()));
    onHost = target.setup.empty() ? onHost : "exec bash -l -c " + shellWord(onHost);
    return fmt::format("#!/bin/sh\nhost=$1\nshift\n{}{}\n"
                       "exec ssh -T -oBatchMode=yes -- \"$host\" {} <<END\n$*\nEND\n",
                       users, kUseSiteLibraries, shellWord(forAnyLoginShell(onHost)));
}

std::string kickOffScript(const RunLayout& layout) {
    const std::string enter = fmt::format("cd {} || exit\n", shellWord(layout.run.string()));
    if (layout.target.kind == TargetKind::Slurm) {
        return enter + R"sh(job=$(sbatch --parsable launch/start) || exit 1
echo "${job%%;*}" >launch/job
echo "${job%%;*}"
)sh";
    }
    return enter + R"sh($(command -v setsid) nohup launch/start </dev/null >>output.log 2>&1 &
while [ ! -e events.jsonl ] && kill -0 $! 2>/dev/null; do sleep 0.05 || sleep 1; done
[ -e events.jsonl ] || { cat output.log >&2; exit 1; }
)sh";
}

std::string enterRunScript(const Target& target, const std::string& run) {
    return folderAssignment(target.folder) + fmt::format(R"sh(run=$folder/runs/{}
cd "$run" 2>/dev/null || {{ printf 'there is no %s on %s\n' "$run" "$(uname -n)" >&2; exit 1; }}
)sh",
                                                         shellWord(run));
}

std::string folderAssignment(const std::string& folder) {
    if (folder.starts_with('/')) {
        return fmt::format("folder={}\n", shellWord(folder));
    }
    const bool namesHome = folder == "~" || folder.starts_with("~/");
    return fmt::format("folder=$HOME/{}\n", shellWord(folder.substr(namesHome ? 1 : 0)));
}

} // namespace weft::remote
