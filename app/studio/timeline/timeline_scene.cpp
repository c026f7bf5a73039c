#include "app/studio/timeline/timeline_scene.h"

#include "app/studio/document/selection.h"
#include "app/studio/look/painting.h"
#include "app/studio/timeline/span_text.h"

#include <cmath>

namespace weft::studio {
namespace {

constexpr double kMinimapHeight = 14;
constexpr double kRulerHeight = 18;
constexpr double kStepAreaHeight = 16;
constexpr double kLeastMemoryLaneHeight = 34;
constexpr double kMemoryShare = 0.3;
constexpr double kMemoryGap = 4;
constexpr double kPinnedGap = 3;

constexpr double kChevronWidth = 13;
constexpr double kPinWidth = 14;
constexpr double kLeastGutterWidth = 132;
constexpr double kProfileGutterWidth = 170;
constexpr double kMostGutterWidth = 220;

constexpr double kLegibleBlockPixels = 32;
constexpr double kLegibleKernelPixels = 20;

std::vector<double> overviewOf(const std::vector<StepBar>& steps, double endSeconds) {
    constexpr int kParts = 1024;
    std::vector<double> longest(steps.empty() || endSeconds <= 0 ? 0 : kParts);
    const auto partOf = [endSeconds](double seconds) {
        return static_cast<int>(std::clamp(seconds / endSeconds * kParts, 0.0, kParts - 1.0));
    };
    for (const StepBar& bar : longest.empty() ? std::span<const StepBar>() : steps) {
        const double seconds =
            (bar.endSeconds - bar.startSeconds) / (bar.lastStep - bar.firstStep + 1);
        for (int part = partOf(bar.startSeconds); part <= partOf(bar.endSeconds); ++part) {
            longest[part] = std::max(longest[part], seconds);
        }
    }
    return longest;
}

double foldWidthOf(std::size_t groupSize) {
    return 16 + 7 * QString::number(groupSize).size();
}

} // namespace

void TimelineScene::setSections(std::vector<TimelineSection> sections) {
    m_content.setSections(std::move(sections));
    m_layout.contentChanged();
    m_thinTracks.clear();
    m_peakBytes = 0;
    for (const TimelineSection& section : m_content.sections()) {
        m_thinTracks.push_back(thinTracksOf(section));
        for (const auto& row : section.rows) {
            m_peakBytes = std::max(m_peakBytes, row->memory().peakBytes());
        }
    }
    m_stepSecondsOverview = overviewOf(m_content.history().steps, m_content.endSeconds());
    m_scale.setTotalSeconds(m_content.endSeconds());
    layOut(m_box);
}

Detail TimelineScene::detail() const {
    constexpr double kNearlyWhole = 0.99;
    if (m_layout.rows().empty() ||
        visibleRange().seconds() >= kNearlyWhole * m_content.rangeOfStepInView().seconds()) {
        return Detail::Cells;
    }
    const IndexedTimeline& timeline = m_content.timelineOf(m_layout.rows().front().id);
    if (timeline.meanKernelSeconds() >= kLegibleKernelPixels * m_scale.secondsPerPixel()) {
        return Detail::Kernels;
    }
    return timeline.meanBlockSeconds() >= kLegibleBlockPixels * m_scale.secondsPerPixel()
               ? Detail::Blocks
               : Detail::Cells;
}

void TimelineScene::layOut(const QRectF& box) {
    m_box = box;
    std::set<RowId> shown = m_singledOut;
    std::vector<RowId> withMemory;
    for (int section = 0; section < m_content.sectionCount(); ++section) {
        if (const std::optional<RowId> row = selectedIn(section)) {
            shown.insert(*row);
            if (m_content.timelineOf(*row).memory().size() > 0) {
                withMemory.push_back(*row);
            }
        }
    }
    QRectF rest = box.adjusted(0, 0, 0, -3);
    m_minimapArea = takeTop(rest, kMinimapHeight);
    m_rulerArea = takeTop(rest, kRulerHeight);
    m_stepArea = takeTop(rest, m_content.history().steps.empty() ? 0 : kStepAreaHeight);

    const double leastMemoryHeight =
        withMemory.empty() ? 0 : kSectionHeadingHeight + kLeastMemoryLaneHeight * withMemory.size();
    const double wantedMemoryHeight =
        withMemory.empty() ? 0 : std::max(rest.height() * kMemoryShare, leastMemoryHeight);
    std::size_t mostThinTracks = 0;
    for (const std::vector<int>& tracks : m_thinTracks) {
        mostThinTracks = std::max(mostThinTracks, tracks.size());
    }
    m_layout.layOut(rest.height() - wantedMemoryHeight, mostThinTracks, shown);
    const double room = std::floor(std::max(rest.height() - leastMemoryHeight, 0.0));
    const double pinnedHeight = m_layout.pinnedHeight();
    m_pinnedArea =
        takeTop(rest, pinnedHeight > 0 ? std::min(pinnedHeight + kPinnedGap, room * 0.75) : 0);
    m_rowArea = takeTop(rest, std::min(m_layout.height(), room - m_pinnedArea.height()));

    const double gutter = gutterWidth();
    m_scale.place(box.left() + gutter, box.width() - gutter - kMargin);
    layOutMemory(rest, withMemory);
}

TimeScale TimelineScene::minimapScale() const {
    TimeScale whole = m_scale;
    whole.fit();
    return whole;
}

std::vector<QRectF> TimelineScene::headingBoxes() const {
    const std::span<const double> tops = m_layout.headingTops();
    std::vector<QRectF> boxes;
    boxes.reserve(tops.size());
    for (std::size_t section = 0; section < tops.size(); ++section) {
        const double end = section + 1 < tops.size() ? tops[section + 1] : m_layout.height();
        const double top = std::min(std::max(yOf(tops[section]), m_rowArea.top()),
                                    yOf(end) - kSectionHeadingHeight);
        boxes.emplace_back(m_box.left(), top, m_box.width(), kSectionHeadingHeight);
    }
    return boxes;
}

std::vector<ShownRow> TimelineScene::shownRows() const {
    std::vector<ShownRow> shown;
    for (const LaidRow& row : m_layout.pinnedRows()) {
        const QRectF box(m_box.left(), m_pinnedArea.top() + row.top, m_box.width(), row.height);
        if (box.bottom() <= m_pinnedArea.bottom()) {
            shown.push_back({&row, box, true});
        }
    }
    for (const LaidRow& row :
         m_layout.rowsBetween(m_scrollOffset, m_scrollOffset + m_rowArea.height())) {
        shown.push_back(placed(row));
    }
    return shown;
}

ShownRow TimelineScene::placed(const LaidRow& row) const {
    return {&row, {m_box.left(), yOf(row.top), m_box.width(), row.height}};
}

std::vector<PlacedBand> TimelineScene::bandsOf(const ShownRow& shown) const {
    const RowShape& shape = m_layout.shapeOf(shown.row->id);
    const QRectF box(m_scale.left(), shown.box.top(), m_scale.right() - m_scale.left(),
                     shown.box.height());
    return shown.row->isOpen ? shape.open(box)
                             : shape.closed(box, detail(), m_thinTracks[shown.row->id.section]);
}

GutterBoxes TimelineScene::gutterOf(const ShownRow& shown) const {
    const LaidRow& row = *shown.row;
    QRectF line(m_box.left() + kMargin - 3, shown.box.top(), 0,
                row.isOpen ? kOpenBandPitch + 5 : shown.box.height());
    line.setRight(m_scale.left() - 3);
    const bool headsGroup = row.groupSize > 1 && row.placeInGroup == 0 && !shown.isPinnedCopy;
    GutterBoxes boxes;
    boxes.chevron = takeLeft(line, kChevronWidth);
    boxes.pin = takeRight(line, kPinWidth);
    boxes.fold = takeRight(line, headsGroup ? foldWidthOf(row.groupSize) : 0);
    boxes.name = line.adjusted(2, 0, 0, 0);
    return boxes;
}

std::optional<RowId> TimelineScene::selectedIn(int section) const {
    return m_content.rowLike(section, m_selection.rank(), m_selection.stage());
}

double TimelineScene::gutterWidth() const {
    double width = kLeastGutterWidth;
    for (int section = 0; section < m_content.sectionCount(); ++section) {
        const TimelineRows& rows = sections()[section].rows;
        if (rows.empty()) {
            continue;
        }
        const QString last = labelOfRow(m_content, {section, static_cast<int>(rows.size()) - 1});
        const double foldWidth = m_layout.hasGroups() ? foldWidthOf(rows.size()) : 0;
        width = std::max({width, rows.front()->script().isProfile ? kProfileGutterWidth : 0,
                          kMargin + kChevronWidth + textWidth(last, TextStyle::Small) + foldWidth +
                              kPinWidth + 8});
    }
    return std::min(width, kMostGutterWidth);
}

void TimelineScene::layOutMemory(QRectF area, const std::vector<RowId>& rows) {
    m_memoryHeading = takeTop(area, rows.empty() ? 0 : kSectionHeadingHeight);
    m_memoryLanes.clear();
    const double pitch = std::floor(area.height() / std::max<std::size_t>(rows.size(), 1));
    for (const RowId row : rows) {
        QRectF box = takeTop(area, pitch).adjusted(0, kMemoryGap, 0, 0);
        box.setLeft(m_scale.left());
        box.setRight(m_scale.right());
        m_memoryLanes.push_back({row, box});
    }
}

} // namespace weft::studio
