#include "core/model/block_builder.h"

#include "core/graph/ops.h"

namespace weft {
namespace {

std::int64_t featuresOf(const std::vector<Piece>& pieces) {
    std::int64_t features = 0;
    for (const Piece& piece : pieces) {
        features += piece.features;
    }
    return features;
}

DataType elementOf(Precision precision) {
    constexpr EnumArray<Precision, DataType> kElements{
        {DataType::Float32, DataType::BFloat16, DataType::Float16}};
    return kElements[precision];
}

} // namespace

std::vector<Piece> whole(const std::string& checkpointName, std::int64_t features) {
    return {{checkpointName, features}};
}

Placement placementUnder(ShardingPolicy policy, Placement sharded) {
    return policy == ShardingPolicy::Megatron ? sharded : Placement::Replicated;
}

BlockBuilder::BlockBuilder(const Job& job, BlockKind kind)
    : m_job(job),
      m_element(elementOf(job.plan.training.precision)),
      m_graph{.name = std::string(nameOf(kind)), .meshSizes = job.mesh.sizes()} {}

TensorType BlockBuilder::perToken(DataType element, std::int64_t features) const {
    const TrainingPlan& training = m_job.plan.training;
    const std::int64_t rows =
        m_job.mesh.size(Axis::Data) * training.microBatch * training.sequenceLength;
    return {element, {rows, features}, placed({}, Axis::Data, Placement::ShardedRows)};
}

TensorType BlockBuilder::parameterType(Shape shape, Placement overTensorAxis) const {
    const Layout layout = placed({}, Axis::Data, Placement::ReplicatedGradientPending);
    return {m_element, shape, placed(layout, Axis::Tensor, overTensorAxis)};
}

ValueId BlockBuilder::input() {
    return m_graph.add({"input", perToken(m_element, m_job.model.hidden), Role::Input});
}

ValueId BlockBuilder::tokens(std::string name, std::int64_t shift) {
    return ops::loadTokens(m_graph, std::move(name), perToken(DataType::Int32, 1),
                           {m_job.plan.training.sequenceLength, shift});
}

ValueId BlockBuilder::rotaryTable() {
    const Shape shape{m_job.plan.training.sequenceLength, m_job.model.headDim};
    return m_graph.add({"angles", {DataType::Float32, shape}, Role::RotaryTable, false});
}

ValueId BlockBuilder::weight(const Matrix& matrix, Placement overTensorAxis) {
    return m_graph.addParameter({
        .name = matrix.name,
        .type = parameterType({featuresOf(matrix.pieces), matrix.inputFeatures}, overTensorAxis),
        .pieces = matrix.pieces,
        .transposedInCheckpoint = matrix.transposedInCheckpoint,
        .initialDeviation = matrix.initialDeviation,
    });
}

ValueId BlockBuilder::gain(const std::string& name) {
    const ValueId id = bias(name);
    m_graph.parameters.back().initialMean = 1;
    return id;
}

ValueId BlockBuilder::bias(const std::string& name) {
    return bias(name, whole(name, m_job.model.hidden), ShardingPolicy::Replicated);
}

ValueId BlockBuilder::bias(std::string name, std::vector<Piece> pieces, ShardingPolicy policy) {
    const Shape shape{1, featuresOf(pieces)};
    return m_graph.addParameter({
        .name = std::move(name),
        .type = parameterType(shape, placementUnder(policy, Placement::ShardedColumns)),
        .isVector = true,
        .pieces = std::move(pieces),
    });
}

ValueId BlockBuilder::fanOut(const std::string& name, ValueId x, const Matrix& matrix,
                             ShardingPolicy policy, ValueId bias) {
    const ValueId shared =
        ops::reshard(m_graph, name + ".input", x, Axis::Tensor,
                     placementUnder(policy, Placement::ReplicatedGradientPending));
    return ops::linear(m_graph, name, shared,
                       weight(matrix, placementUnder(policy, Placement::ShardedRows)), bias);
}

ValueId BlockBuilder::fanIn(const std::string& name, ValueId x, const Matrix& matrix,
                            ShardingPolicy policy) {
    const ValueId partial = ops::linear(
        m_graph, name, x, weight(matrix, placementUnder(policy, Placement::ShardedColumns)));
    return ops::reshard(m_graph, name + ".sum", partial, Axis::Tensor, Placement::Replicated);
}

AttentionAttributes BlockBuilder::causalAttention() const {
    const std::int64_t length = m_job.plan.training.sequenceLength;
    return {.headDim = m_job.model.headDim, .queryLength = length, .keyLength = length};
}

Graph BlockBuilder::finish(ValueId output) {
    if (output != kNoValue) {
        m_graph.values[output].role = Role::Output;
    }
    return std::move(m_graph);
}

} // namespace weft
