#pragma once

#include "app/cli/commands.h"
#include "core/base/json.h"
#include "runtime/launch/destination.h"
#include "runtime/remote/run_list.h"
#include "runtime/remote/target.h"

namespace weft::cli {

ExitStatus addTargetCommand(const remote::Target& target, bool replaces, bool json);
ExitStatus listTargetsCommand(bool json);
ExitStatus removeTargetCommand(const std::string& name, bool json);
/// With a plan, writes it to `out` with its cluster as found.
ExitStatus testTargetCommand(const std::string& name, const PlanOptions& options,
                             const std::filesystem::path& out);

ExitStatus runOnTarget(const PlanOptions& options, const RunOptions& run,
                       std::optional<Venue> venue);

// `run` is a folder, or the name of one that is in the list.
ExitStatus runsCommand(bool isOffline, bool json);
ExitStatus followCommand(const std::filesystem::path& run, bool json);
ExitStatus stopCommand(const std::filesystem::path& run, bool waits, bool json);
ExitStatus fetchCommand(const std::filesystem::path& run, remote::Checkpoints which, bool json);

OrderedJson toJson(const remote::ListedRun& run);

// What Weft has itself do, on the head or in the background.

/// Makes a run's folder, with the options that lie beside the plan.
ExitStatus prepareCommand(const PlanOptions& options, const RunOptions& run);
ExitStatus superviseCommand(const RunFolder& folder, Venue venue,
                            const std::optional<Spread>& spread);
/// Runs a program with Weft's own first on the PATH, and so in a bundle with its Open MPI. Returns
/// only if it cannot.
int executeAmongOwnPrograms(char** arguments);

} // namespace weft::cli
