#pragma once

#include <cstdio>
#include <cstdlib>
#include <source_location>
#include <string_view>

namespace weft {

/// Aborts over a fault in Weft itself. Bad input never ends here: it gets a Diagnostic.
[[noreturn]] inline void
brokenInvariant(std::string_view what,
                std::source_location where = std::source_location::current()) {
    std::fprintf(stderr, "%s:%u: internal error: %.*s\n", where.file_name(), where.line(),
                 static_cast<int>(what.size()), what.data());
    std::abort();
}

} // namespace weft

#define WEFT_CHECK(condition) ((condition) ? void() : ::weft::brokenInvariant(#condition))
