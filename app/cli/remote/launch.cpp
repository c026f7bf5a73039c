#include "app/cli/fetching.h"
#include "app/cli/remote/commands.h"
#include "app/cli/remote/terminal.h"
#include "app/cli/run.h"
#include "core/base/units.h"
#include "runtime/remote/remote_launch.h"
#include "runtime/remote/target_store.h"

#include <fmt/core.h>

namespace weft::cli {

ExitStatus runOnTarget(const PlanOptions& options, const RunOptions& run,
                       std::optional<Venue> venue) {
    const remote::Target target = remote::findTarget(run.target.value());
    Diagnostics diagnostics;
    const std::optional<Plan> plan = openPlan(options.file, diagnostics, hub::Use::Running);
    if (diagnostics.hasErrors()) {
        return refuse(options, diagnostics);
    }
    printDiagnostics(diagnostics);
    remote::LaunchRequest request{.plan = plan.value(),
                                  .target = target,
                                  .venue = venue,
                                  .mirror = folderFor(options, run),
                                  .options = run.runtime};
    if (run.resume) {
        request.resume = {*run.resume, run.restartsData};
    }
    const remote::Caller caller = terminalCaller();
    remote::Launch launch(request, caller);
    if (launch.diagnostics().hasErrors()) {
        return refuse(options, launch.diagnostics());
    }
    fmt::print(stderr, "{}\n{} to copy\n", headline(launch.study()),
               launch.bytesToCopy() > 0 ? formatBytes(launch.bytesToCopy()) : "nothing");
    offerScript(launch.script(), options, run, launch.diagnostics());
    if (run.isDryRun) {
        return ExitStatus::Done;
    }
    // The run's own log repeats what preflight advised.
    printDiagnostics(run.detaches ? launch.diagnostics() : launch.study().diagnostics);
    launch.start(caller);
    return run.detaches ? reportDetached(request.mirror, options.json, launch.diagnostics())
                        : watchRun(request.mirror, caller, &launch.study().prediction.value(),
                                   options.json, launch.diagnostics());
}

} // namespace weft::cli
