#pragma once

#include <CLI/CLI.hpp>

#include <filesystem>

namespace weft::cli {

/// Writes a page for the command and for each one under it: weft.1, weft-target-add.1 and so on.
void writeManPages(const CLI::App& command, const std::filesystem::path& folder);

} // namespace weft::cli
