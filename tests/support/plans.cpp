#include "tests/support/plans.h"

#include "core/base/check.h"
#include "core/base/files.h"
#include "core/plan/examples.h"
#include "core/plan/plan_file.h"
#include "core/schedule/named.h"

namespace weft::test {

std::vector<ScheduleKind> synchronousSchedules() {
    std::vector<ScheduleKind> kinds;
    std::ranges::copy_if(
        allValues<ScheduleKind>(), std::back_inserter(kinds), [](ScheduleKind kind) {
            return kind != ScheduleKind::Custom && traitsOf(kind).rule == UpdateRule::Synchronous;
        });
    return kinds;
}

Plan tinyPlan(Family family) {
    const ModelPlan transformer{.family = family, .layers = 4, .hidden = 32, .heads = 4};
    const ModelPlan mlp{.family = family, .widths = {{12, 32, 24, 16, 8}}};
    return {
        .model = family == Family::Mlp ? mlp : transformer,
        .cluster = {.threadsPerRank = 1},
        .training = {.sequenceLength = family == Family::Mlp ? 1 : 16,
                     .globalBatch = 8,
                     .steps = 3},
    };
}

Plan examplePlan(std::string_view id) {
    return std::ranges::find(examples(), id, &Example::id)->plan;
}

void addSeeds(int count) {
    QTest::addColumn<int>("seed");
    for (int seed = 0; seed < std::max(count, qEnvironmentVariableIntValue("WEFT_TRIALS"));
         ++seed) {
        QTest::addRow("seed %d", seed) << seed;
    }
}

std::string seededText(std::int64_t seed) {
    std::mt19937 random(seed);
    std::string text(4096, '\0');
    std::ranges::generate(
        text, [&] { return static_cast<char>(random() % 7 == 0 ? random() : random() % 9); });
    return text;
}

std::string seededSentences() {
    constexpr std::array kSubjects{"The weaver", "A shuttle", "Every rank", "Our loom",
                                   "No spindle"};
    constexpr std::array kVerbs{"carries",  "twists", "gathers", "dyes",
                                "measures", "joins",  "cuts"};
    constexpr std::array kThings{"blue thread", "the warp",  "coarse wool",
                                 "four skeins", "its linen", "silk"};
    constexpr std::array kEndings{".\n", " at dawn. ", " by hand, and rests. ", " twice. "};
    std::mt19937 random(1);
    std::string text;
    const auto addOneOf = [&](const auto& words) { text += words[random() % words.size()]; };
    while (text.size() < 200'000) {
        addOneOf(kSubjects);
        text += ' ';
        addOneOf(kVerbs);
        text += ' ';
        addOneOf(kThings);
        addOneOf(kEndings);
    }
    return text;
}

Study studyOf(const Plan& plan) {
    Study result = study(plan, kHost);
    if (!result.prediction) {
        brokenInvariant(toText(result.diagnostics) + toJson(plan));
    }
    return result;
}

std::string toText(const Diagnostics& diagnostics) {
    std::string text;
    for (const Diagnostic& diagnostic : diagnostics.all()) {
        text += weft::toText(diagnostic) + "\n";
    }
    return text;
}

std::string problemsOf(std::string_view json) {
    Diagnostics diagnostics;
    const std::optional<Plan> plan = parsePlan(json, diagnostics);
    return toText(plan ? study(*plan, kHost, diagnostics).diagnostics : diagnostics);
}

std::string problemsOf(const Plan& plan) {
    return toText(study(plan, kHost).diagnostics);
}

std::filesystem::path TemporaryFolder::write(const std::filesystem::path& name,
                                             std::string_view contents) const {
    std::filesystem::path file = path() / name;
    create_directories(file.parent_path());
    writeAtomically(file, contents);
    return file;
}

std::string contentsOf(const std::filesystem::path& file) {
    const InputFile input(file);
    std::string contents(input.sizeBytes(), '\0');
    input.read(0, contents.data(), input.sizeBytes());
    return contents;
}

} // namespace weft::test
