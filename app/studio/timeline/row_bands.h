#pragma once

#include "app/studio/timeline/timeline_content.h"

#include <QRectF>
#include <QString>

namespace weft::studio {

inline constexpr double kOpenBandPitch = 17;

struct PlacedBand {
    Band band;
    QRectF box;
    bool isBackdrop = false; ///< Pale, since its kernels are drawn over it.
    QString label;           ///< In an open row.
};

/// The bands that a rank's row needs for all of its steps.
class RowShape {
public:
    RowShape(const TimelineContent& content, RowId row);

    /// The first track, over a thin line for each of `thinTracks`.
    std::vector<PlacedBand> closed(const QRectF& box, Detail detail,
                                   const std::vector<int>& thinTracks) const;
    /// Every track, from coarse to fine.
    std::vector<PlacedBand> open(const QRectF& box) const;
    double openHeight() const;

private:
    struct TrackShape {
        QString name;
        int lanes = 0;
        EnumArray<Stream, bool> hasKernelsOn;
    };

    void addOpenBands(int track, std::vector<PlacedBand>& bands) const;

    std::vector<TrackShape> m_tracks;
    bool m_isProfile = false;
};

/// Of a closed row with so many thin lines, so that its bars have room for their labels.
double leastLegibleHeight(std::size_t thinTracks);

/// Those that a closed row of the section has a line for, so that all of its rows look alike.
std::vector<int> thinTracksOf(const TimelineSection& section);

} // namespace weft::studio
