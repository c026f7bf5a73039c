#include "core/base/units.h"
#include "core/base/words.h"
#include "core/checkpoint/plan_changes.h"
#include "core/checkpoint/saved_tensors.h"
#include "core/checkpoint/shelf.h"
#include "core/plan/plan_file.h"
#include "core/trace/run_outline.h"
#include "runtime/launch/launch.h"
#include "runtime/launch/preflight.h"
#include "runtime/remote/bundle.h"
#include "runtime/remote/launch_state.h"
#include "runtime/remote/mirror.h"
#include "runtime/remote/shell_text.h"

#include <fmt/core.h>
#include <sys/utsname.h>

#include <random>

namespace weft::remote {
namespace {

/// Like the mirror's, and like no other user's or machine's.
std::string remoteNameFor(const RunFolder& mirror) {
    constexpr std::size_t kLongest = 60;
    std::string name;
    const std::filesystem::path path =
        (absolute(mirror.path) / "").lexically_normal().parent_path();
    for (const char letter : path.filename().string().substr(0, kLongest)) {
        if (isMadeOf({&letter, 1}, name.empty() ? "" : "-_")) {
            name += letter;
        }
    }
    return fmt::format("{}-{:08x}", name.empty() ? "run" : name, std::random_device()());
}

/// A login node's are not its compute nodes'.
bool isNodeLocal(const std::filesystem::path& folder) {
    return std::ranges::any_of(
        std::array{"/tmp/", "/var/tmp/", "/dev/shm/"},
        [&](const char* root) { return (folder.string() + "/").starts_with(root); });
}

/// For a checkpoint that stays on the head, whose own Weft gives the notes and checks the data.
void checkSameTraining(const RunFolder& mirror, const Job& job, const Host& host,
                       Diagnostics& diagnostics) {
    Diagnostics unread;
    const std::optional<Plan> plan = loadPlan(mirror.plan(), unread);
    const std::optional<Job> earlier = plan ? resolve(*plan, host, unread) : std::nullopt;
    Diagnostics changes;
    if (earlier) {
        checkPlanChanges(planToSave(*earlier), {.steps = readOutline(mirror).checkpointStep},
                         planToSave(job), changes);
    }
    for (const Diagnostic& change : changes.all()) {
        if (change.severity == Severity::Error) {
            diagnostics.error(change.field, change.message, change.remedy);
        }
    }
}

} // namespace

void Launch::State::placeAndStudy() {
    Plan plan = planFor(request.plan, layout.venue);
    Diagnostics ofPlan;
    const std::optional<Job> job = resolve(plan, survey.hosts.front().resources, ofPlan);
    if (job) {
        layout.placement = placeRanks(job->mesh.rankCount(), job->cluster.devicesPerNode,
                                      layout.venue, survey, diagnostics);
    }
    if (job && layout.placement.empty()) {
        return;
    }
    Host host = survey.hosts.front().resources;
    if (job && job->cluster.device.isHostProcessor) {
        layout.threadsPerRank = static_cast<int>(
            plan.cluster.threadsPerRank.value_or(threadsPerRankOf(layout.placement)));
        plan.cluster.threadsPerRank = layout.threadsPerRank;
        // The plan divides this among the ranks that it has on a node.
        host.memoryBytes = layout.placement.front().host.resources.memoryBytes /
                           layout.placement.front().ranks *
                           std::min(job->mesh.rankCount(), job->cluster.devicesPerNode);
        // Slurm may not have been told.
        host.memoryBytes = std::max(host.memoryBytes, std::int64_t{1} << 30);
    }
    study = weft::study(plan, host, diagnostics);
    diagnostics = study.diagnostics;
}

void Launch::State::chooseRuntime(const Caller& caller) {
    layout.weft = survey.head.weft;
    utsname here{};
    ::uname(&here);
    for (const auto& [host, ranks] : layout.placement) {
        const SurveyedHost& asked = survey.kind == TargetKind::Slurm ? survey.head : host;
        if (asked.weft != survey.head.weft) {
            diagnostics.error("weft",
                              fmt::format("it is {} on {}, and {} on {}", survey.head.weft,
                                          survey.head.name, asked.weft, asked.name),
                              "Give a path that every host has.");
        } else if (layout.weft.empty() && asked.architecture != here.machine) {
            diagnostics.error("weft",
                              fmt::format("{} is {}, and this machine's bundle is for {}",
                                          asked.name, asked.architecture, here.machine),
                              "Build Weft there, and name it in the target.");
            return;
        }
    }
    if (layout.weft.empty()) {
        Shipment bundle = bundleFor(request.target, caller);
        layout.weft = store() / bundle.key / "weft";
        shipping->add(std::move(bundle), Shipping::Need::OnEveryHost);
    }
}

void Launch::State::chooseStart(bool hasData, const Caller& caller) {
    const RunFolder earlier{request.resume->from};
    const std::optional<Origin> origin = originOf(earlier);
    if (origin && normalised(origin->target) == normalised(request.target.name)) {
        resumeFrom = layout.folder / "runs" / origin->run;
        const std::string test =
            fmt::format("[ ! -d {} ] || echo there", shellWord(resumeFrom.string()));
        if (!Connection(request.target, caller).run({test}).empty()) {
            checkSameTraining(earlier, *study.job, survey.hosts.front().resources, diagnostics);
            return;
        }
        if (!latestCheckpoint(earlier)) {
            throw InputError(fmt::format("{} is gone from {}, and no checkpoint of it was fetched",
                                         resumeFrom.string(), survey.head.name),
                             "Resume another run, or start anew.");
        }
    }
    if (origin) {
        fetchRun(earlier, Checkpoints::Latest, caller);
    }
    const Resumption resumption(*request.resume);
    if (hasData) {
        resumption.check(*study.job, diagnostics);
    }
    Shipment shipment = shipmentToResume(earlier.path);
    resumeFrom = pathInStore(shipment, shipment.named.front(), store());
    shipping->add(std::move(shipment), Shipping::Need::OnHead);
}

void Launch::State::checkDisks() {
    const TrainingPlan& training = study.job->plan.training;
    const std::int64_t forCheckpoint =
        training.keepCheckpoints > 0 ? checkpointBytes(*study.job, study.program->model) : 0;
    const std::size_t disks = survey.kind == TargetKind::Slurm ? 1 : layout.placement.size();
    for (std::size_t index = 0; index < disks; ++index) {
        const SurveyedHost& host = index == 0 ? survey.head : layout.placement[index].host;
        const std::int64_t copies = shipping->bytesLackedBy(index);
        const std::int64_t saved = index == 0 ? forCheckpoint : 0;
        if (const std::int64_t freeBytes = host.freeDiskBytes.value_or(0);
            copies + saved > freeBytes) {
            diagnostics.error(
                "folder",
                fmt::format("{} has {} free for {}, and needs {} for copies{}", host.name,
                            formatBytes(freeBytes), survey.folder, formatBytes(copies),
                            saved > 0 ? " and " + formatBytes(saved) + " for a checkpoint" : ""),
                "Make room there, or give the target a folder on a larger disk.");
        }
    }
}

void Launch::State::checkWithSlurm(Connection& connection) {
    const std::optional<int> gpus = request.target.slurm.gpusPerNode;
    if (const int ranks = layout.placement.front().ranks;
        layout.venue == Venue::Gpu && gpus && *gpus < ranks) {
        diagnostics.error(
            "gpus_per_node",
            fmt::format("not enough GPUs on a node: {} needed, {} available", ranks, *gpus),
            "Raise it, or lower the plan's cluster.devices_per_node.");
    }
    const std::vector<Connection::Reply> replies = connection.runAll(
        {{.text = "sbatch --test-only", .isSetUp = true, .input = startScript(layout)},
         {.text = "srun --mpi=list 2>&1", .isSetUp = true}});
    if (!replies[0].failure.empty()) {
        diagnostics.error("partition", "Slurm would refuse the job: " + replies[0].failure,
                          "Check the target's partition, account, time limit, GPUs and options.");
    }
    if (request.target.mpirun.empty() && replies[1].output.find("pmix") == std::string::npos) {
        diagnostics.error("mpirun", "srun has no PMIx there, which Open MPI's ranks need",
                          "Name the site's own mpirun and weft in the target.");
    }
}

void Launch::State::check(const Caller& caller) {
    layout = {.target = request.target,
              .venue = request.venue.value_or(defaultVenue(request.plan))};
    try {
        requireUnused(request.mirror);
    } catch (const InputError& error) {
        diagnostics.error("--out", error);
        return;
    }
    survey = remote::survey(request.target, caller);
    diagnostics = survey.diagnostics;
    if (diagnostics.hasErrors()) {
        return;
    }
    layout.head = survey.head;
    layout.folder = survey.folder;
    layout.run = layout.folder / "runs" / remoteNameFor(request.mirror);
    caller.onProgress({"checking the plan"});
    placeAndStudy();
    if (!study.program) {
        return;
    }
    const Job& job = *study.job;
    checkMemory(*study.program, layout.placement, layout.venue, diagnostics);
    adviseOnDestination(job, {}, destinationOf(layout.placement, layout.venue), diagnostics);

    PlanFiles files = filesOf(withAbsolutePaths(job.plan));
    checkTrainable(job, *study.program, files.ofHosts.empty(), diagnostics);
    if (diagnostics.hasErrors()) {
        return;
    }
    std::vector<std::string> hosts{survey.head.name};
    for (std::size_t index = 1; survey.kind == TargetKind::Ssh && index < layout.placement.size();
         ++index) {
        hosts.push_back(layout.placement[index].host.name);
    }
    shipping.emplace(hosts, store());
    chooseRuntime(caller);
    for (Shipment& shipment : files.shipments) {
        const bool mustMove = survey.kind == TargetKind::Slurm && isNodeLocal(shipment.folder);
        shipping->add(std::move(shipment),
                      mustMove ? Shipping::Need::OnEveryHost : Shipping::Need::UnlessInPlace);
    }
    for (const auto& [field, path] : files.ofHosts) {
        shipping->expect(field, path);
    }
    try {
        if (request.resume) {
            chooseStart(files.ofHosts.empty(), caller);
        }
    } catch (const InputError& error) {
        diagnostics.error("--resume", error);
    }
    Connection connection(request.target, caller);
    shipping->takeStock(connection, diagnostics);
    checkDisks();
    if (survey.kind == TargetKind::Slurm) {
        checkWithSlurm(connection);
    }
}

} // namespace weft::remote
