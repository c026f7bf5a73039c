#pragma once

#include "app/studio/look/theme.h"
#include "core/trace/venue.h"

#include <QPen>
#include <QString>

namespace weft::studio {

/// Where a figure comes from. The two differ in form as well as colour: what is simulated is
/// dashed, hatched or outlined, and what is measured is solid.
enum class Provenance : std::uint8_t { Simulated, Measured };

/// "measured on CPU". A tag has it in capitals.
QString measuredOn(Venue venue);

/// For words that name the provenance.
QColor inkOf(Provenance provenance);
/// For a curve, or a bar's outline.
QPen penOf(Provenance provenance, const QColor& color, double width = 1.5);
/// For an area or a bar.
QBrush brushOf(Provenance provenance, const QColor& color);

} // namespace weft::studio
