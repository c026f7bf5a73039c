#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace weft::readers {

/// A file past one of a reader's limits of size, nesting or count.
struct Excess {
    std::string_view name;
    /// A file of gigabytes should be sparse: see std::filesystem::resize_file.
    void (*write)(const std::filesystem::path& file);
    /// Words that the refusal must hold, such as the limit.
    std::string_view cause;
};

/// A kind of file that users bring. The tests of readers, the benchmark of their growth and the
/// fuzzer all work from this.
struct Format {
    std::string_view name;
    std::string_view fileName;
    /// Whether people edit it, so that a byte-order mark, CRLF and trailing spaces change nothing.
    bool isEdited = false;

    /// Reads as the product does, and returns a digest of the values. A refusal is an InputError.
    std::string (*read)(const std::filesystem::path& file);

    /// A valid file that shows most of the format, with `count` of what grows in such files.
    std::string (*sample)(std::int64_t count);
    /// The count in a usual file. Ten times as many must be within the limits.
    std::int64_t usualCount = 0;

    std::vector<Excess> excesses;
};

std::vector<Format>& formats();
/// Null if there is none.
const Format* formatNamed(std::string_view name);

/// One of these in each file of `formats/` lists its format.
struct Listed {
    explicit Listed(Format (*describe)()) noexcept { formats().push_back(describe()); }
};

void writeFile(const std::filesystem::path& file, std::string_view bytes);
std::string repeated(std::string_view text, std::int64_t times);

} // namespace weft::readers
