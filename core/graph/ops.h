#pragma once

#include "core/graph/graph.h"

/// The forward ops, as a model family writes them. `name` names the result.
namespace weft::ops {

/// `type` is that of the ids: one for each token.
ValueId loadTokens(Graph& graph, std::string name, const TensorType& type, TokenAttributes which);
ValueId embedding(Graph& graph, std::string name, ValueId ids, ValueId table);
ValueId addPositions(Graph& graph, std::string name, ValueId x, ValueId table,
                     std::int64_t sequenceLength);

ValueId layerNorm(Graph& graph, const std::string& name, ValueId x, ValueId gain, ValueId bias,
                  float epsilon);
ValueId rmsNorm(Graph& graph, const std::string& name, ValueId x, ValueId gain, float epsilon);

ValueId linear(Graph& graph, std::string name, ValueId x, ValueId weight, ValueId bias = kNoValue);

ValueId add(Graph& graph, std::string name, ValueId a, ValueId b, ValueId bias = kNoValue);
ValueId gelu(Graph& graph, std::string name, ValueId x);
ValueId swiGlu(Graph& graph, std::string name, ValueId gate, ValueId up);

ValueId rotary(Graph& graph, std::string name, ValueId x, ValueId table);
ValueId attention(Graph& graph, const std::string& name, ValueId queries, ValueId keys,
                  ValueId values, const AttentionAttributes& attributes);

/// The mean loss of the step, from logits that may be sharded by vocabulary. The ranks exchange
/// two numbers a token, in one all-gather.
ValueId crossEntropy(Graph& graph, ValueId logits, ValueId targets);

struct ColumnRange {
    std::string name;
    std::int64_t columns = 0;
};
std::vector<ValueId> split(Graph& graph, ValueId x, const std::vector<ColumnRange>& ranges);

/// `x` itself if it already has that placement.
ValueId reshard(Graph& graph, std::string name, ValueId x, Axis axis, Placement placement);

} // namespace weft::ops
