#pragma once

#include "core/model/model.h"
#include "core/program/block_routines.h"

namespace weft {

/// Compiles each kind of block once, and numbers the routines as calls first ask for them.
class RoutineLibrary {
public:
    RoutineLibrary(const Model& model, const Plan& plan, bool splitBackward);

    /// Empty if the block has nothing to do for that duty.
    std::optional<int> routineFor(BlockKind kind, Duty duty);
    int clearTotals();
    int sumTotals();

    const Routine& routine(int index) const { return m_routines[index]; }
    const std::vector<Region>& regionsOf(int index) const { return m_regions[index]; }
    std::int64_t regionBytes(BlockKind kind, Region region) const {
        return m_blocks[kind].regionBytes[region];
    }

    std::vector<Routine> takeRoutines() { return std::move(m_routines); }

private:
    int numberOf(std::optional<int>& number, const Routine& routine, const RegionBytes& bytes);

    EnumArray<BlockKind, BlockRoutines> m_blocks;
    EnumArray<BlockKind, EnumArray<Duty, std::optional<int>>> m_numbers;
    std::optional<int> m_clearTotals;
    std::optional<int> m_sumTotals;
    std::vector<Routine> m_routines;
    std::vector<std::vector<Region>> m_regions;
};

} // namespace weft
