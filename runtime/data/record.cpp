#include "runtime/data/record.h"

#include "core/base/diagnostic.h"
#include "core/base/json.h"
#include "core/base/units.h"
#include "core/base/words.h"
#include "runtime/data/bpe/unicode.h"

#include <fmt/core.h>

namespace weft {
namespace {

constexpr std::int64_t kMostRecordKeys = 100'000;
constexpr const char* kOneObjectALine =
    R"(Mend or remove the line. Each must be one object, such as {"text": "..."}.)";

/// The keys of a record and their values, without what is nested in those.
class RecordFields : public Json::json_sax_t {
public:
    explicit RecordFields(std::string_view line) : m_line(line) { Json::sax_parse(line, this); }

    /// Whatever the key's letter case, unless it is also there as given. Null if it is absent.
    Json* find(std::string_view key) {
        auto found = std::ranges::find(m_fields, key, &Field::first);
        if (found == m_fields.end()) {
            found = std::ranges::find(m_fields, normalised(key),
                                      [](const Field& field) { return normalised(field.first); });
        }
        return found == m_fields.end() ? nullptr : &found->second;
    }

    std::string takeText(std::string_view key) {
        return take(key,
                    "Set data.text_key to the key that holds the text, or give each record a text, "
                    "or a prompt and a completion.",
                    "Mend or remove the line, or set data.text_key to another key.");
    }

    std::string takeTurn(std::string_view key) {
        const Json* value = find(key);
        return take(key,
                    "Give each record a prompt, and for reward or dpo a chosen and a rejected.",
                    value != nullptr && value->is_array()
                        ? "Apply the model's chat template to its messages first."
                        : "Mend or remove the line.");
    }

    bool null() override { return keep(nullptr); }
    bool boolean(bool value) override { return keep(value); }
    bool number_integer(number_integer_t value) override { return keep(value); }
    bool number_unsigned(number_unsigned_t value) override { return keep(value); }
    bool number_float(number_float_t value, const string_t& /*text*/) override {
        return keep(value);
    }
    bool string(string_t& value) override { return keep(std::move(value)); }
    bool binary(binary_t& /*value*/) override { return true; }
    bool start_object(std::size_t /*size*/) override { return enter(Json::object()); }
    bool start_array(std::size_t /*size*/) override { return enter(Json::array()); }
    bool end_object() override { return --m_depth >= 0; }
    bool end_array() override { return --m_depth >= 0; }

    bool key(string_t& name) override {
        if (m_depth == 1) {
            m_fields.emplace_back(std::move(name), nullptr);
        }
        if (std::ssize(m_fields) > kMostRecordKeys) {
            throw InputError("the record has more than " + counted(kMostRecordKeys, "key"),
                             kOneObjectALine);
        }
        return true;
    }

    bool parse_error(std::size_t position, const std::string& /*token*/,
                     const Json::exception& /*error*/) override {
        constexpr std::size_t kShownBytes = 30;
        if (const std::size_t valid = validUtf8Bytes(m_line); valid < m_line.size()) {
            throw InputError(fmt::format("byte {} of the line is not UTF-8", valid + 1),
                             "Save the file as UTF-8.");
        }
        if (position > m_line.size()) {
            throw InputError("the line ends before its JSON does", kOneObjectALine);
        }
        const std::size_t shown = std::min(position, kShownBytes);
        throw InputError(fmt::format("not valid JSON at byte {} of the line, the end of {}",
                                     position, quote(m_line.substr(position - shown, shown))),
                         kOneObjectALine);
    }

private:
    using Field = std::pair<std::string, Json>;

    std::string take(std::string_view key, const char* remedyIfAbsent, const char* remedyIfNoText) {
        Json* value = find(key);
        if (value == nullptr) {
            throw InputError(fmt::format("the record has no key {}{}", quote(key), otherKeys()),
                             remedyIfAbsent);
        }
        if (!value->is_string()) {
            throw InputError(
                fmt::format("{} is {}, and must be text", quote(key), describe(*value)),
                remedyIfNoText);
        }
        return std::move(value->get_ref<std::string&>());
    }

    bool keep(Json value) {
        if (m_depth == 0 && !value.is_object()) {
            throw InputError(
                fmt::format("the record is {}, and must be an object", describe(value)),
                kOneObjectALine);
        }
        if (m_depth == 1) {
            m_fields.back().second = std::move(value);
        }
        return true;
    }

    bool enter(Json empty) {
        keep(std::move(empty));
        if (++m_depth > kMaxJsonDepth) {
            throw InputError(fmt::format("the record is nested more than {} deep", kMaxJsonDepth),
                             kOneObjectALine);
        }
        return true;
    }

    std::string otherKeys() const {
        constexpr std::size_t kMostListed = 8;
        std::vector<std::string> keys;
        for (std::size_t index = 0; index < std::min(m_fields.size(), kMostListed); ++index) {
            keys.push_back(quote(m_fields[index].first));
        }
        return keys.empty() ? "" : ", but has " + listOf(keys, "and");
    }

    std::string_view m_line;
    std::vector<Field> m_fields;
    int m_depth = 0;
};

/// Takes the whole words with which both start. A space belongs to the word after it.
std::string takeCommonWords(std::string& first, std::string& second) {
    const std::size_t same = std::ranges::mismatch(first, second).in1 - first.begin();
    const std::size_t space = std::string_view(first).substr(0, same).find_last_of(" \n");
    std::string common = first.substr(0, space == std::string::npos ? 0 : space);
    first.erase(0, common.size());
    second.erase(0, common.size());
    return common;
}

/// What follows each "<bot>:", up to the next "<human>:", is an answer. A text with neither is no
/// dialogue, and has no prompt.
std::vector<TextSegment> turnsOf(std::string_view text) {
    constexpr std::string_view kHuman = "<human>:";
    constexpr std::string_view kBot = "<bot>:";
    std::vector<TextSegment> turns;
    bool isPrompt = text.find(kHuman) != text.npos || text.find(kBot) != text.npos;
    while (!text.empty()) {
        const std::size_t marker = text.find(isPrompt ? kBot : kHuman);
        const std::size_t length =
            marker == text.npos ? text.size() : marker + (isPrompt ? kBot.size() : 0);
        turns.push_back({std::string(text.substr(0, length)), isPrompt});
        text.remove_prefix(length);
        isPrompt = !isPrompt;
    }
    return turns;
}

} // namespace

PreferenceRecord readPreference(std::string_view line, bool isPair) {
    RecordFields fields(line);
    PreferenceRecord record;
    if (isPair) {
        record.answers = {fields.takeTurn("chosen"), fields.takeTurn("rejected")};
    }
    if (!isPair || fields.find("prompt") != nullptr) {
        record.prompt = fields.takeTurn("prompt");
    } else {
        record.prompt = takeCommonWords(record.answers[0], record.answers[1]);
    }
    return record;
}

std::vector<TextSegment> readRecord(std::string_view line, const RecordRules& rules) {
    RecordFields fields(line);
    if (!rules.textKey && fields.find("prompt") != nullptr &&
        fields.find("completion") != nullptr) {
        return {{fields.takeText("prompt"), true}, {fields.takeText("completion"), false}};
    }
    std::string text = fields.takeText(rules.textKey.value_or("text"));
    return rules.masksPrompts ? turnsOf(text) : std::vector<TextSegment>{{std::move(text), false}};
}

} // namespace weft
