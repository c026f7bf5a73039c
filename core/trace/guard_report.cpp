#include "core/trace/guard_report.h"

#include "core/trace/log_json.h"
#include "core/trace/run_event.h"

#include <algorithm>

namespace weft {
namespace {

constexpr std::string_view kDeathMark = "weft-guard death ";
constexpr std::string_view kStallMark = "weft-guard stall ";

using StallReports = std::span<const std::optional<StallReport>>;

OrderedJson stallToJson(const StallReport& report) {
    OrderedJson waits = OrderedJson::array();
    for (const StallReport::Wait& wait : report.waits) {
        waits.push_back({{"operation", wait.operation},
                         {"stream", nameOf(wait.stream)},
                         {"group", wait.group ? nameOf(*wait.group) : ""},
                         {"peer", wait.peer}});
    }
    OrderedJson entered;
    for (const Group group : allValues<Group>()) {
        entered[std::string(nameOf(group))] = report.collectivesEntered[group].values;
    }
    const RankStanding& standing = report.standing;
    return {{"rank", standing.rank},
            {"host", standing.host},
            {"state", nameOf(standing.state)},
            {"step", standing.step},
            {"instruction", standing.instruction},
            {"seconds", report.seconds},
            {"waits", waits},
            {"entered", entered}};
}

StallReport stallFromJson(const Json& json) {
    const auto text = [](const Json& value) { return value.get<std::string>(); };
    const auto count = wholeNumberIn<std::int64_t>;
    StallReport report{.standing = {wholeNumberIn<int>(json.at("rank")), text(json.at("host")),
                                    valueNamed<RankState>(text(json.at("state"))).value(),
                                    count(json.at("step")), text(json.at("instruction"))},
                       .seconds =
                           std::clamp(json.at("seconds").get<double>(), 0.0, kMostLogSeconds)};
    for (const Json& wait : itemsIn(json.at("waits"))) {
        report.waits.push_back(
            {text(wait.at("operation")), valueNamed<Stream>(text(wait.at("stream"))).value(),
             valueNamed<Group>(text(wait.at("group"))), wholeNumberIn<int>(wait.at("peer"))});
    }
    for (const Group group : allValues<Group>()) {
        const Json& entered = json.at("entered").at(std::string(nameOf(group)));
        for (const Stream stream : allValues<Stream>()) {
            report.collectivesEntered[group][stream] =
                count(entered.at(static_cast<std::size_t>(stream)));
        }
    }
    return report;
}

bool isOutOfReach(const std::optional<StallReport>& report) {
    return !report || report->standing.state == RankState::Stopped;
}

/// The members that have yet to enter the collective, or cannot go on in it. Those that have left
/// it are ahead, and hold nobody up. If all are in it, each waits for the rest.
std::vector<int> awaitedIn(const Mesh& mesh, StallReports reports, int rank, Group group,
                           Stream stream) {
    const std::int64_t turn = reports[rank]->collectivesEntered[group][stream];
    std::vector<int> behind;
    std::vector<int> level;
    for (const int member : groupMembers(mesh, group, rank)) {
        const std::optional<StallReport>& theirs = reports[member];
        const std::int64_t theirTurn = theirs ? theirs->collectivesEntered[group][stream] : turn;
        if (theirTurn < turn || (theirTurn == turn && isOutOfReach(theirs))) {
            behind.push_back(member);
        } else if (theirTurn == turn && member != rank) {
            level.push_back(member);
        }
    }
    // All the waits share a line of the log, which must not grow with the square of the ranks.
    constexpr std::size_t kMostNamedInAll = 1 << 22;
    const std::span awaited(behind.empty() ? level : behind);
    const std::span named =
        awaited.first(std::min(awaited.size(), kMostNamedInAll / reports.size()));
    return {named.begin(), named.end()};
}

RankStanding standingOf(const Mesh& mesh, StallReports reports, int rank) {
    if (!reports[rank]) {
        return {.rank = rank};
    }
    RankStanding standing = reports[rank]->standing;
    if (standing.state != RankState::Waiting) {
        return standing;
    }
    for (const StallReport::Wait& wait : reports[rank]->waits) {
        standing.waits.push_back(
            wait.group ? RankWait{wait.operation, std::string(nameOf(*wait.group)),
                                  awaitedIn(mesh, reports, rank, *wait.group, wait.stream)}
                       : RankWait{wait.operation, {}, {wait.peer}});
    }
    return standing;
}

} // namespace

std::string toOutputLine(const GuardReport& report) {
    if (const auto* death = std::get_if<RankDied>(&report)) {
        return std::string(kDeathMark) + toJsonLine(*death);
    }
    return std::string(kStallMark) + toText(stallToJson(std::get<StallReport>(report))) + "\n";
}

std::optional<GuardReport> parseGuardReport(std::string_view line) {
    // A launcher may put a label before it.
    if (const std::size_t mark = line.find(kDeathMark); mark != line.npos) {
        const std::optional<RunEvent> event = parseRunEvent(line.substr(mark + kDeathMark.size()));
        if (event && std::holds_alternative<RankDied>(*event)) {
            return std::get<RankDied>(*event);
        }
    }
    if (const std::size_t mark = line.find(kStallMark); mark != line.npos) {
        try {
            return stallFromJson(parseLogLine(line.substr(mark + kStallMark.size())));
        } catch (const std::exception&) {
            return std::nullopt;
        }
    }
    return std::nullopt;
}

HangDetected diagnoseHang(const Mesh& mesh, StallReports reports) {
    HangDetected hang;
    // Beside a rank that is out of reach, one that seems stuck may only have been interrupted.
    const bool anyIsOutOfReach = std::ranges::any_of(reports, isOutOfReach);
    for (int rank = 0; rank < std::ssize(reports); ++rank) {
        const RankStanding& standing = hang.ranks.emplace_back(standingOf(mesh, reports, rank));
        if (anyIsOutOfReach ? isOutOfReach(reports[rank]) : standing.state == RankState::Stuck) {
            hang.laggards.push_back(rank);
        }
        hang.seconds = std::max(hang.seconds, reports[rank] ? reports[rank]->seconds : 0);
    }
    return hang;
}

} // namespace weft
