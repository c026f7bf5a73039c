#pragma once

#include "core/graph/graph.h"

/// The forward ops, as a model family writes them. `name` names the result.
namespace weft::ops {

/// `type` is that of the ids: one for each token.
ValueId loadTokens(Graph& graph, std::string name, const TensorType& type, TokenAttributes which);
ValueId loadRows(Graph& graph, std::string name, const TensorType& type, RowAttributes which);
ValueId embedding(Graph& graph, std::string name, ValueId ids, ValueId table);

ValueId layerNorm(Graph& graph, const std::string& name, ValueId x, ValueId gain, ValueId bias,
                  float epsilon);
ValueId rmsNorm(Graph& graph, const std::string& name, ValueId x, ValueId gain, float epsilon);
/// A head is as wide as `gain`.
ValueId headNorm(Graph& graph, const std::string& name, ValueId x, ValueId gain, float epsilon);

ValueId linear(Graph& graph, std::string name, ValueId x, ValueId weight, ValueId bias = kNoValue);

ValueId add(Graph& graph, std::string name, ValueId a, ValueId b, ValueId bias = kNoValue);
ValueId addBias(Graph& graph, std::string name, ValueId x, ValueId bias);
/// `kind` is Gelu, ExactGelu or Relu.
ValueId activate(Graph& graph, std::string name, OpKind kind, ValueId x);
ValueId dropout(Graph& graph, std::string name, ValueId x, const DropoutAttributes& attributes);
ValueId scale(Graph& graph, std::string name, ValueId x, double factor);
ValueId swiGlu(Graph& graph, std::string name, ValueId gate, ValueId up);

/// The values of a parameter that is stored in a coding.
ValueId decode(Graph& graph, ValueId words);
/// Rounds an activation or a parameter. The gradient passes straight through.
ValueId fakeQuantize(Graph& graph, std::string name, ValueId x, const BlockCoding& coding);

ValueId rotary(Graph& graph, std::string name, ValueId x, ValueId table, std::int64_t headDim);
ValueId attention(Graph& graph, const std::string& name, ValueId queries, ValueId keys,
                  ValueId values, const AttentionAttributes& attributes);

/// A few numbers for each token from each shard of the logits, which come first, gathered.
ValueId summariseShards(Graph& graph, OpKind kind, const std::vector<ValueId>& operands,
                        const std::string& name, std::int64_t columnsEach);

/// The mean loss of the step, from logits that may be sharded by vocabulary. The ranks exchange
/// two numbers a token, in one all-gather.
ValueId crossEntropy(Graph& graph, ValueId logits, ValueId targets);

/// The mean over the step's rows, and over columns.
ValueId squaredError(Graph& graph, ValueId y, ValueId targets);

/// As OpKind::Route describes them.
struct Routes {
    ValueId weights = kNoValue;
    ValueId rows = kNoValue;
    ValueId counts = kNoValue;
};
/// Also tallies the experts' load, in a row for each of `layers`.
Routes route(Graph& graph, const std::string& name, ValueId logits, std::int64_t choices,
             std::int64_t layers, const RoutingAttributes& attributes);
ValueId dispatch(Graph& graph, std::string name, ValueId x, const Routes& routes,
                 std::int64_t segmentRows);
ValueId combine(Graph& graph, std::string name, ValueId slots, const Routes& routes);
ValueId expertLinear(Graph& graph, std::string name, ValueId slots, ValueId weight, ValueId counts,
                     ExpertAttributes attributes);
/// `operands` as OpKind::Exchange has them. The first itself where experts are not spread.
ValueId exchange(Graph& graph, std::string name, const std::vector<ValueId>& operands,
                 ExpertAttributes attributes = {});

struct ColumnRange {
    std::string name;
    std::int64_t columns = 0;
};
std::vector<ValueId> split(Graph& graph, ValueId x, const std::vector<ColumnRange>& ranges);
ValueId join(Graph& graph, std::string name, const std::vector<ValueId>& ranges);

/// `x` itself if it already has that placement.
ValueId reshard(Graph& graph, std::string name, ValueId x, Axis axis, Placement placement);

} // namespace weft::ops
