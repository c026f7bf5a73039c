#include "core/program/routine_library.h"

#include "core/base/check.h"
#include "core/program/routine_check.h"

#include <algorithm>

namespace weft {

RoutineLibrary::RoutineLibrary(const Model& model, const Plan& plan, bool splitBackward) {
    for (const BlockKind kind : allValues<BlockKind>()) {
        if (const Graph& graph = model.graphs[kind]; !graph.nodes.empty()) {
            m_blocks[kind] = lowerBlock(graph, splitBackward);
            addUpdateRoutines(m_blocks[kind], graph, plan);
        }
    }
}

std::optional<int> RoutineLibrary::routineFor(BlockKind kind, Duty duty) {
    const BlockRoutines& block = m_blocks[kind];
    if (block.routines[duty].instructions.empty()) {
        return std::nullopt;
    }
    return numberOf(m_numbers[kind][duty], block.routines[duty], block.regionBytes);
}

int RoutineLibrary::clearTotals() {
    return numberOf(m_clearTotals, clearTotalsRoutine(), {});
}

int RoutineLibrary::sumTotals() {
    return numberOf(m_sumTotals, sumTotalsRoutine(), {});
}

int RoutineLibrary::numberOf(std::optional<int>& number, const Routine& routine,
                             const RegionBytes& bytes) {
    if (number) {
        return *number;
    }
    if (const std::optional<std::string> fault = findFault(routine, bytes)) {
        brokenInvariant(*fault);
    }
    std::vector<Region>& regions = m_regions.emplace_back();
    for (const Instruction& instruction : routine.instructions) {
        for (const Operand& operand : operandsOf(instruction)) {
            if (std::ranges::count(regions, operand.region) == 0) {
                regions.push_back(operand.region);
            }
        }
    }
    number = static_cast<int>(m_routines.size());
    m_routines.push_back(routine);
    return *number;
}

} // namespace weft
