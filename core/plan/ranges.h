#pragma once

#include "core/base/diagnostic.h"
#include "core/plan/fields.h"

namespace weft {

/// "Use a whole number from 1 to 4,096."
std::string adviceOnRange(const Field& field);

/// Reports each number of `section` that lies outside its field's range.
void checkRanges(const Plan& plan, std::string_view section, Diagnostics& diagnostics);

/// Whether none of `fields` has an error, so that a check which reads them has a point.
bool areSound(std::initializer_list<std::string_view> fields, const Diagnostics& diagnostics);

} // namespace weft
