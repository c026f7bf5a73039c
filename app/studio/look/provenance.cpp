#include "app/studio/look/provenance.h"

#include "app/studio/look/text.h"

#include <QImage>
#include <QObject>

namespace weft::studio {

QString measuredOn(Venue venue) {
    return QObject::tr("measured on %1").arg(toQt(processorOf(venue)));
}

QColor inkOf(Provenance provenance) {
    return provenance == Provenance::Simulated ? theme().accent : theme().measured;
}

QPen penOf(Provenance provenance, const QColor& color, double width) {
    QPen pen(color, width, Qt::SolidLine, Qt::FlatCap, Qt::RoundJoin);
    if (provenance == Provenance::Simulated) {
        pen.setDashPattern({3, 2});
    }
    return pen;
}

QBrush brushOf(Provenance provenance, const QColor& color) {
    if (provenance == Provenance::Measured) {
        return color;
    }
    constexpr int kPitch = 6;
    constexpr int kStripeWidth = 2;
    QImage tile(kPitch, kPitch, QImage::Format_RGB32);
    tile.fill(color);
    const QColor pale = tint(color, 0.55);
    for (int y = 0; y < kPitch; ++y) {
        for (int offset = 0; offset < kStripeWidth; ++offset) {
            tile.setPixelColor((kPitch - y + offset) % kPitch, y, pale);
        }
    }
    return tile;
}

} // namespace weft::studio
