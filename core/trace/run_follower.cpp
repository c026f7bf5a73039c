#include "core/trace/run_follower.h"

#include "core/base/files.h"
#include "core/base/units.h"
#include "core/trace/run_options.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace weft {
namespace {

constexpr std::int64_t kBytesPerPoll = 1 << 20;
constexpr const char* kForeignLogRemedy =
    "Weft writes no such log. Copy the run's folder again, or remove the line.";

} // namespace

std::vector<RunEvent> RunFollower::poll() {
    // Asked first: whatever a supervisor wrote before it left is then in the read below.
    const bool mayGoOn = m_folder.mayGoOn();
    const std::string news = readNews();
    std::vector<RunEvent> events;
    std::string_view rest = news;
    for (std::size_t end = rest.find('\n'); end != std::string_view::npos; end = rest.find('\n')) {
        extendLine(rest.substr(0, end));
        endLine(events);
        rest.remove_prefix(end + 1);
    }
    extendLine(rest);
    if (m_caughtUp && !mayGoOn) {
        if (isMidLine()) {
            endLine(events);
        }
        if (!std::exchange(m_ended, true)) {
            events.emplace_back(RunEnded{RunStatus::Failed, kSupervisorWasKilled});
        }
    }
    return events;
}

void RunFollower::catchUp(const std::function<void(RunEvent)>& onEvent) {
    do {
        for (RunEvent& event : poll()) {
            onEvent(std::move(event));
        }
    } while (!m_caughtUp);
}

std::string RunFollower::readNews() {
    const InputFile file(m_log);
    const std::int64_t unread = std::max<std::int64_t>(0, file.sizeBytes() - m_offsetBytes);
    std::string bytes(std::min(unread, kBytesPerPoll), '\0');
    file.read(m_offsetBytes, bytes.data(), std::ssize(bytes));
    if (m_offsetBytes == 0 && (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF"))) {
        throw InputError(m_log.string() + " is UTF-16", "Save it as UTF-8, as Weft wrote it.");
    }
    m_offsetBytes += std::ssize(bytes);
    m_caughtUp = unread <= kBytesPerPoll;
    return bytes;
}

void RunFollower::extendLine(std::string_view bytes) {
    if (std::ssize(m_unfinishedLine) + std::ssize(bytes) > kMostLogLineBytes) {
        throw InputError(
            fmt::format("{} is over the limit of {}", place(), formatBytes(kMostLogLineBytes)),
            kForeignLogRemedy);
    }
    m_unfinishedLine += bytes;
}

void RunFollower::endLine(std::vector<RunEvent>& events) {
    const std::string line = std::exchange(m_unfinishedLine, {});
    const bool isBlank = line.find_first_not_of(" \t\r") == std::string::npos;
    std::optional<RunEvent> event = isBlank ? std::nullopt : parseRunEvent(line);
    if (event && admit(*event)) {
        events.push_back(std::move(*event));
    } else if (!isBlank && !m_damage && !isUnknownEvent(line)) {
        m_damage = {Severity::Warning,
                    {},
                    place() + " is damaged, and is left out with any others that are",
                    "Unless the run was killed as it wrote that, copy its folder again."};
        events.emplace_back(
            Message{Severity::Warning, m_damage->message + ". " + m_damage->remedy});
    }
    ++m_endedLines;
}

bool RunFollower::admit(const RunEvent& event) {
    if (const auto* started = std::get_if<RunStarted>(&event)) {
        checkStart(*started);
        return started->ranks >= 0 && !std::exchange(m_started, true);
    }
    // Each takes its reader through all the steps so far.
    if (std::holds_alternative<RunRestarted>(event) &&
        ++m_restarts > RuntimeOptions::kMostRestarts) {
        throw InputError(fmt::format("{} goes over the limit of {}", place(),
                                     counted(RuntimeOptions::kMostRestarts, "restart")),
                         kForeignLogRemedy);
    }
    m_ended = m_ended || std::holds_alternative<RunEnded>(event);
    return true;
}

void RunFollower::checkStart(const RunStarted& started) const {
    if (started.version > kRunFormatVersion) {
        throw InputError(fmt::format("{} is in run format {}, and this Weft reads up to {}",
                                     m_folder.path.string(), started.version, kRunFormatVersion),
                         "Open it in a newer Weft.");
    }
    if (started.ranks > kMostRanksInLog) {
        throw InputError(fmt::format("{} gives the run {}, over the limit of {}", place(),
                                     counted(started.ranks, "rank"), formatCount(kMostRanksInLog)),
                         "Correct the line, or copy the run's folder again.");
    }
}

std::string RunFollower::place() const {
    return fmt::format("{}, line {}", m_log.string(), formatCount(m_endedLines + 1));
}

std::optional<Diagnostic> replayLog(const RunFolder& folder,
                                    const std::function<void(RunEvent)>& onEvent) {
    if (!folder.holdsRun()) {
        throw InputError(folder.path.string() + " holds no run",
                         "Name a folder with an events.jsonl, as weft run makes.");
    }
    RunFollower follower(folder);
    follower.catchUp(onEvent);
    return follower.damage();
}

} // namespace weft
