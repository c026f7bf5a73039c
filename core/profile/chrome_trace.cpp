#include "core/profile/chrome_trace.h"

#include "core/base/files.h"
#include "core/base/json.h"
#include "core/profile/step_work.h"
#include "core/profile/trace_layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

namespace weft {
namespace {

std::string jsonString(std::string_view text) {
    return toText(OrderedJson(text));
}

std::string microseconds(std::int64_t nanoseconds) {
    return fmt::format("{}.{:03}", nanoseconds / 1000, nanoseconds % 1000);
}

/// The members of an event's args.
std::string argumentsOf(const Purpose& purpose) {
    std::string text = fmt::format(R"("activity":"{}")", nameOf(purpose.activity));
    if (purpose.phase != StepPhase::Update) {
        text += fmt::format(R"(,"phase":"{}")", nameOf(purpose.phase));
    }
    for (const auto& [key, value] : {std::pair("stage", purpose.stage),
                                     {"microbatch", purpose.microbatch},
                                     {"layer", purpose.layer}}) {
        text += value >= 0 ? fmt::format(R"(,"{}":{})", key, value) : "";
    }
    return text;
}

/// The same at both ends: step, pipeline, direction, the receiving stage and the microbatch.
using TransferKey = std::tuple<std::int64_t, int, bool, int, int>;

struct FlowEnd {
    int rank = 0;
    int thread = 0;
    std::int64_t nanoseconds = 0;
};

struct Flow {
    std::optional<FlowEnd> send;
    std::optional<FlowEnd> receive;
};

class TraceWriter {
public:
    /// With `onlyRank`, it is that rank's file for HolisticTraceAnalysis.
    TraceWriter(const TracedSteps& traced, const TextSink& sink, std::optional<int> onlyRank)
        : m_traced(traced), m_sink(sink), m_onlyRank(onlyRank) {}

    void write() {
        // HolisticTraceAnalysis finds the rank by a pattern that needs the space.
        m_text =
            fmt::format(R"({{"schemaVersion": 1, "displayTimeUnit": "ms",)"
                        "\n"
                        R"("distributedInfo": {{{}"world_size": {}}}, "weft": {{"origin": "{}"}},)"
                        "\n"
                        R"("traceEvents": [)",
                        m_onlyRank ? fmt::format(R"("rank": {}, )", *m_onlyRank) : "",
                        m_traced.worldSize, nameOf(m_traced.origin));
        const auto& ranks = m_traced.ranks;
        const auto [first, end] =
            m_onlyRank ? ranks.equal_range(*m_onlyRank) : std::pair(ranks.begin(), ranks.end());
        for (const auto& [rank, traced] : std::ranges::subrange(first, end)) {
            writeRank(rank, traced);
        }
        writeFlows();
        m_sink(m_text + "\n]}\n");
    }

private:
    void add(std::string_view phase, int rank, int thread, std::int64_t nanoseconds,
             std::string_view members) {
        constexpr std::size_t kPieceBytes = 64 << 10;
        fmt::format_to(std::back_inserter(m_text),
                       R"({}{{"ph":"{}","pid":{},"tid":{},"ts":{},{}}})",
                       std::exchange(m_separator, ",\n"), phase, rank, thread,
                       microseconds(nanoseconds), members);
        if (m_text.size() > kPieceBytes) {
            m_sink(m_text);
            m_text.clear();
        }
    }

    void addSlice(int rank, const LaidEvent& event, std::string_view category,
                  std::string_view name, std::string_view arguments) {
        add("X", rank, event.thread, event.start,
            fmt::format(R"("dur":{},"cat":"{}","name":{},"args":{{{}}})",
                        microseconds(event.end - event.start), category, jsonString(name),
                        arguments));
    }

    void addName(std::string_view kind, int rank, int thread, int place, std::string_view name) {
        add("M", rank, thread, 0,
            fmt::format(R"("name":"{}_name","args":{{"name":{}}})", kind, jsonString(name)));
        add("M", rank, thread, 0,
            fmt::format(R"("name":"{}_sort_index","args":{{"sort_index":{}}})", kind, place));
    }

    void writeRank(int rank, const TracedRank& traced) {
        TraceLayout layout;
        std::int64_t lastEnd = 0;
        for (const TracedStep& step : m_traced.steps) {
            const auto own = step.timelines.find(rank);
            if (own == step.timelines.end()) {
                continue;
            }
            const RankTimeline& timeline = *own->second;
            lastEnd = writeStepMark(step, timeline, lastEnd);
            for (const LaidEvent& event : layout.layOut(timeline, step.startSeconds)) {
                writeEvent(timeline, event);
                noteTransfer(step.number, rank, event);
            }
            m_earlierCalls += std::ssize(timeline.spans);
            writeLiveMemory(timeline, step.startSeconds);
        }
        writeSampledMemory(rank, traced.memory);
        addName("process", rank, TraceLayout::kStepThread, rank,
                fmt::format("{} · {}", traced.title, nameOf(m_traced.origin)));
        for (const auto& [thread, name] : layout.threads()) {
            addName("thread", rank, thread, thread, name);
        }
    }

