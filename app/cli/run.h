#pragma once

#include "app/cli/report.h"
#include "core/trace/run_outline.h"
#include "runtime/launch/resumption.h"

// What runs here and runs on a target have in common.

namespace weft::cli {

RunFolder folderFor(const PlanOptions& options, const RunOptions& run);

/// Of `run.resume`. Empty if that cannot be read, which `diagnostics` then says.
std::optional<Resumption> resumptionFor(const RunOptions& run, const Job& job,
                                        Diagnostics& diagnostics);

/// Saves the script if that is asked for, and prints it for a dry run. Throws InputError.
void offerScript(const std::string& script, const PlanOptions& options, const RunOptions& run,
                 const Diagnostics& diagnostics);

/// How a run has ended, with its prediction if there is one.
ExitStatus reportRun(const RunOutline& record, const RunFolder& folder,
                     const Prediction* prediction, bool json, Diagnostics diagnostics);

/// That a run goes on by itself, and how to come back to it.
ExitStatus reportDetached(const RunFolder& folder, bool json, const Diagnostics& diagnostics);

} // namespace weft::cli
