#include "runtime/remote/survey.h"

#include "core/base/units.h"
#include "core/base/words.h"
#include "runtime/launch/programs.h"
#include "runtime/remote/connection.h"
#include "runtime/remote/scripts.h"
#include "runtime/remote/shell_text.h"
#include "runtime/remote/slurm.h"

#include <fmt/format.h>

#include <algorithm>

namespace weft::remote {
namespace {

/// Each line that it prints is a key and a value.
constexpr std::string_view kProbe = R"sh(exec 2>/dev/null
say() { printf '%s\n' "$*"; }
each() { while IFS= read -r line; do say "$1" "$line"; done; }
say folder "$folder"
say architecture "$(uname -m)"
say user "$(id -u)"
say cores "$(unset OMP_NUM_THREADS OMP_THREAD_LIMIT; nproc || getconf _NPROCESSORS_ONLN)"
read -r _ kib _ </proc/meminfo && say memory_kib "$kib"
read -r bytes </sys/fs/cgroup/memory.max && say memory_limit "$bytes"
while [ ! -e "$folder/" ] && [ ! -e "$folder" ]; do folder=${folder%/*}; done
if [ -w "$folder/" ]; then
  df -Pk "$folder/" | { read -r _; read -r _ _ _ kib _; say disk_kib "$kib"; }
fi
command -v tar | each tar
if gpus=$(nvidia-smi --query-gpu=memory.total,name --format=csv,noheader,nounits \
  ${CUDA_VISIBLE_DEVICES+"--id=$CUDA_VISIBLE_DEVICES"}); then
  say "$gpus" | each gpu
  [ -n "${CUDA_VISIBLE_DEVICES+set}" ] || nvidia-smi topo -m | each topology
fi
for port in /sys/class/infiniband/*/ports/*; do
  read -r _ state <"$port/state" && [ "$state" = ACTIVE ] || continue
  read -r gbit _ <"$port/rate" && read -r layer <"$port/link_layer" || continue
  card=${port%/ports/*}
  say rdma "${card##*/}" "$gbit" "$layer"
done
for card in /sys/class/net/*; do
  [ ! -e "$card/device/infiniband" ] && read -r mbit <"$card/speed" || continue
  [ -e "$card/device" ] && kind=card || kind=virtual
  say "$kind" "${card##*/}" "$mbit"
done
if [ -n "$weft" ] && weft=$(command -v -- "$weft"); then
  case $weft in /*) ;; *) weft=$PWD/$weft ;; esac
  say weft "$weft"
  "$weft" --version | each version
  "$weft" exec sh -c 'for name; do command -v -- "$name" && break; done' sh "$@" | each mpirun
fi
exit 0
)sh";

std::string siteWeftOf(const Target& target) {
    if (target.weft.empty() && target.kind == TargetKind::Local) {
        return findOwnProgram("weft");
    }
    // The probe runs in the home.
    return target.weft.starts_with("~/") ? "." + target.weft.substr(1) : target.weft;
}

Script probeOf(const Target& target, const std::string& folder, const std::string& host) {
    return {fmt::format("cd\n{}weft={}\nset -- {}\n{}", folderAssignment(folder),
                        shellWord(siteWeftOf(target)),
                        target.mpirun.empty() ? "mpirun.openmpi mpirun" : shellWord(target.mpirun),
                        kProbe),
            host, true};
}

class ProbeReply {
public:
    explicit ProbeReply(const std::string& output) : m_lines(splitAtAny(output, "\n")) {}

    std::vector<std::string> all(const std::string& key) const {
        std::vector<std::string> values;
        for (const std::string& line : m_lines) {
            if (line.starts_with(key + " ")) {
                values.push_back(line.substr(key.size() + 1));
            }
        }
        return values;
    }
    std::string text(const std::string& key) const {
        const std::vector<std::string> values = all(key);
        return values.empty() ? "" : values.front();
    }
    std::int64_t bytes(const std::string& key, std::int64_t unitBytes) const {
        return countIn(text(key), kMostBytesOfHost / unitBytes) * unitBytes;
    }

private:
    std::vector<std::string> m_lines;
};

std::vector<SurveyedLink> linksIn(const ProbeReply& reply) {
    std::vector<SurveyedLink> links;
    for (const std::string& line : reply.all("rdma")) {
        if (const std::vector<std::string> words = splitAtAny(line, " "); words.size() == 3) {
            links.push_back({words[0], words[2] == "Ethernet" ? Network::Roce : Network::InfiniBand,
                             static_cast<double>(std::atoi(words[1].c_str()))});
        }
    }
    // Bridges and the like count only in a container, which has nothing else.
    for (const std::string& line : reply.all(reply.all("card").empty() ? "virtual" : "card")) {
        const std::vector<std::string> words = splitAtAny(line, " ");
        if (const int mbit = words.size() == 2 ? std::atoi(words[1].c_str()) : 0; mbit > 0) {
            links.push_back({words[0], Network::Ethernet, mbit / 1000.0});
        }
    }
    std::ranges::stable_sort(links, std::greater(), &SurveyedLink::gbitPerSecond);
    return links;
}

SurveyedHost hostIn(const ProbeReply& reply, const HostSlots& given) {
    SurveyedHost host{
        .name = given.name,
        .slots = given.slots,
        .resources = {std::max(1, static_cast<int>(countIn(reply.text("cores"), kMostCoresOfHost))),
                      reply.bytes("memory_kib", 1024)},
        .links = linksIn(reply),
        .topology = fmt::format("{}", fmt::join(reply.all("topology"), "\n")),
        .architecture = reply.text("architecture"),
        .weftVersion = reply.text("version"),
        .weft = reply.text("weft"),
        .mpirun = reply.text("mpirun"),
        .isRoot = reply.text("user") == "0",
    };
    if (const std::int64_t limit = reply.bytes("memory_limit", 1); limit > 0) {
        host.resources.memoryBytes = std::min(host.resources.memoryBytes, limit);
    }
    if (!reply.text("disk_kib").empty()) {
        host.freeDiskBytes = reply.bytes("disk_kib", 1024);
    }
    for (const std::string& line : reply.all("gpu")) {
        if (const std::size_t comma = line.find(','); comma != line.npos) {
            host.gpus.push_back(
                {trimmed(line.substr(comma + 1)), countIn(line, kMostBytesOfHost >> 20) << 20});
        }
    }
    return host;
}

void checkSiteWeft(const Target& target, const SurveyedHost& host, Diagnostics& diagnostics) {
    const bool needsMpirun = target.kind != TargetKind::Slurm || !target.mpirun.empty();
    if (host.weftVersion.empty()) {
        diagnostics.error(
            "weft", fmt::format("{} does not run on {}", quote(siteWeftOf(target)), host.name),
            "Check the path and the set-up lines, or name none to copy a bundle.");
    } else if (host.weftVersion != WEFT_VERSION) {
        diagnostics.error("weft",
                          fmt::format("{} has Weft {}, and this is {}", host.name,
                                      quote(host.weftVersion), WEFT_VERSION),
                          "Install the same version there, or name none to copy a bundle.");
    } else if (needsMpirun && host.mpirun.empty()) {
        diagnostics.error("mpirun",
                          fmt::format("{} has no {}", host.name,
                                      target.mpirun.empty() ? "mpirun" : quote(target.mpirun)),
                          "Give its path, or load Open MPI in the set-up lines.");
    }
}

SurveyedHost checkedHost(const Target& target, const ProbeReply& reply, const HostSlots& given,
                         Survey& found) {
    SurveyedHost host = hostIn(reply, given);
    if (!host.freeDiskBytes) {
        found.diagnostics.error("folder",
                                fmt::format("cannot write to {} on {}", found.folder, host.name),
                                "Choose a folder that can be made at one path on every host.");
    }
    if (reply.text("tar").empty()) {
        found.diagnostics.error("hosts", host.name + " has no tar", "Install it.");
    }
    if (!siteWeftOf(target).empty()) {
        checkSiteWeft(target, host, found.diagnostics);
    }
    return host;
}

void surveyOtherHosts(const Target& target, std::span<const HostSlots> others,
                      Connection& connection, Survey& found) {
    std::vector<Script> probes;
    for (const HostSlots& other : others) {
        probes.push_back(probeOf(target, found.folder, other.name));
    }
    const std::vector<Connection::Reply> replies = connection.runAll(probes);
    for (std::size_t index = 0; index < others.size(); ++index) {
        if (replies[index].failure.empty()) {
            found.hosts.push_back(
                checkedHost(target, ProbeReply(replies[index].output), others[index], found));
            continue;
        }
        if (replies[index].failure.find(kFailedSetUp) != std::string::npos) {
            found.diagnostics.error(
                "setup", fmt::format("on {}: {}", others[index].name, replies[index].failure),
                "The set-up lines must work on every host.");
            continue;
        }
        found.diagnostics.error("hosts",
                                fmt::format("{} cannot run a command on {}: {}", found.head.name,
                                            others[index].name, replies[index].failure),
                                fmt::format("As for mpirun, ssh {} must work on {} with no prompt.",
                                            others[index].name, found.head.name));
    }
}

void surveyPartition(const Target& target, Connection& connection, Survey& found) {
    try {
        found.hosts = nodesIn(
            connection.run({.text = nodeListCommand(target.slurm), .isSetUp = true}), target.slurm);
    } catch (const ScriptFailed& error) {
        found.diagnostics.error(
            "login", fmt::format("Slurm does not answer on {}: {}", found.head.name, error.what()),
            "Name a login node, and load Slurm in the set-up lines if it is a module.");
        return;
    }
    if (found.hosts.empty()) {
        found.diagnostics.error("partition",
                                fmt::format("Slurm shows no working node in {}",
                                            target.slurm.partition.empty()
                                                ? "a default partition"
                                                : "partition " + quote(target.slurm.partition)),
                                "Choose one that sinfo lists.");
    }
}

void surveyHosts(const Target& target, const Caller& caller, Survey& found) {
    const std::vector<HostSlots> hosts =
        target.kind != TargetKind::Slurm
            ? hostsOf(target)
            : std::vector<HostSlots>{{target.login.empty() ? "this machine" : target.login}};
    Connection connection(target, caller);
    caller.onProgress({"surveying " + describe(target)});
    found.head.name = hosts.front().name;
    const ProbeReply reply(connection.run(probeOf(target, target.folder, {})));
    found.folder =
        (std::filesystem::path(reply.text("folder")) / "").lexically_normal().parent_path();
    found.head = checkedHost(target, reply, hosts.front(), found);
    if (target.kind == TargetKind::Slurm) {
        surveyPartition(target, connection, found);
    } else {
        found.hosts = {found.head};
        surveyOtherHosts(target, std::span(hosts).subspan(1), connection, found);
    }
}

} // namespace

Survey survey(const Target& target, const Caller& caller) {
    Survey found{.kind = target.kind};
    checkTarget(target, found.diagnostics);
    if (found.diagnostics.hasErrors()) {
        return found;
    }
    try {
        surveyHosts(target, caller, found);
    } catch (const Unreachable& error) {
        found.diagnostics.error(target.login.empty() ? "hosts" : "login", error.what(),
                                "Check that ssh reaches it from a terminal.");
    } catch (const ScriptFailed& error) {
        found.diagnostics.error(
            "setup", fmt::format("the shell on {} failed: {}", found.head.name, error.what()),
            "Check the target's set-up lines, and the shell's start-up files there.");
    } catch (const InputError& error) {
        found.diagnostics.error({}, error);
    }
    return found;
}

std::string describe(const SurveyedHost& host) {
    std::string text = fmt::format("{}, {}", counted(host.resources.cores, "core"),
                                   formatBytes(host.resources.memoryBytes));
    text += host.gpus.empty() ? ", no GPU"
                              : fmt::format(", {} x {}", host.gpus.size(), host.gpus.front().name);
    if (!host.links.empty()) {
        const SurveyedLink& fastest = host.links.front();
        text += fmt::format(
            ", {} x {} Gbit/s {}",
            std::ranges::count(host.links, fastest.gbitPerSecond, &SurveyedLink::gbitPerSecond),
            fastest.gbitPerSecond, nameOf(fastest.network));
    }
    return text;
}

} // namespace weft::remote
