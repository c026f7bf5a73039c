#pragma once

#include "core/plan/plan.h"

namespace weft {

struct Example {
    std::string id; ///< The stem of its file in resources/examples.
    Plan plan;      ///< Has a name and a description.
};

/// The shipped plans; the first is the one that a newcomer starts with.
const std::vector<Example>& examples();

} // namespace weft
