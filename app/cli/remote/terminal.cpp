#include "app/cli/remote/terminal.h"

#include "app/cli/interruptions.h"
#include "app/cli/progress.h"
#include "app/cli/run.h"
#include "core/base/units.h"
#include "core/trace/run_follower.h"
#include "runtime/clock.h"
#include "runtime/remote/run_list.h"

#include <fmt/core.h>
#include <unistd.h>

#include <thread>

namespace weft::cli {
namespace {

/// A line for each activity. On a terminal a copy's line is drawn again as it goes.
class ActivityLines {
public:
    void operator()(const remote::Progress& progress) {
        const bool isNew = progress.activity != m_activity;
        if (!isNew && (progress.totalBytes == 0 || nowSeconds() < m_dueSeconds)) {
            return;
        }
        std::string line = progress.activity;
        if (progress.totalBytes > 0) {
            line += fmt::format(", {} of {}", formatBytes(progress.doneBytes),
                                formatBytes(progress.totalBytes));
        }
        const char* overLastLine = m_isTerminal && !isNew ? "\033[A\033[K" : "";
        std::fputs((overLastLine + line + "\n").c_str(), stderr);
        m_activity = progress.activity;
        m_dueSeconds = nowSeconds() + (m_isTerminal ? 0.1 : 10);
    }

private:
    bool m_isTerminal = ::isatty(STDERR_FILENO) != 0;
    std::string m_activity;
    double m_dueSeconds = 0;
};

/// What a change of status is worth saying.
void showStatus(const remote::FollowerStatus& status, const remote::FollowerStatus& before,
                Progress& progress) {
    using remote::LinkState;
    const auto say = [&](Severity severity, const std::string& text) {
        progress.show(Message{severity, text});
    };
    if (status.link == LinkState::Lost && before.link != LinkState::Lost) {
        say(Severity::Warning,
            status.problem + ". The run is not affected, and Weft keeps trying.");
    } else if (status.link == LinkState::Connected && before.link == LinkState::Lost) {
        say(Severity::Note, "connected again");
    }
    if (status.queue && status.queue != before.queue && !status.queue->state.empty()) {
        const remote::QueueState& queue = *status.queue;
        say(Severity::Note, fmt::format("Slurm's job {} is {}{}", queue.job, queue.state,
                                        queue.reason.empty() ? "" : " (" + queue.reason + ")"));
    }
}

} // namespace

remote::Caller terminalCaller() {
    return {.onProgress = ActivityLines(),
            .isCancelled = [interruptions = catchInterruptions()] { return interruptions() > 0; }};
}

ExitStatus watchRun(const RunFolder& folder, const remote::Caller& caller,
                    const Prediction* prediction, bool json, const Diagnostics& diagnostics) {
    Progress progress;
    RunFollower log(folder);
    const auto showNewEvents = [&] {
        log.catchUp([&](const RunEvent& event) { progress.show(event); });
    };
    if (remote::isMirror(folder)) {
        // The follower asks often whether to go on, and that is the time to show what has come.
        const remote::Caller showing{.isCancelled = [&] {
            showNewEvents();
            return caller.isCancelled();
        }};
        remote::FollowerStatus before;
        try {
            remote::MirrorFollower(folder).follow(showing, [&](const remote::FollowerStatus& now) {
                showStatus(now, std::exchange(before, now), progress);
            });
        } catch (const remote::Cancelled&) {
            progress.show(Message{Severity::Note, "no longer following"});
            return reportDetached(folder, json, diagnostics);
        }
    }
    while (remote::glanceAt(folder).status == RunStatus::Running) {
        if (caller.isCancelled()) {
            progress.show(Message{Severity::Note, "no longer following"});
            return reportDetached(folder, json, diagnostics);
        }
        showNewEvents();
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
    showNewEvents();
    return reportRun(readOutline(folder), folder, prediction, json, diagnostics);
}

} // namespace weft::cli
