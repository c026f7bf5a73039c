#include "runtime/data/tokenizer.h"

#include "core/base/diagnostic.h"
#include "core/model/hub_cache.h"
#include "runtime/data/bpe/bpe_tokenizer.h"

#include <fmt/core.h>

#include <array>
#include <numeric>

namespace weft {
namespace {

class ByteTokenizer final : public Tokenizer {
public:
    ByteTokenizer() { std::iota(m_bytes.begin(), m_bytes.end(), char{0}); }

    void encode(std::string_view text, std::vector<std::int32_t>& ids) const override {
        for (const char byte : text) {
            ids.push_back(static_cast<unsigned char>(byte));
        }
    }
    std::string_view decode(std::int32_t id) const override {
        return id >= 0 && id < size() ? std::string_view(&m_bytes[id], 1) : std::string_view();
    }
    std::int64_t size() const override { return std::ssize(m_bytes); }
    std::span<const std::int32_t> opening() const override { return {}; }
    std::optional<std::int32_t> endOfText() const override { return std::nullopt; }

private:
    std::array<char, 256> m_bytes{};
};

std::filesystem::path locateTokenizer(const Plan& plan, const std::filesystem::path& name) {
    if (const std::optional<HubModel> model = hubModelOf(plan, name);
        model && !model->cachedSnapshot()) {
        throw InputError(fmt::format("there is no {}, and no model {} in Hugging Face's cache",
                                     plan.locate(name).string(), model->id),
                         fmt::format("Check the path, or fetch it: hf download {} tokenizer.json "
                                     "tokenizer_config.json",
                                     model->id));
    }
    const std::filesystem::path path = locateModel(plan, name);
    std::error_code reportedOnOpening;
    std::filesystem::path file =
        is_directory(path, reportedOnOpening) ? path / "tokenizer.json" : path;
    const bool isSentencePiece =
        file.extension() == ".model" ||
        (!exists(file, reportedOnOpening) && exists(path / "tokenizer.model", reportedOnOpening));
    if (isSentencePiece) {
        throw InputError(fmt::format("{} is a SentencePiece or tiktoken model, and Weft reads only "
                                     "the tokenizer.json of a byte-level BPE",
                                     path.string()),
                         bpe::kUsePreTokenisedInput);
    }
    return file;
}

} // namespace

std::vector<std::int32_t> documentEndOf(const Tokenizer& tokenizer) {
    if (const std::optional<std::int32_t> endOfText = tokenizer.endOfText()) {
        return {*endOfText};
    }
    std::vector<std::int32_t> newline;
    tokenizer.encode("\n", newline);
    return newline;
}

std::int32_t responseEndOf(const Tokenizer& tokenizer) {
    const std::vector<std::int32_t> end = documentEndOf(tokenizer);
    if (end.empty()) {
        throw InputError(
            "the tokenizer has neither an end-of-text token nor a newline to end a response with",
            "Name one of its tokens as eos_token, in a tokenizer_config.json beside it.");
    }
    return end.back();
}

std::unique_ptr<const Tokenizer> loadTokenizer(const Plan& plan) {
    if (!plan.data.tokenizer) {
        return std::make_unique<ByteTokenizer>();
    }
    return bpe::openTokenizer(locateTokenizer(plan, *plan.data.tokenizer));
}

} // namespace weft
