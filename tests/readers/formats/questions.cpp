#include "runtime/inference/choices.h"
#include "tests/readers/formats/data_sets.h"

#include <fmt/core.h>

namespace weft::readers::questions_format {
namespace {

std::string read(const std::filesystem::path& file) {
    std::string digest;
    for (const Question& question : readQuestions(file)) {
        digest += fmt::format("{}{} of {}\n", question.context,
                              question.continuation(question.answer), question.choices.size());
    }
    return digest;
}

/// ARC's, MMLU's, and then HellaSwag's.
std::string sample(std::int64_t count) {
    std::string text =
        R"({"question": "Q", "choices": {"text": ["x", "y"], "label": ["1", "2"]}, "answerKey": "2"})"
        "\n"
        R"({"context": "C", "question": "Q ", "choices": ["x", " y"], "answer": "B"})"
        "\n";
    for (std::int64_t record = 0; record < count; ++record) {
        text += fmt::format(R"({{"ctx": "{}", "endings": ["a", "b", "c", "d"], "label": {}}})"
                            "\n",
                            sentenceNumbered(record), record % 4);
    }
    return text;
}

void writeLongLine(const std::filesystem::path& file) {
    writeFile(file, {});
    resize_file(file, 65 << 20);
}

void writeManyChoices(const std::filesystem::path& file) {
    writeFile(file,
              R"({"ctx": "", "label": 0, "endings": ["a")" + repeated(R"(, "a")", 1000) + "]}");
}

Format describe() {
    return {.name = "questions",
            .fileName = "questions.jsonl",
            .isEdited = true,
            .read = read,
            .sample = sample,
            .usualCount = 10'000,
            .excesses = {
                {"size", writeGibibyteHole, "256 MiB"},
                {"line", writeLongLine, "64.0 MiB"},
                {"choices", writeManyChoices, "lists 1,001"},
            }};
}

const Listed kListed(describe);

} // namespace
} // namespace weft::readers::questions_format
