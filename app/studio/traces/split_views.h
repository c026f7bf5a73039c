#pragma once

#include "app/studio/look/provenance.h"
#include "app/studio/widgets/cell_table.h"
#include "app/studio/widgets/figure_strip.h"
#include "core/profile/breakdown.h"

namespace weft::studio {

struct ProfileFindings;

Provenance provenanceOf(const Profile& profile);

/// The mean rank's step, with the plan's under each figure.
void showSplit(FigureStrip& strip, const ProfileFindings& findings);

/// Each rank's step as a bar and in numbers. A stage's simulated step heads its ranks.
class SplitTable : public CellTable {
public:
    SplitTable();

    void setFindings(const ProfileFindings& findings);
    /// Under its legend.
    QWidget* inCard();

private:
    class BarPainter;

    struct Bar {
        TimeSplit split;
        Provenance provenance = Provenance::Measured;
    };

    std::vector<Bar> m_bars; ///< By row, as given.
    double m_longestSeconds = 0;
};

} // namespace weft::studio
