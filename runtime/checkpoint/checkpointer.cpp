#include "runtime/checkpoint/checkpointer.h"

#include "core/base/units.h"
#include "core/checkpoint/objective_changes.h"
#include "core/checkpoint/plan_changes.h"
#include "core/checkpoint/saved_tensors.h"
#include "core/checkpoint/shelf.h"
#include "core/model/hugging_face.h"
#include "core/model/hugging_face_writer.h"
#include "core/plan/plan_file.h"
#include "runtime/checkpoint/shard_writer.h"
#include "runtime/clock.h"
#include "runtime/mpi/communicator.h"
#include "runtime/mpi/gather.h"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <sstream>

namespace weft {
namespace {

/// The model's own where it has one, since that says more than Weft reads. Empty if transformers
/// has no such model, which an export then explains.
std::optional<std::string> configOf(const Job& job, const std::filesystem::path& source) {
    try {
        if (source.empty()) {
            return toHuggingFaceConfig(job.model, job.plan.training.sequenceLength);
        }
        return readText(is_directory(source) ? source / kConfigFile : source, kMaxConfigBytes);
    } catch (const InputError&) {
        return std::nullopt;
    }
}

void attempt(const auto& work, std::vector<std::string>& failures) {
    try {
        work();
    } catch (const std::range_error& error) {
        failures.push_back(fmt::format("{}. Lower optimizer.lr.", error.what()));
    } catch (const std::system_error& error) {
        failures.push_back(
            fmt::format("{}. Make room on the disk, or run in another folder.", error.what()));
    }
}

/// Ranks with little to write leave the cores to those with much.
void waitForWriters() {
    const mpi::Meeting meeting("the end of a checkpoint");
    MPI_Request allAreDone = MPI_REQUEST_NULL;
    MPI_Ibarrier(MPI_COMM_WORLD, &allAreDone);
    mpi::waitPolitely(allAreDone, std::chrono::microseconds(500));
}

/// Collective. Does each of `works` whatever became of the others, and gives the first failure of
/// any rank.
std::optional<std::string> tryTogether(const auto&... works) {
    std::vector<std::string> failures;
    (attempt(works, failures), ...);
    waitForWriters();
    failures = mpi::gatherTexts(failures);
    return failures.empty() ? std::nullopt : std::optional(failures.front());
}

std::vector<ListedFile> gatherFiles(const std::vector<ListedFile>& ours) {
    std::vector<std::string> lines(ours.size());
    std::ranges::transform(ours, lines.begin(), [](const ListedFile& file) {
        return fmt::format("{} {} {}", file.name, file.bytes, file.checksum);
    });
    std::vector<ListedFile> all;
    for (const std::string& line : mpi::gatherTexts(lines)) {
        ListedFile& file = all.emplace_back();
        std::istringstream(line) >> file.name >> file.bytes >> file.checksum;
    }
    return all;
}

} // namespace

Checkpointer::Checkpointer(RunFolder folder, const Courier& courier, const Job& job,
                           const Program& program, int rank)
    : m_folder(std::move(folder)),
      m_courier(courier),
      m_job(job),
      m_program(program),
      m_rank(rank) {
    // A limit on the size of files then fails a write as a full disk does.
    std::signal(SIGXFSZ, SIG_IGN);
    if (rank != 0 || job.plan.training.keepCheckpoints == 0) {
        return;
    }
    const std::filesystem::path from = withAbsolutePaths(job.plan).model.from.value_or("");
    m_modelSource = job.weightsFolder.value_or(from.parent_path());
    m_descriptions.emplace_back(kPlanFile, toJson(planToSave(job)));
    if (const std::optional<std::string> config = configOf(job, from)) {
        m_descriptions.emplace_back(kConfigFile, *config);
    }
    if (const std::optional<std::string> reference = describeReference(job)) {
        m_descriptions.emplace_back(kReferenceFile, *reference);
    }
}

bool Checkpointer::isDueAfter(std::int64_t step, bool isLast) const {
    const TrainingPlan& training = m_job.plan.training;
    return training.keepCheckpoints > 0 &&
           (isLast || (training.checkpointEvery > 0 && step % training.checkpointEvery == 0));
}

RunEvent Checkpointer::save(const TrainingProgress& progress, const Device& device) const {
    const double startSeconds = nowSeconds();
    Manifest manifest{.progress = progress, .modelSource = m_modelSource};
    DraftWriter draft(m_courier, draftOf(m_folder, progress.steps));
    std::optional<std::string> failure =
        tryTogether([&] { manifest.files = writeOwnFiles(progress.steps, device, draft); },
                    [&] { draft.close(); });
    if (!failure) {
        manifest.files = gatherFiles(manifest.files);
        failure = tryTogether([&] {
            if (m_rank == 0) {
                publishCheckpoint(m_folder, manifest);
                pruneCheckpoints(m_folder, m_job.plan.training.keepCheckpoints);
            }
        });
    }
    if (!failure) {
        return CheckpointSaved{progress.steps, manifest.bytes(), nowSeconds() - startSeconds};
    }
    if (m_rank == 0) {
        discardDrafts(m_folder);
    }
    return failureOf(progress.steps, *failure);
}

std::vector<ListedFile> Checkpointer::writeOwnFiles(std::int64_t step, const Device& device,
                                                    DraftWriter& draft) const {
    std::vector<ListedFile> files;
    for (const auto& [name, text] : m_descriptions) {
        draft.begin(name);
        draft.append(text);
        files.push_back(draft.finish());
    }
    std::ranges::copy(writeShards(m_program, m_rank, device, step, draft),
                      std::back_inserter(files));
    return files;
}

Message Checkpointer::failureOf(std::int64_t step, const std::string& cause) const {
    const std::vector<std::int64_t> whole = checkpointSteps(m_folder);
    return {Severity::Error,
            fmt::format("the checkpoint of step {} ({}) was not saved: {}{}", step,
                        formatBytes(checkpointBytes(m_job, m_program.model)), cause,
                        whole.empty() ? ""
                                      : fmt::format(" That of step {} is whole, and the run "
                                                    "resumes from it.",
                                                    whole.back()))};
}

} // namespace weft
