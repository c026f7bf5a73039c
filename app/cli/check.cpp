#include "app/cli/report.h"
#include "core/plan/plan_file.h"
#include "runtime/launch/preflight.h"

#include <fmt/core.h>

namespace weft::cli {

ExitStatus checkCommand(const PlanOptions& options) {
    Diagnostics diagnostics;
    const std::optional<Plan> plan = loadPlan(options.file, diagnostics);
    if (!plan) {
        return refuse(options, diagnostics);
    }
    Study result = study(*plan, Host::detect(), diagnostics);
    checkData(*plan, result.diagnostics);
    if (result.program) {
        checkWeights(*result.job, result.program->model, result.diagnostics);
    }
    if (result.diagnostics.hasErrors()) {
        return refuse(options, result.diagnostics);
    }
    printDiagnostics(result.diagnostics);
    if (options.json) {
        printJson({}, true, result.diagnostics);
    } else {
        fmt::print("ok: {}\n", headline(result));
    }
    return ExitStatus::Done;
}

} // namespace weft::cli
