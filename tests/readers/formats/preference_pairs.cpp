#include "tests/readers/formats/data_sets.h"

#include <fmt/core.h>

namespace weft::readers::preference_pairs_format {
namespace {

std::string read(const std::filesystem::path& file) {
    Plan plan;
    plan.objective.kind = Objective::Dpo;
    return digestOfSamples(file, plan);
}

std::string sample(std::int64_t count) {
    std::string text = R"({"chosen": "The sky is blue.", "rejected": "The sky is green."})"
                       "\n";
    for (std::int64_t record = 0; record < count; ++record) {
        text += fmt::format(R"({{"prompt": "{}", "chosen": " yes\n", "rejected": ""}})"
                            "\n",
                            sentenceNumbered(record));
    }
    return text;
}

Format describe() {
    return {.name = "preference_pairs",
            .fileName = "pairs.jsonl",
            .isEdited = true,
            .read = read,
            .sample = sample,
            .usualCount = 20'000,
            .excesses = {
                {"line", writeGibibyteHole, "64.0 MiB"},
            }};
}

const Listed kListed(describe);

} // namespace
} // namespace weft::readers::preference_pairs_format
