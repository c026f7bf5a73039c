#include "core/base/diagnostic.h"
#include "core/schedule/formats/torch_csv.h"
#include "core/schedule/named.h"
#include "core/sim/study.h"
#include "tests/readers/format.h"

#include <fmt/core.h>

namespace weft::readers::schedule_csv {
namespace {

/// The table as a plan's own order, with a layer on each stage.
Plan planRunning(const ScheduleTable& table) {
    Plan plan{
        .model = {.family = Family::Gpt2, .layers = table.stages, .hidden = 8, .heads = 1},
        .cluster = {.device = "h100-sxm", .nodes = table.ranks()},
        .mesh = {.pp = table.ranks(), .dp = 2},
        .pipeline = {.schedule = ScheduleKind::Custom},
        .training = {.sequenceLength = 4, .globalBatch = 2 * std::int64_t{table.microbatches}}};
    plan.sharding.zero = table.microbatches % 4;
    plan.pipeline.order.emplace();
    for (const Row& row : table.rows) {
        plan.pipeline.order->push_back(toText(row));
    }
    return plan;
}

/// As far as the compiled program's replay, which verifies it.
std::string read(const std::filesystem::path& file) {
    const ScheduleTable table = readTorchCsv(file);
    const Study result = study(planRunning(table), Host{});
    if (!result.prediction) {
        const Diagnostic& error = result.diagnostics.firstError();
        throw InputError(error.message, error.remedy);
    }
    return fmt::format("{}{} s", toCsv(table), result.prediction->stepSeconds);
}

/// The lowered form of a V, with both kinds of backward, and an overlapped pair on the last rank.
std::string sample(std::int64_t microbatches) {
    const PipelineSize size{2, 1 + static_cast<int>(microbatches), 2};
    const ScheduleTable table = buildSchedule(ScheduleKind::ZeroBubbleV, size, {}, {});
    std::string text = toTorchCsv(table, timeSchedule(table, unitCosts(size)), CsvForm::Lowered);
    const int next = size.microbatches;
    text.insert(text.find('\r'), fmt::format(",0F{0},3F{0},3B{0},0B{0}", next));
    text.insert(text.rfind('\r'), fmt::format(",1F{0},(2F{0};2B{0})OVERLAP_F_B,1B{0}", next));
    return text;
}

Format describe() {
    using Path = std::filesystem::path;
    return {.name = "schedule_csv",
            .fileName = "order.csv",
            .isEdited = true,
            .read = read,
            .sample = sample,
            .usualCount = 512,
            .excesses = {
                {"size",
                 [](const Path& file) {
                     writeFile(file, "0F0,0B0");
                     resize_file(file, std::uintmax_t{4} << 30);
                 },
                 "128 MiB"},
                {"rows", [](const Path& file) { writeFile(file, repeated("0F0\n", 5000)); },
                 "4,096 rows at most"},
                {"cells", [](const Path& file) { writeFile(file, repeated("0F0,", 3'200'000)); },
                 "3,145,728 cells at most"},
                {"stages", [](const Path& file) { writeFile(file, "0F0,70000F0"); },
                 "65,536 stages at most"},
                {"passes", [](const Path& file) { writeFile(file, "0F0,0F2000000000"); },
                 "1,048,576 stages times microbatches"},
            }};
}

const Listed kListed(describe);

} // namespace
} // namespace weft::readers::schedule_csv
