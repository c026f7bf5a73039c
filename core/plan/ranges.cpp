#include "core/plan/ranges.h"

#include "core/base/units.h"
#include "core/plan/fields.h"

#include <fmt/core.h>

#include <algorithm>

namespace weft {
namespace {

bool isInRange(const Field& field, const Scalar& scalar) {
    const auto* integer = std::get_if<std::int64_t>(&scalar);
    const double number = integer ? static_cast<double>(*integer) : std::get<double>(scalar);
    return number >= field.minimum && number <= field.maximum;
}

std::string limitText(const Field& field, double limit) {
    return field.type == FieldType::Integer ? formatCount(static_cast<std::int64_t>(limit))
                                            : fmt::format("{}", limit);
}

} // namespace

std::string adviceOnRange(const Field& field) {
    return fmt::format("Use {} from {} to {}.",
                       field.type == FieldType::Integer ? "a whole number" : "a number",
                       limitText(field, field.minimum), limitText(field, field.maximum));
}

void checkRanges(const Plan& plan, std::string_view section, Diagnostics& diagnostics) {
    for (const Field& field : planFields()) {
        const bool isNumber = field.type == FieldType::Integer || field.type == FieldType::Number;
        if (!isNumber || !field.path.starts_with(section)) {
            continue;
        }
        for (const Scalar& scalar : field.get(plan)) {
            if (!isInRange(field, scalar) && !diagnostics.hasErrorIn(field.path)) {
                diagnostics.error(field.path, toText(scalar) + " is out of range",
                                  adviceOnRange(field));
            }
        }
    }
}

bool areSound(std::initializer_list<std::string_view> fields, const Diagnostics& diagnostics) {
    return std::ranges::none_of(
        fields, [&](std::string_view field) { return diagnostics.hasErrorIn(field); });
}

} // namespace weft
