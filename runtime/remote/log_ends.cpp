#include "runtime/remote/log_ends.h"

#include "core/trace/run_follower.h"
#include "runtime/remote/shell_text.h"

#include <algorithm>
#include <limits>
#include <ranges>

namespace weft::remote {
namespace {

/// More than the first or the last line takes.
constexpr std::int64_t kEndBytes = 1 << 18;

std::string bytesOf(const InputFile& log, std::int64_t begin, std::int64_t end) {
    begin = std::max<std::int64_t>(0, begin);
    std::string bytes(std::min(end, log.sizeBytes()) - begin, '\0');
    log.read(begin, bytes.data(), std::ssize(bytes));
    return bytes;
}

/// Only a line that holds `mark` is parsed.
template <class Event>
std::optional<Event> eventIn(std::string_view line, std::string_view mark = {}) {
    const std::optional<RunEvent> event =
        line.find(mark) != line.npos ? parseRunEvent(line) : std::nullopt;
    return event && std::holds_alternative<Event>(*event) ? std::optional(std::get<Event>(*event))
                                                          : std::nullopt;
}

} // namespace

std::optional<RunStarted> startOf(const InputFile& log) {
    const std::string start = bytesOf(log, 0, kEndBytes);
    return eventIn<RunStarted>(start.substr(0, start.find('\n')));
}

std::optional<RunEnded> endingOf(const InputFile& log) {
    std::string end = bytesOf(log, log.sizeBytes() - kEndBytes, log.sizeBytes());
    if (!end.ends_with('\n')) {
        return std::nullopt;
    }
    end.pop_back();
    const std::string line = end.substr(end.rfind('\n') + 1);
    return eventIn<RunEnded>(line, R"("ended")");
}

std::optional<StepFinished> lastStepOf(const InputFile& log) {
    // A restart voids the later steps before it.
    std::int64_t latestThatCounts = std::numeric_limits<std::int64_t>::max();
    constexpr std::int64_t kOverlapBytes = 16 << 10; // More than either kind of line.
    std::int64_t lineEnd = log.sizeBytes();
    for (std::int64_t end = lineEnd;
         end > 0 && latestThatCounts > 0 && lineEnd - end <= kMostLogLineBytes;
         end -= kEndBytes - kOverlapBytes) {
        const std::vector<std::string> lines = splitAtAny(bytesOf(log, end - kEndBytes, end), "\n");
        lineEnd = lines.size() > 1 ? end : lineEnd;
        for (const std::string& line : lines | std::views::reverse) {
            if (const auto restart = eventIn<RunRestarted>(line, R"("restarted")")) {
                latestThatCounts = std::min(latestThatCounts, restart->step);
            }
            const auto step = eventIn<StepFinished>(line, R"("grad_norm")");
            if (step && step->step <= latestThatCounts) {
                return step;
            }
        }
    }
    return std::nullopt;
}

bool endsMidLine(const InputFile& log) {
    return log.sizeBytes() > 0 && bytesOf(log, log.sizeBytes() - 1, log.sizeBytes()) != "\n";
}

} // namespace weft::remote
