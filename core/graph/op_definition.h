#pragma once

#include "core/graph/graph.h"

namespace weft {

class GradientRule;

/// The shape and layout rule of an op, written like an einsum: "ti,oi->to".
///
/// Each operand has a letter for its rows and one for its columns. Dimensions with one letter
/// have one extent, and are sharded together. A capital is sharded with its small letter but has
/// an extent of its own, and `_` is tied to nothing. A mesh axis may shard one of the `shardable`
/// letters: inputs without it are then replicated, and outputs without it are pending sums.
///
/// An op that is linear in its first inputs may take them as pending sums, and gives pending sums.
/// A product is linear in each factor by itself, and so may take only one of them as such.
struct Form {
    std::string_view operands;
    std::string_view shardable;
    std::size_t linearInputs = 0;
    bool isProduct = false;
};

/// An output that the kernel can write over an input which is no longer needed.
struct InPlace {
    int output = 0;
    int input = 0;
    bool required = false;
};

struct OperandSize {
    Shape shape;
    DataType element = DataType::Float32;

    /// In floating point, since a global shape can overflow an integer.
    double elements() const { return static_cast<double>(shape.rows) * shape.columns; }
    double bytes() const { return elements() * bytesOf(element); }
};

struct OperandSizes {
    std::vector<OperandSize> inputs;
    std::vector<OperandSize> outputs;
    Attributes attributes;
};

enum class Arithmetic : std::uint8_t { None, Matmul, Attention };

struct Work {
    double bytes = 0; ///< Moved to and from memory.
    Arithmetic arithmetic = Arithmetic::None;
    double flops = 0;
    /// What MFU credits, which counts the masked half of causal attention too.
    double modelFlops = 0;
    /// Of a matmul: the shape of each of its results, and the bytes that move once they are summed.
    Shape product;
    double epilogueBytes = 0;
};

/// Each operand passes through memory once.
Work streamingWork(const OperandSizes& sizes);

/// Everything that the compiler knows of an op.
struct OpDefinition {
    /// One for each number of operands. None for ops that no graph checks by factors.
    std::vector<Form> forms;
    std::vector<InPlace> inPlace;
    void (*backward)(GradientRule&) = nullptr;
    Work (*work)(const OperandSizes&) = streamingWork;
    /// Selective recomputation drops its first result.
    bool isCheapToRepeat = false;
};

const OpDefinition& definitionOf(OpKind kind);

namespace definitions {
#define WEFT_OP(Kind, function, ...) OpDefinition function();
#include "core/graph/ops.def"
} // namespace definitions

/// The model FLOPs of a graph's forward pass, on all ranks together.
double forwardModelFlops(const Graph& graph);
/// With its backward pass: three times that, but twice for a matmul whose weight is frozen.
double trainingModelFlops(const Graph& graph);

} // namespace weft
