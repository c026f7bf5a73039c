#include "app/studio/timeline/row_bands.h"

#include "app/studio/look/painting.h"
#include "app/studio/look/text.h"

#include <QObject>

#include <cmath>

namespace weft::studio {
namespace {

constexpr int kMostThinTracks = kEnumCount<Stream> - 1;
constexpr double kOpenRowPadding = 3;
constexpr double kLegibleBarHeight = 13;
constexpr double kLegibleThinPitch = 2;

/// What is left of a closed row for its bars, beside its padding and its thin lines.
double barHeightIn(double rowHeight, double pitch, std::size_t thinTracks) {
    return rowHeight + 1 - pitch * static_cast<double>(thinTracks + 2);
}

} // namespace

RowShape::RowShape(const TimelineContent& content, RowId row)
    : m_isProfile(content.timelineOf(row).script().isProfile) {
    for (const Track& track : content.timelineOf(row).tracks()) {
        m_tracks.push_back({toQt(track.name), static_cast<int>(track.lanes.size()), {}});
        for (const Stream stream : allValues<Stream>()) {
            m_tracks.back().hasKernelsOn[stream] = track.kernelShares[stream] > 0;
        }
    }
    const auto& history = content.sections()[row.section].history;
    if (history && !history->mostLanes.empty()) {
        for (const Stream stream : allValues<Stream>()) {
            m_tracks[static_cast<int>(stream)].lanes = history->mostLanes[row.row][stream];
        }
    }
}

std::vector<PlacedBand> RowShape::closed(const QRectF& box, Detail detail,
                                         const std::vector<int>& thinTracks) const {
    if (m_tracks.empty()) {
        return {};
    }
    double pitch = std::clamp(std::floor(box.height() / 10), 1.0, 4.0);
    while (pitch > 1 && barHeightIn(box.height(), pitch, thinTracks.size()) < kLegibleBarHeight) {
        --pitch;
    }
    QRectF rest = box.adjusted(0, pitch - 1, 0, -pitch);
    const QRectF main = takeTop(rest, barHeightIn(box.height(), pitch, thinTracks.size()));

    std::vector<PlacedBand> bands;
    const int lanes = std::min(m_tracks.front().lanes, kMaxLanes);
    const bool showsKernels = detail == Detail::Kernels && !m_isProfile;
    for (int lane = 0; lane < lanes; ++lane) {
        const double top = std::floor(main.top() + lane * main.height() / lanes);
        const double bottom = std::floor(main.top() + (lane + 1) * main.height() / lanes);
        const QRectF share(main.left(), top, main.width(), std::max(bottom - top, 1.0));
        const bool inCells = detail == Detail::Cells && !m_isProfile;
        bands.push_back({{0, lane, inCells ? Detail::Cells : Detail::Blocks}, share, showsKernels});
        if (showsKernels) {
            bands.push_back({{0, lane, Detail::Kernels}, share});
        }
    }
    for (const int track : thinTracks) {
        const QRectF line = takeTop(rest, pitch).adjusted(0, pitch > 2 ? 1 : 0, 0, 0);
        const int ownLanes = track < std::ssize(m_tracks) ? m_tracks[track].lanes : 0;
        for (int lane = 0; lane < std::min(ownLanes, kMaxLanes); ++lane) {
            bands.push_back({{track, lane}, line});
        }
        const auto stream = static_cast<Stream>(track);
        for (int lane = 0; lane < lanes && m_tracks.front().hasKernelsOn[stream]; ++lane) {
            bands.push_back({{0, lane, Detail::Kernels, stream}, line});
        }
    }
    return bands;
}

std::vector<PlacedBand> RowShape::open(const QRectF& box) const {
    std::vector<PlacedBand> bands;
    for (int track = 0; track < std::ssize(m_tracks); ++track) {
        addOpenBands(track, bands);
    }
    // A step's first line is its cells, beside the rank's name. A profile has nothing there.
    QRectF rest = box.adjusted(0, kOpenRowPadding + (m_isProfile ? kOpenBandPitch : 0), 0, 0);
    for (PlacedBand& band : bands) {
        band.box = takeTop(rest, kOpenBandPitch).adjusted(0, 0, 0, -1);
    }
    return bands;
}

double RowShape::openHeight() const {
    const std::vector<PlacedBand> bands = open({});
    return std::max(bands.empty() ? 0 : bands.back().box.bottom(), kOpenBandPitch) +
           kOpenRowPadding;
}

void RowShape::addOpenBands(int track, std::vector<PlacedBand>& bands) const {
    const TrackShape& shape = m_tracks[track];
    const auto addLanes = [&](Detail detail, Stream stream, const QString& label) {
        for (int lane = 0; lane < shape.lanes; ++lane) {
            bands.push_back(
                {.band = {track, lane, detail, stream}, .label = lane == 0 ? label : ""});
        }
    };
    if (track == 0 && !m_isProfile) {
        addLanes(Detail::Cells, Stream::Compute, {});
    }
    addLanes(Detail::Blocks, Stream::Compute, shape.name);
    for (const Stream stream : allValues<Stream>()) {
        if (!shape.hasKernelsOn[stream]) {
            continue;
        }
        const QString what =
            stream == Stream::Compute ? QObject::tr("kernels") : toQt(nameOf(stream));
        addLanes(Detail::Kernels, stream, track == 0 ? what : shape.name + " › " + what);
    }
}

double leastLegibleHeight(std::size_t thinTracks) {
    return kLegibleBarHeight - barHeightIn(0, kLegibleThinPitch, thinTracks);
}

std::vector<int> thinTracksOf(const TimelineSection& section) {
    std::vector<int> tracks;
    for (int track = 1; track <= kMostThinTracks; ++track) {
        const Band kernels{0, 0, Detail::Kernels, static_cast<Stream>(track)};
        if (std::ranges::any_of(section.rows, [&](const auto& row) {
                return laneOf(*row, {track}) != nullptr || laneOf(*row, kernels) != nullptr;
            })) {
            tracks.push_back(track);
        }
    }
    return tracks;
}

} // namespace weft::studio
