#pragma once

#include "runtime/data/tokenizer.h"

namespace weft {

/// A hash of all of a file up to 1 MiB, and of 16 evenly spaced parts of a larger one. Throws
/// InputError.
std::string fingerprintOfFile(const std::filesystem::path& path);

/// That of a file which holds the text.
std::string fingerprintOfText(std::string_view text);

/// A hash of its tokens and of how it cuts a sample text, which saving it anew does not change.
std::string fingerprintOf(const Tokenizer& tokenizer);

} // namespace weft
