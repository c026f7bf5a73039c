#pragma once

#include <string>

namespace weft {

/// The README and the pages of docs/, one after another.
std::string manualText();

} // namespace weft
