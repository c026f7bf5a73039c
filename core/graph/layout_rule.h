#pragma once

#include "core/graph/graph.h"

// Applies the Forms of op_definition.h. No collective is ever inferred: a graph that needs one
// says so with a Reshard, and is refused otherwise.

namespace weft {

/// An output of an op, short of the layout that follows from its inputs.
struct Result {
    std::string name;
    DataType element = DataType::Float32;
    Shape shape;
    bool differentiable = true;
};

/// Appends a node whose outputs take the layouts that the op's form gives them.
std::vector<ValueId> apply(Graph& graph, OpKind kind, const std::vector<ValueId>& inputs,
                           const std::vector<Result>& results, const Attributes& attributes = {});

/// The same, for one output of the first input's element type.
ValueId apply(Graph& graph, OpKind kind, const std::vector<ValueId>& inputs, std::string name,
              Shape shape, const Attributes& attributes = {});

/// The first node that uses a value before it exists, or whose shapes or layouts break its op's
/// form. Empty if the graph is sound.
std::optional<std::string> findFault(const Graph& graph);

} // namespace weft
