#include "runtime/data/bpe/pattern.h"

#include "core/base/diagnostic.h"
#include "core/base/units.h"
#include "core/base/words.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <fmt/core.h>
#include <pcre2.h>

namespace weft::bpe {
namespace {

constexpr std::size_t kMostPatternBytes = 64 << 10;
constexpr std::uint32_t kMostMatchKibibytes = 64 << 10;

/// PCRE2's \s takes in U+180E, which Unicode and Oniguruma no longer count as a space.
std::string withUnicodeSpaces(std::string_view regex) {
    constexpr std::string_view kSpaces = R"(\t-\r\x{85}\p{Z})";
    std::string result;
    bool isInClass = false;
    while (!regex.empty()) {
        const std::string_view item = regex.substr(0, regex.front() == '\\' ? 2 : 1);
        regex.remove_prefix(item.size());
        if (item == "\\s") {
            result += isInClass ? std::string(kSpaces) : fmt::format("[{}]", kSpaces);
        } else if (item == "\\S" && !isInClass) {
            result += fmt::format("[^{}]", kSpaces);
        } else {
            isInClass = item == "[" || (isInClass && item != "]");
            result += item;
        }
    }
    return result;
}

std::string messageOf(int error) {
    std::array<PCRE2_UCHAR, 256> message{};
    pcre2_get_error_message(error, message.data(), message.size());
    return reinterpret_cast<const char*>(message.data());
}

} // namespace

struct Pattern::Compiled {
    std::unique_ptr<pcre2_code, decltype(&pcre2_code_free)> code{nullptr, pcre2_code_free};
    std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> match{
        pcre2_match_data_create(1, nullptr), pcre2_match_data_free};
    std::unique_ptr<pcre2_match_context, decltype(&pcre2_match_context_free)> limits{
        pcre2_match_context_create(nullptr), pcre2_match_context_free};
};

Pattern::Pattern(std::string_view source, Syntax syntax)
    : m_compiled(std::make_unique<Compiled>()) {
    if (source.size() > kMostPatternBytes) {
        throw InputError(fmt::format("the pattern {} is over the limit of {}", quote(source),
                                     formatBytes(kMostPatternBytes)),
                         "Check that the file is as its publisher wrote it.");
    }
    const bool isLiteral = syntax == Syntax::Literal;
    const std::string text = isLiteral ? std::string(source) : withUnicodeSpaces(source);
    // \C matches one byte, and so would cut a character in two.
    const std::uint32_t options =
        PCRE2_UTF |
        (isLiteral ? PCRE2_LITERAL : PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C);
    int error = 0;
    PCRE2_SIZE errorOffset = 0;
    m_compiled->code.reset(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(),
                                         options, &error, &errorOffset, nullptr));
    if (!m_compiled->code) {
        throw InputError(
            fmt::format("the pattern {} cannot be read: {}", quote(source), messageOf(error)),
            "Check that the file is as its publisher wrote it.");
    }
    // Where there is no compiler for this processor, PCRE2 interprets the pattern.
    pcre2_jit_compile(m_compiled->code.get(), PCRE2_JIT_COMPLETE);
    pcre2_set_heap_limit(m_compiled->limits.get(), kMostMatchKibibytes);
}

Pattern::Pattern(Pattern&&) noexcept = default;
Pattern& Pattern::operator=(Pattern&&) noexcept = default;
Pattern::~Pattern() = default;

std::optional<Match> Pattern::find(std::string_view text, std::size_t from) const {
    if (from >= text.size()) {
        return std::nullopt;
    }
    // Checking the UTF-8 would read the whole text again for every match.
    const int result = pcre2_match(
        m_compiled->code.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), from,
        PCRE2_NO_UTF_CHECK | PCRE2_NOTEMPTY, m_compiled->match.get(), m_compiled->limits.get());
    if (result == PCRE2_ERROR_NOMATCH) {
        return std::nullopt;
    }
    if (result < 0) {
        throw InputError(fmt::format("the tokenizer's pattern gives up on {}: {}",
                                     quote(text.substr(from)), messageOf(result)),
                         "Take that text out of the data.");
    }
    const PCRE2_SIZE* ends = pcre2_get_ovector_pointer(m_compiled->match.get());
    return Match{ends[0], ends[1]};
}

} // namespace weft::bpe
