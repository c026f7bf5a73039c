#include "runtime/remote/relay.h"

#include "core/base/files.h"
#include "core/checkpoint/checkpoint.h"
#include "core/checkpoint/shelf.h"
#include "core/trace/run_follower.h"
#include "runtime/clock.h"
#include "runtime/remote/frames.h"
#include "runtime/remote/log_ends.h"
#include "runtime/remote/scripts.h"
#include "runtime/remote/slurm.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <fstream>
#include <thread>

namespace weft::remote {
namespace {

constexpr std::int64_t kPartBytes = 1 << 20;
constexpr auto kRelayPause = std::chrono::milliseconds(100);
constexpr double kSecondsBetweenSigns = 1;
// Slurm's controller serves everyone, so it is asked ever more rarely.
constexpr double kLeastQueueSeconds = 0.5;
constexpr double kMostQueueSeconds = 20;

void sendParts(const InputFile& file, std::int64_t offset) {
    do {
        std::string bytes(std::min(kPartBytes, file.sizeBytes() - offset), '\0');
        file.read(offset, bytes.data(), std::ssize(bytes));
        sendFrame({FrameKind::Part, file.path().filename(), offset, bytes});
        offset += std::ssize(bytes);
    } while (offset < file.sizeBytes());
}

void sendNews(const InputFile& file, Bookmark& bookmark) {
    const bool isSameFile =
        bookmark.offset == 0 || (bookmark.offset <= file.sizeBytes() &&
                                 bookmarkIn(file, bookmark.offset).hash == bookmark.hash);
    if (!isSameFile || file.sizeBytes() > bookmark.offset) {
        sendParts(file, isSameFile ? bookmark.offset : 0);
        bookmark = bookmarkIn(file, file.sizeBytes());
    }
}

void sendWhole(const std::filesystem::path& path) {
    if (exists(path)) {
        const InputFile file(path);
        std::string bytes(file.sizeBytes(), '\0');
        file.read(0, bytes.data(), file.sizeBytes());
        sendFrame({.kind = FrameKind::Whole, .name = path.filename(), .bytes = bytes});
    }
}

/// Whether anything will still add to a run's log. Under Slurm the supervisor is on another node,
/// whose lock may not show here.
class Pulse {
public:
    explicit Pulse(RunFolder run) : m_run(std::move(run)) {
        std::ifstream(m_run.path / kLaunchFolder / "job") >> m_queue.job;
    }

    bool beats() {
        if (m_queue.job.empty()) {
            return m_run.isSupervised();
        }
        if (const bool hasLog = m_run.holdsRun();
            nowSeconds() > m_dueSeconds || hasLog != m_hadLog) {
            m_hadLog = hasLog;
            ask();
        }
        return !m_isOver;
    }

    RunEnded ending() const {
        const std::vector<std::int64_t> saved = checkpointSteps(m_run);
        RunEnded ending{RunStatus::Failed, kSupervisorWasKilled, saved.empty() ? 0 : saved.back()};
        if (m_queue.job.empty()) {
            return ending;
        }
        if (!m_run.holdsRun() && (m_queue.state == "CANCELLED" || exists(m_run.stopRequest()))) {
            return {RunStatus::Stopped, "cancelled while it was queued", ending.checkpointStep};
        }
        ending.reason =
            fmt::format("Slurm's job {} ended{} before the run {}. See output.log.", m_queue.job,
                        m_queue.state.empty() ? "" : " as " + m_queue.state,
                        m_run.holdsRun() ? "did" : "began");
        return ending;
    }

private:
    void ask() {
        try {
            m_queue = askQueue(m_queue.job);
            m_isOver = isOver(m_queue);
        } catch (const std::runtime_error& error) {
            m_queue = {m_queue.job, "UNKNOWN", error.what()};
        }
        sendFrame({.kind = FrameKind::Queue,
                   .bytes = fmt::format("{}\n{}\n{}", m_queue.job, m_queue.state, m_queue.reason)});
        m_dueSeconds = nowSeconds() + m_gapSeconds;
        m_gapSeconds = std::min(kMostQueueSeconds, 1.5 * m_gapSeconds);
    }

    RunFolder m_run;
    QueueState m_queue;
    bool m_isOver = false;
    bool m_hadLog = false;
    double m_dueSeconds = 0;
    double m_gapSeconds = kLeastQueueSeconds;
};

} // namespace

Bookmark bookmarkIn(const InputFile& file, std::int64_t offset) {
    constexpr std::int64_t kHashedBytes = 512;
    std::string bytes(std::min(offset, kHashedBytes), '\0');
    file.read(offset - std::ssize(bytes), bytes.data(), std::ssize(bytes));
    return {offset, XXH32(bytes.data(), bytes.size(), 0)};
}

void relayRun(const RunFolder& run, std::vector<Bookmark> bookmarks, bool keepsOn) {
    const auto files = growingFilesOf(run);
    bookmarks.resize(files.size());
    Pulse pulse(run);
    for (double signSeconds = 0;; std::this_thread::sleep_for(kRelayPause)) {
        // In this order, whatever was written before the end is in what is sent below.
        const bool isAlive = pulse.beats();
        std::optional<InputFile> log;
        if (run.holdsRun()) {
            log.emplace(run.events());
        }
        const bool hasEnded = log && endingOf(*log);
        if (hasEnded) {
            sendWhole(run.summary());
        }
        for (std::size_t index = 0; index + 1 < files.size(); ++index) {
            if (exists(files[index])) {
                sendNews(InputFile(files[index]), bookmarks[index]);
            }
        }
        if (log) {
            sendNews(*log, bookmarks.back());
        }
        if (!hasEnded && !isAlive) {
            sendFrame({.kind = FrameKind::Closing, .bytes = toJsonLine(pulse.ending())});
        }
        if (hasEnded || !isAlive || !keepsOn) {
            return;
        }
        if (nowSeconds() > signSeconds) {
            sendFrame({FrameKind::CaughtUp});
            signSeconds = nowSeconds() + kSecondsBetweenSigns;
        }
    }
}

void relayCheckpoints(const RunFolder& run, bool sendsAll, const std::vector<std::int64_t>& known) {
    sendWhole(run.manual());
    // While they are open, the run does not remove them.
    std::vector<Checkpoint> checkpoints;
    if (latestCheckpoint(run)) {
        checkpoints.emplace_back(run.path);
    }
    for (const std::int64_t step : checkpointSteps(run)) {
        if (sendsAll && !checkpoints.empty() && step < checkpoints.front().step()) {
            checkpoints.emplace_back(run.checkpoint(step));
        }
    }
    for (const Checkpoint& checkpoint : checkpoints) {
        const bool isKnown = std::ranges::count(known, checkpoint.step()) > 0;
        sendFrame({FrameKind::Checkpoint, std::to_string(checkpoint.step()),
                   isKnown ? 0 : checkpoint.manifest().bytes()});
        if (!isKnown) {
            for (const ListedFile& file : checkpoint.manifest().files) {
                sendParts(InputFile(checkpoint.folder() / file.name), 0);
            }
            sendParts(InputFile(checkpoint.folder() / kManifestFile), 0);
            sendFrame({FrameKind::CaughtUp});
        }
    }
}

} // namespace weft::remote
