#pragma once

#include <CLI/CLI.hpp>

#include <span>

namespace weft::cli {

/// What the last of `words`, the arguments so far, could become: a word on each line, with a tab
/// and a description where it has one. Given nothing, the scripts in packaging/completion offer
/// files.
std::string completionsOf(const CLI::App& program, std::span<char* const> words);

} // namespace weft::cli
