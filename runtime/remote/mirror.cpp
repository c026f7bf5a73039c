#include "runtime/remote/mirror.h"

#include "core/base/json_record.h"
#include "core/base/words.h"
#include "core/checkpoint/checkpoint.h"
#include "core/checkpoint/shelf.h"
#include "runtime/launch/launch.h"
#include "runtime/remote/checkpoint_receiver.h"
#include "runtime/remote/connection.h"
#include "runtime/remote/log_ends.h"
#include "runtime/remote/scripts.h"
#include "runtime/remote/shell_text.h"
#include "runtime/remote/target_store.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

namespace weft::remote {
namespace {

constexpr int kOriginVersion = 1;
constexpr std::int64_t kMostRecordBytes = 1 << 16;

bool isIntact(const std::filesystem::path& checkpoint) {
    try {
        Checkpoint(checkpoint).verify(Contents::Everything);
        return true;
    } catch (const InputError&) {
        return false;
    }
}

/// Of those that a fetch would bring, the ones that are here and whole.
std::vector<std::int64_t> knownSteps(const RunFolder& mirror, Checkpoints which) {
    std::vector<std::int64_t> steps = checkpointSteps(mirror);
    if (which == Checkpoints::Latest && !steps.empty()) {
        steps = {steps.back()};
    }
    std::erase_if(steps, [&](std::int64_t step) { return !isIntact(mirror.checkpoint(step)); });
    return steps;
}

} // namespace

bool isMirror(const RunFolder& folder) {
    std::error_code absent;
    return exists(folder.origin(), absent);
}

std::optional<Origin> originOf(const RunFolder& folder) {
    if (!isMirror(folder)) {
        return std::nullopt;
    }
    const Json document = readJson(folder.origin(), kMostRecordBytes);
    try {
        JsonRecord record(document);
        record.number("weft_mirror", kOriginVersion, kOriginVersion);
        Origin origin{record.text("target"), trimmed(record.text("run"))};
        if (!isMadeOf(origin.run, "_-")) {
            throw InputError(quote(origin.run) + " is not a run's name",
                             "Give the name of its folder under runs/ on the target.");
        }
        return origin;
    } catch (const InputError& error) {
        throw InputError(fmt::format("{}: {}", folder.origin().string(), error.what()),
                         error.remedy());
    }
}

Origin requireOrigin(const RunFolder& folder) {
    const std::optional<Origin> origin = originOf(folder);
    if (!origin) {
        throw InputError(folder.path.string() + " is not the mirror of a run on a target",
                         "Name a folder that weft runs lists with a target.");
    }
    return *origin;
}

void markAsMirror(const RunFolder& folder, const Origin& origin) {
    const OrderedJson document{
        {"weft_mirror", kOriginVersion}, {"target", origin.target}, {"run", origin.run}};
    writeAtomically(folder.origin(), weft::toText(document, 2) + "\n");
}

void removeMirror(const RunFolder& mirror) {
    for (const std::filesystem::path& file :
         {mirror.plan(), mirror.options(), mirror.order(), mirror.manual(), mirror.output(),
          mirror.metrics(), mirror.events(), mirror.origin(), mirror.path}) {
        std::error_code holdsOtherFiles;
        remove(file, holdsOtherFiles);
    }
}

std::optional<QueueState> queueStateOf(const RunFolder& mirror) {
    try {
        const Json document = readJson(queueFileOf(mirror), kMostRecordBytes);
        JsonRecord record(document);
        return QueueState{record.text("job"), record.text("state"), record.text("reason")};
    } catch (const InputError&) {
        return std::nullopt;
    }
}

void recordQueueState(const RunFolder& mirror, const QueueState& queue) {
    const OrderedJson document{
        {"job", queue.job}, {"state", queue.state}, {"reason", queue.reason}};
    writeAtomically(queueFileOf(mirror), weft::toText(document) + "\n");
}

void stopRun(const RunFolder& folder, const Caller& caller) {
    const std::optional<Origin> origin = originOf(folder);
    if (!origin) {
        requestStop(folder);
        return;
    }
    const Target target = findTarget(origin->target);
    // The job's number is the head's own. Slurm refuses to cancel one that has begun meanwhile.
    Connection(target, caller)
        .run({.text = enterRunScript(target, origin->run) + R"sh(: >>stop || exit
if [ ! -e events.jsonl ] && [ -e launch/job ] && read -r job <launch/job; then
  scancel --state=PENDING "$job" || true
fi)sh",
              .isSetUp = target.kind == TargetKind::Slurm});
}

std::vector<std::int64_t> fetchRun(const RunFolder& mirror, Checkpoints which,
                                   const Caller& caller) {
    const Origin origin = requireOrigin(mirror);
    MirrorFollower(mirror).catchUp(caller);
    if (which == Checkpoints::None) {
        return {};
    }
    std::vector<std::int64_t> known = knownSteps(mirror, which);
    // Its target may be gone by now, or be someone else's.
    const std::optional<RunEnded> ending = endingOf(InputFile(mirror.events()));
    if (which == Checkpoints::Latest && ending && known == std::vector{ending->checkpointStep}) {
        return known;
    }
    const FileHandle lock(::open(mirror.origin().c_str(), O_RDWR | O_CLOEXEC));
    if (::flock(lock.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        throw InputError(mirror.path.string() + " is being fetched already", "Wait for that.");
    }
    const Target target = findTarget(origin.target);
    std::string command = fmt::format("exec launch/weft relay . --checkpoints {}", nameOf(which));
    for (const std::int64_t step : known) {
        command += fmt::format(" --known {}", step);
    }
    Connection connection(target, caller);
    Session session = connection.start({enterRunScript(target, origin.run) + command, {}, true});
    CheckpointReceiver receiver(mirror, caller);
    receiveFrames(session, [&](const Frame& frame) { receiver.take(frame); });
    // The log then tells of every checkpoint that has come.
    MirrorFollower(mirror).catchUp(caller);
    return receiver.steps();
}

} // namespace weft::remote