    /// Returns its end.
    std::int64_t writeStepMark(const TracedStep& step, const RankTimeline& timeline,
                               std::int64_t lastEnd) {
        Interval time = simulatedStepOf(timeline, step.seconds);
        time.start = m_traced.origin == ProfileOrigin::Simulated ? time.start : 0;
        LaidEvent mark{.thread = TraceLayout::kStepThread};
        mark.start = std::max(lastEnd, traceNanoseconds(step.startSeconds + time.start));
        mark.end = std::max(mark.start, traceNanoseconds(step.startSeconds + time.end));
        addSlice(timeline.rank, mark, "user_annotation",
                 fmt::format("ProfilerStep#{}", step.number), "");
        return mark.end;
    }

    // A call shares its correlation with its work, as the launch of a CUDA graph does. That is how
    // HolisticTraceAnalysis tells which step a kernel is of.
    void writeEvent(const RankTimeline& timeline, const LaidEvent& event) {
        const Purpose& purpose = event.purpose;
        if (event.kind == LaidKind::Cell) {
            const std::string microbatch =
                purpose.microbatch >= 0 ? fmt::format(" {}", purpose.microbatch) : "";
            addSlice(timeline.rank, event, "gpu_user_annotation",
                     fmt::format("{}{}",
                                 purpose.phase == StepPhase::Update ? nameOf(purpose.activity)
                                                                    : nameOf(purpose.phase),
                                 microbatch),
                     argumentsOf(
                         {purpose.activity, purpose.stage, purpose.microbatch, -1, purpose.phase}));
            return;
        }
        std::string name = timeline.names[event.name];
        std::string arguments = fmt::format(R"("correlation":{})", m_earlierCalls + event.call + 1);
        if (event.kind == LaidKind::Call) {
            addSlice(timeline.rank, event, "gpu_user_annotation", name,
                     arguments + "," + argumentsOf(purpose));
            return;
        }
        arguments += fmt::format(R"(,"stream":{})", event.thread);
        if (event.stream != Stream::Compute) {
            arguments += R"(,"Collective name":)" + jsonString(name.substr(0, name.find(' ')));
            // It knows communication by no other sign.
            name.insert(0, m_onlyRank ? "ncclKernel " : "");
        }
        addSlice(timeline.rank, event, "kernel", name, arguments);
    }

    void writeLiveMemory(const RankTimeline& timeline, double originSeconds) {
        for (const MemoryPoint& point : timeline.memory) {
            std::string members = fmt::format(R"("total":{})", totalOf(point.bytes));
            for (const MemoryCategory category : allValues<MemoryCategory>()) {
                members += fmt::format(R"(,"{}":{})", nameOf(category), point.bytes[category]);
            }
            add("C", timeline.rank, TraceLayout::kStepThread,
                traceNanoseconds(originSeconds + point.seconds),
                fmt::format(R"("name":"live bytes","args":{{{}}})", members));
        }
    }

    void writeSampledMemory(int rank, const std::vector<MemorySampled>& samples) {
        for (const MemorySampled& sample : samples) {
            const std::string onGpu =
                sample.gpuBytes > 0 ? fmt::format(R"(,"on the GPU":{},"by the GPU's driver":{})",
                                                  sample.gpuBytes, sample.gpuDriverBytes)
                                    : "";
            add("C", rank, TraceLayout::kStepThread, traceNanoseconds(sample.elapsedSeconds),
                fmt::format(R"("name":"sampled bytes","args":{{"resident":{}{}}})",
                            sample.residentBytes, onGpu));
        }
    }

    void noteTransfer(std::int64_t step, int rank, const LaidEvent& event) {
        const bool isSend = event.stream == Stream::Send;
        if (event.kind != LaidKind::Work || (!isSend && event.stream != Stream::Receive)) {
            return;
        }
        const auto [activity, stage, microbatch, layer, phase] = event.purpose;
        const bool isForward =
            activity == Activity::SendActivation || activity == Activity::ReceiveActivation;
        const int receiver = stage + (isSend ? (isForward ? 1 : -1) : 0);
        const TransferKey key{step, m_traced.ranks.at(rank).pipeline, isForward, receiver,
                              microbatch};
        // A step of several acts sends a microbatch the same way in each.
        Flow& flow = m_flows[{key, m_endsSeen[{key, isSend}]++}];
        // Each end binds to the slice that is open at its time.
        if (isSend) {
            flow.send = FlowEnd{rank, event.thread, event.start};
        } else {
            flow.receive = FlowEnd{rank, event.thread, std::max(event.start, event.end - 1)};
        }
    }

