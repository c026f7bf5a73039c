#pragma once

#include "app/studio/widgets/cell_table.h"
#include "core/profile/breakdown.h"

namespace weft::studio {

/// The kernels, or the collectives, that take longest.
class NameTable : public CellTable {
public:
    /// `onChosen` gets the name in a row that the user has selected.
    explicit NameTable(const std::function<void(const QString&)>& onChosen);

    void setBreakdown(const ProfileBreakdown& breakdown);
    /// Under the switch between the two.
    QWidget* inCard();

private:
    void refill();
    const std::vector<NameTotal>& shown() const {
        return m_showsKernels ? m_kernels : m_collectives;
    }

    std::vector<NameTotal> m_kernels;
    std::vector<NameTotal> m_collectives;
    bool m_showsKernels = true;
};

} // namespace weft::studio
