#include "runtime/data/bpe/bpe_tokenizer.h"

#include "runtime/data/bpe/tokenizer_file.h"

#include <mutex>

namespace weft::bpe {
namespace {

class BpeTokenizer final : public Tokenizer {
public:
    explicit BpeTokenizer(TokenizerFile file)
        : m_normalizers(std::move(file.normalizers)),
          m_preTokenizer(std::move(file.preTokenizer)),
          m_words(std::move(file.model)),
          m_opening(std::move(file.opening)),
          m_endOfText(file.endOfText),
          m_bytesOfId(std::move(file.bytesOfId)) {
        for (AddedToken& token : file.addedTokens) {
            if (token.isNormalized) {
                token.content = normalized(token.content);
                m_normalizedTokens.add(token);
            } else {
                m_verbatimTokens.add(token);
            }
        }
    }

    void encode(std::string_view text, std::vector<std::int32_t>& ids) const override {
        const std::lock_guard lock(m_mutex);
        while (!text.empty()) {
            const std::size_t validBytes = validUtf8Bytes(text);
            if (validBytes > 0) {
                encodeValid(text.substr(0, validBytes), ids);
            } else {
                m_words.encode(text.substr(0, 1), ids);
            }
            text.remove_prefix(std::max<std::size_t>(validBytes, 1));
        }
    }

    std::string_view decode(std::int32_t id) const override {
        return id >= 0 && id < size() ? std::string_view(m_bytesOfId[id]) : std::string_view();
    }
    std::int64_t size() const override { return std::ssize(m_bytesOfId); }
    std::span<const std::int32_t> opening() const override { return m_opening; }
    std::optional<std::int32_t> endOfText() const override { return m_endOfText; }

private:
    std::string normalized(std::string_view text) const {
        std::string result(text);
        for (const Normalizer normalizer : m_normalizers) {
            result = normalize(result, normalizer);
        }
        return result;
    }

    void encodeValid(std::string_view text, std::vector<std::int32_t>& ids) const {
        const auto encodeWords = [&](std::string_view plain) {
            m_preTokenizer.forEachWord(plain,
                                       [&](std::string_view word) { m_words.encode(word, ids); });
        };
        m_verbatimTokens.encode(text, ids, [&](std::string_view between) {
            m_normalizedTokens.encode(normalized(between), ids, encodeWords);
        });
    }

    AddedTokens m_verbatimTokens;
    std::vector<Normalizer> m_normalizers;
    AddedTokens m_normalizedTokens;
    mutable std::mutex m_mutex; ///< For the two below.
    PreTokenizer m_preTokenizer;
    mutable WordEncoder m_words;
    std::vector<std::int32_t> m_opening;
    std::optional<std::int32_t> m_endOfText;
    std::vector<std::string> m_bytesOfId;
};

} // namespace

std::unique_ptr<const Tokenizer> openTokenizer(const std::filesystem::path& file) {
    return std::make_unique<BpeTokenizer>(readTokenizerFile(file));
}

} // namespace weft::bpe
