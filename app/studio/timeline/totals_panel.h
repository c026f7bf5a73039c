#pragma once

#include "app/studio/timeline/range_totals.h"
#include "app/studio/work/background_task.h"

#include <QWidget>

class QLabel;
class QStandardItemModel;
class QTreeView;

namespace weft::studio {

class TimelineView;

/// The selected rank's totals over the view's marked range, a column for each section. It is hidden
/// while no range is marked.
class TotalsPanel : public QWidget {
public:
    explicit TotalsPanel(TimelineView& view);

    struct Column {
        Provenance provenance = Provenance::Simulated;
        RangeTotals totals;
    };

private:
    /// All that the totals depend on, but for the sections themselves.
    struct Question {
        TimeRange range;
        std::vector<RowId> rows;
        int stepInView = 0;

        bool operator==(const Question&) const = default;
    };

    void refresh();
    void present(const std::vector<Column>& columns);

    TimelineView& m_view;
    QLabel* m_title;
    QStandardItemModel* m_lines;
    QTreeView* m_table;
    std::optional<Question> m_asked;
    BackgroundTask m_work{1};
};

} // namespace weft::studio
