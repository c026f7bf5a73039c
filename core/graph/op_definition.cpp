#include "core/graph/op_definition.h"

namespace weft {
namespace {

std::vector<OperandSize> globalSizes(const Graph& graph, const std::vector<ValueId>& ids) {
    std::vector<OperandSize> sizes;
    sizes.reserve(ids.size());
    for (const ValueId id : ids) {
        sizes.push_back({graph.type(id).shape, graph.type(id).element});
    }
    return sizes;
}

double modelFlopsOf(const Graph& graph, const Node& node) {
    if (node.phase != Phase::Forward) {
        return 0;
    }
    const OperandSizes sizes{globalSizes(graph, node.inputs), globalSizes(graph, node.outputs),
                             node.attributes};
    return definitionOf(node.kind).work(sizes).modelFlops;
}

} // namespace

Work streamingWork(const OperandSizes& sizes) {
    Work work;
    for (const auto* operands : {&sizes.inputs, &sizes.outputs}) {
        for (const OperandSize& operand : *operands) {
            work.bytes += operand.bytes();
        }
    }
    return work;
}

const OpDefinition& definitionOf(OpKind kind) {
    static const EnumArray<OpKind, OpDefinition> kDefinitions{{
#define WEFT_OP(Kind, function, ...) definitions::function(),
#include "core/graph/ops.def"
    }};
    return kDefinitions[kind];
}

double forwardModelFlops(const Graph& graph) {
    double flops = 0;
    for (const Node& node : graph.nodes) {
        flops += modelFlopsOf(graph, node);
    }
    return flops;
}

double trainingModelFlops(const Graph& graph) {
    double flops = 0;
    for (const Node& node : graph.nodes) {
        const bool isMatmul = node.kind == OpKind::Linear || node.kind == OpKind::ExpertLinear;
        const bool isFrozen = isMatmul && !graph.values[node.inputs[1]].differentiable;
        flops += (isFrozen ? 2 : 3) * modelFlopsOf(graph, node);
    }
    return flops;
}

} // namespace weft
