#include "core/trace/run_event.h"

#include "core/trace/log_json.h"
#include "core/trace/timeline_json.h"

#include <limits>

namespace weft {
namespace {

/// By alternative of RunEvent.
constexpr auto kEventNames = std::to_array<std::string_view>(
    {"started", "rank_ready", "step", "memory", "timeline", "message", "ended", "expert_load",
     "validation", "resumed", "checkpoint", "clock", "rank_died", "hang", "straggler",
     "restarted"});
static_assert(kEventNames.size() == std::variant_size_v<RunEvent>);

/// An optional field keeps its default in a log that lacks it.
enum class Presence : std::uint8_t { Required, Optional };

constexpr std::pair<const char*, std::optional<double> PreferenceFigures::*> kPreferenceFigures[] =
    {
        {"chosen_reward", &PreferenceFigures::chosenReward},
        {"rejected_reward", &PreferenceFigures::rejectedReward},
        {"accuracy", &PreferenceFigures::accuracy},
        {"reward", &PreferenceFigures::reward},
        {"kl", &PreferenceFigures::divergence},
        {"entropy", &PreferenceFigures::entropy},
        {"clipped", &PreferenceFigures::clippedShare},
        {"response_tokens", &PreferenceFigures::responseTokens},
};

std::optional<double> marginOf(const PreferenceFigures& figures) {
    return figures.chosenReward && figures.rejectedReward
               ? std::optional(*figures.chosenReward - *figures.rejectedReward)
               : std::nullopt;
}

// Each event names its fields once, for both directions.

void fields(RunStarted& event, auto&& field) {
    field("version", event.version);
    field("device", event.device);
    field("ranks", event.ranks);
    field("steps", event.steps);
    field("tokens_per_step", event.tokensPerStep);
    field("oversubscribed", event.oversubscribed);
    field("on", event.venue, Presence::Optional);
    field("machine", event.machine, Presence::Optional);
    field("date", event.date, Presence::Optional);
}

void fields(RunResumed& event, auto&& field) {
    field("step", event.step);
    field("from", event.from);
}

void fields(CheckpointSaved& event, auto&& field) {
    field("step", event.step);
    field("bytes", event.bytes);
    field("seconds", event.seconds);
}

void fields(RankReady& event, auto&& field) {
    field("rank", event.rank);
    field("pipeline_rank", event.pipelineRank);
    field("pid", event.processId);
    field("threads", event.threads);
    field("planned_bytes", event.plannedBytes);
    field("arena_bytes", event.arenaBytes);
    field("gpu", event.gpu, Presence::Optional);
    field("gpu_name", event.gpuName, Presence::Optional);
    field("gpu_capacity_bytes", event.gpuCapacityBytes, Presence::Optional);
    field("host", event.host, Presence::Optional);
}

void fields(StepFinished& event, auto&& field) {
    field("step", event.step);
    field("loss", event.loss);
    field("grad_norm", event.gradientNorm);
    field("lr", event.learningRate);
    field("seconds", event.seconds);
    field("elapsed_seconds", event.elapsedSeconds);
    field("loss_scale", event.lossScale, Presence::Optional);
    field("skipped", event.skipped, Presence::Optional);
    field("balancing_loss", event.balancingLoss, Presence::Optional);
    for (const auto& [name, figure] : kPreferenceFigures) {
        field(name, event.preference.*figure, Presence::Optional);
    }
    // The first follows from the rewards, and the second is written only where it holds.
    std::optional<double> margin = marginOf(event.preference);
    field("margin", margin, Presence::Optional);
    auto isModelLabelled = event.preference.isModelLabelled ? std::optional(true) : std::nullopt;
    field("model_labelled", isModelLabelled, Presence::Optional);
    event.preference.isModelLabelled = isModelLabelled.value_or(false);
}

void fields(ValidationMeasured& event, auto&& field) {
    field("step", event.step);
    field("loss", event.loss);
    field("tokens", event.tokens);
    field("seconds", event.seconds);
    field("accuracy", event.accuracy, Presence::Optional);
}

void fields(MemorySampled& event, auto&& field) {
    field("rank", event.rank);
    field("elapsed_seconds", event.elapsedSeconds);
    field("rss_bytes", event.residentBytes);
    field("peak_rss_bytes", event.peakResidentBytes);
    field("gpu_bytes", event.gpuBytes, Presence::Optional);
    field("gpu_driver_bytes", event.gpuDriverBytes, Presence::Optional);
}

void fields(TimelineMeasured& event, auto&& field) {
    field("step", event.step);
    field("timeline", event.timeline);
}

void fields(ExpertLoadMeasured& event, auto&& field) {
    field("step", event.step);
    field("tokens", event.tokens);
    field("dropped", event.dropped);
}

void fields(Message& event, auto&& field) {
    field("severity", event.severity);
    field("text", event.text);
}

void fields(RunEnded& event, auto&& field) {
    field("status", event.status);
    field("reason", event.reason);
    field("checkpoint_step", event.checkpointStep, Presence::Optional);
}

void fields(ClockAligned& event, auto&& field) {
    field("rank", event.rank);
    field("offset_seconds", event.offsetSeconds);
    field("uncertainty_seconds", event.uncertaintySeconds);
}

void fields(RankDied& event, auto&& field) {
    field("rank", event.rank);
    field("host", event.host);
    field("signal", event.signal);
    field("exit_status", event.exitStatus);
    field("step", event.step);
    field("instruction", event.instruction);
    field("cause", event.cause);
    field("out_of_memory", event.isOutOfMemory);
    field("planned_bytes", event.plannedBytes);
    field("available_bytes", event.availableBytes);
}

void fields(RankWait& wait, auto&& field) {
    field("operation", wait.operation);
    field("group", wait.group);
    field("ranks", wait.ranks);
}

void fields(RankStanding& standing, auto&& field) {
    field("rank", standing.rank);
    field("host", standing.host);
    field("state", standing.state);
    field("step", standing.step);
    field("instruction", standing.instruction);
    field("waits", standing.waits);
}

void fields(HangDetected& event, auto&& field) {
    field("seconds", event.seconds);
    field("laggards", event.laggards);
    field("ranks", event.ranks);
}

void fields(StragglerFlagged& event, auto&& field) {
    field("rank", event.rank);
    field("step", event.step);
    field("slowdown", event.slowdown);
    field("slow", event.isSlow);
}

void fields(RunRestarted& event, auto&& field) {
    field("attempt", event.attempt);
    field("step", event.step);
    field("elapsed_seconds", event.elapsedSeconds);
    field("reason", event.reason);
}

template <class Value>
concept ListOfRecords = std::is_same_v<Value, std::vector<RankWait>> ||
                        std::is_same_v<Value, std::vector<RankStanding>>;

template <class Value>
concept List = std::is_same_v<Value, std::vector<typename Value::value_type>>;

template <class Value>
concept MayBeUnset = std::is_same_v<Value, std::optional<typename Value::value_type>>;

template <class Record>
void addFields(OrderedJson& json, Record record);

template <class Record>
Record readFields(const Json& json);

template <class Value>
OrderedJson encode(const Value& value) {
    if constexpr (std::is_enum_v<Value>) {
        return nameOf(value);
    } else if constexpr (std::is_same_v<Value, RankTimeline>) {
        return toJson(value);
    } else if constexpr (ListOfRecords<Value>) {
        OrderedJson list = OrderedJson::array();
        for (const auto& record : value) {
            addFields(list.emplace_back(), record);
        }
        return list;
    } else {
        return value;
    }
}

template <class Value>
Value decode(const Json& json) {
    if constexpr (std::is_enum_v<Value>) {
        return valueNamed<Value>(json.get<std::string>()).value();
    } else if constexpr (std::is_same_v<Value, RankTimeline>) {
        return timelineFromJson(json);
    } else if constexpr (ListOfRecords<std::vector<Value>>) {
        return readFields<Value>(json);
    } else if constexpr (List<Value>) {
        Value list;
        for (const Json& item : itemsIn(json)) {
            list.push_back(decode<typename Value::value_type>(item));
        }
        return list;
    } else if constexpr (std::signed_integral<Value>) {
        return wholeNumberIn<Value>(json);
    } else if constexpr (MayBeUnset<Value>) {
        return decode<typename Value::value_type>(json);
    } else if constexpr (std::is_same_v<Value, double>) {
        // JSON has no NaN or infinity, and writes null for them.
        return json.is_null() ? std::numeric_limits<double>::quiet_NaN() : json.get<double>();
    } else {
        return json.get<Value>();
    }
}

template <class Record>
void addFields(OrderedJson& json, Record record) {
    fields(record, [&json]<class Value>(const char* key, const Value& value, Presence = {}) {
        if constexpr (!MayBeUnset<Value>) {
            json[key] = encode(value);
        } else if (value) {
            json[key] = encode(*value);
        }
    });
}

/// Readers sort times and draw axes by them, which no NaN or infinity would survive.
void checkTimes(const auto& record) {
    const auto check = [](double seconds, double least) {
        if (std::isnan(seconds) || seconds < least || seconds > kMostLogSeconds) {
            throw std::out_of_range("not a time");
        }
    };
    if constexpr (requires { record.seconds; }) {
        check(record.seconds, 0);
    }
    if constexpr (requires { record.elapsedSeconds; }) {
        check(record.elapsedSeconds, -kMostLogSeconds);
    }
    if constexpr (requires { record.offsetSeconds; }) {
        check(record.offsetSeconds, -kMostLogSeconds);
    }
}

template <class Record>
Record readFields(const Json& json) {
    Record record;
    fields(record, [&json]<class Value>(const char* key, Value& value, Presence presence = {}) {
        if (presence == Presence::Required || json.contains(key)) {
            value = decode<Value>(json.at(key));
        }
    });
    checkTimes(record);
    return record;
}

/// Empty if it names none.
std::string_view kindOfEvent(const Json& json) {
    const auto kind = json.find("event");
    return kind != json.end() && kind->is_string() ? kind->get_ref<const std::string&>()
                                                   : std::string_view();
}

template <std::size_t Index = 0>
std::optional<RunEvent> decodeEvent(std::string_view kind, const Json& json) {
    if constexpr (Index == kEventNames.size()) {
        return std::nullopt;
    } else {
        if (kind != kEventNames[Index]) {
            return decodeEvent<Index + 1>(kind, json);
        }
        return readFields<std::variant_alternative_t<Index, RunEvent>>(json);
    }
}

} // namespace

std::vector<ObjectiveFigure> PreferenceFigures::list() const {
    std::vector<ObjectiveFigure> figures;
    if (const std::optional<double> margin = marginOf(*this)) {
        figures.push_back({"margin", *margin});
    }
    for (const auto& [name, figure] : kPreferenceFigures) {
        if (const std::optional<double> value = this->*figure) {
            figures.push_back({name, *value});
        }
    }
    return figures;
}

std::string toJsonLine(const RunEvent& event) {
    OrderedJson json{{"event", kEventNames[event.index()]}};
    std::visit([&json](const auto& alternative) { addFields(json, alternative); }, event);
    return toText(json) + "\n";
}

std::string toMetricsLine(const StepFinished& step) {
    OrderedJson json;
    addFields(json, step);
    return toText(json) + "\n";
}

std::optional<RunEvent> parseRunEvent(std::string_view line) {
    const Json json = parseLogLine(line);
    try {
        return decodeEvent(kindOfEvent(json), json);
    } catch (const std::exception&) {
        return std::nullopt;
    }
}

bool isUnknownEvent(std::string_view line) {
    const Json json = parseLogLine(line);
    const std::string_view kind = kindOfEvent(json);
    return !kind.empty() && std::ranges::count(kEventNames, kind) == 0;
}

} // namespace weft
