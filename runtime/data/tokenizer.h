#pragma once

#include "core/plan/plan.h"

#include <memory>
#include <span>
#include <string_view>

namespace weft {

/// Any thread may use one at any time.
class Tokenizer {
public:
    virtual ~Tokenizer() = default;

    /// Appends the text's ids, and none of its own around them.
    virtual void encode(std::string_view text, std::vector<std::int32_t>& ids) const = 0;
    /// The bytes of a token, which need not be whole characters. Empty for an id that it lacks.
    virtual std::string_view decode(std::int32_t id) const = 0;
    /// One more than the largest id.
    virtual std::int64_t size() const = 0;
    /// What Hugging Face puts before a text, as Llama 3's does.
    virtual std::span<const std::int32_t> opening() const = 0;
    virtual std::optional<std::int32_t> endOfText() const = 0;
};

/// What ends a document: the end-of-text token, or else a newline, or else nothing.
std::vector<std::int32_t> documentEndOf(const Tokenizer& tokenizer);
/// The last of those, which a response cannot do without. Throws InputError.
std::int32_t responseEndOf(const Tokenizer& tokenizer);

/// The one that data.tokenizer names. Throws InputError.
std::unique_ptr<const Tokenizer> loadTokenizer(const Plan& plan);

} // namespace weft
