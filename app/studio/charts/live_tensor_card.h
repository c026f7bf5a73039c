#pragma once

#include "app/studio/widgets/controls.h"
#include "app/studio/work/background_task.h"

namespace weft {
struct Program;
struct RankTimeline;
} // namespace weft

namespace weft::studio {

class CellTable;

/// The tensors and microbatches that are live at one moment. While it has any to show, it takes
/// the place of another card.
class LiveTensorCard : public Card {
public:
    explicit LiveTensorCard(QWidget& displaced);

    /// `source` says where the timeline comes from.
    void present(const std::shared_ptr<const Program>& program,
                 const std::shared_ptr<const RankTimeline>& timeline, double seconds,
                 const QString& source);
    void dismiss();

private:
    LiveTensorCard(QWidget& displaced, QWidget* body);

    QWidget& m_displaced;
    QLabel* m_source;
    QLabel* m_summary;
    CellTable* m_table;
    BackgroundTask m_work{1};
};

} // namespace weft::studio
