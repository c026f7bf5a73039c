#include "app/cli/status_line.h"

#include <unistd.h>

#include <cstdio>

namespace weft::cli {

StatusLine::StatusLine() : m_isTerminal(::isatty(STDERR_FILENO) != 0) {}

void StatusLine::show(std::string_view text) const {
    if (m_isTerminal) {
        std::fputs("\r", stderr);
        std::fwrite(text.data(), 1, text.size(), stderr);
        std::fputs("\033[K", stderr);
    }
}

} // namespace weft::cli
