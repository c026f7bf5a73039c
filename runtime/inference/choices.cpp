#include "runtime/inference/choices.h"

#include "core/base/diagnostic.h"
#include "core/base/files.h"
#include "core/base/json_record.h"
#include "core/base/units.h"
#include "core/base/words.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

namespace weft {
namespace {

constexpr std::int64_t kMostQuestionFileBytes = 256 << 20;
constexpr std::int64_t kMostQuestionBytes = 64 << 20;
constexpr std::size_t kMostChoices = 1000;
constexpr const char* kRecordRemedy =
    R"(Write each line as {"context": "...", "choices": ["...", "..."], "answer": 0}, )"
    "or as HellaSwag does.";

std::string withoutSpacesAround(const std::string& text) {
    const std::size_t first = std::min(text.find_first_not_of(' '), text.size());
    return text.substr(first, text.find_last_not_of(' ') + 1 - first);
}

std::string contextIn(JsonRecord& record) {
    std::optional<std::string> context;
    for (const char* key : {"ctx", "context", "question"}) {
        if (record.find(key) != nullptr) {
            context = (context.value_or("").empty() ? "" : *context + "\n") + record.text(key);
        }
    }
    if (!context) {
        throw InputError("it has no ctx, context or question", kRecordRemedy);
    }
    return context->substr(0, context->find_last_not_of(' ') + 1);
}

std::vector<std::string> textsIn(const Json* list, std::string_view key) {
    if (list == nullptr) {
        throw InputError(fmt::format("it has no {}", key), kRecordRemedy);
    }
    if (!list->is_array()) {
        throw InputError(fmt::format("{} is {}", key, describe(*list)), "Write a list of texts.");
    }
    if (list->size() < 2 || list->size() > kMostChoices) {
        throw InputError(fmt::format("{} lists {}", key, formatCount(std::ssize(*list))),
                         fmt::format("List 2 to {}.", formatCount(kMostChoices)));
    }
    std::vector<std::string> texts;
    for (const Json& entry : *list) {
        texts.push_back(entry.is_string() ? withoutSpacesAround(entry) : "");
        if (texts.back().empty()) {
            throw InputError(
                fmt::format("entry {} of {} is {}", texts.size(), key, describe(entry)),
                "Make each a text that is not blank.");
        }
    }
    return texts;
}

struct LabelledChoices {
    std::vector<std::string> texts;
    std::vector<std::string> labels; ///< Only where the record has its own, as ARC's do.
};

LabelledChoices choicesIn(JsonRecord& record) {
    if (const Json* endings = record.find("endings")) {
        return {textsIn(endings, "endings")};
    }
    const Json* choices = record.find("choices");
    if (choices == nullptr || !choices->is_object()) {
        return {textsIn(choices, "choices")};
    }
    JsonRecord lists(*choices);
    return {textsIn(lists.find("text"), "choices.text"),
            textsIn(lists.find("label"), "choices.label")};
}

std::optional<std::int64_t> placeOfWord(const std::vector<std::string>& words,
                                        const std::string& word) {
    const auto found = std::ranges::find(words, word);
    return found != words.end() ? std::optional(found - words.begin()) : std::nullopt;
}

/// "2" and "C" are both the third.
std::optional<std::int64_t> placeSpelledAs(const std::string& word) {
    if (word.size() == 1 && word[0] >= 'a' && word[0] <= 'z') {
        return word[0] - 'a';
    }
    std::int64_t place = 0;
    const char* const last = word.data() + word.size();
    const auto [end, error] = std::from_chars(word.data(), last, place);
    return error == std::errc() && end == last ? std::optional(place) : std::nullopt;
}

/// A `label` such as "1" is a place, though a choice may read the same. An `answer` is that choice.
std::optional<std::int64_t> placeNamedBy(const Json& value, bool isLabel,
                                         const LabelledChoices& choices) {
    if (!value.is_string()) {
        return asInteger(value);
    }
    const std::string word = withoutSpacesAround(value);
    const std::optional<std::int64_t> spelled = placeSpelledAs(normalised(word));
    const std::optional<std::int64_t> quoted = placeOfWord(choices.texts, word);
    if (const std::optional<std::int64_t> labelled = placeOfWord(choices.labels, word)) {
        return labelled;
    }
    return (isLabel && spelled) || !quoted ? spelled : quoted;
}

int answerIn(JsonRecord& record, const LabelledChoices& choices) {
    for (const std::string key : {"label", "answerKey", "answer"}) {
        const Json* value = record.find(normalised(key));
        if (value == nullptr) {
            continue;
        }
        const std::int64_t count = std::ssize(choices.texts);
        const std::int64_t place = placeNamedBy(*value, key != "answer", choices).value_or(-1);
        if (place < 0 || place >= count) {
            throw InputError(
                fmt::format("{} is {}, which is none of its {} choices", key, describe(*value),
                            count),
                fmt::format("Give a number from 0 to {}, a letter, or the choice's text.",
                            count - 1));
        }
        return static_cast<int>(place);
    }
    throw InputError("it has no label or answer", kRecordRemedy);
}

Question parseQuestion(std::string_view text, std::int64_t line) {
    if (text.starts_with('[')) {
        throw InputError("it starts a list, where JSON Lines have one record on each line",
                         "Convert the file with jq -c '.[]'");
    }
    if (std::ssize(text) > kMostQuestionBytes) {
        throw InputError("the line is over the limit of " + formatBytes(kMostQuestionBytes),
                         kRecordRemedy);
    }
    const Json json = parseJson(text);
    JsonRecord record(json);
    const std::string context = contextIn(record);
    const LabelledChoices choices = choicesIn(record);
    return {line, context, choices.texts, answerIn(record, choices)};
}

} // namespace

std::string Question::continuation(std::size_t choice) const {
    return (context.empty() || context.ends_with('\n') ? "" : " ") + choices[choice];
}

std::vector<Question> readQuestions(const std::filesystem::path& file) {
    const std::string contents = readText(file, kMostQuestionFileBytes);
    std::vector<Question> questions;
    std::string_view rest = contents;
    for (std::int64_t line = 1; !rest.empty(); ++line) {
        const std::string_view text = rest.substr(0, rest.find('\n'));
        rest.remove_prefix(std::min(text.size() + 1, rest.size()));
        try {
            if (text.find_first_not_of(" \t\r") != std::string_view::npos) {
                questions.push_back(parseQuestion(text, line));
            }
        } catch (const InputError& error) {
            // The parser has seen one line, and takes it for the first.
            constexpr std::string_view kOwnCount = "line 1: ";
            std::string_view fault = error.what();
            fault.remove_prefix(fault.starts_with(kOwnCount) ? kOwnCount.size() : 0);
            throw InputError(fmt::format("{}, line {}: {}", file.string(), line, fault),
                             error.remedy());
        }
    }
    if (questions.empty()) {
        throw InputError(file.string() + " has no questions", kRecordRemedy);
    }
    return questions;
}

} // namespace weft
