#pragma once

#include "core/plan/plan.h"

#include <functional>
#include <string_view>
#include <variant>

namespace weft {

enum class FieldType : std::uint8_t { Boolean, Integer, Number, Text, Path, Choice };

/// One value as a file or a form holds it: a choice is its name.
using Scalar = std::variant<bool, std::int64_t, double, std::string>;

/// A field's scalars: none when it is unset, one, or a list's items.
using FieldValue = std::vector<Scalar>;

/// One key of the plan file. This table drives the reader, the writer, the schema and the forms.
struct Field {
    std::string_view path; ///< "mesh.tp"
    std::string_view help;
    FieldType type = FieldType::Integer;
    bool isList = false;
    bool isOptional = false; ///< May be unset.
    double minimum = 0;      ///< Inclusive, for numbers.
    double maximum = 0;
    std::vector<std::string> choices;

    std::function<FieldValue(const Plan&)> get;
    /// The scalars must be of the field's type, and a choice one of `choices`.
    std::function<void(Plan&, const FieldValue&)> set;

    /// For an optional field.
    bool isGivenIn(const Plan& plan) const { return !get(plan).empty(); }
};

/// In the order that files are written.
const std::vector<Field>& planFields();

/// Null if there is no such key.
const Field* findField(std::string_view path);

/// As a plan file spells it.
std::string toText(const Scalar& scalar);

} // namespace weft
