#include "core/plan/examples.h"

#include "core/base/check.h"
#include "core/base/embedded.h"
#include "core/plan/plan_file.h"

namespace weft {

std::span<const EmbeddedFile> exampleFiles();

namespace {

std::vector<Example> readExamples() {
    std::vector<Example> result;
    for (const EmbeddedFile& file : exampleFiles()) {
        Diagnostics diagnostics;
        std::optional<Plan> plan = parsePlan(file.text, diagnostics);
        WEFT_CHECK(plan && !diagnostics.hasErrors());
        result.push_back({std::filesystem::path(file.name).stem(), std::move(*plan)});
    }
    return result;
}

} // namespace

const std::vector<Example>& examples() {
    static const std::vector<Example> all = readExamples();
    return all;
}

} // namespace weft
