#include "core/program/parameter_packing.h"

namespace weft {

ParameterPacking::ParameterPacking(const Graph& graph) : m_graph(graph), m_firstElements{0} {
    for (const Parameter& parameter : graph.parameters) {
        const std::int64_t width = bytesOf(parameter.type.element);
        const std::int64_t bytes = localShape(parameter.type, graph.meshSizes).elements() * width;
        m_firstElements.push_back(m_firstElements.back() + aligned(bytes) / width);
    }
}

DataType ParameterPacking::elementIn(Region region) const {
    return region == Region::Weights ? m_graph.parameters.front().type.element : DataType::Float32;
}

Region ParameterPacking::fullWeights() const {
    return elementIn(Region::Weights) == DataType::Float32 ? Region::Weights
                                                           : Region::MasterWeights;
}

Operand ParameterPacking::operand(int parameter, Region region) const {
    const TensorType& type = m_graph.parameters[parameter].type;
    const Shape shape = localShape(type, m_graph.meshSizes);
    const DataType element = elementIn(region);
    return {region,     firstElement(parameter) * bytesOf(element), element, shape, shape.columns,
            type.layout};
}

} // namespace weft
