#include "app/studio/timeline/scene_painter.h"

#include "app/studio/look/icons.h"
#include "app/studio/look/painting.h"
#include "app/studio/look/text.h"
#include "app/studio/timeline/band_painter.h"
#include "app/studio/timeline/memory_lanes.h"
#include "app/studio/timeline/microbatch_path.h"
#include "app/studio/timeline/span_text.h"
#include "app/studio/timeline/time_axis.h"
#include "app/studio/timeline/transfer_arrows.h"
#include "core/base/units.h"

#include <QObject>
#include <QPainter>

namespace weft::studio {
namespace {

constexpr double kSceneMargin = TimelineScene::kMargin;
constexpr double kLeastRuledRowHeight = 20;
constexpr double kGlyphSize = 11;

QColor washOf(QColor color, float opacity) {
    color.setAlphaF(opacity);
    return color;
}

QString headingOf(const TimelineContent& content, int index) {
    const TimelineSection& section = content.sections()[index];
    const Recording* recording = content.recordingInView(index);
    const bool isMeasured = section.provenance == Provenance::Measured;
    if (recording == nullptr) {
        return isMeasured ? QObject::tr("No step has been measured")
                          : QObject::tr("Not simulated: the plan has errors here");
    }
    QStringList parts{sourceOf(section)};
    if (!section.title.empty()) {
        parts << toQt(section.title);
    }
    if (isMeasured && recording->step > 0) {
        parts << QObject::tr("step %1").arg(toQt(formatCount(recording->step)));
    }
    parts << toQt(formatSeconds(recording->endSeconds - recording->startSeconds));
    if (const auto step = content.stepInView(); step && !section.history) {
        parts << QObject::tr("laid against step %1").arg(toQt(formatCount(step->firstStep)));
    }
    return parts.join(" · ");
}

void addPathSteps(const TimelineScene& scene, const ShownRow& shown, int microbatch,
                  std::vector<PathStep>& steps) {
    const Recording& recording = *scene.content().recordingInView(shown.row->id.section);
    const IndexedTimeline& timeline = *recording.rows[shown.row->id.row];
    for (const PlacedBand& placed : scene.bandsOf(shown)) {
        const Lane* lane = laneOf(timeline, placed.band);
        if (lane == nullptr || placed.band.detail != Detail::Cells ||
            !isDetailed(recording, scene.scale())) {
            continue;
        }
        for (const Bar& cell : lane->bars()) {
            const Purpose& purpose = timeline.script().calls[cell.call].purpose;
            if (purpose.microbatch == microbatch && purpose.phase == StepPhase::Update) {
                const TimeRange range{recording.startSeconds + cell.startSeconds,
                                      recording.startSeconds + cell.endSeconds};
                steps.push_back(
                    {purpose.activity, purpose.stage, boxOf(range, scene.scale(), placed.box)});
            }
        }
    }
}

/// Through the step in view, and the first rank of each stage.
std::vector<PathStep> pathOfMicrobatch(const TimelineScene& scene, int section, int microbatch) {
    std::vector<PathStep> steps;
    for (const ShownRow& shown : scene.shownRows()) {
        if (shown.row->id.section == section && shown.row->placeInGroup == 0 &&
            !shown.isPinnedCopy) {
            addPathSteps(scene, shown, microbatch, steps);
        }
    }
    return steps;
}

class ScenePainter {
public:
    ScenePainter(QPainter& painter, const TimelineScene& scene, const SceneMarks& marks)
        : m_painter(painter),
          m_scene(scene),
          m_content(scene.content()),
          m_scale(scene.scale()),
          m_marks(marks),
          m_bands(painter, m_scale,
                  marks.matches.byScript.empty() ? marks.highlights : marks.matches) {}

    void paint() {
        paintMinimap(m_painter, m_scene, m_marks.matchMarks);
        paintRuler(m_painter, m_scene, rangeChip());
        paintStepBars(m_painter, m_scene);
        for (const ShownRow& shown : m_scene.shownRows()) {
            m_painter.save();
            m_painter.setClipRect(shown.isPinnedCopy ? m_scene.pinnedArea() : m_scene.rowArea());
            paintRow(shown);
            m_painter.restore();
        }
        if (const QRectF& pinned = m_scene.pinnedArea(); !pinned.isEmpty()) {
            m_painter.fillRect(pinned.adjusted(0, pinned.height() - 2, 0, 0), theme().faintInk);
        }
        paintOverRows();
        paintMemoryLanes(m_painter, m_scene, m_marks.pick);
        paintRange();
    }

private:
    Provenance provenanceOf(RowId row) const { return m_scene.sections()[row.section].provenance; }

