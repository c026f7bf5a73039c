#include "app/studio/charts/step_memory_card.h"

#include "app/studio/charts/line_chart.h"
#include "app/studio/charts/live_tensor_card.h"
#include "app/studio/charts/memory_stack.h"
#include "app/studio/look/provenance.h"
#include "app/studio/look/text.h"
#include "app/studio/run/run_snapshot.h"
#include "core/base/units.h"
#include "core/sim/study.h"

#include <QBoxLayout>

namespace weft::studio {

/// A stack of memory under a line that says where it comes from.
class StackView : public QWidget {
public:
    StackView(const QString& title, Look tagLook, ChartLink* link)
        : m_tag(makeLabel({}, TextStyle::SmallStrong, tagLook)),
          m_peak(new ElidedLabel(TextStyle::Small, Look::Muted)),
          m_chart(new LineChart(title, link)) {
        QBoxLayout* heading = makeRow(nullptr, {11, 0, 11, 0}, 8);
        heading->addWidget(m_tag);
        heading->addWidget(m_peak, 1);
        QBoxLayout* column = makeColumn(this, {}, 4);
        column->addLayout(heading);
        column->addWidget(m_chart, 1);
    }

    LineChart* chart() const { return m_chart; }

    void present(const QString& source, const QString& note, const ChartData& stack) {
        const auto peakBytes = static_cast<std::int64_t>(peakOfStack(stack));
        m_tag->setText(source);
        m_tag->show();
        m_peak->setText(tr("peak %1").arg(toQt(formatBytes(peakBytes))) + note);
        m_chart->setData(stack);
    }

    void clear(const QString& reason) {
        m_tag->hide();
        m_peak->clear();
        m_chart->setData({.placeholder = reason});
    }

private:
    QLabel* m_tag;
    QLabel* m_peak;
    LineChart* m_chart;
};

std::shared_ptr<const RankTimeline> StepMemoryCard::Subject::timeline(Provenance provenance) const {
    if (provenance == Provenance::Measured) {
        return {measured, &measured->timeline};
    }
    const int stage = study->job->mesh.coordinate(rank, Axis::Pipeline);
    return {study, &study->prediction->ranks[stage].timeline};
}

StepMemoryCard::StepMemoryCard(LiveTensorCard& tensors) : StepMemoryCard(tensors, new QWidget) {}

StepMemoryCard::StepMemoryCard(LiveTensorCard& tensors, QWidget* body)
    : Card(tr("Memory in a step"), body),
      m_tensors(tensors),
      m_link(new ChartLink(this)),
      m_rank(makeLabel({}, TextStyle::Small, Look::Muted)),
      m_simulated(new StackView(tr("Planned memory"), Look::SimulatedTag, m_link)),
      m_measured(new StackView(tr("Measured memory"), Look::MeasuredTag, m_link)) {
    QBoxLayout* pair = makeRow(body, {}, 0);
    pair->addWidget(m_simulated, 1);
    pair->addWidget(m_measured, 1);
    header()->addWidget(m_rank);
    header()->addWidget(new Legend(memoryLegend), 1);
    connect(m_simulated->chart(), &LineChart::picked, this,
            [this](double seconds) { listTensors(Provenance::Simulated, seconds); });
    connect(m_measured->chart(), &LineChart::picked, this,
            [this](double seconds) { listTensors(Provenance::Measured, seconds); });
}

void StepMemoryCard::clear(const QString& whyNotSimulated, const QString& whyNotMeasured) {
    m_work.cancel();
    m_wanted = m_shown = {};
    m_link->reset();
    m_rank->clear();
    m_simulated->clear(whyNotSimulated);
    m_measured->clear(whyNotMeasured);
    m_tensors.dismiss();
}

void StepMemoryCard::present(const std::shared_ptr<const Study>& study, const RunSnapshot* run,
                             int rank) {
    Subject subject{study, rank};
    if (run != nullptr && rank < std::ssize(run->measuredStep)) {
        subject.measured = run->measuredStep[rank];
        subject.venue = run->venue();
        for (const RankMemory& memory : run->memory) {
            if (memory.rank.rank == rank) {
                subject.measuredCapacityBytes = capacityOf(memory, study->job->cluster);
            }
        }
    } else if (run != nullptr) {
        m_measured->clear(whyNoStepIsMeasured(*run));
    }
    if (std::exchange(m_wanted, subject) == subject) {
        return;
    }
    const auto stack = [subject] {
        const std::int64_t capacityBytes =
            subject.study->job->cluster.deviceOf(subject.rank).memoryBytes;
        std::pair<ChartData, ChartData> stacks;
        stacks.first = memoryStackOf(*subject.timeline(Provenance::Simulated),
                                     Provenance::Simulated, capacityBytes);
        if (subject.measured) {
            stacks.second = memoryStackOf(subject.measured->timeline, Provenance::Measured,
                                          subject.measuredCapacityBytes);
        }
        alignStacks(stacks.first, stacks.second);
        return stacks;
    };
    m_work.compute(stack, [this, subject](const std::pair<ChartData, ChartData>& stacks) {
        showStacks(subject, stacks.first, stacks.second);
    });
}

void StepMemoryCard::showStacks(const Subject& subject, const ChartData& simulated,
                                const ChartData& measured) {
    if (std::exchange(m_shown, subject).rank != subject.rank) {
        m_tensors.dismiss();
    }
    const int stage = subject.study->job->mesh.coordinate(subject.rank, Axis::Pipeline);
    m_rank->setText(tr("rank %1 · %2 · click a peak to see what is live")
                        .arg(subject.rank)
                        .arg(toQt(subject.study->program->nameOfRank(stage))));
    m_simulated->present(tr("SIMULATED"), {}, simulated);
    if (subject.measured) {
        m_measured->present(measuredOn(subject.venue).toUpper(),
                            tr(", in step %1").arg(toQt(formatCount(subject.measured->step))),
                            measured);
    }
}

void StepMemoryCard::listTensors(Provenance provenance, double seconds) {
    const StackView* view = provenance == Provenance::Simulated ? m_simulated : m_measured;
    // The axes are as long as the longer of the two steps.
    if (seconds > view->chart()->data().curves.front().x.back()) {
        return;
    }
    const QString source =
        provenance == Provenance::Simulated
            ? tr("simulated")
            : tr("measured in step %1").arg(toQt(formatCount(m_shown.measured->step)));
    m_tensors.present({m_shown.study, &*m_shown.study->program}, m_shown.timeline(provenance),
                      seconds, source);
}

} // namespace weft::studio
