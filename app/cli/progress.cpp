#include "app/cli/progress.h"

#include "app/cli/preference_report.h"
#include "core/base/units.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

namespace weft::cli {
namespace {

constexpr std::int64_t kPlainLines = 20;
constexpr int kWidestBar = 30;

int terminalColumns() {
    winsize size{};
    return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

/// Unlike fmt::print it does not throw: a run must outlast a terminal that has gone.
void say(const std::string& text) {
    std::fputs(text.c_str(), stderr);
}

} // namespace

Progress::Progress() : m_isTerminal(::isatty(STDERR_FILENO) != 0) {}

void Progress::show(const RunEvent& event) {
    if (const auto* started = std::get_if<RunStarted>(&event)) {
        m_run = *started;
    } else if (const auto* resumed = std::get_if<RunResumed>(&event)) {
        m_earlierSteps = resumed->step;
        note(fmt::format("resuming after step {}, from {}", resumed->step, resumed->from));
    } else if (const auto* step = std::get_if<StepFinished>(&event)) {
        if (step->step > m_earlierSteps) {
            showStep(*step);
        }
    } else if (const auto* measured = std::get_if<ValidationMeasured>(&event)) {
        if (measured->step > m_earlierSteps) {
            note(fmt::format("step {}  validation loss {:.4f}  {}", measured->step, measured->loss,
                             meaningOf(*measured)));
        }
    } else if (const auto* saved = std::get_if<CheckpointSaved>(&event)) {
        note(fmt::format("step {}  saved a checkpoint of {} in {}", saved->step,
                         formatBytes(saved->bytes), formatSeconds(saved->seconds)));
    } else if (const auto* message = std::get_if<Message>(&event)) {
        // An error ends the run, and is given as the reason.
        if (message->severity != Severity::Error) {
            note(fmt::format("{}: {}", nameOf(message->severity), message->text));
        }
    } else if (const auto* straggler = std::get_if<StragglerFlagged>(&event)) {
        note((straggler->isSlow ? "warning: " : "note: ") + describe(*straggler));
    } else if (const auto* hang = std::get_if<HangDetected>(&event)) {
        showWaits(*hang);
    } else if (const auto* restart = std::get_if<RunRestarted>(&event)) {
        note("warning: " + describe(*restart));
    } else if (std::holds_alternative<RunEnded>(event)) {
        endBar();
    }
}

void Progress::showStep(const StepFinished& step) {
    m_totalSeconds += step.seconds;
    ++m_stepsSeen;
    if (step.skipped) {
        note(fmt::format(
            "note: step {} was skipped, since its gradients overflowed at loss scale {}", step.step,
            step.lossScale));
    }
    // A damaged log may have any step in a run of any length.
    const double share = std::clamp(step.step / std::max<double>(m_run.steps, 1), 0.0, 1.0);
    const std::string figures =
        fmt::format("step {:>{}}/{}  loss {:.4f}{}  {:>7} a step", step.step,
                    std::to_string(m_run.steps).size(), m_run.steps, step.loss,
                    leadingFiguresOf(step.preference), formatSeconds(step.seconds));
    if (!m_isTerminal) {
        const std::int64_t every =
            std::max<std::int64_t>(1, (m_run.steps - m_earlierSteps) / kPlainLines);
        if (step.step == m_earlierSteps + 1 || step.step % every == 0 || step.step == m_run.steps) {
            say(figures + "\n");
        }
        return;
    }
    const double secondsLeft = m_totalSeconds / m_stepsSeen * (m_run.steps - step.step);
    std::string line = fmt::format("{}  {:>7} left", figures, formatSeconds(secondsLeft));
    const int room = terminalColumns() - 1;
    if (const int width = std::min(kWidestBar, room - static_cast<int>(line.size()) - 3);
        width > 0) {
        const auto done = static_cast<std::size_t>(share * width);
        line = fmt::format("[{:-<{}}] {}", std::string(done, '#'), width, line);
    }
    say("\r" + line.substr(0, room) + "\x1b[K");
    m_barIsOpen = true;
}

void Progress::showWaits(const HangDetected& hang) {
    std::map<std::string, std::vector<int>> waiters;
    for (const RankStanding& standing : hang.ranks) {
        for (const RankWait& wait : standing.waits) {
            waiters[fmt::format("for {} in {}", nameOfRanks(wait.ranks), wait.operation)].push_back(
                standing.rank);
        }
    }
    for (const auto& [wait, ranks] : waiters | std::views::take(kPlainLines)) {
        note(fmt::format("{} {} {}", nameOfRanks(ranks), ranks.size() == 1 ? "waits" : "wait",
                         wait));
    }
}

void Progress::note(const std::string& line) {
    endBar();
    say(line + "\n");
}

void Progress::endBar() {
    if (std::exchange(m_barIsOpen, false)) {
        say("\n");
    }
}

} // namespace weft::cli
