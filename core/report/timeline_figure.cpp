#include "core/base/units.h"
#include "core/profile/step_work.h"
#include "core/report/figures.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <utility>

namespace weft::report {
namespace {

constexpr double kLabelWidth = 128;
constexpr double kAxisWidth = kFullWidth - kLabelWidth;
constexpr double kLineHeight = 20;
constexpr double kBarHeight = 16;
constexpr double kTrafficHeight = 3;
constexpr double kMemoryHeight = 40;

std::string spacedName(Activity activity) {
    std::string name(nameOf(activity));
    std::ranges::replace(name, '_', ' ');
    return name;
}

/// "F3", as in a schedule's table; empty for what is no cell of one.
std::string shortNameOf(const Purpose& purpose) {
    constexpr std::string_view kLetters = "FIWB";
    const auto index = static_cast<std::size_t>(purpose.activity);
    return index < kLetters.size() && purpose.microbatch >= 0
               ? fmt::format("{}{}", kLetters[index], purpose.microbatch)
               : "";
}

class TimelinePainter {
public:
    explicit TimelinePainter(const std::vector<TimelineGroup>& groups) : m_groups(groups) {
        for (const TimelineGroup& group : groups) {
            for (const TimelineRow& row : group.rows) {
                for (const Span& span : row.timeline->spans) {
                    m_endSeconds = std::max(m_endSeconds, span.endSeconds);
                }
            }
            m_peakBytes = std::max(m_peakBytes, peakOf(*group.memory.timeline));
        }
    }

    Markup paint() {
        paintRuler();
        for (const TimelineGroup& group : m_groups) {
            m_drawing.label({0, takeRow(kLineHeight) + kLineHeight / 2}, group.heading,
                            classOf(group.origin));
            for (const TimelineRow& row : group.rows) {
                const double top = takeRow(kBarHeight + kTrafficHeight + 4);
                m_drawing.label({0, top + kBarHeight / 2}, row.label);
                paintCells(*row.timeline, top);
                paintTraffic(*row.timeline, top + kBarHeight + 1);
            }
            paintMemory(group, takeRow(kMemoryHeight + 8) + 4);
        }
        std::vector<LegendEntry> entries;
        entries.reserve(m_activities.size() + 2);
        for (const Activity activity : m_activities) {
            entries.push_back({spacedName(activity), std::string(nameOf(activity))});
        }
        entries.push_back({"collective", "collective", true});
        entries.push_back({"send", "transfer", true});
        return m_drawing.finish({kFullWidth, m_bottom}, "Timeline of one step") +
               element("div", "legends", legend(entries) + legend(memoryLegend()));
    }

private:
    static std::int64_t peakOf(const RankTimeline& timeline) {
        std::int64_t peak = 0;
        for (const MemoryPoint& point : timeline.memory) {
            peak = std::max(peak, totalOf(point.bytes));
        }
        return peak;
    }

    double takeRow(double height) { return std::exchange(m_bottom, m_bottom + height); }
    double xOf(double seconds) const {
        return kLabelWidth + kAxisWidth * std::clamp(seconds / m_endSeconds, 0.0, 1.0);
    }

    void paintRuler() {
        constexpr double kTicks = 10;
        constexpr double kRoomForLabel = 56;
        const double step = roundStep(m_endSeconds / kTicks);
        const double top = takeRow(kLineHeight);
        for (int tick = 0; xOf(tick * step) < kFullWidth - kRoomForLabel; ++tick) {
            const double x = xOf(tick * step);
            m_drawing.line({x, top}, {x, top + kLineHeight}, "grid");
            m_drawing.label({x + 4, top + kLineHeight / 2}, formatSeconds(tick * step));
        }
    }

    void paintCells(const RankTimeline& timeline, double top) {
        constexpr double kLetterWidth = 7;
        // Narrower cells are a texture, and get no gap and no tooltip.
        constexpr double kLeastDistinctWidth = 4;
        std::vector<TimedCell> cells = cellsOf(timeline);
        std::ranges::stable_sort(cells, {}, [](const TimedCell& cell) { return cell.time.start; });
        double paintedTo = 0;
        for (const auto& [time, purpose, lane] : cells) {
            const double left = xOf(time.start);
            const double width = xOf(time.end) - left;
            if (left + width < paintedTo + 1) {
                continue;
            }
            m_activities.insert(purpose.activity);
            const std::string name = shortNameOf(purpose);
            if (width < kLeastDistinctWidth) {
                const double drawn = std::max(width, 1.0);
                m_drawing.box({left + width - drawn, top}, {drawn, kBarHeight},
                              nameOf(purpose.activity));
            } else {
                m_drawing.box({left, top}, {width - 0.6, kBarHeight}, nameOf(purpose.activity),
                              fmt::format("{} {}",
                                          name.empty() ? spacedName(purpose.activity) : name,
                                          formatSeconds(time.length())));
            }
            if (!name.empty() && width > kLetterWidth * static_cast<double>(name.size())) {
                m_drawing.label({left + width / 2, top + kBarHeight / 2}, name, "on-data middle");
            }
            paintedTo = left + width;
        }
    }

