#include "core/trace/timeline_json.h"

#include "core/trace/log_json.h"

#include <cmath>

namespace weft {
namespace {

std::int64_t nanoseconds(double seconds) {
    return std::llround(seconds * 1e9);
}

double secondsFrom(const Json& nanoseconds) {
    return std::clamp(nanoseconds.get<double>() / 1e9, -kMostLogSeconds, kMostLogSeconds);
}

template <class Enum>
std::vector<Enum> readLegend(const Json& names) {
    std::vector<Enum> values;
    for (const Json& name : itemsIn(names)) {
        const std::optional<Enum> value = valueNamed<Enum>(name.get<std::string>());
        if (!value) {
            throw std::out_of_range("unknown name in a legend");
        }
        values.push_back(*value);
    }
    return values;
}

int indexBelow(const Json& value, std::size_t limit) {
    const int index = wholeNumberIn<int>(value);
    if (index < 0 || static_cast<std::size_t>(index) >= limit) {
        throw std::out_of_range("index past its table");
    }
    return index;
}

template <class Enum>
Enum entryOf(const std::vector<Enum>& legend, const Json& index) {
    return legend[indexBelow(index, legend.size())];
}

/// Spans share names and slices, so a short line could stand for a timeline of any size.
void checkInProportion(const RankTimeline& timeline) {
    constexpr std::size_t kLongestName = 1024;
    constexpr std::int64_t kMostSharedSlicesPerSpan = 256;
    std::int64_t slicesInSpans = 0;
    for (const Span& span : timeline.spans) {
        slicesInSpans += span.sliceCount;
    }
    const auto isTooLong = [](const std::string& name) { return name.size() > kLongestName; };
    if (std::ranges::any_of(timeline.names, isTooLong) ||
        slicesInSpans >
            std::ssize(timeline.slices) + kMostSharedSlicesPerSpan * std::ssize(timeline.spans)) {
        throw std::out_of_range("out of proportion to its line");
    }
}

} // namespace

OrderedJson toJson(const RankTimeline& timeline) {
    OrderedJson spans = OrderedJson::array();
    for (const Span& span : timeline.spans) {
        spans.push_back({nanoseconds(span.startSeconds), nanoseconds(span.endSeconds), span.name,
                         span.stream, span.purpose.activity, span.purpose.stage,
                         span.purpose.microbatch, span.purpose.layer, span.firstSlice,
                         span.sliceCount});
        // A plan without lanes or phases keeps the ten columns that readers of the log may count
        // on.
        const bool isUpdate = span.purpose.phase == StepPhase::Update;
        if (span.lane > 0 || !isUpdate) {
            spans.back().push_back(span.lane);
        }
        if (!isUpdate) {
            spans.back().push_back(span.purpose.phase);
        }
    }
    OrderedJson slices = OrderedJson::array();
    for (const Slice& slice : timeline.slices) {
        slices.push_back({nanoseconds(slice.offsetSeconds), nanoseconds(slice.seconds), slice.name,
                          slice.stream});
    }
    OrderedJson memory = OrderedJson::array();
    for (const MemoryPoint& point : timeline.memory) {
        OrderedJson& row = memory.emplace_back(OrderedJson::array({nanoseconds(point.seconds)}));
        for (const std::int64_t bytes : point.bytes) {
            row.push_back(bytes);
        }
    }
    return {
        {"rank", timeline.rank},
        {"pipeline_rank", timeline.pipelineRank},
        {"names", timeline.names},
        {"streams", EnumNames<Stream>::kNames},
        {"activities", EnumNames<Activity>::kNames},
        {"phases", EnumNames<StepPhase>::kNames},
        {"categories", EnumNames<MemoryCategory>::kNames},
        {"spans", std::move(spans)},
        {"slices", std::move(slices)},
        {"memory", std::move(memory)},
    };
}

RankTimeline timelineFromJson(const Json& json) {
    const auto number = wholeNumberIn<int>;
    RankTimeline timeline{number(json.at("rank")), number(json.at("pipeline_rank")),
                          json.at("names")};
    const auto streams = readLegend<Stream>(json.at("streams"));
    const auto activities = readLegend<Activity>(json.at("activities"));
    const auto categories = readLegend<MemoryCategory>(json.at("categories"));
    const auto phases = readLegend<StepPhase>(json.value("phases", Json::array()));
    for (const Json& row : itemsIn(json.at("slices"))) {
        timeline.slices.push_back({secondsFrom(row.at(0)), secondsFrom(row.at(1)),
                                   indexBelow(row.at(2), timeline.names.size()),
                                   entryOf(streams, row.at(3))});
    }
    for (const Json& row : itemsIn(json.at("spans"))) {
        const int firstSlice = indexBelow(row.at(8), timeline.slices.size() + 1);
        timeline.spans.push_back({
            .startSeconds = secondsFrom(row.at(0)),
            .endSeconds = secondsFrom(row.at(1)),
            .purpose = {entryOf(activities, row.at(4)), number(row.at(5)), number(row.at(6)),
                        number(row.at(7)),
                        row.size() > 11 ? entryOf(phases, row.at(11)) : StepPhase::Update},
            .stream = entryOf(streams, row.at(3)),
            .name = indexBelow(row.at(2), timeline.names.size()),
            .firstSlice = firstSlice,
            .sliceCount = indexBelow(row.at(9), timeline.slices.size() - firstSlice + 1),
            .lane = row.size() > 10 ? indexBelow(row.at(10), kMaxLanes) : 0,
        });
    }
    for (const Json& row : itemsIn(json.at("memory"))) {
        MemoryPoint& point = timeline.memory.emplace_back(MemoryPoint{secondsFrom(row.at(0))});
        for (std::size_t column = 0; column < categories.size(); ++column) {
            point.bytes[categories[column]] = wholeNumberIn<std::int64_t>(row.at(column + 1));
        }
    }
    checkInProportion(timeline);
    return timeline;
}

} // namespace weft
