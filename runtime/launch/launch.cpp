#include "runtime/launch/launch.h"

#include "core/base/files.h"
#include "core/plan/plan_file.h"
#include "core/schedule/formats/torch_csv.h"
#include "runtime/clock.h"
#include "runtime/launch/manual.h"
#include "runtime/launch/process.h"
#include "runtime/launch/programs.h"
#include "runtime/launch/resumption.h"
#include "runtime/launch/run_index.h"

#include <fcntl.h>
#include <fmt/chrono.h>

#include <algorithm>
#include <cctype>
#include <thread>

namespace weft {
namespace {

constexpr double kSecondsToStartSupervisor = 90;
constexpr std::size_t kLongestStem = 40;

/// A plan's name is free text, and a folder's should be easy to type.
std::string plainStem(std::string_view stem) {
    std::string plain;
    for (const char letter : stem.substr(0, kLongestStem)) {
        if (std::isalnum(static_cast<unsigned char>(letter)) != 0) {
            plain += static_cast<char>(std::tolower(letter));
        } else if (!plain.empty() && plain.back() != '-') {
            plain += '-';
        }
    }
    return plain.empty() ? "run-" : (plain.back() == '-' ? plain : plain + "-");
}

bool hasOwnOrder(const Plan& plan) {
    return plan.pipeline.schedule == ScheduleKind::Auto ||
           plan.pipeline.schedule == ScheduleKind::Custom;
}

/// Nothing in it then depends on where the run is started from, on how many cores are seen, or on
/// how a later release would balance the stages, slice the tokens or search for an order.
Plan planAsItRuns(const Job& job, const Program& program, const RunFolder& folder) {
    Plan plan = withAbsolutePaths(job.plan);
    if (trainsOnManual(plan)) {
        plan.data.path = folder.manual().filename();
    }
    if (job.cluster.device.isHostProcessor) {
        plan.cluster.threadsPerRank = job.cluster.threadsPerRank;
    }
    plan.pipeline.layersPerStage = program.layersPerStage;
    if (!program.tokenSlices.empty()) {
        plan.pipeline.tokenSlices = program.tokenSlices;
    }
    if (hasOwnOrder(job.plan)) {
        plan.pipeline.schedule = ScheduleKind::Custom;
        plan.pipeline.orderFile = folder.order().filename();
        plan.pipeline.order.reset();
        plan.pipeline.chunks.reset();
        plan.pipeline.memoryLimit.reset();
    }
    return plan;
}

} // namespace

RunFolder freshRunFolder(const std::filesystem::path& parent, std::string_view stem) {
    const std::string name =
        fmt::format("{}{:%Y%m%d-%H%M%S}", plainStem(stem), fmt::localtime(std::time(nullptr)));
    std::filesystem::path path = parent / name;
    std::error_code reportedOnCreation;
    for (int serial = 2; exists(path, reportedOnCreation); ++serial) {
        path = parent / fmt::format("{}-{}", name, serial);
    }
    return {path};
}

void requireUnused(const RunFolder& folder) {
    for (const auto& file :
         {folder.events(), folder.metrics(), folder.summary(), folder.plan(), folder.output(),
          folder.manual(), folder.order(), folder.options(), folder.stopRequest(),
          folder.inherited(), folder.checkpoints(), folder.origin()}) {
        if (std::error_code reportedOnCreation; exists(file, reportedOnCreation)) {
            throw InputError(fmt::format("{} already holds {}, and a run never overwrites",
                                         folder.path.string(), file.filename().string()),
                             "Choose a new or empty folder.");
        }
    }
}

void createRunFolder(const Job& job, const Program& program, const RunFolder& folder,
                     const Resumption* resumption) {
    requireUnused(folder);
    try {
        create_directories(folder.path);
        // Of two runs that got this far together, only one can make the file.
        if (!FileHandle(::open(folder.output().c_str(), O_CREAT | O_EXCL | O_CLOEXEC, 0666))) {
            throw std::system_error(errno, std::generic_category());
        }
        if (resumption != nullptr) {
            resumption->handOver(job, folder);
        }
        // A later release has another manual.
        const auto earlierManual = resumption != nullptr ? resumption->manual() : std::nullopt;
        if (trainsOnManual(job.plan) && earlierManual) {
            copy_file(*earlierManual, folder.manual());
        } else if (trainsOnManual(job.plan)) {
            writeAtomically(folder.manual(), manualFor(job.plan));
        }
        if (hasOwnOrder(job.plan)) {
            writeAtomically(folder.order(), toCsv(program.schedule));
        }
        writeAtomically(folder.plan(), toJson(planAsItRuns(job, program, folder)));
    } catch (const std::system_error& error) {
        throw InputError(
            fmt::format("cannot write to {}: {}", folder.path.string(), error.code().message()),
            "Choose a new folder, in a place that you may write to.");
    }
}

void startDetached(const RunFolder& folder, Venue venue) {
    spawnDetached(
        {.program = findOwnProgram("weft"),
         .arguments = {"supervise", absolute(folder.path), "--on", std::string(nameOf(venue))},
         .output = folder.output()});
    const double deadline = nowSeconds() + kSecondsToStartSupervisor;
    while (!folder.holdsRun()) {
        // The supervisor prints nothing before the log begins, unless it gives up.
        if (nowSeconds() > deadline || (file_size(folder.output()) > 0 && !folder.holdsRun())) {
            throw std::runtime_error("the run did not start. See " + folder.output().string());
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    rememberRun(folder);
}

void requestStop(const RunFolder& folder) {
    // Whatever has that name already is not opened, since it may be a link or a pipe.
    const FileHandle request(
        ::open(folder.stopRequest().c_str(), O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (!request && errno != EEXIST) {
        throw std::system_error(errno, std::generic_category(),
                                "cannot write " + folder.stopRequest().string());
    }
}

} // namespace weft
