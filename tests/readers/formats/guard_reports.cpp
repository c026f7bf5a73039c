#include "core/base/files.h"
#include "core/plan/job.h"
#include "runtime/launch/faults/inquest.h"
#include "tests/readers/format.h"

namespace weft::readers::guard_reports {
namespace {

constexpr int kRanks = 8;

Mesh meshOfRun() {
    Diagnostics none;
    const Plan plan{.mesh = {.pp = 2, .dp = 2, .tp = 2}};
    return resolveMesh(plan, none).value();
}

/// An inquest hears only what is printed after it has begun.
std::string read(const std::filesystem::path& file) {
    static const Mesh mesh = meshOfRun();
    const InputFile printed(file);
    const RunFolder folder{file.parent_path()};
    remove(folder.output());
    writeFile(folder.output(), {});
    Inquest inquest(folder, mesh, 60);
    remove(folder.output());
    create_symlink(absolute(printed.path()), folder.output());
    inquest.listen();

    RunOutline run;
    run.note(RunStarted{.ranks = kRanks});
    const std::optional<RunEvent> verdict = inquest.verdict(run);
    if (!verdict) {
        return "nothing is wrong";
    }
    const auto* hang = std::get_if<HangDetected>(&*verdict);
    return toJsonLine(*verdict) +
           (hang != nullptr ? weft::describe(*hang) : weft::describe(std::get<RankDied>(*verdict)));
}

std::string sample(std::int64_t reports) {
    std::string output = toOutputLine(RankDied{.host = "node0", .signal = 15});
    for (std::int64_t index = 0; index < reports; ++index) {
        const int rank = static_cast<int>(index % kRanks);
        StallReport report{.standing = {rank, "node0", RankState::Waiting, 7, "all_reduce"},
                           .waits = {{"all_reduce", Stream::Reduce, Group::Data},
                                     {"receive", Stream::Receive, std::nullopt, 4}},
                           .seconds = 60};
        report.collectivesEntered[Group::Data][Stream::Reduce] = 5 + rank % 3;
        output += "[1,0]<stderr>:" + toOutputLine(report) + "NCCL WARN of something else\n";
    }
    return output;
}

// Ranks may print anything, so nothing is refused: a line is cut at 64 KiB, and is then no report.
Format describe() {
    return {.name = "guard_reports",
            .fileName = "printed.log",
            .read = read,
            .sample = sample,
            .usualCount = 1024};
}

const Listed kListed(describe);

} // namespace
} // namespace weft::readers::guard_reports
