#include "app/studio/widgets/figure_strip.h"

#include "app/studio/look/text.h"
#include "app/studio/widgets/controls.h"

#include <QBoxLayout>

namespace weft::studio {

FigureStrip::FigureStrip()
    : m_tag(makeLabel({}, TextStyle::SmallStrong, Look::SimulatedTag)),
      m_hardware(makeParagraph({}, TextStyle::Small, Look::Muted)) {
    setLook(this, Look::Card);
    setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Fixed);
    m_tag->setObjectName("source");

    auto* source = new QWidget;
    source->setFixedWidth(140);
    QBoxLayout* column = makeColumn(source, {0, 0, 20, 0}, 3);
    column->addWidget(m_tag, 0, Qt::AlignLeft);
    column->addWidget(m_hardware, 1, Qt::AlignTop);
    makeRow(this, {12, 8, 12, 8}, 10)->addWidget(source);
}

void FigureStrip::setSource(const QString& tag, Look tagLook, const QString& hardware) {
    m_tag->setText(tag);
    setLook(m_tag, tagLook);
    m_hardware->setText(hardware);
}

void FigureStrip::setFigures(const std::vector<Figure>& figures) {
    while (m_tiles.size() < figures.size()) {
        m_tiles.push_back(addTile());
    }
    for (std::size_t index = 0; index < figures.size(); ++index) {
        const Figure& figure = figures[index];
        const Tile& tile = m_tiles[index];
        tile.frame->setToolTip(plainToolTip(figure.explanation));
        tile.caption->setText(figure.caption);
        tile.value->setObjectName(figure.caption);
        tile.value->setText(figure.value.isEmpty() ? "–" : figure.value);
        tile.note->setText(figure.note);
        setLook(tile.value, figure.isAlarming ? Look::ErrorText : Look::Plain);
        setLook(tile.note, figure.isAlarming ? Look::ErrorText : Look::Muted);
    }
}

FigureStrip::Tile FigureStrip::addTile() {
    const Tile tile{new QWidget, new ElidedLabel(TextStyle::Small, Look::Muted),
                    new ElidedLabel(TextStyle::Figure, Look::Plain),
                    new ElidedLabel(TextStyle::Small, Look::Muted)};
    // Equal widths, so that a figure stays where it is while its digits change.
    tile.frame->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    QBoxLayout* column = makeColumn(tile.frame, {}, 0);
    for (QLabel* label : {tile.caption, tile.value, tile.note}) {
        column->addWidget(label);
    }
    static_cast<QBoxLayout*>(layout())->addWidget(tile.frame, 1);
    return tile;
}

} // namespace weft::studio
