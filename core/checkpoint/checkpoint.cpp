#include "core/checkpoint/checkpoint.h"

#include "core/base/units.h"
#include "core/checkpoint/shelf.h"
#include "core/plan/plan_file.h"
#include "core/plan/ranges.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

namespace weft {
namespace {

std::filesystem::path findCheckpoint(const std::filesystem::path& named) {
    std::error_code absent;
    if (!is_directory(named, absent)) {
        throw InputError((named.empty() ? "an empty path" : named.string()) +
                             (exists(named, absent) ? " is not a folder" : " does not exist"),
                         "Name the folder of a run, or of one of its checkpoints.");
    }
    if (isCheckpoint(named) || runOfCheckpoint(named)) {
        return named;
    }
    const RunFolder above{canonical(named).parent_path()};
    const bool isShelf = above.holdsRun() && equivalent(above.checkpoints(), named, absent);
    const RunFolder run = isShelf ? above : RunFolder{named};
    if (const std::optional<std::filesystem::path> latest = latestCheckpoint(run)) {
        return *latest;
    }
    throw InputError(named.string() + " holds no checkpoint",
                     run.holdsRun()
                         ? "A run writes one as it ends or stops, and as training.checkpoint_every "
                           "says, unless training.keep_checkpoints is 0."
                         : "Name the folder of a run, or of one of its checkpoints.");
}

std::string remedyForDamage(const std::filesystem::path& folder) {
    std::optional<std::filesystem::path> earlier;
    if (const std::optional<RunFolder> run = runOfCheckpoint(folder)) {
        for (const std::int64_t step : checkpointSteps(*run)) {
            if (std::error_code gone; equivalent(run->checkpoint(step), folder, gone)) {
                break;
            }
            earlier = run->checkpoint(step);
        }
    }
    if (!earlier) {
        return "There is no earlier checkpoint beside it. If it is a copy, copy it again.";
    }
    return fmt::format("Use the checkpoint before it, by naming its folder in place of the run's, "
                       "as in --resume {}",
                       earlier->string());
}

} // namespace

bool isCheckpoint(const std::filesystem::path& folder) {
    std::error_code absent;
    return exists(folder / kManifestFile, absent) && exists(folder / kPlanFile, absent);
}

Checkpoint::Checkpoint(const std::filesystem::path& runOrCheckpoint) {
    // A run that is still going may remove the one that was found, once it has a later one.
    constexpr int kMostAttempts = 10;
    for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
        if (hold(findCheckpoint(runOrCheckpoint))) {
            break;
        }
    }
    try {
        m_manifest = readManifest(m_folder / kManifestFile);
    } catch (const InputError& error) {
        refuseAsDamaged(error.what());
    }
    if (m_manifest.version > kCheckpointVersion) {
        throw InputError(fmt::format("{} is in checkpoint format {}, and this Weft reads up to {}",
                                     m_folder.string(), m_manifest.version, kCheckpointVersion),
                         "Use a newer Weft.");
    }
}

bool Checkpoint::hold(const std::filesystem::path& folder) {
    m_folder = folder;
    m_lock = std::make_shared<FileHandle>(::open(folder.c_str(), O_RDONLY | O_CLOEXEC));
    ::flock(m_lock->descriptor(), LOCK_SH);
    std::error_code gone;
    return exists(folder, gone);
}

std::vector<ListedFile> Checkpoint::filesOf(Contents contents) const {
    std::vector<ListedFile> files = m_manifest.files;
    std::erase_if(files, [contents](const ListedFile& file) {
        return contents == Contents::Weights && file.name.starts_with(kOptimizerShard);
    });
    return files;
}

Plan Checkpoint::plan() const {
    Diagnostics diagnostics;
    const std::optional<Plan> saved = loadPlan(m_folder / kPlanFile, diagnostics);
    if (!saved) {
        refuseAsDamaged(fmt::format("in {}, {}", kPlanFile, diagnostics.firstError().message));
    }
    // A key that only a later Weft knows is no damage, but a number that none would run is.
    Diagnostics ofNumbers;
    checkRanges(*saved, {}, ofNumbers);
    if (ofNumbers.hasErrors()) {
        const Diagnostic& first = ofNumbers.firstError();
        refuseAsDamaged(fmt::format("in {}, {}: {}", kPlanFile, first.field, first.message));
    }
    return *saved;
}

void Checkpoint::verify(const ListedFile& file, const ByteCounter& count) const {
    std::int64_t bytes = 0;
    std::string checksum;
    try {
        const InputFile input(m_folder / file.name);
        bytes = input.sizeBytes();
        checksum = bytes == file.bytes ? checksumOf(input, count) : "";
    } catch (const InputError& error) {
        refuseAsDamaged(error.what());
    }
    if (bytes != file.bytes) {
        refuseAsDamaged(fmt::format("{} has {}, and was written with {}", file.name,
                                    counted(bytes, "byte"), formatCount(file.bytes)));
    }
    if (checksum != file.checksum) {
        refuseAsDamaged(fmt::format("{} has the checksum {}, and was written with {}", file.name,
                                    checksum, file.checksum));
    }
}

void Checkpoint::verify(Contents contents, const ByteCounter& count) const {
    for (const ListedFile& file : filesOf(contents)) {
        verify(file, count);
    }
}

void Checkpoint::refuseAsDamaged(const std::string& what) const {
    throw InputError(fmt::format("the checkpoint {} is damaged: {}", m_folder.string(), what),
                     remedyForDamage(m_folder));
}

} // namespace weft
