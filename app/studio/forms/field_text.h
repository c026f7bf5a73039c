#pragma once

#include "core/plan/fields.h"

#include <QString>

namespace weft::studio {

/// As a form shows it; a list's items are separated by commas.
QString formatValue(const FieldValue& value);

/// Empty if `text` is not of the field's type. Its range is for the problems list to judge.
std::optional<FieldValue> parseValue(const Field& field, const QString& text);

/// The field that a problem about `path` leads to: that one, the first in that section, or the
/// first in the section around an unknown key. Null if there is none.
const Field* fieldNearest(std::string_view path);

} // namespace weft::studio
