#include "core/base/json.h"

#include "core/base/diagnostic.h"
#include "core/base/files.h"
#include "core/base/units.h"
#include "core/base/words.h"

#include <fmt/core.h>

#include <cmath>
#include <set>
#include <sstream>

namespace weft {
namespace {

constexpr std::string_view kJsonSpaces = " \t\r\n";

/// Finds what the library's parser would accept in silence, or report without a remedy.
class Inspector : public Json::json_sax_t {
public:
    Inspector(std::string_view text, std::int64_t maxValues)
        : m_text(text), m_stream(std::string(text)), m_maxValues(maxValues) {}

    void inspect() { Json::sax_parse(m_stream, this); }

    bool null() override { return count(); }
    bool boolean(bool /*value*/) override { return count(); }
    bool number_integer(number_integer_t /*value*/) override { return count(); }
    bool number_unsigned(number_unsigned_t /*value*/) override { return count(); }
    bool number_float(number_float_t /*value*/, const string_t& /*text*/) override {
        return count();
    }
    bool string(string_t& /*value*/) override { return count(); }
    bool binary(binary_t& /*value*/) override { return count(); }
    bool start_object(std::size_t /*size*/) override { return enter(); }
    bool start_array(std::size_t /*size*/) override { return enter(); }
    bool end_object() override { return leave(); }
    bool end_array() override { return leave(); }

    bool key(string_t& name) override {
        if (!m_keysByDepth.back().insert(name).second) {
            refuse(m_stream.tellg(), fmt::format("the key {} is given twice", quote(name)),
                   "Keep the one that you mean.");
        }
        return true;
    }

    bool parse_error(std::size_t position, const std::string& token,
                     const Json::exception& error) override {
        constexpr int kNumberOverflow = 406;
        const std::size_t at = std::min(position - 1, m_text.size());
        if (error.id == kNumberOverflow) {
            refuse(at, fmt::format("the number {} is too large", quote(token)),
                   "Keep numbers below 1e308.");
        }
        if (m_text.find_first_not_of(kJsonSpaces) == std::string_view::npos) {
            refuse(0, "the file is empty", "Check that this is the right file.");
        }
        if (at == m_text.size()) {
            refuse(at, "the JSON ends too early", "Close every string, bracket and brace.");
        }
        const std::size_t lineStart = m_text.substr(0, at).rfind('\n') + 1;
        const std::size_t shownStart = std::max(lineStart, at - std::min<std::size_t>(at, 40));
        const std::string_view shown = m_text.substr(shownStart, at + 1 - shownStart);
        const std::size_t indent = std::min(shown.find_first_not_of(" \t"), shown.size());
        refuse(at, fmt::format("not valid JSON at the end of {}", quote(shown.substr(indent))),
               remedyAt(at, token));
    }

private:
    bool count() {
        if (++m_values > m_maxValues) {
            refuse(m_stream.tellg(),
                   fmt::format("more than {} values, which is the limit for this kind of file",
                               formatCount(m_maxValues)),
                   "Check that this is the right file.");
        }
        return true;
    }

    bool enter() {
        if (m_keysByDepth.size() == kMaxJsonDepth) {
            refuse(m_stream.tellg(), fmt::format("nested more than {} deep", kMaxJsonDepth),
                   "Check that this is the right file.");
        }
        m_keysByDepth.emplace_back();
        return count();
    }

    bool leave() {
        m_keysByDepth.pop_back();
        return true;
    }

    std::string remedyAt(std::size_t at, const std::string& token) const {
        const char found = m_text[at];
        const std::size_t previous = m_text.substr(0, at).find_last_not_of(kJsonSpaces);
        const bool afterComma = previous != std::string_view::npos && m_text[previous] == ',';
        if (afterComma && (found == '}' || found == ']')) {
            return "Remove the comma after the last item.";
        }
        if (found == '\0') {
            return "Save the file as UTF-8. This looks like UTF-16 or a binary file.";
        }
        if (m_text.substr(at).starts_with("NaN") || m_text.substr(at).starts_with("Infinity")) {
            return "JSON has no NaN or Infinity; write a number.";
        }
        if (found == '`') {
            return "Remove the Markdown fence around the JSON.";
        }
        if (found == '/' || found == '#') {
            return "JSON has no comments; remove it.";
        }
        if (token.starts_with('"') && token.find('\\') != std::string::npos) {
            return "Write a backslash as \\\\, or use forward slashes.";
        }
        if (static_cast<unsigned char>(found) >= 0x80) {
            return "Use straight double quotes and plain spaces, and save the file as UTF-8.";
        }
        return "Put keys and text in double quotes, write true and false in lower case, and "
               "separate items with commas.";
    }

    [[noreturn]] void refuse(std::size_t at, const std::string& what, std::string remedy) const {
        const auto line = 1 + std::ranges::count(m_text.substr(0, at), '\n');
        throw InputError(fmt::format("line {}: {}", line, what), std::move(remedy));
    }

    std::string_view m_text;
    std::istringstream m_stream;
    std::int64_t m_maxValues;
    std::int64_t m_values = 0;
    std::vector<std::set<std::string>> m_keysByDepth;
};

} // namespace

Json parseJson(std::string_view text, std::int64_t maxValues) {
    Inspector(text, maxValues).inspect();
    return Json::parse(text);
}

Json readJson(const std::filesystem::path& path, std::int64_t maxBytes, std::int64_t maxValues) {
    const std::string text = readText(path, maxBytes);
    try {
        return parseJson(text, maxValues);
    } catch (const InputError& error) {
        throw InputError(fmt::format("{}, {}", path.string(), error.what()), error.remedy());
    }
}

std::string describe(const Json& value) {
    if (value.is_string()) {
        return "the text " + quote(value.get_ref<const std::string&>());
    }
    if (value.is_array()) {
        return "a list";
    }
    return value.is_object() ? "an object" : value.dump();
}

std::optional<std::int64_t> asInteger(const Json& value) {
    constexpr double kLargest = 9e18;
    if (!value.is_number()) {
        return std::nullopt;
    }
    const auto number = value.get<double>();
    if (std::abs(number) > kLargest || number != std::floor(number)) {
        return std::nullopt;
    }
    return value.get<std::int64_t>();
}

std::string toText(const OrderedJson& value, int indent) {
    return value.dump(indent, ' ', false, OrderedJson::error_handler_t::replace);
}

} // namespace weft
