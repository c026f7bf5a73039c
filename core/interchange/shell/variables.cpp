#include "core/interchange/shell/variables.h"

#include "core/base/diagnostic.h"
#include "core/base/units.h"
#include "core/interchange/shell/arithmetic.h"
#include "core/interchange/shell/tokens.h"
#include "core/interchange/shell/unknown.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <utility>

namespace weft::shell {
namespace {

constexpr std::size_t kMaxExpandedBytes = 16 << 20;

std::string_view withoutEnds(std::string_view piece, std::size_t opening, std::size_t closing) {
    return piece.substr(opening, piece.size() - opening - closing);
}

/// Like endOfPiece, but a $NAME is one piece, and what is not active here is a plain character.
std::size_t pieceLength(std::string_view text, bool isQuoted) {
    if (text[0] == '$' && text.size() > 1) {
        if (std::string_view("0123456789@*#?!$").find(text[1]) != std::string_view::npos) {
            return 2;
        }
        if (const std::size_t name = nameLength(text.substr(1)); name > 0) {
            return 1 + name;
        }
    }
    const bool isPlain = text[0] == '(' || (isQuoted && text[0] == '\'');
    const std::size_t end = isPlain ? 1 : endOfPiece(text, 0);
    return end == std::string_view::npos ? 1 : end;
}

std::string_view unescaped(std::string_view pair, bool isQuoted) {
    if (pair[1] == '\n') {
        return {};
    }
    return isQuoted && pair.find_first_of("$`\"\\", 1) == std::string_view::npos ? pair
                                                                                 : pair.substr(1);
}

/// In $(( )) a leading zero makes a number octal. One such as 08 is an error, and becomes one here.
std::string inDecimal(const std::string& word) {
    if (!word.starts_with('0')) {
        return word;
    }
    std::int64_t number = 0;
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number, 8);
    return error == std::errc() && end == word.data() + word.size() ? std::to_string(number) : "()";
}

std::string numberOrUnknown(const std::string& expression) {
    if (std::string unknown = firstUnknown(expression); !unknown.empty()) {
        return unknown;
    }
    const std::optional<std::int64_t> number = evaluateArithmetic(expression);
    return number ? std::to_string(*number) : opaqueValue("$((...))");
}

} // namespace

/// Collects the arguments that one word makes.
class Variables::Fields {
public:
    explicit Fields(Variables& variables) : m_variables(variables) {}

    void append(std::string_view text) {
        if (!std::exchange(m_isOpen, true)) {
            m_variables.countExpanded(sizeof(std::string));
            m_fields.emplace_back();
        }
        m_fields.back() += text;
    }

    /// The items of an array stay apart. So do the words of each, unless they are quoted.
    void appendValues(const std::vector<std::string>& values, bool isQuoted) {
        for (const std::string& value : values) {
            m_isOpen = m_isOpen && &value == &values.front();
            for (const char& letter : value) {
                if (!isQuoted && m_splits &&
                    std::isspace(static_cast<unsigned char>(letter)) != 0) {
                    m_isOpen = false;
                } else {
                    append({&letter, 1});
                }
            }
        }
    }

    void keepWhole() { m_splits = false; }
    std::vector<std::string> take() { return std::move(m_fields); }

private:
    Variables& m_variables;
    std::vector<std::string> m_fields;
    bool m_isOpen = false;
    bool m_splits = true;
};

void Arguments::shift(std::int64_t count) {
    // Bash leaves them as they are if there are too few. How many the script has is not known.
    const std::size_t left = words ? words->size() - shifted : UINT16_MAX;
    shifted += count >= 0 && std::cmp_less_equal(count, left) ? count : 0;
}

Variables::Variables(const Environment& environment) {
    for (const auto& [name, value] : environment) {
        m_values[name] = {value};
    }
}

std::vector<std::string> Variables::fields(std::string_view word) {
    Fields result(*this);
    expand(word, false, result);
    return result.take();
}

std::string Variables::joined(std::string_view word) {
    Fields result(*this);
    result.keepWhole();
    expand(word, false, result);
    return fmt::format("{}", fmt::join(result.take(), " "));
}

std::string Variables::arithmetic(std::string_view expression) {
    const std::string expanded = joined(expression);
    if (std::string unknown = firstUnknown(expanded); !unknown.empty()) {
        return unknown;
    }
    std::string numeric;
    for (std::string_view rest = expanded; !rest.empty();) {
        const std::string piece(rest.substr(0, std::max<std::size_t>(nameLength(rest), 1)));
        const bool isName =
            std::isalpha(static_cast<unsigned char>(piece[0])) != 0 || piece[0] == '_';
        numeric += isName ? '(' + inDecimal(joined('$' + piece)) + ')' : inDecimal(piece);
        rest.remove_prefix(piece.size());
    }
    return numberOrUnknown(numeric);
}

