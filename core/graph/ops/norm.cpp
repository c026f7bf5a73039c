#include "core/graph/backward.h"
#include "core/graph/layout_rule.h"
#include "core/graph/op_definition.h"
#include "core/graph/ops.h"

namespace weft {
namespace {

// The weight gradients come first, so that the input gradient can then overwrite dy.

void layerNormBackward(GradientRule& rule) {
    const ValueId dy = rule.outputGradient();
    rule.emit(OpKind::LayerNormWeightGradient, {dy, rule.input(0), rule.output(1)}, {1, 2});
    rule.emit(OpKind::LayerNormInputGradient, {dy, rule.input(0), rule.output(1), rule.input(1)},
              {0});
}

template <OpKind WeightGradient, OpKind InputGradient>
void rmsBackward(GradientRule& rule) {
    const ValueId dy = rule.outputGradient();
    rule.emit(WeightGradient, {dy, rule.input(0), rule.output(1)}, {1});
    rule.emit(InputGradient, {dy, rule.input(0), rule.output(1), rule.input(1)}, {0});
}

std::vector<Result> normResults(const std::string& name, const TensorType& x,
                                std::int64_t statistics) {
    return {{name, x.element, x.shape},
            {name + ".statistics", DataType::Float32, {x.shape.rows, statistics}, false}};
}

} // namespace

OpDefinition definitions::layerNorm() {
    return {.forms = {{"th,_h,_h->th,t_", "t"}},
            .backward = layerNormBackward,
            .isCheapToRepeat = true};
}

OpDefinition definitions::layerNormInputGradient() {
    return {.forms = {{"th,th,t_,_h->th", "t"}}, .inPlace = {{0, 0}}};
}

OpDefinition definitions::layerNormWeightGradient() {
    return {.forms = {{"th,th,t_->_h,_h", "t"}}};
}

OpDefinition definitions::rmsNorm() {
    return {.forms = {{"th,_h->th,t_", "t"}},
            .backward = rmsBackward<OpKind::RmsNormWeightGradient, OpKind::RmsNormInputGradient>,
            .isCheapToRepeat = true};
}

OpDefinition definitions::rmsNormInputGradient() {
    return {.forms = {{"th,th,t_,_h->th", "t"}}, .inPlace = {{0, 0}}};
}

OpDefinition definitions::rmsNormWeightGradient() {
    return {.forms = {{"th,th,t_->_h", "t"}}};
}

// Here h is sharded by whole heads, which all share the gain.
OpDefinition definitions::headNorm() {
    return {.forms = {{"th,_d->th,tH", "th"}},
            .backward = rmsBackward<OpKind::HeadNormWeightGradient, OpKind::HeadNormInputGradient>};
}

OpDefinition definitions::headNormInputGradient() {
    return {.forms = {{"th,th,tH,_d->th", "th"}}, .inPlace = {{0, 0}}};
}

OpDefinition definitions::headNormWeightGradient() {
    return {.forms = {{"th,th,tH->_d", "th"}}};
}

ValueId ops::layerNorm(Graph& graph, const std::string& name, ValueId x, ValueId gain, ValueId bias,
                       float epsilon) {
    const std::vector<Result> results = normResults(name, graph.type(x), 2);
    return apply(graph, OpKind::LayerNorm, {x, gain, bias}, results, NormAttributes{epsilon})[0];
}

ValueId ops::rmsNorm(Graph& graph, const std::string& name, ValueId x, ValueId gain,
                     float epsilon) {
    const std::vector<Result> results = normResults(name, graph.type(x), 1);
    return apply(graph, OpKind::RmsNorm, {x, gain}, results, NormAttributes{epsilon})[0];
}

ValueId ops::headNorm(Graph& graph, const std::string& name, ValueId x, ValueId gain,
                      float epsilon) {
    const std::int64_t heads = graph.type(x).shape.columns / graph.type(gain).shape.columns;
    const std::vector<Result> results = normResults(name, graph.type(x), heads);
    return apply(graph, OpKind::HeadNorm, {x, gain}, results, NormAttributes{epsilon})[0];
}

} // namespace weft
