#include "app/studio/timeline/row_layout.h"

#include <algorithm>
#include <cmath>

namespace weft::studio {
namespace {

constexpr int kMostUnfoldedRows = 8;
constexpr double kLeastLoneRowHeight = 12;
constexpr double kLeastRowHeight = 20;
constexpr double kMostRowHeight = 56;
constexpr double kMostPinnedShare = 0.6;

} // namespace

void RowLayout::setOpen(RowId row, bool isOpen) {
    m_opened[keyOf(row)] = isOpen;
}

bool RowLayout::isOpen(RowId row) const {
    if (const auto chosen = m_opened.find(keyOf(row)); chosen != m_opened.end()) {
        return chosen->second;
    }
    // A profile has no cells to stand for its streams.
    return row.row == 0 && m_content.timelineOf(row).script().isProfile;
}

void RowLayout::togglePin(RowId row) {
    if (m_pinned.erase(keyOf(row)) == 0) {
        m_pinned.insert(keyOf(row));
    }
}

void RowLayout::toggleGroup(RowId row) {
    const bool isFolded = isGroupFolded(row);
    m_folded[{row.section, m_content.timelineOf(row).pipelineRank()}] = !isFolded;
}

void RowLayout::setAllFolded(bool isFolded) {
    m_folded.clear();
    m_allFolded = isFolded;
}

void RowLayout::layOut(double room, std::size_t thinTracks, const std::set<RowId>& shown) {
    m_rows.clear();
    m_pinnedRows.clear();
    m_hasGroups = m_hasFolds = false;
    const int sections = m_content.sectionCount();
    for (int section = 0; section < sections; ++section) {
        listRows(section, shown);
    }
    const bool hasHeadings =
        sections > 1 || std::ranges::any_of(m_content.sections(), [](const auto& section) {
            return section.provenance == Provenance::Measured || !section.title.empty();
        });
    const double headingsHeight = hasHeadings ? sections * kSectionHeadingHeight : 0;
    const double rowCount = std::max<std::size_t>(m_rows.size() + m_pinnedRows.size(), 1);
    // A step by itself would rather show all its stages than their labels.
    const double leastHeight = hasHeadings
                                   ? std::max(kLeastRowHeight, leastLegibleHeight(thinTracks))
                                   : kLeastLoneRowHeight;
    const double closedHeight =
        std::clamp(std::floor((room - headingsHeight) / rowCount), leastHeight, kMostRowHeight);

    m_headingTops.clear();
    m_height = 0;
    auto row = m_rows.begin();
    for (int section = 0; section < sections; ++section) {
        if (hasHeadings) {
            m_headingTops.push_back(std::exchange(m_height, m_height + kSectionHeadingHeight));
        }
        for (; row != m_rows.end() && row->id.section == section; ++row) {
            row->height = row->isOpen ? shapeOf(row->id).openHeight() : closedHeight;
            row->top = std::exchange(m_height, m_height + row->height);
        }
    }
    layOutPinned(closedHeight, std::max(room * kMostPinnedShare, closedHeight));
}

std::span<const LaidRow> RowLayout::rowsBetween(double top, double bottom) const {
    const auto bottomOf = [](const LaidRow& row) { return row.top + row.height; };
    const auto first = std::ranges::upper_bound(m_rows, top, {}, bottomOf);
    return {first, std::ranges::lower_bound(first, m_rows.end(), bottom, {}, &LaidRow::top)};
}

const LaidRow* RowLayout::find(RowId row) const {
    const auto found = std::ranges::lower_bound(m_rows, row, {}, &LaidRow::id);
    return found != m_rows.end() && found->id == row ? &*found : nullptr;
}

double RowLayout::pinnedHeight() const {
    return m_pinnedRows.empty() ? 0 : m_pinnedRows.back().top + m_pinnedRows.back().height;
}

const RowShape& RowLayout::shapeOf(RowId row) const {
    return m_shapes.try_emplace(row, m_content, row).first->second;
}

bool RowLayout::isGroupFolded(RowId row) const {
    const auto chosen = m_folded.find({row.section, m_content.timelineOf(row).pipelineRank()});
    if (chosen != m_folded.end()) {
        return chosen->second;
    }
    return m_allFolded.value_or(m_content.sections()[row.section].rows.size() > kMostUnfoldedRows);
}

void RowLayout::listRows(int section, const std::set<RowId>& shown) {
    const TimelineRows& rows = m_content.sections()[section].rows;
    for (int first = 0; first < std::ssize(rows);) {
        const int stage = rows[first]->pipelineRank();
        int size = 1;
        while (stage >= 0 && first + size < std::ssize(rows) &&
               rows[first + size]->pipelineRank() == stage) {
            ++size;
        }
        const bool isFolded = size > 1 && isGroupFolded({section, first});
        m_hasGroups = m_hasGroups || size > 1;
        m_hasFolds = m_hasFolds || isFolded;
        for (int place = 0; place < size; ++place) {
            const RowId id{section, first + place};
            const LaidRow row{id, 0, 0, isOpen(id), place, size, isFolded};
            if (!isFolded || place == 0 || shown.contains(id)) {
                m_rows.push_back(row);
            }
            if (isPinned(id)) {
                m_pinnedRows.push_back(row);
            }
        }
        first += size;
    }
}

void RowLayout::layOutPinned(double closedHeight, double room) {
    double wantedHeight = 0;
    for (LaidRow& row : m_pinnedRows) {
        row.height = row.isOpen ? shapeOf(row.id).openHeight() : closedHeight;
        wantedHeight += row.height;
    }
    double top = 0;
    for (LaidRow& row : m_pinnedRows) {
        if (wantedHeight > room) {
            row.isOpen = false;
            row.height = std::clamp(std::floor(room / std::ssize(m_pinnedRows)),
                                    kLeastLoneRowHeight, closedHeight);
        }
        row.top = std::exchange(top, top + row.height);
    }
}

} // namespace weft::studio
