#include "runtime/data/bpe/tokenizer_file.h"

#include "core/base/diagnostic.h"
#include "core/base/json.h"
#include "core/base/words.h"
#include "runtime/data/bpe/bpe_tokenizer.h"

#include <fmt/core.h>

namespace weft::bpe {
namespace {

constexpr std::int64_t kMostFileBytes = 128 << 20;
constexpr std::int64_t kMostIds = 1 << 22;
/// Of each component, and of what a template puts around a text. Published files have under ten.
constexpr std::size_t kMostSteps = 64;
constexpr std::size_t kMostAddedTokenBytes = 1024;
constexpr const char* kCheckTheFile =
    "Name a tokenizer.json as Hugging Face's tokenizers saves it.";

using Vocabulary = std::unordered_map<std::string_view, std::int32_t>;

[[noreturn]] void refuseKind(const std::string& what) {
    throw InputError(what + ", and Weft reads only byte-level BPE", kUsePreTokenisedInput);
}

/// Null if the key is absent.
const Json& memberOf(const Json& object, const char* key) {
    static const Json absent;
    return object.contains(key) ? object.at(key) : absent;
}

bool isSet(const Json& object, const char* key, bool fallback = false) {
    const Json& flag = memberOf(object, key);
    return flag.is_null() ? fallback : flag.get<bool>();
}

std::int32_t idFrom(const Json& value) {
    const std::optional<std::int64_t> id = asInteger(value);
    if (!id || *id < 0 || *id >= kMostIds) {
        throw InputError(fmt::format("an id is {}, and must be a whole number below {}",
                                     describe(value), kMostIds),
                         kCheckTheFile);
    }
    return static_cast<std::int32_t>(*id);
}

void checkStepCount(std::size_t count, const char* what) {
    if (count > kMostSteps) {
        throw InputError(fmt::format("it has more than {} {}", kMostSteps, what), kCheckTheFile);
    }
}

struct Step {
    std::string type;
    const Json& settings;
};

/// The component itself, or the steps of a Sequence of them.
std::vector<Step> stepsOf(const Json& component, const char* listKey) {
    if (component.is_null()) {
        return {};
    }
    const auto type = component.at("type").get<std::string>();
    if (type != "Sequence") {
        return {Step{type, component}};
    }
    std::vector<Step> steps;
    for (const Json& part : component.at(listKey)) {
        std::ranges::copy(stepsOf(part, listKey), std::back_inserter(steps));
        checkStepCount(steps.size(), listKey);
    }
    return steps;
}

/// The vocabulary spells a printable byte of Latin-1 as itself, and the others, in order, as
/// U+0100 and on. Empty for a token that has any other character.
std::optional<std::string> bytesSpelledBy(std::string_view token) {
    static const auto byteOfCharacter = [] {
        std::unordered_map<char32_t, char> table;
        char32_t standIn = 0x100;
        for (char32_t byte = 0; byte < 0x100; ++byte) {
            const bool isPrintable = (byte > ' ' && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
            table[isPrintable ? byte : standIn++] = static_cast<char>(byte);
        }
        return table;
    }();
    std::string bytes;
    while (!token.empty()) {
        const auto byte = byteOfCharacter.find(takeFirstCharacter(token));
        if (byte == byteOfCharacter.end()) {
            return std::nullopt;
        }
        bytes += byte->second;
    }
    return bytes;
}

/// Early files do not say.
std::string kindOfModel(const Json& model) {
    if (model.contains("type")) {
        return model.at("type").get<std::string>();
    }
    if (model.contains("merges")) {
        return "BPE";
    }
    return model.at("vocab").is_array() ? "Unigram" : "WordPiece";
}

void checkIsPlainBpe(const Json& model) {
    if (const std::string kind = kindOfModel(model); kind != "BPE") {
        refuseKind(fmt::format("its model is {}", quote(kind)));
    }
    if (isSet(model, "byte_fallback")) {
        refuseKind("it is SentencePiece's BPE, with byte_fallback");
    }
    for (const char* key : {"continuing_subword_prefix", "end_of_word_suffix", "dropout"}) {
        if (const Json& value = memberOf(model, key);
            !value.is_null() && value != Json("") && value != 0) {
            refuseKind(fmt::format("its model has {} set to {}", key, describe(value)));
        }
    }
}

Split splitFrom(const Json& step) {
    const auto name = step.at("behavior").get<std::string>();
    const std::optional<SplitBehavior> behavior = valueNamed<SplitBehavior>(name);
    if (!behavior) {
        refuseKind(fmt::format("it has a Split whose behavior is {}", quote(name)));
    }
    const Json& pattern = step.at("pattern");
    return {pattern.contains("String")
                ? Pattern(pattern.at("String").get<std::string>(), Pattern::Syntax::Literal)
                : Pattern(pattern.at("Regex").get<std::string>()),
            *behavior, isSet(step, "invert")};
}

PreTokenizer preTokenizerFrom(const Json& component) {
    PreTokenizer result;
    bool isByteLevel = false;
    for (const auto& [type, step] : stepsOf(component, "pretokenizers")) {
        if (isByteLevel) {
            refuseKind(fmt::format("its pre-tokenizer has {} after ByteLevel", quote(type)));
        } else if (type == "Split") {
            result.splits.push_back(splitFrom(step));
        } else if (type == "Digits") {
            result.splits.push_back(
                {Pattern(isSet(step, "individual_digits") ? "\\p{N}" : "\\p{N}+")});
        } else if (type == "ByteLevel") {
            isByteLevel = true;
            result.addsPrefixSpace = isSet(step, "add_prefix_space");
            if (isSet(step, "use_regex", true)) {
                result.byteLevelSplit.emplace(gpt2Split());
            }
        } else {
            refuseKind(fmt::format("it has the pre-tokenizer {}", quote(type)));
        }
    }
    if (!isByteLevel) {
        refuseKind("it has no ByteLevel pre-tokenizer");
    }
    return result;
}

std::vector<Normalizer> normalizersFrom(const Json& component) {
    std::vector<Normalizer> normalizers;
    for (const auto& [type, step] : stepsOf(component, "normalizers")) {
        const std::optional<Normalizer> normalizer = valueNamed<Normalizer>(type);
        if (!normalizer) {
            refuseKind(fmt::format("it has the normalizer {}", quote(type)));
        }
        normalizers.push_back(*normalizer);
    }
    return normalizers;
}

/// From "a b", or from ["a", "b"].
std::pair<std::string, std::string> halvesOf(const Json& merge) {
    if (merge.is_array()) {
        return merge.get<std::pair<std::string, std::string>>();
    }
    const auto text = merge.get<std::string>();
    const std::size_t space = text.find(' ');
    if (space == std::string::npos) {
        throw InputError(
            fmt::format("the merge {} is not two tokens with a space between", quote(text)),
            kCheckTheFile);
    }
    return {text.substr(0, space), text.substr(space + 1)};
}

class FileReader {
public:
    TokenizerFile read(const Json& document, const Json& settings) {
        const Json& model = document.at("model");
        checkIsPlainBpe(model);
        m_file.preTokenizer = preTokenizerFrom(memberOf(document, "pre_tokenizer"));
        m_file.normalizers = normalizersFrom(memberOf(document, "normalizer"));
        readVocabulary(model);
        readMerges(model.at("merges"));
        readAddedTokens(memberOf(document, "added_tokens"));
        for (const auto& [type, step] :
             stepsOf(memberOf(document, "post_processor"), "processors")) {
            readFrame(type, step);
        }
        chooseEndOfText(memberOf(settings, "eos_token"));
        return std::move(m_file);
    }

private:
    void name(std::int32_t id, const std::string& spelling, std::string bytes) {
        m_ids[spelling] = id;
        m_file.bytesOfId.resize(std::max<std::size_t>(m_file.bytesOfId.size(), id + 1));
        m_file.bytesOfId[id] = std::move(bytes);
    }

    std::int32_t idOf(std::string_view spelling) const {
        const auto found = m_ids.find(spelling);
        if (found == m_ids.end()) {
            throw InputError(
                fmt::format("it uses the token {}, which its vocab lacks", quote(spelling)),
                kCheckTheFile);
        }
        return found->second;
    }

    void readVocabulary(const Json& model) {
        const bool ignoresMerges = isSet(model, "ignore_merges");
        for (const auto& [spelling, value] : model.at("vocab").get_ref<const Json::object_t&>()) {
            const std::int32_t id = idFrom(value);
            const std::optional<std::string> bytes = bytesSpelledBy(spelling);
            name(id, spelling, bytes.value_or(spelling));
            if (bytes && bytes->size() == 1) {
                m_file.model.idOfByte[static_cast<unsigned char>(bytes->front())] = id;
            }
            if (bytes && ignoresMerges) {
                m_file.model.wholeWords[*bytes] = id;
            }
        }
        if (const Json& unknown = memberOf(model, "unk_token"); !unknown.is_null()) {
            m_file.model.unknown = idOf(unknown.get<std::string>());
        }
        m_file.model.fusesUnknowns = isSet(model, "fuse_unk");
    }

    void readMerges(const Json& merges) {
        std::int32_t rank = 0;
        for (const Json& merge : merges) {
            if (const auto [left, right] = halvesOf(merge); left != "#version:") {
                const std::uint64_t pair = BytePairModel::pairOf(idOf(left), idOf(right));
                m_file.model.merges[pair] = {rank++, idOf(left + right)};
            }
        }
    }

    void readAddedTokens(const Json& tokens) {
        for (const Json& token : tokens) {
            const auto& content = token.at("content").get_ref<const std::string&>();
            if (content.size() > kMostAddedTokenBytes) {
                throw InputError(fmt::format("the added token {} is over the limit of {} bytes",
                                             quote(content), kMostAddedTokenBytes),
                                 kCheckTheFile);
            }
            const std::int32_t id = idFrom(token.at("id"));
            name(id, content, content);
            m_file.addedTokens.push_back(
                {.content = content,
                 .id = id,
                 .isNormalized = isSet(token, "normalized", !isSet(token, "special")),
                 .isSingleWord = isSet(token, "single_word"),
                 .stripsLeft = isSet(token, "lstrip"),
                 .stripsRight = isSet(token, "rstrip")});
        }
    }

    /// The checks of a model's vocabulary count on no id being past the tokenizer's size.
    std::int32_t knownIdFrom(const Json& value) const {
        const std::int32_t id = idFrom(value);
        if (id >= std::ssize(m_file.bytesOfId)) {
            throw InputError(
                fmt::format("its post-processor adds the id {}, and it has only {} tokens", id,
                            m_file.bytesOfId.size()),
                kCheckTheFile);
        }
        return id;
    }

    /// What a post-processor puts around a single text.
    void readFrame(const std::string& type, const Json& step) {
        if (type == "TemplateProcessing") {
            readTemplate(step);
        } else if (type == "RobertaProcessing") {
            m_file.opening = {knownIdFrom(step.at("cls").at(1))};
            m_file.endOfText = knownIdFrom(step.at("sep").at(1));
        } else if (type != "ByteLevel") {
            refuseKind(fmt::format("it has the post-processor {}", quote(type)));
        }
    }

    void readTemplate(const Json& step) {
        bool isBeforeText = true;
        std::size_t ids = 0;
        for (const Json& item : step.at("single")) {
            if (item.contains("Sequence")) {
                isBeforeText = false;
                continue;
            }
            const auto token = item.at("SpecialToken").at("id").get<std::string>();
            for (const Json& id : step.at("special_tokens").at(token).at("ids")) {
                checkStepCount(++ids, "ids in its template");
                if (isBeforeText) {
                    m_file.opening.push_back(knownIdFrom(id));
                } else {
                    m_file.endOfText = knownIdFrom(id);
                }
            }
        }
    }

    void chooseEndOfText(const Json& setting) {
        const Json& named = setting.is_object() ? memberOf(setting, "content") : setting;
        if (named.is_string()) {
            m_file.endOfText = idOf(named.get<std::string>());
        }
        for (const std::string usual : {"<|endoftext|>", "<|end_of_text|>", "</s>", "<eos>"}) {
            const auto added = std::ranges::find(m_file.addedTokens, usual, &AddedToken::content);
            if (!m_file.endOfText && added != m_file.addedTokens.end()) {
                m_file.endOfText = added->id;
            }
        }
    }

    TokenizerFile m_file;
    Vocabulary m_ids; ///< Its keys lie in the document.
};

} // namespace

TokenizerFile readTokenizerFile(const std::filesystem::path& path) {
    const std::filesystem::path beside = path.parent_path() / "tokenizer_config.json";
    std::error_code absent;
    const Json settings = exists(beside, absent) ? readJson(beside, kMostFileBytes) : Json();
    const Json document = readJson(path, kMostFileBytes);
    try {
        return FileReader().read(document, settings);
    } catch (const InputError& error) {
        throw InputError(fmt::format("{}: {}", path.string(), error.what()), error.remedy());
    } catch (const Json::exception& error) {
        const std::string_view what = error.what();
        throw InputError(fmt::format("{} is not a tokenizer: {}", path.string(),
                                     what.substr(what.find(' ') + 1)),
                         kCheckTheFile);
    }
}

} // namespace weft::bpe
