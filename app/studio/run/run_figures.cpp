#include "app/studio/run/run_figures.h"

#include "app/studio/document/analysis.h"
#include "app/studio/look/text.h"
#include "app/studio/run/run_snapshot.h"
#include "core/base/units.h"

#include <cmath>

namespace weft::studio {

std::vector<Figure> measuredFigures(const RunSnapshot& run, const Analysis& analysis) {
    Figure loss{.caption = QObject::tr("Loss"),
                .explanation =
                    QObject::tr("The latest step's mean cross-entropy, in nats per token.")};
    Figure stepTime{.caption = QObject::tr("Step time"),
                    .explanation =
                        QObject::tr("The median wall time of a step, without the first.")};
    Figure throughput{.caption = QObject::tr("Tokens per second"),
                      .explanation =
                          QObject::tr("The tokens of a step over the median step time.")};
    Figure memory{.caption = QObject::tr("Peak resident memory"),
                  .explanation = QObject::tr(
                      "The largest resident size of any rank's process: its planned arena, and "
                      "also its code, MPI and the data.")};

    if (run.lastStep) {
        loss.value = QString::number(run.lastStep->loss, 'f', 4);
        loss.note = QObject::tr("nats, from %1 at step %2")
                        .arg(run.firstStep->loss, 0, 'f', 4)
                        .arg(run.firstStep->step);
        loss.isAlarming = !std::isfinite(run.lastStep->loss);
    }
    if (run.started && run.medianStepSeconds > 0) {
        stepTime.value = toQt(formatSeconds(run.medianStepSeconds));
        throughput.value =
            toQt(formatRoughCount(run.started->tokensPerStep / run.medianStepSeconds));
    }
    const auto fullest = std::ranges::max_element(run.memory, {}, &RankMemory::peakResidentBytes);
    if (fullest != run.memory.end() && fullest->peakResidentBytes > 0) {
        memory.value = toQt(formatBytes(fullest->peakResidentBytes));
        memory.note = QObject::tr("rank %1; planned arena %2")
                          .arg(fullest->rank.rank)
                          .arg(toQt(formatBytes(fullest->rank.plannedBytes)));
    }
    if (analysis.isSound()) {
        const QString simulated = QObject::tr("simulated: %1");
        stepTime.note = simulated.arg(toQt(formatSeconds(analysis.prediction().stepSeconds)));
        throughput.note =
            simulated.arg(toQt(formatRoughCount(analysis.prediction().tokensPerSecond)));
    }
    return {loss, stepTime, throughput, memory};
}

} // namespace weft::studio
