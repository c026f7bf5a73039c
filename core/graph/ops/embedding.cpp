#include "core/graph/backward.h"
#include "core/graph/layout_rule.h"
#include "core/graph/op_definition.h"
#include "core/graph/ops.h"

namespace weft {
namespace {

void embeddingBackward(GradientRule& rule) {
    rule.emit(OpKind::EmbeddingWeightGradient, {rule.input(0), rule.outputGradient()}, {1});
}

void positionsBackward(GradientRule& rule) {
    rule.emit(OpKind::PositionsWeightGradient, {rule.outputGradient()}, {1});
    rule.contribute(0, rule.outputGradient());
}

// A lookup touches only the rows that it names, however large the table.

Work lookupWork(const OperandSizes& sizes) {
    return {.bytes = 2 * sizes.outputs[0].bytes()};
}

Work scatterWork(const OperandSizes& sizes) {
    const OperandSize rowsTouched{sizes.inputs.back().shape, sizes.outputs[0].element};
    return {.bytes = sizes.inputs.back().bytes() + 2 * rowsTouched.bytes()};
}

} // namespace

std::vector<OpDefinition> embeddingOps() {
    return {
        {.kind = OpKind::LoadTokens, .forms = {{"->t_", "t"}}},
        {.kind = OpKind::Embedding,
         .forms = {{"t_,vh->th", "tvh"}},
         .backward = embeddingBackward,
         .work = lookupWork},
        {.kind = OpKind::EmbeddingWeightGradient,
         .forms = {{"t_,th->vh", "tvh"}},
         .work = scatterWork},
        {.kind = OpKind::AddPositions,
         .forms = {{"th,_h->th", "th"}},
         .backward = positionsBackward},
        {.kind = OpKind::PositionsWeightGradient, .forms = {{"th->_h", "th"}}, .work = scatterWork},
    };
}

ValueId ops::loadTokens(Graph& graph, std::string name, const TensorType& type,
                        TokenAttributes which) {
    const Value ids{.name = std::move(name), .type = type, .differentiable = false};
    return graph.emit(OpKind::LoadTokens, {}, {ids}, which).front();
}

ValueId ops::embedding(Graph& graph, std::string name, ValueId ids, ValueId table) {
    const Result result{std::move(name),
                        graph.type(table).element,
                        {graph.type(ids).shape.rows, graph.type(table).shape.columns}};
    return apply(graph, OpKind::Embedding, {ids, table}, {result}).front();
}

ValueId ops::addPositions(Graph& graph, std::string name, ValueId x, ValueId table,
                          std::int64_t sequenceLength) {
    return apply(graph, OpKind::AddPositions, {x, table}, std::move(name), graph.type(x).shape,
                 SequenceAttributes{sequenceLength});
}

} // namespace weft
