#pragma once

#include "core/base/enum_array.h"

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace weft {

enum class Severity : std::uint8_t { Error, Warning, Note };
WEFT_ENUM_NAMES(Severity, "error", "warning", "note");

/// One problem with the user's input.
struct Diagnostic {
    Severity severity = Severity::Error;
    std::string field;   ///< A plan key such as "mesh.tp", or a flag; empty for the whole file.
    std::string message; ///< What is wrong, with the numbers.
    std::string remedy;  ///< What to do about it.

    bool operator==(const Diagnostic&) const = default;
};

/// "error: mesh.tp: message", and the remedy indented on a second line.
std::string toText(const Diagnostic& diagnostic);

/// Thrown by the readers of users' files, which cannot go on past their first problem.
class InputError : public std::runtime_error {
public:
    InputError(const std::string& message, std::string remedy)
        : std::runtime_error(message), m_remedy(std::move(remedy)) {}

    const std::string& remedy() const { return m_remedy; }

private:
    std::string m_remedy;
};

/// Collects every problem, so that the user can mend them all at once.
class Diagnostics {
public:
    void error(std::string_view field, std::string message, std::string remedy);
    void error(std::string_view field, const InputError& cause);
    void warning(std::string_view field, std::string message, std::string remedy);
    void note(std::string_view field, std::string message, std::string remedy);

    bool hasErrors() const;
    /// There must be one.
    const Diagnostic& firstError() const;
    /// Whether `field`, a section that holds it or a field inside it has an error.
    bool hasErrorIn(std::string_view field) const;
    const std::vector<Diagnostic>& all() const { return m_all; }

private:
    std::vector<Diagnostic> m_all;
};

} // namespace weft
