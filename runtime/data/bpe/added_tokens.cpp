#include "runtime/data/bpe/added_tokens.h"

#include "runtime/data/bpe/unicode.h"

#include <algorithm>

namespace weft::bpe {
namespace {

bool touchesAWord(std::string_view before, std::string_view after) {
    return (!before.empty() && isWordCharacter(takeLastCharacter(before))) ||
           (!after.empty() && isWordCharacter(takeFirstCharacter(after)));
}

/// `take` says from which end.
std::string_view withoutSpaces(std::string_view text, char32_t (*take)(std::string_view&)) {
    for (std::string_view rest = text; !rest.empty() && isSpaceCharacter(take(rest));) {
        text = rest;
    }
    return text;
}

} // namespace

void AddedTokens::add(const AddedToken& token) {
    if (token.content.empty()) {
        return;
    }
    m_startsToken[static_cast<unsigned char>(token.content.front())] = true;
    m_byContent[token.content] = token;
}

const AddedToken* AddedTokens::longestAtStartOf(std::string_view text) const {
    if (!m_startsToken[static_cast<unsigned char>(text.front())]) {
        return nullptr;
    }
    // Any token that starts the text also starts the last one that sorts no later than the text.
    for (auto after = m_byContent.upper_bound(text); after != m_byContent.begin();
         after = m_byContent.upper_bound(text)) {
        const auto& [content, token] = *std::prev(after);
        if (text.starts_with(content)) {
            return &token;
        }
        text = {text.begin(), std::ranges::mismatch(text, content).in1};
    }
    return nullptr;
}

void AddedTokens::encode(std::string_view text, std::vector<std::int32_t>& ids,
                         const std::function<void(std::string_view)>& encodeText) const {
    std::size_t done = 0;
    std::size_t endOfSpaces = 0; // Kept, since a token may itself be one of a long run of spaces.
    for (std::size_t at = 0; at < text.size();) {
        const AddedToken* token = longestAtStartOf(text.substr(at));
        if (token == nullptr) {
            ++at;
            continue;
        }
        const std::size_t begin = at;
        at += token->content.size();
        const std::string_view after = text.substr(at);
        if (token->isSingleWord && touchesAWord(text.substr(0, begin), after)) {
            continue;
        }
        std::string_view before = text.substr(done, begin - std::min(begin, done));
        before = token->stripsLeft ? withoutSpaces(before, takeLastCharacter) : before;
        if (!before.empty()) {
            encodeText(before);
        }
        ids.push_back(token->id);
        if (token->stripsRight && at > endOfSpaces) {
            endOfSpaces = text.size() - withoutSpaces(after, takeFirstCharacter).size();
        }
        done = token->stripsRight ? endOfSpaces : at;
    }
    if (done < text.size()) {
        encodeText(text.substr(done));
    }
}

} // namespace weft::bpe
