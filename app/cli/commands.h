#pragma once

#include "core/program/program_text.h"

#include <filesystem>

namespace weft::cli {

enum class ExitStatus : std::uint8_t { Done = 0, Failed = 1, Refused = 2 };

/// What every command that reads a plan takes.
struct PlanOptions {
    std::filesystem::path file;
    bool json = false;
};

ExitStatus checkCommand(const PlanOptions& options);
ExitStatus simulateCommand(const PlanOptions& options, bool withMemoryCurves);
ExitStatus explainCommand(const PlanOptions& options, const std::vector<Level>& levels);
/// `out` is empty for a new folder under ./runs.
ExitStatus runCommand(const PlanOptions& options, const std::filesystem::path& out);
ExitStatus verifyCommand(const PlanOptions& options);
/// Runs a folder that the studio has created.
ExitStatus superviseCommand(const std::filesystem::path& folder);

} // namespace weft::cli
