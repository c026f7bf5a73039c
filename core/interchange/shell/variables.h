#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace weft::shell {

using Environment = std::map<std::string, std::string>;

/// What $1, $2 and $@ stand for.
struct Arguments {
    /// A function's. The script's own are those variables that are named 1, 2 and so on.
    std::optional<std::vector<std::string>> words;
    std::size_t shifted = 0;

    void shift(std::int64_t count);
};

/// A script's variables, and the expansion of its words. Throws InputError past a limit on the
/// text that expansions make.
class Variables {
public:
    explicit Variables(const Environment& environment);

    /// What a word becomes as an argument.
    std::vector<std::string> fields(std::string_view word);
    /// What it becomes in an assignment or a test, where it is not split.
    std::string joined(std::string_view word);
    /// The number, or an unknown.
    std::string arithmetic(std::string_view expression);

    /// The items of an array; any other variable has one.
    std::vector<std::string>& operator[](const std::string& name) { return m_values[name]; }
    const std::map<std::string, std::vector<std::string>>& all() const { return m_values; }
    Arguments& arguments() { return m_arguments; }
    /// Those that were unset, and what the script chose in their place.
    const Environment& defaulted() const { return m_defaulted; }

private:
    class Fields;

    void expand(std::string_view text, bool isQuoted, Fields& fields);
    std::vector<std::string> substitute(std::string_view piece);
    std::vector<std::string> expandBraces(std::string_view inner);
    std::vector<std::string> lookUp(const std::string& name, std::string_view subscript = "0");
    std::vector<std::string> valuesOf(const std::string& name, std::string_view subscript) const;
    /// From 1. Null if it is not given.
    const std::string* argument(std::size_t number) const;
    std::vector<std::string> allArguments() const;
    void countExpanded(std::size_t bytes);

    std::map<std::string, std::vector<std::string>> m_values;
    Arguments m_arguments;
    Environment m_defaulted;
    std::size_t m_expandedBytes = 0;
};

} // namespace weft::shell
