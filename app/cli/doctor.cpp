#include "app/cli/report.h"
#include "core/base/units.h"
#include "runtime/launch/destination.h"
#include "runtime/launch/gpu_gaps.h"
#include "runtime/launch/process.h"
#include "runtime/launch/programs.h"

#include <fmt/format.h>

namespace weft::cli {
namespace {

constexpr double kSecondsForMpirun = 20;
constexpr int kOldestOpenMpi = 4;

enum class Health : std::uint8_t { Ok, Problem, Unknown };

struct HealthFinding {
    std::string subject;
    Health health = Health::Ok;
    std::string detail;
    std::string remedy;
};

std::string_view wordFor(Health health) {
    constexpr std::array<std::string_view, 3> kWords{"ok", "problem", "unknown"};
    return kWords[static_cast<std::size_t>(health)];
}

HealthFinding examineMpi() {
    constexpr std::string_view kRemedy = "Install Open MPI 4 or newer: apt install openmpi-bin.";
    try {
        findOwnProgram("weft-rank");
        const std::filesystem::path mpirun = findMpirun();
        // "mpirun (Open MPI) 4.1.4", or "OpenRTE" where it goes by another name.
        const std::string output = outputOf({mpirun, {"--version"}}, kSecondsForMpirun);
        const std::string line = output.substr(0, output.find('\n'));
        const std::string version = line.substr(line.rfind(' ') + 1);
        if (line.find("(Open") == std::string::npos ||
            std::atoi(version.c_str()) < kOldestOpenMpi) {
            return {"MPI", Health::Problem, fmt::format("{} is {}", mpirun.string(), line),
                    std::string(kRemedy)};
        }
        return {"MPI", Health::Ok, fmt::format("Open MPI {}, {}", version, mpirun.string())};
    } catch (const InputError& error) {
        return {"MPI", Health::Problem, error.what(), error.remedy()};
    } catch (const std::runtime_error& error) {
        return {"MPI", Health::Problem, error.what(), std::string(kRemedy)};
    }
}

/// The survey's gap if it is one of `gaps`, and otherwise the version if that could be read.
HealthFinding examinePart(std::string subject, std::string_view prefix, const gpu::Version& version,
                          const gpu::Survey& survey, std::initializer_list<gpu::Gap> gaps = {}) {
    if (std::ranges::count(gaps, survey.gap) > 0) {
        const Shortfall shortfall = shortfallOf(survey).value();
        return {std::move(subject), Health::Problem, shortfall.problem, shortfall.remedy};
    }
    if (version == gpu::Version{}) {
        return {std::move(subject), Health::Unknown, "not checked"};
    }
    return {std::move(subject), Health::Ok, std::string(prefix) + toText(version)};
}

std::vector<HealthFinding> examineGpus(const gpu::Survey& survey) {
    if (survey.gpus.empty()) {
        return {examinePart("GPUs", "", {}, survey, {gpu::Gap::Gpus, gpu::Gap::None})};
    }
    std::vector<HealthFinding> findings;
    for (const gpu::Description& each : survey.gpus) {
        const int index = static_cast<int>(findings.size());
        const std::string subject = fmt::format("GPU {}", index);
        if (const std::optional<Shortfall> shortfall = shortfallOf(each, index)) {
            findings.push_back({subject, Health::Problem, shortfall->problem, shortfall->remedy});
        } else {
            findings.push_back(
                {subject, Health::Ok,
                 fmt::format("{}, {}, compute capability {:.1f}", each.name,
                             formatBytes(each.memoryBytes), each.computeCapability / 10.0)});
        }
    }
    return findings;
}

std::vector<HealthFinding> examine(const gpu::Survey& survey) {
    std::vector findings{
        examineMpi(),
        examinePart("CUDA", "runtime ", survey.runtime, survey,
                    {gpu::Gap::Module, gpu::Gap::Libraries}),
        examinePart("cuBLASLt", "", survey.cublas, survey),
        examinePart("cuDNN", "", survey.cudnn, survey),
        examinePart("NCCL", "", survey.nccl, survey),
        examinePart("driver", "runs CUDA up to ", survey.driver, survey,
                    {gpu::Gap::Driver, gpu::Gap::OldDriver}),
    };
    std::ranges::move(examineGpus(survey), std::back_inserter(findings));
    return findings;
}

std::string verdict(bool hasMpi, std::int64_t gpus) {
    if (!hasMpi) {
        return "Plans can be simulated here, but not run.";
    }
    if (gpus == 0) {
        return "Plans run here on CPU ranks (--on cpu), but not on GPUs.";
    }
    return fmt::format("Plans of up to {} run here over NCCL (--on gpu), and larger ones with --on "
                       "gpu-mpi.\nweft selftest checks the results.",
                       counted(gpus, "rank"));
}

} // namespace

ExitStatus doctorCommand(bool json) {
    const gpu::Survey survey = surveyGpus();
    const std::vector<HealthFinding> findings = examine(survey);
    const bool hasMpi = findings.front().health == Health::Ok;
    // Ranks take the GPUs from the first on.
    const auto isTooOld = [](const gpu::Description& each) {
        return shortfallOf(each, 0).has_value();
    };
    const std::int64_t usableGpus =
        std::ranges::find_if(survey.gpus, isTooOld) - survey.gpus.begin();
    if (json) {
        OrderedJson list = OrderedJson::array();
        for (const auto& [subject, health, detail, remedy] : findings) {
            list.push_back({{"subject", subject},
                            {"status", wordFor(health)},
                            {"detail", detail},
                            {"remedy", remedy}});
        }
        printJson({{"findings", list}, {"usable_gpus", usableGpus}}, hasMpi, {});
    } else {
        for (const auto& [subject, health, detail, remedy] : findings) {
            fmt::print("{:<8} {:<9} {}\n", wordFor(health), subject, detail);
            if (!remedy.empty()) {
                fmt::print("{:<18} {}\n", "", remedy);
            }
        }
        fmt::print("\n{}\n", verdict(hasMpi, usableGpus));
    }
    return hasMpi ? ExitStatus::Done : ExitStatus::Failed;
}

} // namespace weft::cli
