#include "runtime/clock.h"
#include "runtime/remote/connection.h"
#include "runtime/remote/log_ends.h"
#include "runtime/remote/mirror.h"
#include "runtime/remote/mirror_files.h"
#include "runtime/remote/relay.h"
#include "runtime/remote/scripts.h"
#include "runtime/remote/target_store.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <thread>

namespace weft::remote {
namespace {

/// The head gives a sign every second.
constexpr double kSilentSeconds = 4;
constexpr double kLeastRetrySeconds = 0.5;
constexpr double kMostRetrySeconds = 30;

void waitUnlessCancelled(double seconds, const Caller& caller) {
    for (const double deadline = nowSeconds() + seconds; nowSeconds() < deadline;) {
        if (caller.isCancelled()) {
            throw Cancelled();
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
}

} // namespace

/// The mirror's files are their own bookmarks: the head is asked for what lies past their ends. So
/// however a follower ends, the next neither loses nor repeats a byte.
class MirrorFollower::Work {
public:
    explicit Work(RunFolder mirror)
        : m_mirror(std::move(mirror)), m_origin(requireOrigin(m_mirror)) {
        requireOwnFiles(m_mirror);
        if (!hasEnded()) {
            m_target = findTarget(m_origin.target);
            const AppendFile log(m_mirror.events());
            m_lock.emplace(m_mirror.output());
            becomesWriter();
        }
    }

    void follow(const Caller& caller, const std::function<void(const FollowerStatus&)>& onStatus) {
        m_onStatus = onStatus;
        m_onStatus(m_status = {.queue = queueStateOf(m_mirror)});
        for (double retrySeconds = kLeastRetrySeconds; !hasEnded();) {
            if (!becomesWriter()) {
                report(LinkState::Connected);
                waitUnlessCancelled(0.1, caller);
                continue;
            }
            try {
                pull(caller, true);
            } catch (const Unreachable& error) {
                retrySeconds = m_hasHeard ? kLeastRetrySeconds : retrySeconds;
                report(LinkState::Lost, error.what());
                if (error.wasRefused()) {
                    throw;
                }
            } catch (const ScriptFailed& error) {
                // One that was working may have been killed, as on a login node's limit of time.
                if (!m_hasHeard) {
                    throw;
                }
                report(LinkState::Lost, error.what());
            }
            waitUnlessCancelled(hasEnded() ? 0 : retrySeconds, caller);
            retrySeconds = std::min(kMostRetrySeconds, 2 * retrySeconds);
        }
        m_lock.reset();
    }

    void catchUp(const Caller& caller) {
        m_onStatus = [](const FollowerStatus&) {};
        if (!hasEnded() && becomesWriter()) {
            pull(caller, false);
        }
    }

private:
    bool hasEnded() const { return m_mirror.holdsRun() && endingOf(InputFile(m_mirror.events())); }

    /// It takes the lock that a supervisor would hold. Readers hold that too, for an instant.
    bool becomesWriter() {
        while (::flock(m_lock->descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
            const FileHandle reader(::open(m_mirror.output().c_str(), O_RDONLY | O_CLOEXEC));
            if (::flock(reader.descriptor(), LOCK_SH | LOCK_NB) != 0) {
                return false;
            }
        }
        return true;
    }

    void report(LinkState link, const std::string& problem = {}) {
        if (const FollowerStatus now{link, problem, queueStateOf(m_mirror)}; now != m_status) {
            m_onStatus(m_status = now);
        }
    }

    void pull(const Caller& caller, bool keepsOn) {
        std::string command =
            keepsOn ? "exec launch/weft relay . --follow" : "exec launch/weft relay .";
        for (const std::filesystem::path& file : growingFilesOf(m_mirror)) {
            const AppendFile madeIfAbsent(file);
            const InputFile kept(file);
            const Bookmark bookmark = bookmarkIn(kept, kept.sizeBytes());
            command += fmt::format(" --bookmark {} {}", bookmark.offset, bookmark.hash);
        }
        m_hasHeard = false;
        Connection connection(m_target, caller);
        Session session =
            connection.start({enterRunScript(m_target, m_origin.run) + command, {}, true});
        // A link that comes back before ssh gives up needs no new login.
        session.onSilence = [this](double seconds) {
            if (m_hasHeard && seconds > kSilentSeconds) {
                report(LinkState::Lost, m_target.name + " has stopped answering");
            }
        };
        receiveFrames(session, [this](const Frame& frame) {
            m_hasHeard = true;
            addToMirror(m_mirror, frame);
            report(LinkState::Connected);
        });
    }

    RunFolder m_mirror;
    Origin m_origin;
    Target m_target;
    std::optional<AppendFile> m_lock;
    bool m_hasHeard = false; ///< From the latest relay.
    FollowerStatus m_status;
    std::function<void(const FollowerStatus&)> m_onStatus;
};

MirrorFollower::MirrorFollower(RunFolder mirror)
    : m_work(std::make_unique<Work>(std::move(mirror))) {}

MirrorFollower::~MirrorFollower() = default;

void MirrorFollower::follow(const Caller& caller,
                            const std::function<void(const FollowerStatus&)>& onStatus) {
    m_work->follow(caller, onStatus);
}

void MirrorFollower::catchUp(const Caller& caller) {
    m_work->catchUp(caller);
}

} // namespace weft::remote
