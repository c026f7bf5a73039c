#pragma once

#include "app/studio/charts/chart_data.h"
#include "app/studio/widgets/controls.h"
#include "app/studio/work/background_task.h"
#include "core/trace/run_event.h"

namespace weft {
struct Study;
}

namespace weft::studio {

class ChartLink;
class LiveTensorCard;
class StackView;
struct RunSnapshot;

/// A rank's memory through one step, stacked by category: simulated beside measured.
class StepMemoryCard : public Card {
public:
    /// A click on a stack lists in `tensors` what was live then.
    explicit StepMemoryCard(LiveTensorCard& tensors);

    /// Empties both sides, which then say why.
    void clear(const QString& whyNotSimulated, const QString& whyNotMeasured);
    /// `study` has a prediction, and `rank` is in its mesh. `run` is null where there is none.
    void present(const std::shared_ptr<const Study>& study, const RunSnapshot* run, int rank);

private:
    struct Subject {
        std::shared_ptr<const Study> study;
        int rank = 0;
        std::shared_ptr<const TimelineMeasured> measured;
        std::int64_t measuredCapacityBytes = 0;
        Venue venue = Venue::Cpu;

        std::shared_ptr<const RankTimeline> timeline(Provenance provenance) const;
        bool operator==(const Subject&) const = default;
    };

    StepMemoryCard(LiveTensorCard& tensors, QWidget* body);
    void showStacks(const Subject& subject, const ChartData& simulated, const ChartData& measured);
    void listTensors(Provenance provenance, double seconds);

    LiveTensorCard& m_tensors;
    ChartLink* m_link;
    QLabel* m_rank;
    StackView* m_simulated;
    StackView* m_measured;
    Subject m_wanted;
    Subject m_shown;
    BackgroundTask m_work{1};
};

} // namespace weft::studio
