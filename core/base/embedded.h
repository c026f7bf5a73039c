#pragma once

#include <span>
#include <string_view>

namespace weft {

/// A file compiled into the program by cmake/Embed.cmake.
struct EmbeddedFile {
    std::string_view name;
    std::string_view text;
};

} // namespace weft