    void writeFlows() {
        int id = 0;
        for (const auto& [key, flow] : m_flows) {
            const auto& [send, receive] = flow;
            if (!send || !receive || receive->nanoseconds < send->nanoseconds) {
                continue;
            }
            const std::string_view what = std::get<bool>(key.first) ? "activation" : "gradient";
            // Perfetto points a flow at whichever slice began later, and a receive is posted early.
            const std::int64_t arrival = receive->nanoseconds;
            addSlice(receive->rank, {.start = arrival, .end = arrival, .thread = receive->thread},
                     "gpu_user_annotation", fmt::format("{} arrives", what), "");
            const std::string members =
                fmt::format(R"("cat":"transfer","name":"{}","id":{})", what, ++id);
            add("s", send->rank, send->thread, send->nanoseconds, members);
            add("f", receive->rank, receive->thread, receive->nanoseconds,
                members + R"(,"bp":"e")");
        }
    }

    const TracedSteps& m_traced;
    const TextSink& m_sink;
    std::optional<int> m_onlyRank;
    std::string m_text;
    std::string_view m_separator = "\n";
    std::int64_t m_earlierCalls = 0;
    std::map<std::pair<TransferKey, int>, Flow> m_flows;    ///< And by its repetition.
    std::map<std::pair<TransferKey, bool>, int> m_endsSeen; ///< Of sends, and of receives.
};

/// From its own start. Where steps overlap, a rank's work runs on past the step's end.
Interval extentOf(const TracedStep& step) {
    Interval extent{0, step.seconds};
    for (const auto& [rank, timeline] : step.timelines) {
        for (const Span& span : timeline->spans) {
            extent = {std::min(extent.start, span.startSeconds),
                      std::max(extent.end, span.endSeconds)};
        }
    }
    return extent;
}

/// HolisticTraceAnalysis would count the steps that were not timed as idle.
TracedSteps withoutUntimedSteps(TracedSteps traced) {
    double skippedSeconds = 0;
    for (std::size_t index = 1; index < traced.steps.size(); ++index) {
        const TracedStep& earlier = traced.steps[index - 1];
        TracedStep& step = traced.steps[index];
        if (step.number != earlier.number + 1) {
            skippedSeconds = step.startSeconds + extentOf(step).start -
                             (earlier.startSeconds + extentOf(earlier).end);
        }
        step.startSeconds -= skippedSeconds;
    }
    for (auto& [rank, details] : traced.ranks) {
        details.memory.clear();
    }
    return traced;
}

/// HolisticTraceAnalysis takes every JSON file of a folder for a rank.
void checkHoldsNoOtherJson(const std::filesystem::path& folder,
                           const std::set<std::filesystem::path>& own) {
    for (const std::filesystem::path& file : std::filesystem::directory_iterator(folder)) {
        const bool isJson = file.extension() == ".json" || file.extension() == ".gz";
        if (isJson && !own.contains(file)) {
            throw InputError(fmt::format("{} already holds {}, which would be taken for a rank",
                                         folder.string(), file.filename().string()),
                             "Name a new or empty folder.");
        }
    }
}

} // namespace

void writeChromeTrace(const TracedSteps& traced, const TextSink& sink) {
    TraceWriter(traced, sink, std::nullopt).write();
}

std::vector<std::filesystem::path> writeRankTraces(const TracedSteps& traced,
                                                   const std::filesystem::path& folder,
                                                   const std::function<void()>& onFile) {
    std::vector<std::filesystem::path> files;
    files.reserve(traced.ranks.size());
    for (const auto& [rank, details] : traced.ranks) {
        files.push_back(folder / fmt::format("weft-rank{}.trace.json", rank));
    }
    if (exists(folder) && !is_directory(folder)) {
        throw InputError(folder.string() + " is a file", "Name a new or empty folder.");
    }
    create_directories(folder);
    checkHoldsNoOtherJson(folder, {files.begin(), files.end()});
    const TracedSteps packed = withoutUntimedSteps(traced);
    auto file = files.begin();
    for (const auto& [rank, details] : traced.ranks) {
        if (onFile) {
            onFile();
        }
        std::string text;
        TraceWriter(packed, [&text](std::string_view piece) { text += piece; }, rank).write();
        writeAtomically(*file++, text);
    }
    return files;
}

} // namespace weft
