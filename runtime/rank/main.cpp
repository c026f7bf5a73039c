#include "core/program/compile.h"
#include "runtime/cpu/available_memory.h"
#include "runtime/gpu/loader.h"
#include "runtime/inference/inference_rank.h"
#include "runtime/rank/lab_rank.h"
#include "runtime/rank/measuring_rank.h"
#include "runtime/rank/trainer.h"
#include "runtime/watch/guard.h"
#include "runtime/watch/pulse.h"

#include <fmt/core.h>

#include <cstring>

namespace weft {
namespace {

constexpr std::string_view kUsage =
    "weft-rank is one MPI rank of a run, and is started by Weft itself. Use: weft run PLAN\n";

/// Nothing catches exceptions in a rank, on any thread: unwinding would run destructors that wait
/// for peers, which in turn wait for this rank.
[[noreturn]] void abortOverException() {
    try {
        if (const std::exception_ptr thrown = std::current_exception()) {
            std::rethrow_exception(thrown);
        }
    } catch (const InputError& error) {
        mpi::Session::abort(fmt::format("{}. {}", error.what(), error.remedy()));
    } catch (const std::bad_alloc&) {
        ownStatus().isOutOfMemory = true;
        mpi::Session::abort("could not allocate memory beside its arena");
    } catch (const std::exception& error) {
        mpi::Session::abort(error.what());
    }
    std::abort();
}

/// What the folder holds, by the flag that says so. Without one it is a run.
enum class Assignment : std::uint8_t { Run, RunWithSnapshots, Lab, Measurement, Inference };

constexpr std::pair<std::string_view, Assignment> kAssignmentFlags[] = {
    {"--snapshots", Assignment::RunWithSnapshots},
    {"--lab", Assignment::Lab},
    {"--measure", Assignment::Measurement},
    {"--infer", Assignment::Inference},
};

struct RankOptions {
    RunFolder folder;
    Venue venue = Venue::Cpu;
    Assignment assignment = Assignment::Run;

    bool isRun() const {
        return assignment == Assignment::Run || assignment == Assignment::RunWithSnapshots;
    }
};

/// FOLDER [--on VENUE] [FLAG]
std::optional<RankOptions> parseOptions(std::span<const std::string_view> arguments) {
    if (arguments.empty() || arguments.front().starts_with('-')) {
        return std::nullopt;
    }
    RankOptions options{{arguments.front()}};
    arguments = arguments.subspan(1);
    if (arguments.size() >= 2 && arguments[0] == "--on" && valueNamed<Venue>(arguments[1])) {
        options.venue = *valueNamed<Venue>(arguments[1]);
        arguments = arguments.subspan(2);
    }
    for (const auto& [flag, assignment] : kAssignmentFlags) {
        if (arguments.size() == 1 && arguments.front() == flag) {
            options.assignment = assignment;
            return options;
        }
    }
    return arguments.empty() ? std::optional(options) : std::nullopt;
}

/// Every rank compiles the same plan, and so the same program.
void runRank(const mpi::Session& session, const RankOptions& options) {
    ownStatus().availableBytes = cpu::availableBytes();
    const Briefing briefing(session, options.folder);
    const Pulse pulse(briefing.hangSeconds());
    Diagnostics diagnostics;
    const std::optional<Job> job = resolve(briefing.plan(), Host::detect(), diagnostics);
    const std::optional<Program> program = job ? compile(*job, diagnostics) : std::nullopt;
    if (!program) {
        mpi::Session::abort(toText(diagnostics.firstError()));
    }
    if (job->mesh.rankCount() != session.size()) {
        mpi::Session::abort(fmt::format("the plan has {} ranks, and mpirun started {}",
                                        job->mesh.rankCount(), session.size()));
    }
    Trainer(session, briefing, *job, *program, options.venue)
        .train(options.assignment == Assignment::RunWithSnapshots);
}

} // namespace
} // namespace weft

int main(int argc, char** argv) {
    const std::vector<std::string_view> arguments(argv + 1, argv + argc);
    if (arguments.size() == 1 && arguments.front() == "--survey") {
        fmt::print("{}", toJsonLine(weft::gpu::surveyMachine()));
        return 0;
    }
    const std::optional<weft::RankOptions> options = weft::parseOptions(arguments);
    if (!options) {
        fmt::print(stderr, weft::kUsage);
        return 2;
    }
    if (options->isRun()) {
        weft::forkUnderGuard({argv[0], std::strlen(argv[0])});
    }
    weft::chooseGpuDefaults();
    const weft::mpi::Session session;
    std::set_terminate(weft::abortOverException);
    if (options->assignment == weft::Assignment::Lab) {
        weft::runLabRank(session, {options->folder.path}, options->venue);
    } else if (options->assignment == weft::Assignment::Measurement) {
        weft::runMeasuringRank(session, {options->folder.path}, options->venue);
    } else if (options->assignment == weft::Assignment::Inference) {
        weft::runInferenceRank(session, {options->folder.path}, options->venue);
    } else {
        weft::runRank(session, *options);
    }
}
