#pragma once

#include "app/studio/timeline/row_bands.h"

#include <map>
#include <set>

namespace weft::studio {

inline constexpr double kSectionHeadingHeight = 22;

struct LaidRow {
    RowId id;
    double top = 0; ///< From that of the list, or of the pinned rows.
    double height = 0;
    bool isOpen = false;
    /// Ranks of one stage are equivalent, and form a group.
    int placeInGroup = 0;
    int groupSize = 1;
    bool isFolded = false;
};

/// Which rows show, and how high each is: what the user has opened, folded and pinned. That goes by
/// rank, so it outlasts a change of content.
class RowLayout {
public:
    explicit RowLayout(const TimelineContent& content) : m_content(content) {}

    void contentChanged() { m_shapes.clear(); }

    void setOpen(RowId row, bool isOpen);
    bool isOpen(RowId row) const;
    void togglePin(RowId row);
    bool isPinned(RowId row) const { return m_pinned.contains(keyOf(row)); }
    void toggleGroup(RowId row);
    void setAllFolded(bool isFolded);
    /// Whether any group has more than one rank, and whether any such is folded, as last laid out.
    bool hasGroups() const { return m_hasGroups; }
    bool hasFolds() const { return m_hasFolds; }

    /// Rows share `room` if they can. Those of `shown` show even in a folded group.
    /// `thinTracks` is the most that any section has.
    void layOut(double room, std::size_t thinTracks, const std::set<RowId>& shown);
    std::span<const LaidRow> rows() const { return m_rows; }
    std::span<const LaidRow> rowsBetween(double top, double bottom) const;
    const LaidRow* find(RowId row) const;
    std::span<const LaidRow> pinnedRows() const { return m_pinnedRows; }
    /// By section; none where the card's title says it all.
    std::span<const double> headingTops() const { return m_headingTops; }
    double height() const { return m_height; }
    double pinnedHeight() const;

    const RowShape& shapeOf(RowId row) const;

private:
    using Key = std::pair<int, int>; ///< A section, and a rank or a pipeline rank.

    Key keyOf(RowId row) const { return {row.section, m_content.timelineOf(row).rank()}; }
    bool isGroupFolded(RowId row) const;
    void listRows(int section, const std::set<RowId>& shown);
    void layOutPinned(double closedHeight, double room);

    const TimelineContent& m_content;
    std::map<Key, bool> m_opened;
    std::set<Key> m_pinned;
    std::map<Key, bool> m_folded;
    std::optional<bool> m_allFolded;

    std::vector<LaidRow> m_rows;
    std::vector<LaidRow> m_pinnedRows;
    std::vector<double> m_headingTops;
    double m_height = 0;
    bool m_hasGroups = false;
    bool m_hasFolds = false;
    mutable std::map<RowId, RowShape> m_shapes; ///< Of the rows that have been needed.
};

} // namespace weft::studio
