#include "core/calibration/tool_output.h"

#include "core/base/diagnostic.h"
#include "core/base/units.h"
#include "core/base/words.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

namespace weft {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr int kMostOutputLines = 1'000'000;
constexpr std::size_t kMostBytesOfALine = 64 << 10;

std::string_view takeLine(std::string_view& text) {
    const auto isLineEnd = [](char letter) { return letter == '\n' || letter == '\r'; };
    const std::string_view line(text.begin(), std::ranges::find_if(text, isLineEnd));
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, text.size()));
    return line;
}

/// A page that the output was copied from may have made its spaces hard.
std::vector<std::string> wordsOfOutput(std::string_view line) {
    constexpr std::string_view kHardSpace = "\u00a0";
    std::vector<std::string> words;
    for (bool isInWord = false; !line.empty();) {
        const bool isHard = line.starts_with(kHardSpace);
        const bool isLetter = !isHard && std::isspace(static_cast<unsigned char>(line[0])) == 0;
        if (isLetter) {
            (isInWord ? words.back() : words.emplace_back()) += line[0];
        }
        isInWord = isLetter;
        line.remove_prefix(isHard ? kHardSpace.size() : 1);
    }
    return words;
}

/// A code is "[4m" after an escape, which is often lost when the output is pasted.
std::string withoutColours(std::string_view line) {
    std::string plain;
    for (std::size_t next = 0; next < line.size(); ++next) {
        const std::size_t end =
            line[next] == '[' ? line.find_first_not_of("0123456789;", next + 1) : line.size();
        if (end < line.size() && line[end] == 'm') {
            next = end;
        } else if (line[next] != '\x1b') {
            plain += line[next];
        }
    }
    return plain;
}

std::string_view withoutTag(std::string_view line) {
    constexpr std::string_view kMpirunTag = "<stdout>:";
    if (const std::size_t tag = line.rfind(kMpirunTag); tag != std::string_view::npos) {
        return line.substr(tag + kMpirunTag.size());
    }
    const std::size_t first = line.find_first_not_of(" \u00a0");
    const std::size_t end = line.find_first_not_of(kDigits, first);
    return end < line.size() && end > first && line[end] == ':' ? line.substr(end + 1) : line;
}

} // namespace

std::optional<std::size_t> OutputLine::find(std::string_view word) const {
    const auto found = std::ranges::find_if(words, [word](const std::string& each) {
        return each.size() == word.size() && normalised(each) == word;
    });
    return found != words.end() ? std::optional<std::size_t>(found - words.begin()) : std::nullopt;
}

std::optional<OutputLine> OutputLines::next() {
    while (!m_rest.empty()) {
        if (++m_number > kMostOutputLines) {
            throw InputError("it has more than " + counted(kMostOutputLines, "line"),
                             "Cut NCCL's logging out, as grep -v 'NCCL INFO' does.");
        }
        const std::string plain = withoutColours(takeLine(m_rest).substr(0, kMostBytesOfALine));
        if (OutputLine line{m_number, wordsOfOutput(withoutTag(plain))}; !line.words.empty()) {
            return line;
        }
    }
    return std::nullopt;
}

std::optional<double> numberIn(std::string_view word) {
    double number = 0;
    const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
    const bool isWhole = error == std::errc() && end == word.data() + word.size();
    return isWhole && std::isfinite(number) ? std::optional(number) : std::nullopt;
}

std::optional<int> numberAfter(std::string_view prefix, std::string_view word) {
    constexpr std::size_t kMostDigits = 6;
    const std::string lower = normalised(word);
    if (!lower.starts_with(prefix) || lower.size() == prefix.size() ||
        lower.size() > prefix.size() + kMostDigits ||
        lower.find_first_not_of(kDigits, prefix.size()) != std::string::npos) {
        return std::nullopt;
    }
    return std::stoi(lower.substr(prefix.size()));
}

} // namespace weft