    /// Without the receives, which mostly wait.
    void paintTraffic(const RankTimeline& timeline, double top) {
        for (const Stream stream : {Stream::Reduce, Stream::Collective, Stream::Send}) {
            // The share of each pixel that the stream is busy for.
            std::vector<double> busy(static_cast<std::size_t>(kFullWidth) + 2);
            for (const Span& span : timeline.spans) {
                for (const Work& work : workOf(timeline, span)) {
                    if (work.stream == stream) {
                        cover(busy, {xOf(work.time.start), xOf(work.time.end)});
                    }
                }
            }
            const auto shows = [](double share) { return share >= 0.5; };
            for (auto first = std::ranges::find_if(busy, shows); first != busy.end();) {
                const auto last = std::find_if_not(first, busy.end(), shows);
                m_drawing.box({static_cast<double>(first - busy.begin()), top},
                              {static_cast<double>(last - first), kTrafficHeight},
                              stream == Stream::Send ? "transfer" : "collective");
                first = std::find_if(last, busy.end(), shows);
            }
        }
    }

    static void cover(std::vector<double>& pixels, Interval range) {
        for (auto pixel = static_cast<int>(range.start); pixel < range.end; ++pixel) {
            pixels[pixel] +=
                std::min(range.end, pixel + 1.0) - std::max<double>(range.start, pixel);
        }
    }

    /// The fullest moment under each pixel, where that differs from the pixel before.
    std::vector<std::pair<double, MemoryBytes>> memorySteps(const RankTimeline& timeline) const {
        std::vector<std::pair<double, MemoryBytes>> steps;
        MemoryBytes latest;
        for (const MemoryPoint& point : timeline.memory) {
            const double x = std::floor(xOf(point.seconds));
            if (steps.empty() || x > steps.back().first) {
                if (!steps.empty() && x > steps.back().first + 1 && latest != steps.back().second) {
                    steps.emplace_back(steps.back().first + 1, latest);
                }
                steps.emplace_back(x, point.bytes);
            } else if (totalOf(point.bytes) > totalOf(steps.back().second)) {
                steps.back().second = point.bytes;
            }
            latest = point.bytes;
        }
        return steps;
    }

    void paintMemory(const TimelineGroup& group, double top) {
        const RankTimeline& timeline = *group.memory.timeline;
        m_drawing.label({0, top + 12}, "live on " + group.memory.label);
        m_drawing.label({0, top + 28}, "peak " + formatBytes(peakOf(timeline)));
        const auto steps = memorySteps(timeline);
        if (steps.empty() || timeline.spans.empty()) {
            return;
        }
        const double foot = top + kMemoryHeight;
        const double right =
            xOf(std::ranges::max(timeline.spans, {}, &Span::endSeconds).endSeconds);
        const auto outlineOf = [&](std::size_t categories) {
            std::vector<Point> outline{{kLabelWidth, foot}};
            for (const auto& [x, bytes] : steps) {
                const auto sum = std::accumulate(bytes.begin(), bytes.begin() + categories, 0.0);
                const double y = foot - kMemoryHeight * sum / static_cast<double>(m_peakBytes);
                if (y != outline.back().y) {
                    outline.insert(outline.end(), {{x, outline.back().y}, {x, y}});
                }
            }
            outline.insert(outline.end(), {{right, outline.back().y}, {right, foot}});
            return outline;
        };
        // The whole stack first, and each lower part over it.
        for (std::size_t count = kEnumCount<MemoryCategory>; count > 0; --count) {
            m_drawing.path(outlineOf(count), nameOf(static_cast<MemoryCategory>(count - 1)), true);
        }
        if (group.origin == ProfileOrigin::Simulated) {
            m_drawing.path(outlineOf(kEnumCount<MemoryCategory>), "hatched", true);
        }
    }

    const std::vector<TimelineGroup>& m_groups;
    Drawing m_drawing;
    std::set<Activity> m_activities;
    double m_endSeconds = 1e-9;
    std::int64_t m_peakBytes = 1;
    double m_bottom = 0;
};

} // namespace

Markup timelineFigure(const std::vector<TimelineGroup>& groups) {
    return TimelinePainter(groups).paint();
}

} // namespace weft::report
