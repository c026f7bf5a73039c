#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace weft::remote {

/// One word that a POSIX shell reads as exactly `text`.
std::string shellWord(std::string_view text);
std::string shellWords(const std::vector<std::string>& words);

/// A command that has `sh` run the script. sshd gives it to the user's login shell, so it holds
/// nothing that csh or fish would read differently.
std::string forAnyLoginShell(std::string_view script);

/// The parts between any of the separators, without the empty ones.
std::vector<std::string> splitAtAny(std::string_view text, std::string_view separators);
std::string trimmed(std::string_view text);
/// The whole number that the text starts with, held to 0 to `most`; 0 if there is none.
std::int64_t countIn(std::string_view text, std::int64_t most);
bool hasControlCharacter(std::string_view text);
/// Not empty, and all letters, digits and those of `others`.
bool isMadeOf(std::string_view text, std::string_view others);

} // namespace weft::remote
