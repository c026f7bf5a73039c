#include "core/plan/plan_file.h"
#include "core/program/compile.h"
#include "runtime/rank/trainer.h"

#include <fmt/core.h>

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
    } catch (const std::exception& error) {
        mpi::Session::abort(error.what());
    }
    std::abort();
}

/// Every rank compiles the same plan, and so the same program.
void runRank(const mpi::Session& session, const RunFolder& folder, bool takeSnapshots) {
    Diagnostics diagnostics;
    const std::optional<Plan> plan = loadPlan(folder.plan(), diagnostics);
    const std::optional<Job> job =
        plan ? resolve(*plan, Host::detect(), diagnostics) : std::nullopt;
    const std::optional<Program> program = job ? compile(*job, diagnostics) : std::nullopt;
    if (!program) {
        mpi::Session::abort(toText(diagnostics.all().front()));
    }
    if (job->mesh.rankCount() != session.size()) {
        mpi::Session::abort(fmt::format("the plan has {} ranks, and mpirun started {}",
                                        job->mesh.rankCount(), session.size()));
    }
    Trainer(session, folder, *job, *program).train(takeSnapshots);
}

} // namespace
} // namespace weft

int main(int argc, char** argv) {
    const std::vector<std::string_view> arguments(argv + 1, argv + argc);
    const bool takeSnapshots = arguments.size() == 2 && arguments[1] == "--snapshots";
    if ((arguments.size() != 1 && !takeSnapshots) || arguments[0].starts_with('-')) {
        fmt::print(stderr, weft::kUsage);
        return 2;
    }
    const weft::mpi::Session session;
    std::set_terminate(weft::abortOverException);
    weft::runRank(session, {arguments[0]}, takeSnapshots);
}
