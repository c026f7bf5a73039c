#pragma once

#include <CLI/CLI.hpp>

// What completion and the man pages read from the definitions that --help is made from.

namespace weft::cli {

/// Those that --help shows.
std::vector<const CLI::App*> listedCommands(const CLI::App& parent);
std::vector<const CLI::Option*> flagsOf(const CLI::App& command);
std::vector<const CLI::Option*> argumentsOf(const CLI::App& command);

bool takesValue(const CLI::Option& option);
/// Empty unless its value is one of a few words.
std::vector<std::string> choicesOf(const CLI::Option& option);

} // namespace weft::cli
