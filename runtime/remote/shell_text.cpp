#include "runtime/remote/shell_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

namespace weft::remote {
namespace {

bool isLetterOrDigit(char letter) {
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
           (letter >= '0' && letter <= '9');
}

} // namespace

bool isMadeOf(std::string_view text, std::string_view others) {
    return !text.empty() && std::ranges::all_of(text, [others](char letter) {
        return isLetterOrDigit(letter) || others.find(letter) != std::string_view::npos;
    });
}

std::string shellWord(std::string_view text) {
    if (isMadeOf(text, "_-./:,@+")) {
        return std::string(text);
    }
    std::string word = "'";
    for (const char letter : text) {
        word += letter == '\'' ? std::string(R"('\'')") : std::string(1, letter);
    }
    return word + "'";
}

std::string shellWords(const std::vector<std::string>& words) {
    std::string line;
    for (const std::string& word : words) {
        line += (line.empty() ? "" : " ") + shellWord(word);
    }
    return line;
}

std::string forAnyLoginShell(std::string_view script) {
    std::string escaped;
    for (const char letter : script) {
        escaped += isMadeOf({&letter, 1}, " _-./:,=")
                       ? std::string(1, letter)
                       : fmt::format("\\{:03o}", static_cast<unsigned char>(letter));
    }
    return fmt::format(R"sh(exec sh -c 'eval "$(printf " {}")"')sh", escaped);
}

std::vector<std::string> splitAtAny(std::string_view text, std::string_view separators) {
    std::vector<std::string> parts;
    while (!text.empty()) {
        const std::size_t end = std::min(text.find_first_of(separators), text.size());
        if (end > 0) {
            parts.emplace_back(text.substr(0, end));
        }
        text.remove_prefix(std::min(end + 1, text.size()));
    }
    return parts;
}

std::string trimmed(std::string_view text) {
    constexpr std::string_view kSpaces = " \t\r\n";
    const std::size_t first = text.find_first_not_of(kSpaces);
    return first == std::string_view::npos
               ? std::string()
               : std::string(text.substr(first, text.find_last_not_of(kSpaces) + 1 - first));
}

std::int64_t countIn(std::string_view text, std::int64_t most) {
    // It saturates, where atoll would be undefined.
    return std::clamp<std::int64_t>(std::strtoll(std::string(text).c_str(), nullptr, 10), 0, most);
}

bool hasControlCharacter(std::string_view text) {
    return std::ranges::any_of(text, [](unsigned char letter) { return letter < ' '; });
}

} // namespace weft::remote
