#include "app/studio/timeline/span_text.h"

#include "app/studio/look/provenance.h"
#include "app/studio/look/text.h"
#include "app/studio/timeline/memory_track.h"
#include "core/base/units.h"

#include <QObject>

namespace weft::studio {
namespace {

/// C++ kernels' names run to thousands of letters.
constexpr int kMostNameLetters = 160;

QString timingOf(const Bar& bar) {
    return QObject::tr("%1, from %2")
        .arg(toQt(formatSeconds(bar.endSeconds - bar.startSeconds)),
             toQt(formatSeconds(bar.startSeconds)));
}

QStringList describeSpan(const Script& script, const BandItem& item) {
    const ScriptCall& call = script.calls[item.bar.call];
    if (item.band.detail == Detail::Cells) {
        return {describePurpose(call.purpose, false), timingOf(item.bar)};
    }
    QString name = toQt(nameOfItem(script, item));
    if (name.size() > kMostNameLetters) {
        name = name.left(kMostNameLetters) + "…";
    }
    if (script.isProfile) {
        return {name, labelOf(call.tone), timingOf(item.bar)};
    }
    const bool isTraffic =
        item.kernel >= 0 ? item.band.kernelStream != Stream::Compute : item.band.track != 0;
    return {name, describePurpose(call.purpose, true),
            timingOf(item.bar) + (isTraffic ? QObject::tr(", with the wait for its peers") : "")};
}

QStringList describeIdle(const Script& script, const Bar& idle) {
    const QString what = idle.call < 0
                             ? QObject::tr("idle until the step ends")
                             : QObject::tr("idle before %1")
                                   .arg(describePurpose(script.calls[idle.call].purpose, false));
    return {what, timingOf(idle)};
}

QStringList describeMoment(const MemoryIndex& memory, const Bar& moment) {
    return (QObject::tr("Live at %1: ").arg(toQt(formatSeconds(moment.startSeconds))) +
            describeMemory(memory.bytesAt(moment.call)))
        .split('\n');
}

} // namespace

QString cellNameOf(const Purpose& purpose) {
    constexpr EnumArray<Activity, std::string_view> kLetters{{"F", "I", "W", "B"}};
    constexpr EnumArray<StepPhase, std::string_view> kPhaseLetters{{"G", "S"}};
    const bool isEarly =
        purpose.activity == Activity::Forward && purpose.phase != StepPhase::Update;
    const std::string_view letter =
        isEarly ? kPhaseLetters[purpose.phase] : kLetters[purpose.activity];
    return letter.empty() ? QString() : toQt(letter) + QString::number(purpose.microbatch);
}

QString describePurpose(const Purpose& purpose, bool withLayer) {
    QString text = spaced(nameOf(purpose.activity));
    if (purpose.phase != StepPhase::Update) {
        text.prepend(toQt(nameOf(purpose.phase)) + " · ");
    }
    const auto add = [&text](const char* noun, int index) {
        if (index >= 0) {
            text += QString(" · %1 %2").arg(noun).arg(index);
        }
    };
    add("stage", purpose.stage);
    add("microbatch", purpose.microbatch);
    add("layer", withLayer ? purpose.layer : -1);
    return text;
}

const std::string& nameOfItem(const Script& script, const BandItem& item) {
    return script.names[item.kernel >= 0 ? script.kernels[item.kernel].name
                                         : script.calls[item.bar.call].name];
}

QString sourceOf(const TimelineSection& section) {
    return section.provenance == Provenance::Measured ? capitalised(measuredOn(section.venue))
                                                      : QObject::tr("Simulated");
}

QString labelOfRow(const TimelineContent& content, RowId row) {
    const TimelineSection& section = content.sections()[row.section];
    const IndexedTimeline& timeline = content.timelineOf(row);
    QString rank = QObject::tr("rank %1").arg(timeline.rank());
    if (timeline.name().empty()) {
        return rank;
    }
    const bool namesRank = section.provenance == Provenance::Measured || section.namesRanks;
    return toQt(timeline.name()) + (namesRank ? " · " + rank : "");
}

QStringList describeSpot(const TimelineContent& content, const Spot& spot) {
    const IndexedTimeline& timeline = content.timelineOf(spot);
    QStringList lines;
    switch (spot.kind) {
    case PickKind::Span:
        lines = describeSpan(timeline.script(), spot.item);
        break;
    case PickKind::Idle:
        lines = describeIdle(timeline.script(), spot.item.bar);
        break;
    case PickKind::Memory:
        lines = describeMoment(timeline.memory(), spot.item.bar);
        break;
    }
    const TimelineSection& section = content.sections()[spot.row.section];
    QString source = sourceOf(section);
    if (section.provenance == Provenance::Measured) {
        source += QObject::tr(" · rank %1").arg(timeline.rank());
        source += spot.step > 0 ? QObject::tr(" · step %1").arg(spot.step) : QString();
    }
    return lines << source;
}

} // namespace weft::studio
