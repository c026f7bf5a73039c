#include "app/cli/report.h"

#include <fmt/core.h>

namespace weft::cli {

ExitStatus explainCommand(const PlanOptions& options, const std::vector<Level>& levels) {
    const Study study = studyFile(options.file);
    if (!study.program) {
        return refuse(options, study.diagnostics);
    }
    printDiagnostics(study.diagnostics);
    OrderedJson result;
    for (const Level level : levels) {
        const std::string text = explain(*study.program, level);
        if (options.json) {
            result[std::string(nameOf(level))] = text;
        } else {
            fmt::print("{}# {}\n{}", level == levels.front() ? "" : "\n", nameOf(level), text);
        }
    }
    if (options.json) {
        printJson(result, true, study.diagnostics);
    }
    return ExitStatus::Done;
}

} // namespace weft::cli
