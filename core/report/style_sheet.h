#pragma once

#include <string>

namespace weft::report {

/// report.css, after the palette's colours as its variables.
std::string styleSheet();

} // namespace weft::report
