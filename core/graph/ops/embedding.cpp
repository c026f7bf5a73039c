#include "core/graph/backward.h"
#include "core/graph/layout_rule.h"
#include "core/graph/op_definition.h"
#include "core/graph/ops.h"

namespace weft {
namespace {

void embeddingBackward(GradientRule& rule) {
    rule.emit(OpKind::EmbeddingWeightGradient, {rule.input(0), rule.outputGradient()}, {1});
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

OpDefinition definitions::loadTokens() {
    return {.forms = {{"->t_", "t"}}};
}

OpDefinition definitions::loadRows() {
    return {.forms = {{"->th", "th"}}};
}

OpDefinition definitions::embedding() {
    return {.forms = {{"t_,vh->th", "tvh"}}, .backward = embeddingBackward, .work = lookupWork};
}

OpDefinition definitions::embeddingWeightGradient() {
    return {.forms = {{"t_,th->vh", "tvh"}}, .work = scatterWork};
}

ValueId ops::loadTokens(Graph& graph, std::string name, const TensorType& type,
                        TokenAttributes which) {
    const Value ids{.name = std::move(name), .type = type, .differentiable = false};
    return graph.emit(OpKind::LoadTokens, {}, {ids}, which).front();
}

ValueId ops::loadRows(Graph& graph, std::string name, const TensorType& type, RowAttributes which) {
    const Value rows{.name = std::move(name), .type = type, .differentiable = false};
    return graph.emit(OpKind::LoadRows, {}, {rows}, which).front();
}

ValueId ops::embedding(Graph& graph, std::string name, ValueId ids, ValueId table) {
    const Result result{std::move(name),
                        graph.type(table).element,
                        {graph.type(ids).shape.rows, graph.type(table).shape.columns}};
    return apply(graph, OpKind::Embedding, {ids, table}, {result}).front();
}

} // namespace weft
