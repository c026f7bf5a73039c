#include "runtime/launch/faults/inquest.h"

#include <csignal>
#include <fstream>

namespace weft {
namespace {

/// Guards notice a hang within a beat of each other, and the launcher has its own word to print on
/// a death.
constexpr double kSecondsToHearAll = 2.5;
constexpr std::size_t kLongestLineBytes = 1 << 16;

/// A rank whose peer has gone may abort or exit over it, and be heard of first.
bool cameFromOutside(const RankDied& death) {
    return death.isOutOfMemory || (death.signal != 0 && death.signal != SIGABRT);
}

} // namespace

Inquest::Inquest(RunFolder folder, const Mesh& mesh, double hangSeconds)
    : m_folder(std::move(folder)),
      m_mesh(mesh),
      m_hangSeconds(hangSeconds),
      m_offsetBytes(static_cast<std::int64_t>(file_size(m_folder.output()))),
      m_stalls(mesh.rankCount()) {}

void Inquest::listen() {
    const double passedSeconds = m_stopwatch.lap();
    m_secondsSinceEvent += passedSeconds;
    m_secondsSinceAlarm += m_death || m_stallCount > 0 ? passedSeconds : 0;

    std::ifstream output(m_folder.output());
    output.seekg(m_offsetBytes);
    for (char letter = 0; output.get(letter); ++m_offsetBytes) {
        if (letter == '\n') {
            hear(std::exchange(m_unfinishedLine, {}));
        } else if (m_unfinishedLine.size() < kLongestLineBytes) {
            m_unfinishedLine += letter;
        }
    }
}

void Inquest::hear(std::string_view line) {
    std::optional<GuardReport> report = parseGuardReport(line);
    if (!report) {
        if (m_brokenInvariant.empty() && line.find("internal error") != line.npos) {
            m_brokenInvariant = line;
        }
    } else if (auto* stall = std::get_if<StallReport>(&*report)) {
        const int rank = stall->standing.rank;
        if (rank >= 0 && rank < std::ssize(m_stalls) && !m_stalls[rank]) {
            m_stalls[rank] = std::move(*stall);
            ++m_stallCount;
        }
    } else if (const RankDied& death = std::get<RankDied>(*report);
               // SIGTERM is how the launcher ends the rest.
               death.signal != SIGTERM && m_stallCount == 0 &&
               (!m_death || (cameFromOutside(death) && !cameFromOutside(*m_death)))) {
        m_death = death;
    }
}

void Inquest::noteEvent(const RunEvent& event) {
    m_secondsSinceEvent = 0;
    if (const auto* sample = std::get_if<MemorySampled>(&event)) {
        m_elapsedSeconds = sample->elapsedSeconds;
    }
}

/// With every guard out of reach none can report, but the samples of memory stop too. The gap
/// between those grows with the run.
bool Inquest::isLogDead() const {
    constexpr double kLeastMarginSeconds = 15;
    constexpr double kMarginShareOfRun = 0.01;
    return m_elapsedSeconds && m_secondsSinceEvent > m_hangSeconds + kLeastMarginSeconds +
                                                         kMarginShareOfRun * *m_elapsedSeconds;
}

bool Inquest::hasHung() const {
    return m_stallCount > 0 || isLogDead();
}

bool Inquest::isConcluded() const {
    return m_secondsSinceAlarm > kSecondsToHearAll || m_stallCount == std::ssize(m_stalls) ||
           isLogDead();
}

std::optional<RunEvent> Inquest::verdict(const RunOutline& record) const {
    if (m_death) {
        RankDied death = *m_death;
        death.cause = death.cause.empty() ? m_brokenInvariant : death.cause;
        return death;
    }
    if (!hasHung()) {
        return std::nullopt;
    }
    HangDetected hang = diagnoseHang(m_mesh, m_stalls);
    hang.seconds = m_stallCount > 0 ? hang.seconds : m_hangSeconds;
    for (RankStanding& standing : hang.ranks) {
        const std::optional<RankReady>& ready = record.ranks.at(standing.rank).ready;
        standing.host = standing.host.empty() && ready ? ready->host : standing.host;
    }
    return hang;
}

} // namespace weft
