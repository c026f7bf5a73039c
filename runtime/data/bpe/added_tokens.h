#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace weft::bpe {

struct AddedToken {
    std::string content;
    std::int32_t id = 0;
    bool isNormalized = false; ///< It is looked for in the normalised text.
    bool isSingleWord = false;
    bool stripsLeft = false;
    bool stripsRight = false;
};

/// Finds tokens such as <|endoftext|> in a text: the leftmost, and of those the longest.
class AddedTokens {
public:
    void add(const AddedToken& token);

    /// Appends the id of each, and between them calls `encodeText`, never on nothing.
    void encode(std::string_view text, std::vector<std::int32_t>& ids,
                const std::function<void(std::string_view)>& encodeText) const;

private:
    /// Null if the text starts with none.
    const AddedToken* longestAtStartOf(std::string_view text) const;

    std::map<std::string, AddedToken, std::less<>> m_byContent;
    std::array<bool, 256> m_startsToken{};
};

} // namespace weft::bpe
