#include "runtime/launch/mpirun.h"

#include "runtime/launch/programs.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>

namespace weft {
namespace {

/// mpirun's exit status; empty if it was stopped.
std::optional<int> runUnlessStopped(const Command& command,
                                    const std::function<bool()>& isStopped) {
    constexpr auto kPollPause = std::chrono::milliseconds(10);
    constexpr auto kTimeToEnd = std::chrono::seconds(3);
    ProcessTree mpirun(command);
    while (!isStopped()) {
        if (const std::optional<int> exitStatus = mpirun.awaitExit(kPollPause)) {
            return exitStatus;
        }
    }
    // Asked first, so that it can remove its shared memory.
    mpirun.terminate();
    mpirun.awaitExit(kTimeToEnd);
    return std::nullopt;
}

/// Of a line that a rank, mpirun, srun or ssh has printed.
std::optional<std::string> causeIn(const std::string& line) {
    const auto has = [&](const char* words) { return line.find(words) != std::string::npos; };
    if (has("Remote daemon:") && has(" on node ")) {
        return fmt::format("the host {} has gone down, or has ended the run's processes",
                           line.substr(line.rfind(' ') + 1));
    }
    const bool isCause = line.starts_with("weft-rank ") || has("internal error") ||
                         has("exited on signal") || line.starts_with("srun: error") ||
                         line.starts_with("ssh: ") || has(": Permission denied (");
    return isCause ? std::optional(line) : std::nullopt;
}

/// By default a user's mpiruns share one, and one that ends can remove it under one that starts.
/// mpirun makes and removes this one too.
std::filesystem::path sessionFolderOf(const RunFolder& folder) {
    const char* chosen = std::getenv("OMPI_MCA_orte_tmpdir_base");
    std::error_code error;
    const std::filesystem::path temporary = std::filesystem::temp_directory_path(error);
    const std::filesystem::path base = chosen != nullptr ? chosen : (error ? "/tmp" : temporary);
    return base / fmt::format("weft-mpi-{}-{:x}", ::geteuid(), hash_value(absolute(folder.path)));
}

Command localMpirun(const RunFolder& folder, int ranks, Venue venue) {
    Command command{
        .program = findMpirun(),
        // Left to itself, mpirun pins each rank to one core, where its threads would queue.
        .arguments = {"--host", fmt::format("localhost:{}", ranks), "--oversubscribe", "--bind-to",
                      "none", "-n", std::to_string(ranks)},
        .environment = oneMachineSettings(),
    };
    // A rank that spins on a shared core makes one collective take a time slice.
    command.environment.emplace_back("OMPI_MCA_mpi_yield_when_idle=1");
    command.environment.push_back("OMPI_MCA_orte_top_session_dir=" +
                                  sessionFolderOf(folder).string());
    if (venue == Venue::Gpu && std::getenv("NCCL_SOCKET_IFNAME") == nullptr) {
        // The ranks are all here, and NCCL would look for them through an outside interface.
        command.environment.emplace_back("NCCL_SOCKET_IFNAME=lo");
    }
    if (::geteuid() == 0) {
        command.arguments.emplace_back("--allow-run-as-root");
    }
    return command;
}

} // namespace

std::vector<std::string> oneMachineSettings() {
    return {
        // MPI uses shared memory only, and opens no port in the ranks.
        "OMPI_MCA_pml=ob1",
        "OMPI_MCA_btl=self,vader",
        "OMPI_MCA_oob_tcp_if_include=lo",
        // Nothing is bound, so no process need scan the PCI bus and X displays for a map of them.
        "HWLOC_PLUGINS_PATH=",
        "HWLOC_COMPONENTS=-linuxio",
        kEndRanksAtOnce,
    };
}

Command mpirunCommand(const RunFolder& folder, int ranks, Venue venue, bool takeSnapshots) {
    const char* starter = std::getenv(kRankStarterVariable);
    Command command = starter != nullptr ? Command{"/bin/sh", {"-c", starter, "weft"}}
                                         : localMpirun(folder, ranks, venue);
    command.output = folder.output();
    command.arguments.push_back(findOwnProgram("weft-rank"));
    command.arguments.push_back(absolute(folder.path));
    command.arguments.emplace_back("--on");
    command.arguments.emplace_back(nameOf(venue));
    if (takeSnapshots) {
        command.arguments.emplace_back("--snapshots");
    }
    return command;
}

std::string explainFailure(const RunFolder& folder, int exitStatus, std::int64_t fromOffsetBytes) {
    std::ifstream output(folder.output());
    output.seekg(fromOffsetBytes);
    std::optional<std::string> cause;
    for (std::string line; !cause && std::getline(output, line);) {
        // ssh ends its lines with a carriage return.
        cause = causeIn(line.substr(0, line.find('\r')));
    }
    const std::string said = cause.value_or(fmt::format("mpirun ended with status {}", exitStatus));
    return fmt::format("{}{} See {}.", said, said.ends_with('.') ? "" : ".",
                       folder.output().string());
}

bool runErrand(ScratchFolder& folder, int ranks, Venue venue, const char* flag,
               const std::function<bool()>& isStopped) {
    const RunFolder launched{folder.path()};
    Command command = mpirunCommand(launched, ranks, venue, false);
    command.arguments.emplace_back(flag);
    const std::optional<int> exitStatus = runUnlessStopped(command, isStopped);
    if (exitStatus.value_or(0) != 0) {
        folder.keep();
        throw std::runtime_error(explainFailure(launched, *exitStatus));
    }
    return exitStatus.has_value();
}

} // namespace weft
