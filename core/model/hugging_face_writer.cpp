#include "core/model/hugging_face_writer.h"

#include "core/base/diagnostic.h"
#include "core/base/json.h"
#include "core/model/family.h"

#include <fmt/core.h>

namespace weft {

void requireAttentionOfTransformers(const ModelShape& model) {
    if (model.attention.mask == AttentionMask::Logarithmic) {
        throw InputError("transformers has no model with model.log_attention_block, and would "
                         "attend to every token",
                         "The checkpoint itself serves Weft's own commands.");
    }
}

std::string toHuggingFaceConfig(const ModelShape& model, std::int64_t contextLength) {
    requireAttentionOfTransformers(model);
    const auto write = definitionOf(model.family).writeConfig;
    if (write == nullptr) {
        throw InputError(fmt::format("{} is Weft's own model, and transformers has no class for it",
                                     nameOf(model.family)),
                         "Read its weights from the checkpoint's safetensors.");
    }
    OrderedJson config = write(model, contextLength);
    // Left out, the token ids would be those of the class's first model.
    config.update({{"vocab_size", model.vocab},
                   {"tie_word_embeddings", model.tiedEmbeddings},
                   {"bos_token_id", nullptr},
                   {"eos_token_id", nullptr}});
    return toText(config, 2) + "\n";
}

} // namespace weft