void Variables::expand(std::string_view text, bool isQuoted, Fields& fields) {
    while (!text.empty()) {
        const std::string_view piece = text.substr(0, pieceLength(text, isQuoted));
        text.remove_prefix(piece.size());
        countExpanded(piece.size());
        if (piece.size() == 1) {
            fields.append(piece);
        } else if (piece[0] == '\\') {
            fields.appendValues({std::string(unescaped(piece, isQuoted))}, true);
        } else if (piece[0] == '\'') {
            fields.append(withoutEnds(piece, 1, 1));
        } else if (piece[0] == '"') {
            fields.append({});
            expand(withoutEnds(piece, 1, 1), true, fields);
        } else {
            fields.appendValues(substitute(piece), isQuoted);
        }
    }
}

std::vector<std::string> Variables::substitute(std::string_view piece) {
    constexpr std::string_view kExpr = "expr ";
    if (piece.starts_with("$((") && piece.ends_with("))")) {
        return {arithmetic(withoutEnds(piece, 3, 2))};
    }
    if (piece.starts_with("${")) {
        return expandBraces(withoutEnds(piece, 2, 1));
    }
    if (piece.starts_with("$(") || piece[0] == '`') {
        const std::string_view command = withoutEnds(piece, piece[0] == '`' ? 1 : 2, 1);
        return {command.starts_with(kExpr) ? numberOrUnknown(joined(command.substr(kExpr.size())))
                                           : opaqueValue("$(...)")};
    }
    return lookUp(std::string(piece.substr(1)));
}

std::vector<std::string> Variables::expandBraces(std::string_view inner) {
    const std::string name(inner.substr(0, inner == "@" ? 1 : nameLength(inner)));
    std::string_view rest = inner.substr(name.size());
    std::string_view subscript = "0";
    if (const std::size_t close = rest.find(']');
        rest.starts_with('[') && close != std::string_view::npos) {
        subscript = rest.substr(1, close - 1);
        rest.remove_prefix(close + 1);
    }
    std::vector<std::string> values = lookUp(name, subscript);
    if (rest.empty()) {
        return values;
    }
    const bool emptyIsUnset = rest.starts_with(':');
    rest.remove_prefix(emptyIsUnset ? 1 : 0);
    if (name.empty() || rest.find_first_of("-=+?") != 0) {
        return {opaqueValue("${" + name + "...}")};
    }
    const bool isSet =
        !values.empty() && (hasOpaqueValue(values[0]) || !withoutUnknowns(values[0]).empty() ||
                            (values[0].empty() && !emptyIsUnset));
    if (rest[0] == '+') {
        return {isSet ? joined(rest.substr(1)) : ""};
    }
    if (!isSet && rest[0] != '?') {
        values = {joined(rest.substr(1))};
        m_defaulted.emplace(name, values[0]);
        if (rest[0] == '=') {
            m_values[name] = values;
        }
    }
    return values;
}

std::vector<std::string> Variables::lookUp(const std::string& name, std::string_view subscript) {
    std::vector<std::string> values = valuesOf(name, subscript);
    for (const std::string& value : values) {
        countExpanded(sizeof(std::string) + value.size());
    }
    return values;
}

std::vector<std::string> Variables::valuesOf(const std::string& name,
                                             std::string_view subscript) const {
    if (name == "@") {
        return allArguments();
    }
    std::uint16_t number = 0;
    if (std::from_chars(name.data(), name.data() + name.size(), number); number > 0) {
        const std::string* given = argument(number);
        return {given != nullptr ? *given
                                 : unsetVariable(std::to_string(number + m_arguments.shifted))};
    }
    const auto found = m_values.find(name);
    if (found == m_values.end()) {
        return {unsetVariable(name)};
    }
    const std::vector<std::string>& items = found->second;
    if (subscript == "@" || subscript == "*" || items.empty()) {
        return items;
    }
    // A subscript is not expanded, so that one cannot lead to another without end.
    const std::int64_t index = evaluateArithmetic(subscript).value_or(-1);
    return {index >= 0 && index < std::ssize(items) ? items[index]
                                                    : opaqueValue("${" + name + "[...]}")};
}

const std::string* Variables::argument(std::size_t number) const {
    const std::size_t place = number + m_arguments.shifted;
    if (const auto& words = m_arguments.words) {
        return place <= words->size() ? &(*words)[place - 1] : nullptr;
    }
    const auto found = m_values.find(std::to_string(place));
    return found == m_values.end() || found->second.empty() ? nullptr : &found->second.front();
}

std::vector<std::string> Variables::allArguments() const {
    std::vector<std::string> all;
    while (const std::string* next = argument(all.size() + 1)) {
        all.push_back(*next);
    }
    return all.empty() && !m_arguments.words ? std::vector{unsetVariable("@")} : all;
}

void Variables::countExpanded(std::size_t bytes) {
    m_expandedBytes += bytes;
    if (m_expandedBytes > kMaxExpandedBytes) {
        throw InputError(
            fmt::format("its variables expand to more than {}", formatBytes(kMaxExpandedBytes)),
            "Import the list of arguments that it launches.");
    }
}

} // namespace weft::shell
