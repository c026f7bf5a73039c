#pragma once

#include "core/trace/run_folder.h"
#include "core/trace/venue.h"
#include "runtime/launch/process.h"
#include "runtime/launch/scratch_folder.h"

#include <functional>

namespace weft {

/// The script that starts a run on a target sets this to a shell command, which runs "$@" as each
/// rank. It is no file of the run, so that a folder from someone else can name no command.
inline constexpr const char* kRankStarterVariable = "WEFT_START_RANKS";

/// Ranks that mpirun ends have nothing left to save, and it would sleep two seconds first.
inline constexpr const char* kEndRanksAtOnce = "OMPI_MCA_odls_base_sigkill_timeout=0";

/// Open MPI's settings for ranks that are all on one machine.
std::vector<std::string> oneMachineSettings();

/// Starts `ranks` ranks of the run: as kRankStarterVariable says, or else on this machine, however
/// few cores it has.
Command mpirunCommand(const RunFolder& folder, int ranks, Venue venue, bool takeSnapshots);

/// The cause of a failure, from what mpirun and the ranks printed from that offset on.
std::string explainFailure(const RunFolder& folder, int exitStatus,
                           std::int64_t fromOffsetBytes = 0);

/// Has ranks do what `flag` and the folder ask, which is something other than a run. False if
/// `isStopped` came true first. No process outlives the call. Throws std::runtime_error if the
/// ranks fail, and then keeps the folder.
bool runErrand(ScratchFolder& folder, int ranks, Venue venue, const char* flag,
               const std::function<bool()>& isStopped);

} // namespace weft