    std::span<const Recording> recordingsOnScreen(int section) const {
        return m_content.recordingsIn(section, m_scene.visibleRange());
    }

    void paintRow(const ShownRow& shown) {
        const RowId id = shown.row->id;
        const std::vector<PlacedBand> bands = m_scene.bandsOf(shown);
        const std::span<const Recording> recordings = recordingsOnScreen(id.section);
        const QRectF visible = shown.box & m_painter.clipBoundingRect();
        paintGutter(shown);
        for (const PlacedBand& placed : bands) {
            if (placed.box.intersects(visible)) {
                m_bands.paint(placed, recordings, id.row);
                paintBandLabel(placed);
            }
        }
        const QColor markColor = tint(inkOf(provenanceOf(id)), 0.45);
        for (const Recording& each : recordings) {
            if (!isDetailed(each, m_scale)) {
                const QRectF mark = boxOf({each.startSeconds, each.endSeconds}, m_scale, shown.box);
                m_painter.fillRect(mark.adjusted(0, 2, 0, -2), markColor);
            }
        }
        const bool isSimulated = provenanceOf(id) == Provenance::Simulated;
        if (isSimulated) {
            hatch(m_painter, visible, recordings, m_scale);
        }
        m_bands.flushLabels(isSimulated);
        if (shown.box.height() >= kLeastRuledRowHeight) {
            m_painter.fillRect(
                shown.box.adjusted(kSceneMargin, shown.box.height() - 1, -kSceneMargin, 0),
                tint(theme().border, 0.6));
        }
        if (m_marks.pick && m_marks.pick->row == id && m_marks.pick->kind != PickKind::Memory) {
            paintPick(shown, bands);
        }
    }

    void paintBandLabel(const PlacedBand& placed) {
        constexpr double kIndent = 20;
        if (!placed.label.isEmpty()) {
            QRectF box = placed.box;
            box.setLeft(m_scene.box().left() + kSceneMargin + kIndent);
            box.setRight(m_scale.left() - 4);
            drawLine(m_painter, box, placed.label);
        }
    }

    void paintGlyph(Glyph glyph, const QRectF& box, const QColor& color) {
        QRectF square(0, 0, kGlyphSize, kGlyphSize);
        square.moveCenter(box.center());
        drawGlyph(m_painter, glyph, square, color);
    }

    void paintGutter(const ShownRow& shown) {
        const LaidRow& row = *shown.row;
        const GutterBoxes boxes = m_scene.gutterOf(shown);
        const bool isSelected = m_scene.selectedIn(row.id.section) == row.id;
        if (isSelected) {
            m_painter.fillRect(
                QRectF(shown.box.left() + 3, shown.box.top() + 1, 3, shown.box.height() - 2),
                inkOf(provenanceOf(row.id)));
        }
        paintGlyph(row.isOpen ? Glyph::ChevronDown : Glyph::ChevronRight, boxes.chevron,
                   theme().mutedInk);
        // Away from its heading, a row's colour tells its provenance.
        const QColor ink = isSelected ? theme().ink : theme().mutedInk;
        drawLine(m_painter, boxes.name, labelOfRow(m_content, row.id),
                 {TextStyle::Small, shown.isPinnedCopy ? inkOf(provenanceOf(row.id)) : ink});
        if (const bool isPinned = m_scene.layout().isPinned(row.id);
            isPinned || m_marks.hoveredRow == row.id) {
            paintGlyph(Glyph::Pin, boxes.pin, isPinned ? theme().ink : theme().faintInk);
        }
        if (!boxes.fold.isEmpty() && !row.isFolded) {
            paintGlyph(Glyph::Fold, boxes.fold, theme().mutedInk);
        } else if (!boxes.fold.isEmpty()) {
            QRectF chip(0, 0, boxes.fold.width() - 2, std::min(boxes.fold.height(), 15.0));
            chip.moveCenter(boxes.fold.center().toPoint());
            drawRounded(m_painter, chip, 4, theme().border);
            drawLine(m_painter, chip, "×" + QString::number(row.groupSize),
                     {TextStyle::Small, theme().ink, Qt::AlignHCenter});
        }
    }

