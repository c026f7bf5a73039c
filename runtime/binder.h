#pragma once

#include "core/program/program.h"
#include "runtime/kernel_arguments.h"

namespace weft {

/// Resolves what an instruction names to what it is on one rank: operands to addresses in the
/// arena, and a peer's place in the pipeline to its rank.
class Binder {
public:
    Binder(const Program& program, int rank, std::byte* arena)
        : m_mesh(program.mesh),
          m_program(program.ofRank(rank)),
          m_rank(rank),
          m_coordinates(program.mesh.coordinates(rank)),
          m_arena(arena) {}

    TensorView view(const Bindings& buffers, const Operand& operand) const {
        const Shape origin =
            shardOrigin(operand.layout, operand.shape, m_mesh.sizes(), m_coordinates);
        return {
            .data = m_arena + m_program.offsetOf(buffers, operand),
            .type = operand.element,
            .rows = operand.shape.rows,
            .columns = operand.shape.columns,
            .rowStride = operand.rowStride,
            .firstRow = origin.rows,
            .firstColumn = origin.columns,
        };
    }

    int peerOf(const Call& call) const { return m_mesh.moved(m_rank, Axis::Pipeline, call.peer); }

private:
    const Mesh& m_mesh;
    const RankProgram& m_program;
    int m_rank;
    PerAxis m_coordinates;
    std::byte* m_arena;
};

} // namespace weft
