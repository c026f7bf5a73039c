#pragma once

#include <string_view>

namespace weft::cli {

/// A line on standard error that redraws itself, and is gone with this object. It shows only on a
/// terminal.
class StatusLine {
public:
    StatusLine();
    StatusLine(const StatusLine&) = delete;
    StatusLine& operator=(const StatusLine&) = delete;
    ~StatusLine() { show({}); }

    void show(std::string_view text) const;

private:
    bool m_isTerminal;
};

} // namespace weft::cli