    void paintPick(const ShownRow& shown, const std::vector<PlacedBand>& bands) {
        const Spot& pick = *m_marks.pick;
        const std::optional<TimeRange> range = m_content.rangeOf(pick);
        if (!range || bands.empty() || range->endSeconds < m_scale.startSeconds() ||
            range->startSeconds > m_scale.endSeconds()) {
            return;
        }
        auto placed = std::ranges::find(bands, pick.item.band, &PlacedBand::band);
        if (placed == bands.end()) {
            placed = std::ranges::find_if(bands, [&pick](const PlacedBand& each) {
                return each.band.track == pick.item.band.track &&
                       each.band.lane == pick.item.band.lane;
            });
        }
        const QRectF box = boxOf(*range, m_scale, placed != bands.end() ? placed->box : shown.box);
        const bool isIdle = pick.kind == PickKind::Idle;
        drawRounded(m_painter, box.adjusted(-1, -1, 1, 1), 2,
                    isIdle ? QBrush(washOf(theme().ink, 0.1F)) : Qt::NoBrush,
                    QPen(theme().ink, isIdle ? 1 : 2, isIdle ? Qt::DashLine : Qt::SolidLine));
    }

    void paintOverRows() {
        m_painter.save();
        m_painter.setClipRect(m_scene.rowArea().adjusted(m_scale.left(), 0, -kSceneMargin, 0));
        if (m_marks.tracedMicrobatch >= 0 && m_scene.detail() == Detail::Cells) {
            for (int section = 0; section < m_content.sectionCount(); ++section) {
                drawMicrobatchPath(m_painter,
                                   pathOfMicrobatch(m_scene, section, m_marks.tracedMicrobatch));
            }
        } else if (m_marks.showsArrows) {
            drawArrows(m_painter, transferArrowsOf(m_scene));
        }
        m_painter.setClipRect(m_scene.rowArea());
        const std::vector<QRectF> headings = m_scene.headingBoxes();
        for (int section = 0; section < std::ssize(headings); ++section) {
            paintHeading(section, headings[section]);
        }
        m_painter.restore();
    }

    void paintHeading(int section, const QRectF& line) {
        const QColor ink = inkOf(m_scene.sections()[section].provenance);
        const QRectF box = line.adjusted(0, line.top() > m_scene.rowArea().top() ? 2 : 0, 0, -1);
        m_painter.fillRect(box, tint(ink, 0.1));
        const QRectF words = box.adjusted(kSceneMargin, 0, -kSceneMargin, 0);
        drawLine(m_painter, words, headingOf(m_content, section), {TextStyle::SmallStrong, ink});
        if (m_content.recordingsOf(section).size() > 1 && recordingsOnScreen(section).empty()) {
            drawLine(m_painter, words, QObject::tr("No timeline here: F goes to the nearest"),
                     {TextStyle::Small, ink, Qt::AlignRight});
        }
    }

    /// From the ruler down. It is null unless a range is marked and in view.
    QRectF rangeBox() const {
        const std::optional<TimeRange>& range = m_marks.range;
        if (!range || range->endSeconds < m_scale.startSeconds() ||
            range->startSeconds > m_scale.endSeconds()) {
            return {};
        }
        QRectF all = m_scene.box();
        all.setTop(m_scene.rulerArea().top());
        return boxOf(*range, m_scale, all);
    }

    QString rangeLength() const { return toQt(formatSeconds(m_marks.range->seconds())); }

    /// Where the ruler shows that length.
    QRectF rangeChip() const {
        const QRectF box = rangeBox();
        if (box.isNull()) {
            return {};
        }
        const double width = textWidth(rangeLength(), TextStyle::SmallStrong) + 12;
        const double left = std::min(box.center().x() - width / 2, m_scene.box().right() - width);
        return {left, box.top() + 1, width, 16};
    }

    void paintRange() {
        const QRectF box = rangeBox();
        if (box.isNull()) {
            return;
        }
        m_painter.fillRect(box, washOf(theme().ink, 0.07F));
        for (const double x : {box.left(), box.right() - 1}) {
            m_painter.fillRect(QRectF(x, box.top(), 1, box.height()), theme().ink);
        }
        const QRectF chip = rangeChip();
        drawRounded(m_painter, chip, 4, theme().ink);
        drawLine(m_painter, chip, rangeLength(),
                 {TextStyle::SmallStrong, theme().surface, Qt::AlignHCenter});
    }

    QPainter& m_painter;
    const TimelineScene& m_scene;
    const TimelineContent& m_content;
    const TimeScale& m_scale;
    const SceneMarks& m_marks;
    BandPainter m_bands;
};

} // namespace

void paintScene(QPainter& painter, const TimelineScene& scene, const SceneMarks& marks) {
    ScenePainter(painter, scene, marks).paint();
}

} // namespace weft::studio
