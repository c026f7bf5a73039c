#pragma once

#include "core/model/model.h"

namespace weft {

/// Declares a block's inputs and parameters with the layouts that the plan's policies give them.
///
/// Data parallelism is the same everywhere: tokens are sharded, and weights are replicated with
/// their gradients pending. A policy decides the tensor axis, and Megatron's comes in two halves:
/// `fanOut` shards a matmul's output features, and `fanIn` sums over sharded input features.
class BlockBuilder {
public:
    BlockBuilder(const Job& job, BlockKind kind);

    Graph& graph() { return m_graph; }

    ValueId input();
    ValueId tokens(std::string name, std::int64_t shift);
    ValueId rotaryTable();

    struct Matrix {
        std::string name;
        std::vector<Piece> pieces;
        std::int64_t inputFeatures = 0;
        bool transposedInCheckpoint = false;
        float initialDeviation = 0.02F;
    };
    ValueId weight(const Matrix& matrix, Placement overTensorAxis);
    ValueId gain(const std::string& name);
    ValueId bias(const std::string& name);
    /// For a matmul that fans out.
    ValueId bias(std::string name, std::vector<Piece> pieces, ShardingPolicy policy);

    ValueId fanOut(const std::string& name, ValueId x, const Matrix& matrix, ShardingPolicy policy,
                   ValueId bias = kNoValue);
    ValueId fanIn(const std::string& name, ValueId x, const Matrix& matrix, ShardingPolicy policy);

    AttentionAttributes causalAttention() const;

    /// `output` is kNoValue for the block that ends in the loss.
    Graph finish(ValueId output);

private:
    TensorType perToken(DataType element, std::int64_t features) const;
    TensorType parameterType(Shape shape, Placement overTensorAxis) const;

    const Job& m_job;
    DataType m_element;
    Graph m_graph;
};

/// A parameter that is one tensor of the checkpoint.
std::vector<Piece> whole(const std::string& checkpointName, std::int64_t features);

/// `sharded` under Megatron's policy, and replicated otherwise.
Placement placementUnder(ShardingPolicy policy, Placement sharded);

} // namespace weft
