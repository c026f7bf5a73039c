#pragma once

#include "core/graph/graph.h"
#include "core/program/routine.h"

namespace weft {

/// Where a block's parameters lie in each region of their state. The order is the same in all,
/// so one collective can reduce a whole block's gradients.
class ParameterPacking {
public:
    explicit ParameterPacking(const Graph& graph);

    /// With the padding between parameters.
    std::int64_t elements() const { return m_firstElements.back(); }
    std::int64_t firstElement(int parameter) const { return m_firstElements[parameter]; }
    /// Only the weights themselves may be narrower than fp32.
    DataType elementIn(Region region) const;
    /// The weights in fp32: the master copy in mixed precision, and otherwise the only one.
    Region fullWeights() const;
    Operand operand(int parameter, Region region) const;

private:
    const Graph& m_graph;
    std::vector<std::int64_t> m_firstElements;
};

} // namespace weft
