#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weft {

/// A line that a tool printed, as words.
struct OutputLine {
    int number = 0; ///< From 1.
    std::vector<std::string> words;

    /// The place of the first word that is `word`, which is in lower case, in any case.
    std::optional<std::size_t> find(std::string_view word) const;
};

/// Goes through the lines that have any words, without a terminal's colour codes or the tag that
/// mpirun or srun puts first. It holds one at a time, and reads the first 64 KiB of each.
class OutputLines {
public:
    /// The text must outlive it.
    explicit OutputLines(std::string_view text) : m_rest(text) {}

    /// Empty at the end. Throws InputError past a limit on their number.
    std::optional<OutputLine> next();

private:
    std::string_view m_rest;
    int m_number = 0;
};

/// Empty unless the whole word is a finite number.
std::optional<double> numberIn(std::string_view word);

/// The number after `prefix`, as in GPU3 or NV12.
std::optional<int> numberAfter(std::string_view prefix, std::string_view word);

} // namespace weft
