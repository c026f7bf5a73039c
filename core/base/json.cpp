#include "core/base/json.h"

#include "core/base/diagnostic.h"
#include "core/base/files.h"
#include "core/base/words.h"

#include <fmt/core.h>

#include <cmath>
#include <set>
#include <sstream>

namespace weft {
namespace {

/// Finds what the library's parser would accept in silence, or report without a remedy.
class Inspector : public Json::json_sax_t {
public:
    explicit Inspector(std::string_view text) : m_text(text), m_stream(std::string(text)) {}

    void inspect() { Json::sax_parse(m_stream, this); }

    bool null() override { return true; }
    bool boolean(bool /*value*/) override { return true; }
    bool number_integer(number_integer_t /*value*/) override { return true; }
    bool number_unsigned(number_unsigned_t /*value*/) override { return true; }
    bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return true; }
    bool string(string_t& /*value*/) override { return true; }
    bool binary(binary_t& /*value*/) override { return true; }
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
                     const Json::exception& /*error*/) override {
        const std::size_t at = std::min(position - 1, m_text.size());
        if (normalised(m_text).empty()) {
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
    bool enter() {
        if (m_keysByDepth.size() == kMaxJsonDepth) {
            refuse(m_stream.tellg(), fmt::format("nested more than {} deep", kMaxJsonDepth),
                   "Check that this is the right file.");
        }
        m_keysByDepth.emplace_back();
        return true;
    }

    bool leave() {
        m_keysByDepth.pop_back();
        return true;
    }

    std::string remedyAt(std::size_t at, const std::string& token) const {
        const char found = m_text[at];
        const std::size_t previous = m_text.substr(0, at).find_last_not_of(" \t\r\n");
        const bool afterComma = previous != std::string_view::npos && m_text[previous] == ',';
        if (afterComma && (found == '}' || found == ']')) {
            return "Remove the comma after the last item.";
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
    std::vector<std::set<std::string>> m_keysByDepth;
};

} // namespace

Json parseJson(std::string_view text) {
    Inspector(text).inspect();
    return Json::parse(text);
}

Json readJson(const std::filesystem::path& path, std::int64_t maxBytes) {
    const std::string text = readText(path, maxBytes);
    try {
        return parseJson(text);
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
